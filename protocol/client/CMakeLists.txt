phasor_library(phasor_client FOLDERS . json output)
target_link_libraries(phasor_client PUBLIC phasor_text phasor_schema PRIVATE ${xxHash_LIBRARY})

# Python's extension, a shared library, links these.
set_target_properties(phasor_client phasor_schema phasor_text PROPERTIES
                      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
