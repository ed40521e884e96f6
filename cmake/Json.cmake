# Boost.JSON, compiled once for everything that reads or writes JSON.

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/boost_json.cpp CONTENT "#include <boost/json/src.hpp>\n")
add_library(phasor_json STATIC ${PROJECT_BINARY_DIR}/boost_json.cpp)
target_link_libraries(phasor_json PUBLIC Boost::headers)
target_compile_definitions(phasor_json PUBLIC BOOST_JSON_NO_LIB)
set_target_properties(phasor_json PROPERTIES POSITION_INDEPENDENT_CODE ON
                      EXPORT_COMPILE_COMMANDS OFF)
