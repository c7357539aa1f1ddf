pkg_check_modules(COMMAND_LIBRARIES REQUIRED IMPORTED_TARGET jansson smartcols)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(slotcomm-command ${sources})
set_target_properties(slotcomm-command PROPERTIES OUTPUT_NAME slotcomm)
target_link_libraries(slotcomm-command PRIVATE slotcomm PkgConfig::COMMAND_LIBRARIES)
install(TARGETS slotcomm-command)
