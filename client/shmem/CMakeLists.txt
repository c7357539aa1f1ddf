file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(slotcomm-shmem SHARED ${sources})
add_library(slotcomm::shmem ALIAS slotcomm-shmem)
set_target_properties(slotcomm-shmem PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      EXPORT_NAME shmem)
target_include_directories(slotcomm-shmem PRIVATE ${PROJECT_SOURCE_DIR}
                           PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_options(slotcomm-shmem PRIVATE -fno-plt -fno-semantic-interposition)
target_link_libraries(slotcomm-shmem PRIVATE slotcomm Threads::Threads)
# Its exit handler cannot be taken back, so the library must never be unloaded.
target_link_options(slotcomm-shmem PRIVATE LINKER:-z,nodelete,-z,now)
install(TARGETS slotcomm-shmem EXPORT slotcomm INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(slotcomm-shmem.pc.in slotcomm-shmem.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/slotcomm-shmem.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A wrapper finds the headers and the library from its own place.
function(write_wrapper file bin include lib)
    file(RELATIVE_PATH bin_to_include ${bin} ${include})
    file(RELATIVE_PATH bin_to_lib ${bin} ${lib})
    configure_file(slotcomm-oshcc.in ${file} @ONLY
                   FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                    WORLD_READ WORLD_EXECUTE)
endfunction()

function(add_wrapper name variable compiler)
    file(REAL_PATH ${PROJECT_BINARY_DIR} build)
    file(REAL_PATH ${PROJECT_SOURCE_DIR} source)
    write_wrapper(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} ${build}/bin ${source}/include
                  ${build}/lib)
    write_wrapper(${name} ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR}
                  ${CMAKE_INSTALL_FULL_LIBDIR})
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${name} TYPE BIN)
endfunction()

# A sanitized library works only in a sanitized program.
if(SLOTCOMM_SANITIZE)
    set(wrapper_flags -fsanitize=${SLOTCOMM_SANITIZE})
endif()
add_wrapper(slotcomm-oshcc SLOTCOMM_CC cc)
add_wrapper(slotcomm-oshc++ SLOTCOMM_CXX c++)

if(SLOTCOMM_TESTS)
    # Each source file is one program.
    file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/shmem/*.c
         ${PROJECT_SOURCE_DIR}/tests/shmem/*.c)
    foreach(source ${programs})
        get_filename_component(name ${source} NAME_WE)
        add_executable(shmem-${name} ${source})
        target_include_directories(shmem-${name} PRIVATE ${PROJECT_SOURCE_DIR})
        target_link_libraries(shmem-${name} PRIVATE slotcomm-shmem slotcomm Threads::Threads)
    endforeach()
endif()
