# Finds all that the build needs, so that a new machine hears at once what it lacks.

set(least_version_GNU 16)
set(least_version_Clang 22)
set(least_version ${least_version_${CMAKE_CXX_COMPILER_ID}})
if(NOT least_version OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS least_version)
  # A leading space keeps CMake from wrapping the line.
  message(FATAL_ERROR " Phasor needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}: set CXX to a newer one, in a new build folder")
endif()

find_package(Boost 1.81 CONFIG QUIET)
find_package(CapnProto CONFIG QUIET)
find_package(CLI11 CONFIG QUIET)
find_package(OpenSSL QUIET COMPONENTS Crypto)
find_package(Protobuf QUIET)
find_package(spdlog CONFIG QUIET)
find_package(SQLite3 QUIET)
find_package(Threads QUIET)
if(SQLite3_FOUND)
  # Debian's SQLiteCpp still links this name.
  set_property(TARGET SQLite::SQLite3 PROPERTY DEPRECATION)
  find_package(SQLiteCpp CONFIG QUIET)
endif()
find_path(protozero_FOLDER protozero/pbf_reader.hpp)
find_library(xxHash_LIBRARY xxhash)
# Archives, where there are any: `phasor` starts sooner, and inside Python their symbols stay hidden
# from TensorFlow, which has a Snappy of its own.
find_library(LevelDB_LIBRARY NAMES libleveldb.a leveldb)
find_library(Snappy_LIBRARY NAMES libsnappy.a snappy)

set(needed Boost_FOUND CapnProto_FOUND CLI11_FOUND LevelDB_LIBRARY OpenSSL_FOUND Protobuf_FOUND
           Protobuf_PROTOC_EXECUTABLE protozero_FOLDER Snappy_LIBRARY spdlog_FOUND
           SQLiteCpp_FOUND xxHash_LIBRARY)
if(PHASOR_TESTS)
  find_package(Catch2 CONFIG QUIET)
  list(APPEND needed Catch2_FOUND)
endif()

set(missing "")
foreach(variable ${needed})
  if(NOT ${variable})
    string(REGEX REPLACE "_.*" "" library ${variable})
    list(APPEND missing ${library})
  endif()
endforeach()
if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing ", " missing)
  file(STRINGS packaging/debian-packages.txt packages)
  list(JOIN packages " " packages)
  message(FATAL_ERROR " Phasor needs ${missing}. On Debian 12, run this first:\n"
                      "   sudo apt-get install ${packages}")
endif()

# The folder of Cap'n Proto's libraries, which is the system's or a conda environment's.
get_target_property(library_folder CapnProto::capnp LOCATION)
cmake_path(GET library_folder PARENT_PATH library_folder)
