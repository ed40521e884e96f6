file(CONFIGURE OUTPUT boost_json.cpp CONTENT "#include <boost/json/src.hpp>\n")
phasor_library(phasor_text FOLDERS . SOURCES ${CMAKE_CURRENT_BINARY_DIR}/boost_json.cpp)
target_link_libraries(phasor_text PUBLIC Boost::headers)
target_compile_definitions(phasor_text PUBLIC BOOST_JSON_NO_LIB)
target_compile_options(phasor_text PUBLIC
                       $<BUILD_INTERFACE:-include${CMAKE_CURRENT_SOURCE_DIR}/format_once.h>)
# Long answers spend their time in loops that GCC vectorizes only when asked.
target_compile_options(phasor_text PRIVATE ${vectorize})
