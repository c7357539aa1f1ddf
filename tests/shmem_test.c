/* OpenSHMEM programs, most of them in tests/shmem, run as a user would. */
#include "tests/harness.h"

#include <signal.h>
#include <string.h>

#define ON_TWO_NODES(status, pes, ...)                                                             \
    EXITS(status, "slotcomm", "run", "-n", pes, "--nodes", "2", __VA_ARGS__)
#define ON_ONE_NODE(status, pes, ...) EXITS(status, "slotcomm", "run", "-n", pes, __VA_ARGS__)

static void use_running_daemon(void) {
    setenv("SLOTCOMM_SOCKET", daemon_of(0)->socket, true);
}

static void passes_everywhere(const char *program) {
    use_running_daemon();
    ON_ONE_NODE(0, "2", program);
    ON_TWO_NODES(0, "5", program);
}

SCENARIO(shmem, transfers_signals_and_waits) {
    passes_everywhere("shmem-transfers");
}

SCENARIO(shmem, atomics_locks_and_threads) {
    passes_everywhere("shmem-atomics");
}

SCENARIO(shmem, teams_and_collectives) {
    passes_everywhere("shmem-collectives");
}

SCENARIO(shmem, heap_variables_and_children) {
    passes_everywhere("shmem-memory");
}

SCENARIO(shmem, a_global_exit_ends_waiting_and_busy_pes_quietly) {
    use_running_daemon();
    struct outcome outcome = ON_TWO_NODES(0, "4", "shmem-endings", "exit-0", "busy");
    CHECK_CONTAINS(outcome.output, "unflushed 0");
    CHECK_CONTAINS(outcome.output, "unflushed 3");
    CHECK_TEXT(outcome.errors, "");
    outcome = ON_ONE_NODE(7, "3", "shmem-endings", "exit-7");
    CHECK_CONTAINS(outcome.output, "unflushed 1");
    CHECK(!strstr(outcome.errors, "slotcomm-shmem"));
}

SCENARIO(shmem, a_program_that_does_not_finalize_ends_well) {
    use_running_daemon();
    CHECK_TEXT(ON_ONE_NODE(0, "2", "shmem-endings", "unfinalized").output, "got 5\ngot 5\n");
}

SCENARIO(shmem, a_death_ends_the_job_and_is_named) {
    use_running_daemon();
    struct outcome outcome = ON_TWO_NODES(SIGNALLED + SIGKILL, "2", "shmem-endings", "die", "wait");
    CHECK_CONTAINS(outcome.errors, "slotcomm-shmem: PE 0: shmem_");
    CHECK_CONTAINS(strstr(outcome.errors, "PE 0: "), "rank 1");
    SAYS(ON_ONE_NODE(3, "2", "--keep-going", "shmem-endings", "fail", "busy"), errors,
         "slotcomm-shmem: PE 0: ");
}

SCENARIO(shmem, a_mistake_names_the_pe_the_call_and_the_cause) {
    static const char *const mistakes[][3] = {
        {"stack", "PE 1: shmem_long_p: ", "not symmetric"},
        {"overrun", "PE 1: shmem_putmem: ", "end of the symmetric heap"},
        {"overflow", "PE 1: shmem_long_get: ", "overflow"},
        {"pe", "PE 1: shmem_long_atomic_inc: ", "no PE 2"},
        {"misaligned", "PE 1: shmem_long_atomic_inc: towards PE 0", "misaligned"},
        {"free", "PE 1: shmem_free: ", "no block"},
        {"lock", "PE 1: shmem_clear_lock: ", "not set"},
        {"set", "PE 1: shmem_barrier: ", "not in the active set"},
        {"context", "PE 1: shmem_ctx_long_p: ", "SHMEM_CTX_INVALID"},
        {"early", "shmem_long_p: ", "call shmem_init"},
    };
    use_running_daemon();
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct outcome outcome = ON_ONE_NODE(1, "2", "shmem-endings", mistakes[i][0]);
        CHECK_CONTAINS(outcome.errors, mistakes[i][1]);
        CHECK_CONTAINS(outcome.errors, mistakes[i][2]);
        CHECK(!strstr(outcome.errors, "slotcomm-shmem: PE 0"));
    }
}

SCENARIO(shmem, the_environment_sets_the_heap_size) {
    static const char *const bad[] = {"", "-1", "lots", "3x", "1.2.3", "99999999999T"};
    use_running_daemon();
    setenv("SHMEM_INFO", "", true);
    setenv("SMA_SYMMETRIC_SIZE", ".5MB", true);
    SAYS(ON_ONE_NODE(0, "2", "shmem-endings", "unfinalized"), errors, "now 524288\n");
    setenv("SHMEM_SYMMETRIC_SIZE", "6.5536e4", true);
    SAYS(ON_ONE_NODE(0, "2", "shmem-endings", "unfinalized"), errors, "now 65536\n");
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        setenv("SHMEM_SYMMETRIC_SIZE", bad[i], true);
        SAYS(ON_ONE_NODE(1, "1", "shmem-endings"), errors, "SHMEM_SYMMETRIC_SIZE is");
    }
}

SCENARIO(shmem, the_wrapper_builds_programs_of_fixed_and_free_position) {
    static const char source[] = SOURCE_DIR "/bench/shmem/bucket-sort.c";
    use_running_daemon();
    CHECK_TEXT(
        EXITS(0, "slotcomm-oshcc", "-Wall", "-Wextra", "-pedantic", "-fPIE", "-c", source).errors,
        "");
    EXITS(0, "slotcomm-oshcc", "-pie", "bucket-sort.o", "-o", "free");
    EXITS(0, "slotcomm-oshcc", "-no-pie", "-Wl,-z,norelro", "bucket-sort.o", "-o", "fixed");
    SAYS(ON_ONE_NODE(0, "3", "./free", "10"), output, "bucket_sort ");
    SAYS(ON_ONE_NODE(0, "3", "./fixed", "10"), output, "bucket_sort ");
}

SCENARIO(shmem, a_fourth_writable_segment_is_refused) {
    static const char source[] =
        "#include <shmem.h>\n"
        "#define IN(name) __attribute__((section(#name))) int in_##name = 1;\n"
        "IN(a) IN(b) IN(c)\n"
        "int main(void) { shmem_init(); shmem_finalize(); }\n";
    static const char two_more[] = "-Wl,--section-start=a=0x10000000,--section-start=b=0x20000000";
    use_running_daemon();
    file_write("segments.c", source, sizeof source - 1);
    EXITS(0, "slotcomm-oshcc", "segments.c", "-o", "three", two_more);
    EXITS(0, "slotcomm-oshcc", "segments.c", "-o", "four", two_more,
          "-Wl,--section-start=c=0x30000000");
    ON_ONE_NODE(0, "1", "./three");
    SAYS(ON_ONE_NODE(1, "1", "./four"), errors, "more than 3 writable segments");
}

SCENARIO(shmem, the_benchmarks_run) {
    use_running_daemon();
    SAYS(ON_TWO_NODES(0, "3", "shmem-random-access", "12", "8"), output, "random_access ");
    SAYS(ON_ONE_NODE(0, "2", "shmem-overhead", "1"), output, "fetch_add ");
}
