# find_package(Phasor) gives the library Phasor::client and the program Phasor::phasord.

include(CMakeFindDependencyMacro)
# Debian's CapnProtoConfig.cmake looks for libatomic with the C compiler.
enable_language(C)
find_dependency(Boost 1.81 CONFIG)
find_dependency(CapnProto CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/PhasorTargets.cmake)
