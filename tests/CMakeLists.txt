pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

function(add_suite name)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    add_executable(${name} ${sources})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE slotcomm-proto PkgConfig::CRITERION Threads::Threads)
    # More jobs than cores, because the slowest tests only wait for a silent node to be given up.
    add_test(NAME ${name} COMMAND ${name} --jobs 6)
    # Criterion's own time limits can deadlock its runner, and it overlooks leaks unless they abort.
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
                         "ASAN_OPTIONS=abort_on_error=1;UBSAN_OPTIONS=print_stacktrace=1")
endfunction()

if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/unit)
    add_suite(unit-tests unit/*.c)
endif()

add_suite(behaviour-tests *.c harness/*.c)
target_link_libraries(behaviour-tests PRIVATE slotcomm PkgConfig::JANSSON)
target_compile_definitions(behaviour-tests PRIVATE PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                           SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(behaviour-tests slotcommd slotcomm-command slotcomm-bench heat share-file
                 schwarz tensor-allreduce kv-cache shmem-transfers shmem-atomics shmem-collectives
                 shmem-memory shmem-endings shmem-random-access shmem-bucket-sort shmem-overhead)
add_subdirectory(fuzz)
add_subdirectory(stranger)
add_subdirectory(other_version)
add_subdirectory(chaos)
add_subdirectory(models)
add_subdirectory(threads)
