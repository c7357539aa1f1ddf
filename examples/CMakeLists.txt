# Each source file is one program.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(example ${source} NAME_WE)
    add_executable(${example} ${source})
    target_link_libraries(${example} PRIVATE slotcomm)
endforeach()
