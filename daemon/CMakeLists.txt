set(page ${CMAKE_CURRENT_SOURCE_DIR}/http/page)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/http/EmbedPage.cmake)
file(GLOB assets CONFIGURE_DEPENDS ${page}/*)
add_custom_command(
  OUTPUT embedded_page.cc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${page} -DOUTPUT=embedded_page.cc -P ${embed}
  DEPENDS ${assets} ${embed})

phasor_library(phasor_daemon FOLDERS . graphs http loop process rpc rpc/graph
               SOURCES embedded_page.cc)
target_link_libraries(phasor_daemon PUBLIC phasor_engine phasor_schema phasor_storage
                      Threads::Threads PRIVATE OpenSSL::Crypto spdlog::spdlog_header_only)
# Neither spdlog nor the fmt that it uses comes as an archive.
target_compile_definitions(phasor_daemon PRIVATE FMT_HEADER_ONLY)
# Beast is slow to optimize, and carries little.
set_source_files_properties(http/listener.cc PROPERTIES COMPILE_OPTIONS -O1)
# GCC misreads how KJ finds a continuation's address, once that is inlined.
target_compile_options(phasor_daemon PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

add_executable(phasord main.cc)
# CLI11 is slow to optimize, and runs once. Not -O0: the linker keeps this file's copy of each
# inline function of the standard library.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(phasord PRIVATE phasor_daemon phasor_schema phasor_storage phasor_engine
                      phasor_tensorflow phasor_base CLI11::CLI11)
phasor_link_archives(phasord capnp-rpc capnp kj-async kj protobuf xxhash)

include(GNUInstallDirs)
configure_file(phasord.service.in ${PROJECT_BINARY_DIR}/phasord.service @ONLY)
