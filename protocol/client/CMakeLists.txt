find_library(XXHASH_LIBRARY xxhash REQUIRED)

phasor_sources(sources . json)
add_library(phasor_client STATIC ${sources})
target_link_libraries(phasor_client PUBLIC phasor_json fmt::fmt phasor_schema
                      PRIVATE ${XXHASH_LIBRARY})
# GCC misreads how KJ takes the address of a lambda.
set_source_files_properties(connection.cc edit_stream.cc PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# Long answers spend their time in loops that GCC vectorizes only when asked.
set_source_files_properties(json/text.cc PROPERTIES COMPILE_OPTIONS -O3)

# Python's extension, a shared library, links both.
set_target_properties(phasor_client phasor_schema PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)
