add_executable(fabric-stranger fabric-stranger.c)
target_link_libraries(fabric-stranger PRIVATE slotcomm-daemon)
add_dependencies(behaviour-tests fabric-stranger)
