phasor_library(phasor_storage FOLDERS .)
target_link_libraries(phasor_storage PUBLIC phasor_engine
                      PRIVATE SQLiteCpp SQLite3::SQLite3 Threads::Threads)
