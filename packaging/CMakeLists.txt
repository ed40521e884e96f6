# The manual page, in build/packaging/. cmake/Install.cmake installs it.

if(SKBUILD)
  return()
endif()

add_executable(phasor_manual_page manual_page.cc)
target_link_libraries(phasor_manual_page PRIVATE phasor_cli)
set_target_properties(phasor_manual_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_custom_command(
  OUTPUT phasor.1
  COMMAND phasor_manual_page ${CMAKE_CURRENT_SOURCE_DIR}/phasor.1.in phasor.1
  DEPENDS phasor_manual_page phasor.1.in
  VERBATIM)
add_custom_target(phasor_pages ALL DEPENDS phasor.1)
