include(CMakePackageConfigHelpers)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/slotcomm)
install(EXPORT slotcomm NAMESPACE slotcomm:: FILE slotcomm-config.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(slotcomm-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slotcomm-config-version.cmake DESTINATION ${cmake_dir})

# Relative to the file itself, so that `cmake --install --prefix` needs no new configuration.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(slotcomm.pc.in slotcomm.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slotcomm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT SLOTCOMM_PROGRAMS)
    return()
endif()

set(systemd ${PROJECT_SOURCE_DIR}/systemd)
install(FILES ${systemd}/slotcommd.service ${systemd}/slotcommd.socket
        DESTINATION lib/systemd/system)
install(FILES ${systemd}/slotcomm.sysusers DESTINATION lib/sysusers.d RENAME slotcomm.conf)
install(FILES slotcomm.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME slotcomm)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)

if(NOT SLOTCOMM_DEB)
    # Only a package manager can update a file in /etc without losing the operator's changes.
    install(FILES slotcommd.conf TYPE DOC)
    return()
endif()

install(FILES slotcommd.conf DESTINATION /etc/slotcomm)
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The slotcomm developers <slotcomm@localhost>")
set(CPACK_PACKAGE_DESCRIPTION "The daemon and its service, the command, the library and its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd, procps, init-system-helpers")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
