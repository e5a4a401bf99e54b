# What `cmake --install` lays down. No installed file holds the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS tilewright_shared tilewright_static EXPORT tilewright
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tilewright TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tilewright)
install(EXPORT tilewright NAMESPACE tilewright:: FILE tilewright-targets.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(tilewright-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/tilewright-config.cmake ${PROJECT_BINARY_DIR}/tilewright-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(private_libraries "-lm -pthread")
if(NOT TILEWRIGHT_CORE_ONLY)
  string(PREPEND private_libraries "-ljansson ")
endif()
configure_file(cmake/tilewright.pc.in tilewright.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tilewright.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT TILEWRIGHT_CORE_ONLY)
  install(TARGETS tilewright_cli)
  install(FILES recipes/schema/recipe.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/tilewright)
  if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(cli/manual)
  endif()
endif()
