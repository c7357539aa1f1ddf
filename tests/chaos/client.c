#include "tests/chaos/client.h"

#include "tests/chaos/census.h"
#include "tests/chaos/network.h"
#include "tests/harness/program.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum { NICENESS = 5, PAUSE_US = 2000, PAUSE_AFTER_ERROR_US = 10000, STEPS_IN_A_SESSION = 300 };

struct client client;
static bool step_met_error;

uint64_t roll(uint64_t bound) {
    return random_below(&client.random, bound);
}

bool one_in(uint64_t odds) {
    return roll(odds) == 0;
}

size_t size_up_to(uint64_t *random, size_t most) {
    size_t bound = (size_t)2 << random_below(random, 65 - __builtin_clzl(most));
    return 1 + random_below(random, MIN(bound, most));
}

int client_judge(struct place place, const char *call, int code, int also_allowed) {
    ledger->calls++;
    if (!code)
        return 0;
    if (code != also_allowed && code != SLOTCOMM_EDEAD && code != SLOTCOMM_ELEFT &&
        code != SLOTCOMM_ESTALE && code != SLOTCOMM_ENODE && code != SLOTCOMM_ENODAEMON &&
        code != SLOTCOMM_EUNKNOWN)
        check_fail(place, "%s gave %d, which no fault explains", call, code);
    ledger->failed_calls++;
    journal("client %d: %.*s: %d: %.130s", client.part.number, (int)strcspn(call, "("), call, code,
            slotcomm_last_error());
    client.lost |= code == SLOTCOMM_ENODAEMON;
    step_met_error = true;
    return code;
}

void check_bytes(struct place place, const char *what, const void *actual, const void *expected,
                 size_t size) {
    const uint8_t *is = actual, *should = expected;
    ledger->bytes_checked += size;
    if (memcmp(is, should, size) == 0)
        return;
    size_t first = 0, last = size - 1;
    while (is[first] == should[first])
        first++;
    while (is[last] == should[last])
        last--;
    check_fail(place, "%s is wrong from byte %zu (%#x, not %#x) to byte %zu of %zu", what, first,
               is[first], should[first], last, size);
}

/* The daemon takes the user from the socket. The process stays root's, to see others' memory. */
static int connect_as_user(void) {
    slotcomm_connect_options options =
        SLOTCOMM_CONNECT_OPTIONS(.socket = ledger->nodes[client.part.node].socket);
    REQUIRE(seteuid(client.part.user) == 0);
    int code = TRY(slotcomm_connect(&options, &client.session));
    REQUIRE(seteuid(0) == 0);
    return code;
}

/* A change of user clears the wish to die with the parent. */
static void stay_with(pid_t parent) {
    REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
}

static void pause_after_step(void) {
    usleep(step_met_error ? PAUSE_AFTER_ERROR_US : roll(PAUSE_US));
    step_met_error = false;
}

/* No session ends in a calm, since that could free others from a hang. */
static void use_session(void) {
    client.lost = false;
    while (!client.lost && !ledger->dismissed && (ledger->calm || !one_in(STEPS_IN_A_SESSION))) {
        client.calm = ledger->calm;
        if (client.part.role->step())
            client.entry->sound_in = client.calm;
        pause_after_step();
    }
    client.part.role->end();
    check_begin(HERE);
    slotcomm_close(client.session);
}

void client_play(struct part part, uint64_t seed) {
    client = (struct client){part, &ledger->clients[part.number], .random = seed};
    check_as_rank(part.number, &client.entry->latest_call);
    network_enter(part.node);
    REQUIRE(nice(NICENESS) >= -1);
    pid_t director = getppid();
    int descriptors = process_descriptors(getpid());
    while (!ledger->dismissed) {
        int code = connect_as_user();
        stay_with(director);
        if (code)
            pause_after_step();
        else
            use_session();
        CHECK_EQUAL(process_descriptors(getpid()), descriptors);
        CHECK_EQUAL(census_shared_mappings(getpid()), 0);
    }
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    _exit(EXIT_SUCCESS);
}
