phasor_library(phasor_engine_test_support FOLDERS support)
target_link_libraries(phasor_engine_test_support PUBLIC phasor_engine)
target_compile_options(phasor_engine_test_support PRIVATE -O1)

# One program for each folder: core_tests, lineage_tests and so on.
file(GLOB tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */*_test.cc)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  phasor_test(${folder} FOLDERS ${folder} LIBRARIES phasor_engine_test_support)
endforeach()

# The from-scratch model would take minutes under a sanitizer.
if(PHASOR_SANITIZE)
  target_compile_options(core_tests PRIVATE -O1)
endif()
