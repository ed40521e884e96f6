find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp CONFIG REQUIRED)

phasor_sources(sources .)
add_library(phasor_storage STATIC ${sources})
target_link_libraries(phasor_storage PUBLIC phasor_engine
                      PRIVATE SQLiteCpp SQLite::SQLite3 Threads::Threads)
