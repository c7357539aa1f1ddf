file(GLOB sources CONFIGURE_DEPENDS *.c)
list(APPEND sources ../harness/check.c ../harness/daemon.c ../harness/data.c ../harness/manager.c
     ../harness/program.c ../harness/rank.c ../harness/slots.c)
add_executable(chaos-test ${sources})
set_target_properties(chaos-test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(chaos-test PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(chaos-test PRIVATE slotcomm Threads::Threads)
target_compile_definitions(chaos-test PRIVATE PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(chaos-test slotcommd slotcomm-command)

# Two seeds in a row cover both ways of carrying small operations.
add_test(NAME chaos COMMAND chaos-test --seed 2 --seeds 2 --faults 120)
set_tests_properties(chaos PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
