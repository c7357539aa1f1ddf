/* The symmetric heap, of 1 MiB here, and global variables. */
#include "tests/shmem/expect.h"
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEAP = 1 << 20, BLOCKS = 12, STEPS = 300 };

static int initialised = 41, mailbox;
static uint8_t vast[64 << 20];

struct block {
    uint8_t *bytes;
    size_t size;
};

static void expect_all(const uint8_t *bytes, size_t size, int value) {
    for (size_t i = 0; i < size; i++)
        EXPECT(bytes[i] == value);
}

/* Each block is filled by the left neighbour, so it must lie at the same offset there. */
static void change_block(struct block *block, int mark, unsigned *seed) {
    static uint8_t filling[HEAP / 4];
    size_t size = rand_r(seed) % (rand_r(seed) % 2 ? 200 : sizeof filling),
           alignment = 8UL << rand_r(seed) % 14;
    int way = rand_r(seed) % 3;
    expect_all(block->bytes, block->size, mark);
    if (way == 0) {
        uint8_t *moved = shmem_realloc(block->bytes, size);
        if (size && !moved)
            return;
        expect_all(moved, size < block->size ? size : block->size, mark);
        block->bytes = moved;
    } else {
        shmem_free(block->bytes);
        block->bytes = way == 1 ? shmem_calloc(size, 1) : shmem_align(alignment, size);
        EXPECT(way == 1 || (uintptr_t)block->bytes % alignment == 0);
        expect_all(block->bytes, way == 1 && block->bytes ? size : 0, 0);
    }
    block->size = block->bytes ? size : 0;
    shmem_sync_all();
    shmem_putmem(block->bytes, memset(filling, mark, block->size), block->size, right);
    shmem_barrier_all();
}

static void heap(void) {
    struct block blocks[BLOCKS] = {0};
    unsigned seed = 1;
    EXPECT(!shmem_malloc(0) && !shmem_malloc(HEAP + 1) && !shmem_malloc(SIZE_MAX));
    EXPECT(!shmem_calloc(SIZE_MAX / 2 + 2, 2) && !shmem_align(24, 8));
    for (int step = 0; step < STEPS; step++) {
        int i = rand_r(&seed) % BLOCKS;
        change_block(&blocks[i], i + 1, &seed);
    }
    for (int i = 0; i < BLOCKS; i++)
        shmem_free(blocks[i].bytes);
    void *whole = shmem_align(2 << 20, HEAP);
    EXPECT(whole && (uintptr_t)whole % (2 << 20) == 0);
    shmem_free(whole);
    EXPECT(!shmem_align(32 << 20, 8));
    whole = shmem_align(16 << 20, 8);
    EXPECT(whole && (uintptr_t)whole % (16 << 20) == 0);
    shmem_free(whole);
}

static void pointers(void) {
    int *box = shmem_malloc(sizeof *box), automatic = 0;
    *box = mailbox = me;
    shmem_barrier_all();
    for (int pe = 0; pe < pes; pe++) {
        const int *in_heap = shmem_ptr(box, pe), *global = shmem_ptr(&mailbox, pe);
        if (shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) < 0)
            EXPECT(!in_heap && !global);
        else
            EXPECT(in_heap && global && *in_heap == pe && *global == pe);
    }
    EXPECT(shmem_ptr(box, me) == box && shmem_ptr(&mailbox, me) == &mailbox);
    EXPECT(!shmem_ptr(&automatic, me) && !shmem_ptr(box, pes) && !shmem_ptr(box, -1));
    EXPECT(shmem_addr_accessible(vast, right) && !shmem_addr_accessible(&automatic, right));
    shmem_free(box);
}

static void children(void) {
    int status = -1;
    EXPECT(shmem_g(&initialised, right) == 41);
    shmem_p(vast + sizeof vast / 2, 'x', right);
    shmem_barrier_all();
    pid_t child = fork();
    if (child == 0) {
        bool inherited = initialised == 41 && vast[sizeof vast / 2] == 'x';
        initialised = vast[0] = 1;
        exit(!inherited);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    EXPECT(system("exit 0") == 0); // NOLINT(cert-env33-c): it is what is tested
    shmem_barrier_all();
    EXPECT(initialised == 41 && shmem_g(vast, right) == 0);
}

int main(void) {
    struct rusage usage;
    setenv("SHMEM_SYMMETRIC_SIZE", "1024.0k", true);
    begin(SHMEM_THREAD_SINGLE);
    heap();
    pointers();
    children();
    shmem_finalize();
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(vast[sizeof vast / 2] == 'x' && (size_t)usage.ru_maxrss < sizeof vast / 1024 * 3 / 4);
    return 0;
}
