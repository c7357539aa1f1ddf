# Each source file is one program.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(example ${source} NAME_WE)
    add_executable(${example} ${source})
    target_link_libraries(${example} PRIVATE slotcomm)
endforeach()

pkg_check_modules(UV REQUIRED IMPORTED_TARGET libuv)
target_link_libraries(kv-cache PRIVATE PkgConfig::UV)

file(GLOB sources CONFIGURE_DEPENDS schwarz/*.c)
add_executable(schwarz ${sources})
target_include_directories(schwarz PRIVATE .)
target_link_libraries(schwarz PRIVATE slotcomm m)
