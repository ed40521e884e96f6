phasor_library(phasor_base FOLDERS base)
target_include_directories(phasor_base SYSTEM PUBLIC ${protozero_FOLDER})
target_link_libraries(phasor_base PUBLIC phasor_text ${xxHash_LIBRARY})

add_subdirectory(tensorflow)

phasor_library(phasor_engine FOLDERS . deadness diff edit graph lineage lineage/precise lineage/tft
               load memo order phases picture questions rewrite served structure)
target_link_libraries(phasor_engine PUBLIC phasor_tensorflow Threads::Threads PRIVATE OpenSSL::Crypto)
