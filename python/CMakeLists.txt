# The `phasor` package. build/python/ can be put on PYTHONPATH as it is.

# The `python3` on the PATH runs the tests, so it wins over a newer one elsewhere.
set(Python_FIND_UNVERSIONED_NAMES FIRST)
if(SKBUILD)
  set(need REQUIRED)
endif()
find_package(Python 3.10 ${need} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.10 ${need} CONFIG)
endif()
if(NOT pybind11_FOUND)
  message(WARNING "Leaving out the Python package, which needs Python's headers and pybind11")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/phasor)
phasor_sources(sources native)
Python_add_library(phasor_python MODULE WITH_SOABI ${sources})
target_link_libraries(phasor_python PRIVATE phasor_client pybind11::headers Threads::Threads)
# Other extensions in the process may hold their own Boost or fmt.
target_link_options(phasor_python PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
include(PrivateDisposers.cmake)
phasor_private_disposers(phasor_python)
set_target_properties(phasor_python PROPERTIES OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/phasor
     phasor/*.py phasor/*.pyi phasor/py.typed)
file(MAKE_DIRECTORY ${package}/tft)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/phasor/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
