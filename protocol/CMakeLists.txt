# Generated code is tied to the compiler's version, so it is never checked in.
file(GLOB schemas CONFIGURE_DEPENDS *.capnp)
set(generated ${schemas})
list(TRANSFORM generated REPLACE "^.*/" "${CMAKE_CURRENT_BINARY_DIR}/")
list(TRANSFORM generated APPEND ".c++" OUTPUT_VARIABLE generated_sources)
list(TRANSFORM generated APPEND ".h" OUTPUT_VARIABLE generated_headers)
add_custom_command(
  OUTPUT ${generated_sources} ${generated_headers} graph_methods.inc
  COMMAND ${CAPNP_EXECUTABLE} compile -o${CAPNPC_CXX_EXECUTABLE}:${PROJECT_BINARY_DIR}
          --src-prefix=${PROJECT_SOURCE_DIR} -I${CAPNP_INCLUDE_DIRECTORY} ${schemas}
  COMMAND ${CMAKE_COMMAND} -DHEADER=graph.capnp.h -DOUTPUT=graph_methods.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/DeclareMethods.cmake
  DEPENDS ${schemas} DeclareMethods.cmake
  COMMENT "Compiling the Cap'n Proto schema"
  VERBATIM)

add_library(phasor_schema STATIC home.cc ${generated_sources} ${generated_headers})
# One compiler run instead of one per schema, each reading the same heavy headers.
set_target_properties(phasor_schema PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(home.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS PHASOR_VERSION="${PROJECT_VERSION}")
target_link_libraries(phasor_schema PUBLIC CapnProto::capnp-rpc)
if(CapnProto_VERSION VERSION_LESS 0.10)
  target_compile_options(phasor_schema PUBLIC
                         $<BUILD_INTERFACE:-include${CMAKE_CURRENT_SOURCE_DIR}/capnp_prelude.h>)
endif()

add_subdirectory(client)
