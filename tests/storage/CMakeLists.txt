find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED)

phasor_test(storage FOLDERS . LIBRARIES phasor_storage SQLiteCpp SQLite::SQLite3)
