find_package(tl-expected CONFIG REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

phasor_sources(sources base)
add_library(phasor_base STATIC ${sources})
target_include_directories(phasor_base SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(phasor_base PUBLIC Boost::headers fmt::fmt tl::expected ${XXHASH_LIBRARY})

add_subdirectory(tensorflow)

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
phasor_sources(sources . deadness edit graph lineage lineage/diff lineage/precise lineage/tft
               memo order phases picture rewrite structure)
add_library(phasor_engine STATIC ${sources})
target_link_libraries(phasor_engine PUBLIC phasor_tensorflow Threads::Threads PRIVATE OpenSSL::Crypto)
