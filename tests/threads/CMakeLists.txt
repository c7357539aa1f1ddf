# The behaviour tests that use threads, for a build with SLOTCOMM_SANITIZE=thread.
set(subjects atomic collective_examples collective_fault derived_group indexed lock restart session
             shmem thread)
set(chosen
    detector/* thread/* accumulate/concurrent_* atomic/local_and_remote_adders_*
    derived_group/threads_* lock/keeps_threads_* restart/in_order_fails_no_call_*
    restart/by_a_crash_applies_* session/*threads* shmem/atomics_locks_and_threads
    shmem/a_global_exit_* collective_fault/survivors_of_an_all* examples/sample_sort_*)

add_library(thread-runner OBJECT EXCLUDE_FROM_ALL runner.c detector_test.c)
target_include_directories(thread-runner PUBLIC .)
target_link_libraries(thread-runner PUBLIC slotcomm slotcomm-proto Threads::Threads)

file(GLOB harness CONFIGURE_DEPENDS ../harness/*.c)
list(TRANSFORM subjects REPLACE .+ ../\\0_test.c)
add_executable(thread-tests EXCLUDE_FROM_ALL ${harness} ${subjects})
set_target_properties(thread-tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(thread-tests PRIVATE thread-runner PkgConfig::JANSSON)
target_compile_definitions(thread-tests PRIVATE
                           $<TARGET_PROPERTY:behaviour-tests,COMPILE_DEFINITIONS>)
add_dependencies(thread-tests slotcommd slotcomm-command sample-sort shmem-atomics shmem-endings)

add_custom_target(check-threads USES_TERMINAL VERBATIM
                  COMMAND ${CMAKE_COMMAND} -E env TSAN_OPTIONS=halt_on_error=1
                          $<TARGET_FILE:thread-tests> ${chosen})
add_dependencies(check-threads thread-tests)
