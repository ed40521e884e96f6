phasor_library(phasor_cli FOLDERS . commands terminal)
target_link_libraries(phasor_cli PUBLIC phasor_client PRIVATE CLI11::CLI11)
# CLI11 is slow to optimize, and runs once.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O1)
# Long answers spend their time in loops that GCC vectorizes only when asked.
target_compile_options(phasor_cli PRIVATE ${vectorize})

add_executable(phasor main.cc)
target_link_libraries(phasor PRIVATE phasor_cli phasor_client phasor_schema)
phasor_link_archives(phasor capnp-rpc capnp kj-async kj xxhash)
