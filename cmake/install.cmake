# Headers, libraries, the manual, the CMake package and the pkg-config files.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/abide)

install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY conventions DESTINATION ${CMAKE_INSTALL_DATADIR}/abide)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(TARGETS abide abide_static EXPORT abide-targets)
if(TARGET abide_binary)
  install(TARGETS abide_binary abide_binary_static EXPORT abide-targets)
  configure_file(cmake/abide-binary.pc.in abide-binary.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/abide-binary.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
install(EXPORT abide-targets NAMESPACE abide:: DESTINATION ${package_folder})
write_basic_package_version_file(abide-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/abide-config.cmake ${PROJECT_BINARY_DIR}/abide-config-version.cmake
  DESTINATION ${package_folder})

# The file finds its prefix from its own place, so `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/abide.pc.in abide.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/abide.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
