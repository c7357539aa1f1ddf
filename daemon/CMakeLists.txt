pkg_check_modules(DAEMON REQUIRED IMPORTED_TARGET libuv libfabric libsodium libsystemd inih)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(slotcommd ${sources})
target_link_libraries(slotcommd PRIVATE slotcomm-proto PkgConfig::DAEMON)
install(TARGETS slotcommd)
