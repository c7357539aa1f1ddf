# The models share no code with the build, so a sanitizer would add nothing.
if(SLOTCOMM_SANITIZE)
    return()
endif()
file(GLOB models CONFIGURE_DEPENDS *.pml)
foreach(model ${models})
    get_filename_component(name ${model} NAME_WE)
    add_test(NAME model-${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${model})
endforeach()
