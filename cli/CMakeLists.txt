find_package(CLI11 CONFIG REQUIRED)

phasor_sources(sources . commands output terminal)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(phasor_cli STATIC ${sources})
target_link_libraries(phasor_cli PUBLIC phasor_client PRIVATE CLI11::CLI11)
# CLI11 is slow to optimize, and runs once.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O1)
# Long answers spend their time in loops that GCC vectorizes only when asked.
set_source_files_properties(long_list.cc terminal/text.cc PROPERTIES COMPILE_OPTIONS -O3)

add_executable(phasor main.cc)
target_link_libraries(phasor PRIVATE phasor_cli phasor_client phasor_schema)

# Loading shared libraries would take longer than all else that a question does. Archives that
# come first on the link line leave their shared twins unneeded.
if(NOT PHASOR_SANITIZE)
  find_library(CAPNP_LIBRARY capnp REQUIRED)
  cmake_path(GET CAPNP_LIBRARY PARENT_PATH capnp_folder)
  foreach(library capnp-rpc capnp kj-async kj)
    if(EXISTS ${capnp_folder}/lib${library}.a)
      target_link_libraries(phasor PRIVATE ${capnp_folder}/lib${library}.a)
      set(static_capnp ON)
    endif()
  endforeach()
  find_library(XXHASH_ARCHIVE libxxhash.a)
  if(XXHASH_ARCHIVE)
    target_link_libraries(phasor PRIVATE ${XXHASH_ARCHIVE})
  endif()

  # fmt comes with no archive, so its one entry point is compiled here.
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/vformat.cpp CONTENT [[
#define FMT_HEADER_ONLY
#include <fmt/format.h>
std::string (*phasor_vformat)(fmt::string_view, fmt::format_args) = fmt::vformat;
]])
  add_library(phasor_vformat OBJECT ${CMAKE_CURRENT_BINARY_DIR}/vformat.cpp)
  target_link_libraries(phasor_vformat PRIVATE fmt::fmt)
  set_target_properties(phasor_vformat PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(phasor PRIVATE phasor_vformat)

  target_link_options(phasor PRIVATE LINKER:--as-needed,--gc-sections)
  if(static_capnp)
    target_link_options(phasor PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endif()
