# The `phasor` package. build/python/ can be put on PYTHONPATH as it is.

# The `python3` on the PATH wins over a newer one elsewhere.
set(Python_FIND_UNVERSIONED_NAMES FIRST)
if(SKBUILD)
  set(need REQUIRED)
else()
  set(need QUIET)
endif()
find_package(Python 3.13 ${need} COMPONENTS Interpreter Development.Module Development.SABIModule)
if(Python_FOUND)
  find_package(nanobind 3.1 CONFIG ${need} HINTS ${Python_SITELIB}/nanobind/cmake)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "Leaving out the Python package, which needs Python 3.13 or later and nanobind")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/phasor)
nanobind_add_module(phasor_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN phasor)
phasor_add_folders(phasor_python native)
target_link_libraries(phasor_python PRIVATE phasor_client Threads::Threads)
set_target_properties(phasor_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${package})

# Other extensions in the process may hold their own Boost.
target_link_options(phasor_python PRIVATE LINKER:--as-needed,--exclude-libs,ALL)
include(PrivateDisposers.cmake)
phasor_private_disposers(phasor_python)

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/phasor
     phasor/*.py phasor/*.pyi phasor/py.typed)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/phasor/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
