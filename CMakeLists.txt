cmake_minimum_required(VERSION 4.4)
# Debian's CapnProtoConfig.cmake looks for libatomic with the C compiler.
project(Phasor VERSION 0.2.0 LANGUAGES C CXX)

option(PHASOR_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PHASOR_WERROR "Treat compiler warnings as errors" OFF)
set(PHASOR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Dependencies.cmake)
include(cmake/Settings.cmake)

add_subdirectory(text)
add_subdirectory(engine)
add_subdirectory(storage)
add_subdirectory(protocol)
add_subdirectory(daemon)
add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(packaging)

include(cmake/Install.cmake)

if(PHASOR_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
