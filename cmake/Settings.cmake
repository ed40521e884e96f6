# Compiler settings and helpers that every folder shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 26)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# A unity build includes .cc files, and GCC then takes their anonymous types for a header's.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(PHASOR_WERROR)
  add_compile_options(-Werror)
endif()
if(PHASOR_SANITIZE)
  add_compile_options(-fsanitize=${PHASOR_SANITIZE} -fno-sanitize-recover=all -g1 -O1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${PHASOR_SANITIZE})
else()
  include(cmake/Runtime.cmake)
endif()

set(vectorize $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)

# Headers are named from the root: "engine/graph/graph.h".
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})

# Adds the .cc files in the given folders, except main.cc, to `target`. Those of one folder are
# compiled together, which reads and instantiates their headers once. So a name in an anonymous
# namespace must be unique in its folder.
function(phasor_add_folders target)
  foreach(folder ${ARGN})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# Links a program with the archives of these libraries, where the system has them all. Loading
# shared libraries would take longer than all else that a question does. Call it after linking the
# project's own libraries: archives that come first on the link line leave their shared twins unneeded.
macro(phasor_link_archives program)
  set(archives "")
  foreach(library ${ARGN})
    if(EXISTS ${library_folder}/lib${library}.a)
      list(APPEND archives ${library_folder}/lib${library}.a)
    else()
      set(archives "")
      break()
    endif()
  endforeach()
  if(archives AND NOT PHASOR_SANITIZE)
    target_link_libraries(${program} PRIVATE ${archives})
    target_link_options(${program} PRIVATE LINKER:--as-needed,--gc-sections)
    # With no shared C++ library left, the whole runtime can be static too.
    set(CMAKE_CXX_STANDARD_LIBRARIES "")
  endif()
endmacro()

# Makes a static library from FOLDERS, and from any further SOURCES.
function(phasor_library name)
  cmake_parse_arguments(LIBRARY "" "" "FOLDERS;SOURCES" ${ARGN})
  add_library(${name} STATIC ${LIBRARY_SOURCES})
  phasor_add_folders(${name} ${LIBRARY_FOLDERS})
endfunction()
