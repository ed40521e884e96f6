# Lets the programs and the Python extension run where libstdc++ is older than the compiler's.
#
# Linking all of the new one statically would put two runtimes in a process, since Cap'n Proto and
# the other libraries load the system's; their locales and exceptions then get mixed up. So we link
# the oldest runtime that lies beside those libraries, and take from the compiler's archives only
# what it lacks.

file(GLOB runtimes ${library_folder}/libstdc++.so.6.*[0-9])
if(runtimes)
  list(SORT runtimes COMPARE NATURAL)
  list(GET runtimes 0 oldest)
  file(GLOB unwinder ${library_folder}/libgcc_s.so.1)
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " ${oldest} ${unwinder}")
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
