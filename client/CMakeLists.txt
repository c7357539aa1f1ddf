file(GLOB sources CONFIGURE_DEPENDS core/*.c rma/*.c group/*.c)
add_library(slotcomm SHARED ${sources})
set_target_properties(slotcomm PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(slotcomm::slotcomm ALIAS slotcomm)
target_include_directories(slotcomm PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_options(slotcomm PRIVATE -fno-plt -fno-semantic-interposition)
target_link_libraries(slotcomm PRIVATE slotcomm-proto Threads::Threads)
# Thread and fork handlers cannot be taken back, so the library must never be unloaded.
target_link_options(slotcomm PRIVATE LINKER:-z,nodelete,-z,now,-Bsymbolic-functions)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(slotcomm PRIVATE LINKER:--version-script=${exports})
set_target_properties(slotcomm PROPERTIES LINK_DEPENDS ${exports})
install(TARGETS slotcomm EXPORT slotcomm INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
