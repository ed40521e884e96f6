# What `cmake --install` puts where, and the .deb that `cpack` makes of the same files.

if(SKBUILD)
  include(cmake/Wheel.cmake)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(phasor_client PROPERTIES EXPORT_NAME client)
target_compile_features(phasor_client INTERFACE cxx_std_20)
# So that libraries outside the system's folders, such as conda's, are still found.
set_target_properties(phasor phasord PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS phasor phasord phasor_client phasor_text phasor_schema EXPORT PhasorTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/phasor)
install(FILES protocol/client/client.h protocol/client/failure.h protocol/client/options.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/phasor/protocol/client)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Phasor)
write_basic_package_version_file(PhasorConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT PhasorTargets NAMESPACE Phasor:: DESTINATION ${config_folder})
install(FILES packaging/PhasorConfig.cmake ${PROJECT_BINARY_DIR}/PhasorConfigVersion.cmake
        DESTINATION ${config_folder})

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES ${PROJECT_BINARY_DIR}/packaging/phasor.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/phasor.bash DESTINATION ${data}/bash-completion/completions RENAME phasor)
install(FILES packaging/phasor.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _phasor)
install(FILES packaging/phasor.fish DESTINATION ${data}/fish/vendor_completions.d)
install(DIRECTORY protocol/ DESTINATION ${data}/phasor/schema FILES_MATCHING PATTERN *.capnp
        PATTERN client EXCLUDE)
install(DIRECTORY docs/ DESTINATION ${data}/doc/phasor)
install(FILES LICENSE DESTINATION ${data}/doc/phasor RENAME copyright)

# The unit names the program, and `--prefix` and CPack both choose its folder only when installing.
set(unit ${PROJECT_BINARY_DIR}/packaging/phasord.service)
install(CODE "
  set(CMAKE_INSTALL_FULL_BINDIR [[${CMAKE_INSTALL_BINDIR}]])
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_FULL_BINDIR BASE_DIRECTORY \"\${prefix}\")
  configure_file([[${PROJECT_SOURCE_DIR}/daemon/phasord.service.in]] [[${unit}]] @ONLY)")
install(FILES ${unit} DESTINATION lib/systemd/user)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME phasor)
  set(CPACK_PACKAGE_CONTACT "The Phasor project" CACHE STRING "The .deb's Maintainer field")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Live analysis of TensorFlow graphs")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
      "A daemon and a command that say what can run now, why not, and what a change\nmakes stale.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_STRIP_FILES ON)
  # Staging under the real prefix is what gives the unit the right path.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
  include(CPack)
endif()
