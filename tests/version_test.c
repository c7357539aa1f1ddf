/* Daemons of other releases. */
#include "tests/harness.h"

static struct daemon start_other(const char *version) {
    struct daemon other = daemon_at(me.directory, "other");
    setenv("OTHER_VERSION", version, true);
    other.program = START("other-slotcommd", "--socket", other.socket, "--listen", daemon_host(),
                          "--port", "0", "--key-file", daemon_of(0)->key_file, "--small-ops",
                          daemon_of(0)->by_fabric ? "fabric" : "link");
    CHECK_TEXT(program_read_line(&other.program), "ready");
    daemon_identify(&other);
    return other;
}

/* Gives the result of importing a slot of one session into another, and checks its bytes. */
static int fetch(slotcomm_session *from, slotcomm_session *to) {
    slotcomm_slot *far;
    me.session = from;
    slotcomm_token token = token_of(patterned_slot(MIB, 1), SLOTCOMM_READ);
    me.session = to;
    int code = slotcomm_import(to, &token, &far);
    if (!code) {
        slotcomm_slot *copy = new_slot(MIB);
        OK(flushed(slotcomm_memcpy(copy, 0, far, 0, MIB)));
        CHECK(pattern_holds(bytes_of(copy), MIB, 1));
    }
    return code;
}

ACROSS_NODES(version, only_a_peer_of_another_major_version_is_refused, .ranks_on = {1, 0},
             .nodes = 2, .own_daemons = true, .unjoined = true) {
    static const struct {
        const char *number, *refusal;
    } VERSIONS[] = {{"0x00009", "protocol 0.9 and this daemon 1."},
                    {"0x10000", NULL},
                    {"0x10063", NULL},
                    {"0x20000", "protocol 2.0 and this daemon 1."}};
    slotcomm_session *ours = me.session;
    for (size_t i = 0; i < COUNT_OF(VERSIONS); i++) {
        struct daemon other = start_other(VERSIONS[i].number);
        slotcomm_session *theirs = daemon_connect(&other);
        int code = VERSIONS[i].refusal ? SLOTCOMM_EPROTOCOL : 0;
        FAILS(fetch(ours, theirs), code);
        FAILS_SAYING(fetch(theirs, ours), code, VERSIONS[i].refusal);
        slotcomm_close(theirs);
        CHECK(daemons_stop(&other, 1));
    }
}
