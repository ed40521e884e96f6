# A script: writes OUTPUT, which defines Assets() of assets.h to return the files in FOLDER.

file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
foreach(name ${names})
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "    {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"daemon/http/assets.h\"
std::span<const phasor::http::Asset> phasor::http::Assets() {
  static constexpr Asset kAssets[] = {
${entries}  };
  return kAssets;
}
")
