/* A small memory-lock limit on a provider that pins. */
#include "tests/harness/pinning.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static void check_explained(const char *text) {
    CHECK_CONTAINS(text, "memory-lock limit");
    CHECK_CONTAINS(text, "ulimit -l");
}

static void limit_locked_memory(pid_t pid, rlim_t bytes) {
    REQUIRE(prlimit(pid, RLIMIT_MEMLOCK, &(struct rlimit){bytes, RLIM_INFINITY}, NULL) == 0);
}

static void pin_under_a_small_limit(void) {
    struct daemon daemon = daemon_at(me.directory, "limited");
    daemon.key_file = daemon_of(0)->key_file;
    REQUIRE(prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK) == 0);
    limit_locked_memory(0, 64 * KIB);
    struct outcome refusal =
        EXITS(1, "slotcommd", "--socket", "socket", "--provider", "verbs", "--key-file",
              daemon.key_file, "--listen", daemon_host(), "--port", "0");
    check_explained(refusal.errors);
    SAYS(refusal, errors, "65536");

    /* A daemon that could start meets the limit with a slot: as its owner, and as a source. */
    limit_locked_memory(0, RLIM_INFINITY);
    daemons_start(&daemon, 1);
    slotcomm_session *other = me.session;
    slotcomm_token theirs = token_of(new_slot(MIB), SLOTCOMM_READ_WRITE);
    me.session = daemon_connect(&daemon);
    slotcomm_slot *own = patterned_slot(MIB, 1), *far = imported(theirs), *slot;
    slotcomm_token ours = token_of(own, SLOTCOMM_READ);
    OK(try_write(far));
    limit_locked_memory(daemon.pid, 64 * KIB);
    FAILS_SAYING(slotcomm_import(other, &ours, &slot), SLOTCOMM_ELIMIT, "65536");
    check_explained(slotcomm_last_error());
    FAILS(flushed(slotcomm_memcpy(far, 0, own, 0, MIB)), SLOTCOMM_ELIMIT);
    check_explained(slotcomm_last_error());

    limit_locked_memory(daemon.pid, RLIM_INFINITY);
    OK(flushed(slotcomm_memcpy(far, 0, own, 0, MIB)));
    OK(slotcomm_import(other, &ours, &slot));
    close_session();
    me.session = other;
    CHECK(daemons_stop(&daemon, 1));
}

IF_PINNING_OF(true, memlock, a_small_limit_is_named_with_its_remedy, pin_under_a_small_limit,
              .ranks_on = {1, 0}, .nodes = 2, .own_daemons = true, .needs_root = true)
