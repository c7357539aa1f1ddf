file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(slotcomm-proto STATIC ${sources})
target_include_directories(slotcomm-proto PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(slotcomm-proto PUBLIC PkgConfig::MSGPACK)
