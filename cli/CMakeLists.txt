phasor_library(phasor_cli FOLDERS . commands terminal)
target_link_libraries(phasor_cli PUBLIC phasor_client PRIVATE CLI11::CLI11)
# CLI11 is slow to optimize, and runs once.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS -O1)
# Long answers spend their time in loops that GCC vectorizes only when asked.
target_compile_options(phasor_cli PRIVATE ${vectorize})

add_executable(phasor main.cc)
target_link_libraries(phasor PRIVATE phasor_cli phasor_client phasor_schema)

# Loading shared libraries would take longer than all else that a question does. Archives that
# come first on the link line leave their shared twins unneeded.
if(NOT PHASOR_SANITIZE)
  foreach(library capnp-rpc capnp kj-async kj xxhash)
    if(EXISTS ${library_folder}/lib${library}.a)
      target_link_libraries(phasor PRIVATE ${library_folder}/lib${library}.a)
    endif()
  endforeach()
  # With no shared C++ library left, the whole runtime can be static too.
  if(EXISTS ${library_folder}/libkj.a)
    set(CMAKE_CXX_STANDARD_LIBRARIES "")
  endif()
  target_link_options(phasor PRIVATE LINKER:--as-needed,--gc-sections)
endif()
