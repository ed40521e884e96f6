# Writes to OUTPUT an `override` for each method of Graph::Server in HEADER, which Cap'n Proto
# generated. The daemon's GraphService includes the result.
file(READ ${HEADER} text)
string(FIND "${text}" "\nclass Graph::Server" start)
string(SUBSTRING "${text}" ${start} -1 text)
string(FIND "${text}" "\n};" length)
string(SUBSTRING "${text}" 0 ${length} text)
string(REGEX MATCHALL "::kj::Promise<void> [A-Za-z_]+\\([A-Za-z]+Context context\\)" methods "${text}")
list(JOIN methods " override;\n" methods)
file(WRITE ${OUTPUT} "${methods} override;\n")
