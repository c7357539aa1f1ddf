/* The daemon frees pages on other threads, so that no client can make it wait. */
#include "tests/harness/wire.h"

#include "tests/harness/rank.h"
#include "tests/harness/scenario.h"
#include "tests/harness/settings.h"
#include <criterion/criterion.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { STRANGER = 65534, HANDLE = 1 };

static const char SETTINGS[] = "max-user-bytes = 24M\n";

static void release_and_allocate_again(const struct daemon *daemon) {
    static const size_t SIZES[] = {16 * MIB, 2 * MIB, MIB};
    slotcomm_session *session = daemon_connect(daemon);
    for (size_t i = 0; i < 10 * COUNT_OF(SIZES); i++) {
        size_t size = SIZES[i % COUNT_OF(SIZES)], count = 16 * MIB / size;
        slotcomm_slot *slots[16];
        for (size_t j = 0; j < count; j++) {
            OK(slotcomm_alloc(session, size, NULL, &slots[j]));
            char *last = (char *)slotcomm_slot_data(slots[j]) + size - 1;
            CHECK_EQUAL((*last)++, 0);
        }
        for (size_t j = 0; j < count; j++)
            OK(slotcomm_release(slots[j]));
    }
    slotcomm_close(session);
}

static void reuse_a_quota(void) {
    struct daemon daemon = configured_daemon("socket", SETTINGS);
    release_and_allocate_again(&daemon);
    setenv("SLOTCOMM_SOCKET", daemon.socket, true);
    SAYS(EXITS(0, "slotcomm", "metrics"), output, "refusals_total 0\n");
    CHECK(daemons_stop(&daemon, 1));
}

Test(freeing, what_was_released_can_be_allocated_at_once) {
    scenario_run((struct scenario){.unjoined = true}, reuse_a_quota);
}

struct jam {
    int segment, faults;
    void *page;
    pthread_t writer;
};

static void *write_missing_page(void *argument) {
    const struct jam *jam = argument;
    REQUIRE(pwrite(jam->segment, jam->page, 1, 0) == 1);
    return NULL;
}

/* A write holds its file's lock while it waits for its source, here until `faults` is closed. */
static void jam_segment(struct jam *jam) {
    jam->page = mmap(NULL, page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    jam->faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_register range = {.range = {(uintptr_t)jam->page, page_size()},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    REQUIRE(!ioctl(jam->faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) &&
            !ioctl(jam->faults, UFFDIO_REGISTER, &range) &&
            !pthread_create(&jam->writer, NULL, write_missing_page, jam) &&
            read(jam->faults, &(struct uffd_msg){0}, sizeof(struct uffd_msg)) > 0);
}

static void jam_released_slot(int session, struct message request, struct jam *jam) {
    wire_get(session, request, &jam->segment);
    jam_segment(jam);
    wire_get(session, (struct message){.type = MESSAGE_GOODBYE}, NULL);
    close(session);
}

static void unjam(const struct jam *jam) {
    close(jam->faults);
    pthread_join(jam->writer, NULL);
}

static void run_with_jams(void (*body)(void)) {
    if (close((int)syscall(SYS_userfaultfd, 0)))
        cr_skip_test("it needs userfaultfd");
    scenario_run((struct scenario){.unjoined = true, .needs_root = true}, body);
}

static void hold_segments_locked(void) {
    static const struct message REQUESTS[] = {
        {.type = MESSAGE_ALLOC, .handle = HANDLE, .size = 64},
        {.type = MESSAGE_ALLOC, .handle = HANDLE, .size = MIB},
        {.type = MESSAGE_ADOPT, .handle = HANDLE, .size = 64},
        {.type = MESSAGE_ALLOC, .handle = HANDLE, .size = 2 * MIB},
        {.type = MESSAGE_ALLOC, .handle = HANDLE, .size = 16 * MIB},
    };
    struct daemon daemon = configured_daemon("socket", SETTINGS);
    struct jam jams[COUNT_OF(REQUESTS)];
    int sockets[COUNT_OF(jams) + 1];
    REQUIRE(seteuid(STRANGER) == 0);
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        sockets[i] = wire_greet(&daemon);
    REQUIRE(seteuid(0) == 0);
    for (size_t i = 0; i < COUNT_OF(jams); i++)
        jam_released_slot(sockets[i], REQUESTS[i], &jams[i]);
    struct message too_much = {.type = MESSAGE_ALLOC, .id = 1, .handle = HANDLE, .size = 8 * MIB};
    struct pollfd waiting = {.fd = sockets[COUNT_OF(jams)], .events = POLLIN};
    wire_say(waiting.fd, too_much);

    release_and_allocate_again(&daemon);
    CHECK_EQUAL(poll(&waiting, 1, 0), 0);
    for (size_t i = 0; i < COUNT_OF(jams); i++)
        unjam(&jams[i]);
    CHECK_EQUAL(wire_hear(waiting.fd, NULL).size, too_much.size);
    CHECK(daemons_stop(&daemon, 1));
}

Test(freeing, a_locked_segment_holds_up_only_its_own_user) {
    run_with_jams(hold_segments_locked);
}

static void signal_twice(void) {
    struct daemon daemon = configured_daemon("socket", "");
    struct jam jam;
    jam_released_slot(wire_greet(&daemon),
                      (struct message){.type = MESSAGE_ALLOC, .handle = HANDLE, .size = 2 * MIB},
                      &jam);
    signal_daemon(&daemon, SIGTERM, "SIGTERM");
    EVENTUALLY(access(daemon.socket, F_OK) != 0);
    signal_daemon(&daemon, SIGINT, "SIGINT");
    reconfigure(&daemon, "", "reloaded"); /* so it is still waiting */
    unjam(&jam);
    CHECK(daemons_stop(&daemon, 1));
}

Test(freeing, is_finished_by_a_daemon_that_is_told_twice_to_end) {
    run_with_jams(signal_twice);
}
