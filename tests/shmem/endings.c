/* shmem-endings HOW [OTHERS]: the last PE ends the job or makes a mistake. The others wait in a
 * barrier, "wait" for a word, or are "busy" outside the library. */
#include "tests/shmem/expect.h"
#include <signal.h>
#include <unistd.h>

static long word;
static const char *how;

static bool is(const char *name) {
    return strcmp(how, name) == 0;
}

static void misbehave(long *block) {
    long automatic = 0;
    if (is("exit-0") || is("exit-7"))
        shmem_global_exit(is("exit-7") ? 7 : 0);
    if (is("die"))
        raise(SIGKILL);
    if (is("fail"))
        exit(3);
    if (is("stack"))
        shmem_long_p(&automatic, 1, 0);
    if (is("overrun"))
        shmem_putmem(block, block, (size_t)1 << 40, 0);
    if (is("overflow"))
        shmem_long_get(block, block, SIZE_MAX / 4, 0);
    if (is("pe"))
        shmem_long_atomic_inc(&word, pes);
    if (is("misaligned"))
        shmem_long_atomic_inc((long *)((char *)block + 2), 0);
    if (is("free"))
        shmem_free(block + 1);
    if (is("lock"))
        shmem_clear_lock(&word);
    if (is("set"))
        shmem_barrier(0, 0, 1, &word);
    if (is("context"))
        shmem_ctx_long_p(SHMEM_CTX_INVALID, &word, 1, 0);
    EXPECT(!"the mistake went unnoticed");
}

static void expect_word(void) {
    shmem_barrier_all();
    printf("got %ld\n", word);
}

int main(int argc, char **argv) {
    how = argc > 1 ? argv[1] : "";
    if (is("early"))
        shmem_long_p(&word, 1, 0);
    if (is("unfinalized"))
        atexit(expect_word);
    begin(SHMEM_THREAD_SINGLE);
    if (is("unfinalized")) {
        shmem_long_p(&word, 5, right);
        return 0;
    }
    long *block = shmem_malloc(64);
    printf("unflushed %d\n", me);
    shmem_barrier_all();
    if (me == pes - 1)
        misbehave(block);
    while (argc > 2 && strcmp(argv[2], "busy") == 0)
        pause();
    if (argc > 2)
        shmem_long_wait_until(&word, SHMEM_CMP_NE, 0);
    shmem_barrier_all();
    EXPECT(!"the job went on");
    return 0;
}
