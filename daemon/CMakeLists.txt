find_package(spdlog CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

set(page ${CMAKE_CURRENT_SOURCE_DIR}/http/page)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/http/EmbedPage.cmake)
file(GLOB assets CONFIGURE_DEPENDS ${page}/*)
add_custom_command(
  OUTPUT embedded_page.cc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${page} -DOUTPUT=embedded_page.cc -P ${embed}
  DEPENDS ${assets} ${embed})

phasor_sources(sources graphs http loop process rpc rpc/graph)
add_library(phasor_daemon STATIC ${sources} embedded_page.cc)
target_link_libraries(phasor_daemon PUBLIC phasor_engine phasor_schema phasor_storage spdlog::spdlog
                      Threads::Threads PRIVATE phasor_json OpenSSL::Crypto simdjson::simdjson)
# Beast is slow to optimize, and carries little.
set_source_files_properties(http/listener.cc PROPERTIES COMPILE_OPTIONS -O1)
# GCC misreads how KJ finds a continuation's address, once that is inlined.
target_compile_options(phasor_daemon PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_executable(phasord main.cc)
target_link_libraries(phasord PRIVATE phasor_daemon CLI11::CLI11)

include(GNUInstallDirs)
configure_file(phasord.service.in ${PROJECT_BINARY_DIR}/phasord.service @ONLY)
