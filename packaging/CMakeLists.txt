# The manual page and the shell completions, in build/packaging/. cmake/Install.cmake installs them.

if(SKBUILD)
  return()
endif()

add_executable(phasor_describe describe.cc)
target_link_libraries(phasor_describe PRIVATE phasor_cli)
set_target_properties(phasor_describe PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

set(pages phasor.1 phasor.bash phasor.zsh phasor.fish)
foreach(page ${pages})
  add_custom_command(
    OUTPUT ${page}
    COMMAND phasor_describe ${CMAKE_CURRENT_SOURCE_DIR}/${page}.in ${page}
    DEPENDS phasor_describe ${page}.in
    VERBATIM)
endforeach()
add_custom_target(phasor_pages ALL DEPENDS ${pages})
