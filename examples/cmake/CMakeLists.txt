# A project of its own, which uses an installed Phasor.
cmake_minimum_required(VERSION 4.4)
project(CountPasses LANGUAGES CXX)

find_package(Phasor REQUIRED)

add_executable(count_passes count_passes.cpp)
target_link_libraries(count_passes PRIVATE Phasor::client)
target_compile_definitions(count_passes PRIVATE PHASORD="$<TARGET_FILE:Phasor::phasord>")
