phasor_library(phasor_client FOLDERS . checkpoint json output)
target_link_libraries(phasor_client PUBLIC phasor_text phasor_schema
                      PRIVATE ${xxHash_LIBRARY} ${LevelDB_LIBRARY} ${Snappy_LIBRARY})
target_include_directories(phasor_client SYSTEM PRIVATE ${protozero_FOLDER})

# Python's extension, a shared library, links these.
set_target_properties(phasor_client phasor_schema phasor_text PROPERTIES
                      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
