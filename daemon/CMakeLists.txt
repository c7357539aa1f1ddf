pkg_check_modules(DAEMON REQUIRED IMPORTED_TARGET libuv libfabric librdmacm libsodium libsystemd
                  inih)

# An archive, so that the fuzz targets can put stand-ins in place of whole files.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
set(own_sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c ${CMAKE_CURRENT_SOURCE_DIR}/fabric/sockets.c)
list(REMOVE_ITEM sources ${own_sources})
add_library(slotcomm-daemon STATIC ${sources})
target_link_libraries(slotcomm-daemon PUBLIC slotcomm-proto PkgConfig::DAEMON)

add_executable(slotcommd ${own_sources})
target_link_libraries(slotcommd PRIVATE slotcomm-daemon)
install(TARGETS slotcommd)
