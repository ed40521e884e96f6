cmake_minimum_required(VERSION 3.25)
project(Phasor VERSION 0.1.2 LANGUAGES CXX)

option(PHASOR_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PHASOR_WERROR "Treat compiler warnings as errors" OFF)
set(PHASOR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Json.cmake)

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
