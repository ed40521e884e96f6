# What a wheel holds besides the Python files: the extension, both programs, and the libraries that
# they load, except those that any Linux with Python has.

set_target_properties(phasor phasord PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
set_target_properties(phasor_python PROPERTIES INSTALL_RPATH $ORIGIN/lib)
foreach(target phasor phasord phasor_python)
  # An RPATH, unlike a RUNPATH, also serves the libraries' own needs.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()

install(TARGETS phasor phasord phasor_python RUNTIME_DEPENDENCY_SET libraries
        RUNTIME DESTINATION phasor/bin LIBRARY DESTINATION phasor)
install(RUNTIME_DEPENDENCY_SET libraries
        PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z|crypto)\\.so"
        LIBRARY DESTINATION phasor/lib)
install(DIRECTORY protocol/ DESTINATION phasor/schema FILES_MATCHING PATTERN *.capnp
        PATTERN client EXCLUDE)

# A wheel cannot hold a link, so each library takes the name by which it is loaded.
install(CODE [[
  file(GLOB libraries "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/phasor/lib/*")
  foreach(library ${libraries})
    if(IS_SYMLINK ${library})
      file(REAL_PATH ${library} real)
      file(RENAME ${real} ${library})
    endif()
  endforeach()
]])
