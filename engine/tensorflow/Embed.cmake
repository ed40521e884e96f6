# A script: writes OUTPUT, which defines FUNCTION of embedded.h to return the bytes of INPUT.

file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${OUTPUT} "#include \"engine/tensorflow/embedded.h\"
using namespace std::string_view_literals;
std::string_view phasor::tf::${FUNCTION}() { return \"${escaped}\"sv; }
")
