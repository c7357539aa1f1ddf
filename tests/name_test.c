/* Named and persistent slots, from programs and from the shell. */
#include "tests/harness.h"

#include <string.h>
#include <unistd.h>

enum { STRANGER = 65534 };

static slotcomm_slot *persistent_slot(size_t size, uint64_t seed) {
    slotcomm_slot *slot;
    OK(slotcomm_alloc(me.session, size,
                      &(slotcomm_slot_options)SLOTCOMM_SLOT_OPTIONS(.persistent = true), &slot));
    pattern_fill(bytes_of(slot), size, seed);
    return slot;
}

#define PUBLISH(slot, name, ...)                                                                   \
    slotcomm_publish(slot, name, &(slotcomm_publish_options)SLOTCOMM_PUBLISH_OPTIONS(__VA_ARGS__))
#define OPEN(name, out, ...)                                                                       \
    slotcomm_open(me.session, name, &(slotcomm_open_options)SLOTCOMM_OPEN_OPTIONS(__VA_ARGS__), out)

static const char *on_node(int node, const char *name) {
    static char text[512];
    snprintf(text, sizeof text, "%s/%s", daemon_of(node)->address, name);
    return text;
}

SCENARIO(name, a_persistent_slot_outlives_its_creator, .ranks = 2, .own_daemons = true,
         .unjoined = true) {
    slotcomm_slot *slot, *again;
    if (me.rank == 1) {
        OK(PUBLISH(persistent_slot(100, 1), "state"));
        OK(PUBLISH(new_slot(100), "passing"));
        persistent_slot(100, 2);
        notify(0);
        await(0);
    }
    await(1);
    OK(OPEN("passing", &again));
    kill_rank(1);
    SOON_FAILS(try_read(again), SLOTCOMM_EDEAD, "");
    OK(slotcomm_release(again));
    FAILS_SAYING(OPEN("passing", &slot), SLOTCOMM_ENOENT, "passing");
    CHECK_EQUAL(status_number("slots"), 1);
    OK(OPEN("state", &slot));
    CHECK(slotcomm_slot_size(slot) == 100 && pattern_holds(bytes_of(slot), 100, 1));
    OK(try_write(slot));
    OK(OPEN("state", &again, .access = SLOTCOMM_READ));
    FAILS(try_write(again), SLOTCOMM_EREADONLY);
    OK(slotcomm_release(again));

    slotcomm_slot *empty = persistent_slot(0, 0);
    FAILS(PUBLISH(empty, "state"), SLOTCOMM_EEXIST);
    FAILS(PUBLISH(empty, "a/b"), SLOTCOMM_EINVAL);
    FAILS(PUBLISH(empty, ""), SLOTCOMM_EINVAL);
    FAILS(PUBLISH(slot, "second"), SLOTCOMM_EINVAL);
    OK(PUBLISH(empty, "state", .replace = true));
    FAILS(try_read(slot), SLOTCOMM_ESTALE);
    OK(slotcomm_release(slot));
    OK(slotcomm_release(empty));
    CHECK_EQUAL(status_number("slots"), 1);
    OK(slotcomm_remove(me.session, "state", NULL));
    FAILS(slotcomm_remove(me.session, "state", NULL), SLOTCOMM_ENOENT);
    CHECK_EQUAL(status_number("bytes"), 0);
}

SCENARIO(name, others_reach_only_what_is_shared, .ranks_on = {2, 1}, .own_daemons = true,
         .unjoined = true, .needs_root = true) {
    if (me.rank == 0) {
        OK(PUBLISH(persistent_slot(8, 1), "private"));
        OK(PUBLISH(persistent_slot(8, 1), "public", .audience = SLOTCOMM_EVERYONE));
        OK(PUBLISH(persistent_slot(8, 1), "ours", .audience = SLOTCOMM_UNIX_GROUP, .gid = STRANGER,
                   .access = SLOTCOMM_READ_WRITE));
        OK(PUBLISH(persistent_slot(8, 1), "theirs", .audience = SLOTCOMM_UNIX_GROUP, .gid = 7));
        meet();
        return;
    }
    meet();
    slotcomm_slot *slot;
    become_user(STRANGER);
    FAILS(OPEN(on_node(0, "private"), &slot, .whose = SLOTCOMM_OF_USER), SLOTCOMM_ENOENT);
    FAILS(OPEN(on_node(0, "theirs"), &slot, .whose = SLOTCOMM_OF_ANYONE), SLOTCOMM_ENOENT);
    FAILS(OPEN(on_node(0, "public"), &slot), SLOTCOMM_ENOENT);
    FAILS(
        OPEN(on_node(0, "public"), &slot, .whose = SLOTCOMM_OF_USER, .access = SLOTCOMM_READ_WRITE),
        SLOTCOMM_EREADONLY);
    OK(OPEN(on_node(0, "public"), &slot, .whose = SLOTCOMM_OF_ANYONE));
    CHECK(!slotcomm_slot_data(slot));
    OK(try_read(slot));
    FAILS(try_write(slot), SLOTCOMM_EREADONLY);
    OK(OPEN(on_node(0, "ours"), &slot, .whose = SLOTCOMM_OF_USER));
    OK(try_write(slot));
    slotcomm_open_options roots = SLOTCOMM_OPEN_OPTIONS(.whose = SLOTCOMM_OF_USER);
    FAILS(slotcomm_remove(me.session, "public", &roots), SLOTCOMM_EPERM);
    for (uint64_t id = 1; id < 4 && me.node == 0; id++) /* among them the first of root's */
        FAILS(slotcomm_end_session(me.session, id), SLOTCOMM_ENOENT);
}

SCENARIO(name, the_shell_puts_gets_and_removes, .nodes = 2, .ranks_on = {1, 0}, .own_daemons = true,
         .unjoined = true) {
    enum { SIZE = 9 * MIB + 1 };
    void *data = pattern_new(SIZE, 3);
    file_write("in", data, SIZE);
    free(data);
    EXITS(0, "slotcomm", "put", "a\033b", "in");
    SAYS(EXITS(1, "slotcomm", "put", "a\033b", "."), errors, "directory");
    SAYS(EXITS(0, "slotcomm", "names"), output, "a\\x1bb");
    EXITS(0, "sh", "-c", "cat in | slotcomm put piped - && slotcomm get piped | cmp - in");
    EXITS(0, "sh", "-c", "slotcomm put empty - </dev/null && slotcomm get empty | cmp - /dev/null");
    SAYS(EXITS(1, "slotcomm", "rm", "missing", "piped"), errors, "missing");
    SAYS(EXITS(1, "slotcomm", "get", "piped", "in"), errors, "piped");
    setenv("SLOTCOMM_SOCKET", daemon_of(1)->socket, true);
    EXITS(0, "slotcomm", "get", on_node(0, "a\033b"), "out");
    EXITS(0, "cmp", "in", "out");
    SAYS(EXITS(0, "slotcomm", "ping", daemon_of(0)->address), output, "put_per_second");
    SAYS(EXITS(0, "slotcomm", "top", "--json"), output, daemon_of(0)->address);
}

static void share_uid_as(const char *name) {
    char text[16];
    size_t size = snprintf(text, sizeof text, "%u", getuid());
    slotcomm_slot *slot = new_slot(size);
    memcpy(bytes_of(slot), text, size);
    OK(PUBLISH(slot, name, .audience = SLOTCOMM_EVERYONE));
}

SCENARIO(name, the_shell_gets_another_users_slot_only_on_request, .ranks = 3, .own_daemons = true,
         .unjoined = true, .needs_root = true) {
    if (me.rank == 1) {
        become_user(STRANGER);
        share_uid_as("planted");
    }
    if (me.rank < 2)
        share_uid_as("official");
    meet();
    if (me.rank < 2)
        return;
    /* The build may lie where other users cannot go. */
    EXITS(0, "sh", "-c", "cp " PROGRAM_DIR "/slotcomm " PROGRAM_DIR "/../lib/libslotcomm.so* .");
    setenv("LD_LIBRARY_PATH", me.directory, true);
    become_user(STRANGER - 1);
    SAYS(EXITS(1, "./slotcomm", "get", "planted"), errors, "--user");
    CHECK_TEXT(EXITS(0, "./slotcomm", "get", "--user", "65534", "planted").output, "65534");
    CHECK_TEXT(EXITS(0, "./slotcomm", "get", "official").output, "0");
}
