file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(slotcomm-bench ${sources})
target_link_libraries(slotcomm-bench PRIVATE slotcomm)
