add_library(phasor_test_main STATIC support/main.cc)
target_link_libraries(phasor_test_main PUBLIC Catch2::Catch2)
target_compile_options(phasor_test_main PRIVATE -O0)
target_compile_definitions(phasor_test_main PUBLIC CATCH_CONFIG_FAST_COMPILE
                           PHASOR_CATCH_VERSION=${Catch2_VERSION_MAJOR})

add_custom_target(unit_tests)

# Makes the Catch2 program `<name>_tests` from every .cc file in FOLDERS.
function(phasor_test name)
  cmake_parse_arguments(TEST "" "" "FOLDERS;LIBRARIES" ${ARGN})
  add_executable(${name}_tests)
  phasor_add_folders(${name}_tests ${TEST_FOLDERS})
  target_link_libraries(${name}_tests PRIVATE phasor_test_main ${TEST_LIBRARIES})
  # Optimizing Catch2's macros takes far longer than running them.
  target_compile_options(${name}_tests PRIVATE -O0)
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
