find_package(spdlog CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

phasor_sources(sources graphs loop process rpc rpc/graph)
add_library(phasor_daemon STATIC ${sources})
target_link_libraries(phasor_daemon PUBLIC phasor_engine phasor_schema phasor_storage spdlog::spdlog
                      Threads::Threads PRIVATE simdjson::simdjson)
# GCC misreads how KJ finds a continuation's address, once that is inlined.
target_compile_options(phasor_daemon PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_executable(phasord main.cc)
target_link_libraries(phasord PRIVATE phasor_daemon CLI11::CLI11)

include(GNUInstallDirs)
configure_file(phasord.service.in ${PROJECT_BINARY_DIR}/phasord.service @ONLY)
