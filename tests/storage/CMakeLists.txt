phasor_test(storage FOLDERS . LIBRARIES phasor_storage SQLiteCpp SQLite3::SQLite3)
