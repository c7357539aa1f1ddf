/* Choosing a provider, and what must hold on each. */
#include "tests/harness.h"
#include "tests/harness/settings.h"

#include <string.h>

static struct daemon listening_daemon(const char *name, const char *provider) {
    char settings[256];
    snprintf(settings, sizeof settings, "listen = %s:0\nkey-file = key\nprovider = %s\n",
             daemon_host(), provider);
    return configured_daemon(name, settings);
}

static struct outcome status_of(const struct daemon *daemon) {
    setenv("SLOTCOMM_SOCKET", daemon->socket, true);
    return EXITS(0, "slotcomm", "status");
}

static void check_logged(const struct daemon *daemon, const char *words) {
    char log[OUTPUT_SIZE];
    EVENTUALLY((read_tail(daemon->program.errors, log), strstr(log, words)));
}

SCENARIO(provider, daemons_that_differ_name_both, .nodes = 2) {
    EXITS(0, "slotcomm", "keygen", "key");
    struct daemon daemons[] = {listening_daemon("dialling", "tcp;ofi_rxm"),
                               listening_daemon("dialled", "sockets")};
    SAYS(status_of(&daemons[0]), output, "tcp;ofi_rxm");
    const char *complaint = "the provider sockets and this daemon tcp;ofi_rxm";
    SAYS(EXITS(1, "slotcomm", "doctor", daemons[1].address), output, complaint);
    check_logged(&daemons[0], complaint);
    check_logged(&daemons[1], "the provider tcp;ofi_rxm and this daemon sockets");
    CHECK(daemons_stop(daemons, COUNT_OF(daemons)));
}

/* On verbs, this asks for a longer queue than Soft-RoCE has. */
SCENARIO(provider, tcp_serves_where_verbs_does_not_open, .nodes = 2) {
    EXITS(0, "slotcomm", "keygen", "key");
    setenv("FI_UNIVERSE_SIZE", "1024", true);
    struct daemon daemon = listening_daemon("socket", "");
    SAYS(status_of(&daemon), output, "tcp");
    if (daemons_use_adapter())
        check_logged(&daemon, "cannot open the provider verbs");
    CHECK(daemons_stop(&daemon, 1));
}

/* The first import decides who calls. Node 0 is called by node 1 and calls node 2; it then loses
 * one of them in mid-transfer, while it reads from the other. */
static void lose_one_of_two(int lost) {
    size_t size = 8 * MIB;
    slotcomm_slot *own = patterned_slot(size, me.rank);
    slotcomm_token tokens[3];
    for (int rank = 0; rank < me.size; rank++)
        tokens[rank] = share_token(rank, own, SLOTCOMM_READ);
    if (me.rank == 1)
        OK(try_read(imported(tokens[0])));
    meet();
    if (me.rank != 0)
        return;
    int spared = 3 - lost;
    slotcomm_slot *doomed = imported(tokens[lost]), *healthy = imported(tokens[spared]);
    slotcomm_slot *copy = new_slot(size);
    stop_daemon(lost);
    OK(slotcomm_memcpy(own, 0, doomed, 0, size));
    OK(slotcomm_memcpy(own, 0, doomed, 0, 8)); /* which no adapter can answer */
    for (bool both = true; both;) {
        both = status_number("peers") == 2;
        memset(bytes_of(copy), 0, size);
        OK(slotcomm_memcpy(copy, 0, healthy, 0, size));
        OK(slotcomm_flush_slot(healthy));
        CHECK(pattern_holds(bytes_of(copy), size, spared));
    }
    FAILS_SAYING(slotcomm_flush_slot(doomed), SLOTCOMM_ENODE, daemon_of(lost)->address);
}

#define ON_THREE_NODES                                                                             \
    .ranks_on = {1, 1, 1}, .own_daemons = true, .by_fabric = true, .unjoined = true

SCENARIO(provider, losing_a_caller_spares_the_rest_by_fabric, ON_THREE_NODES) {
    lose_one_of_two(1);
}

SCENARIO(provider, losing_a_callee_spares_the_rest_by_fabric, ON_THREE_NODES) {
    lose_one_of_two(2);
}
