/* Each limit of docs/limits.md is reached, and what passes it is refused with its figure. */
#include "tests/harness.h"
#include "tests/harness/settings.h"

static int join(const char *name, int size) {
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.name = name, .size = size, .timeout_ms = 20);
    return slotcomm_join(me.session, &options, &me.group);
}

SCENARIO(limit, of_ranks_and_names, .unjoined = true) {
    char name[257];
    slotcomm_slot *slot = new_slot(8), *opened;
    FAILS_SAYING(join(me.group_name, 65537), SLOTCOMM_ELIMIT, "65536");
    FAILS_SAYING(join(me.group_name, 65536), SLOTCOMM_ETIMEDOUT, "rank 16 and 65519 more");
    snprintf(name, sizeof name, "%-256s", me.group_name);
    FAILS_SAYING(join(name, 1), SLOTCOMM_EINVAL, "255");
    FAILS_SAYING(slotcomm_publish(slot, name, NULL), SLOTCOMM_EINVAL, "255");
    FAILS_SAYING(slotcomm_open(me.session, name, NULL, &opened), SLOTCOMM_EINVAL, "255");
    FAILS_SAYING(slotcomm_remove(me.session, name, NULL), SLOTCOMM_EINVAL, "255");
    name[255] = '\0';
    OK(join(name, 1));
    OK(slotcomm_publish(slot, name, NULL));
    OK(slotcomm_open(me.session, name, NULL, &opened));
}

SCENARIO(limit, of_a_sockets_path, .unjoined = true) {
    char path[109];
    snprintf(path, sizeof path, "%0108d", 0);
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.socket = path);
    FAILS_SAYING(slotcomm_connect(&options, &(slotcomm_session *){0}), SLOTCOMM_EINVAL, "107");
    SAYS(EXITS(1, "slotcommd", "--socket", path), errors, "107");
    struct daemon daemon = daemon_at(".", path + 3);
    daemons_start(&daemon, 1);
    CHECK(daemons_stop(&daemon, 1));
}

static int create_channel(size_t producers, size_t message_size, size_t depth) {
    slotcomm_channel_options options =
        SLOTCOMM_CHANNEL_OPTIONS(.producers = producers, .message_size = message_size,
                                 .depth = depth);
    slotcomm_channel *channel;
    return slotcomm_channel_create(me.session, &options, &channel)
               ?: slotcomm_channel_free(channel);
}

/* What is too large for any node gets as far as asking for the memory. */
SCENARIO(limit, of_channels_and_patterns, .unjoined = true) {
    OK(create_channel(65536, 8, 1));
    FAILS_SAYING(create_channel(65537, 8, 1), SLOTCOMM_ELIMIT, "65536 producers");
    FAILS(create_channel(65536, GIB, 1), SLOTCOMM_ENOMEM);
    FAILS_SAYING(create_channel(1, GIB + 1, 1), SLOTCOMM_ELIMIT, "1 GiB");
    FAILS(create_channel(65536, GIB, 1022), SLOTCOMM_ENOMEM);
    FAILS_SAYING(create_channel(1, GIB, 1024), SLOTCOMM_ELIMIT, "1 TiB");

    static const size_t shape[9] = {2, 2, 2, 2, 2, 2, 2, 2, 2}, starts[9];
    slotcomm_pattern *pattern;
    OK(slotcomm_pattern_block(me.session, 1, 8, shape, starts, shape, &pattern));
    FAILS_SAYING(slotcomm_pattern_block(me.session, 1, 9, shape, starts, shape, &pattern),
                 SLOTCOMM_EINVAL, "1 to 8 dimensions");
}

SCENARIO(limit, of_the_command_and_the_settings, .unjoined = true) {
    SAYS(EXITS(2, "slotcomm", "run", "-n", "65537", "true"), errors, "65536");
    SAYS(EXITS(2, "slotcomm", "run", "-n", "300", "--nodes", "257", "true"), errors, "256");
    static const char *const MOST[][2] = {{"--max-node-slots", "2097152"},
                                          {"--max-node-sessions", "65536"},
                                          {"--max-node-handles", "8388608"}};
    for (size_t i = 0; i < COUNT_OF(MOST); i++)
        SAYS(EXITS(2, "slotcommd", "--check-config=/dev/null", MOST[i][0], "10000000"), errors,
             MOST[i][1]);

    char line[256];
    snprintf(line, sizeof line, "key-file = /%0185d", 0);
    settings_write(line);
    EXITS(0, "slotcommd", "--check-config", "conf");
    snprintf(line, sizeof line, "key-file = /%0186d", 0);
    settings_write(line);
    SAYS(EXITS(2, "slotcommd", "--check-config", "conf"), errors, "at most 197 bytes");
}
