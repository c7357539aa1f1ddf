/* The life of a client: it connects, repeats its role's step, and connects again if its session is
 * lost. No call has a time limit, so that a hang stays one until the director finds it. */
#ifndef TESTS_CHAOS_CLIENT_H
#define TESTS_CHAOS_CLIENT_H

#include "tests/chaos/ledger.h"
#include "tests/harness/data.h"

struct role {
    const char *name;
    /* Says whether all of its work has succeeded, beginning in the present storm or calm. */
    bool (*step)(void);
    /* Lets go of all that belongs to the session, which is about to be closed. */
    void (*end)(void);
};

extern const struct role HOST, VISITOR, MEMBER;

/* Members come first among the clients, so their numbers are their ranks. */
struct part {
    const struct role *role;
    int number, node;
    uid_t user;
};

extern struct client {
    struct part part;
    struct client_entry *entry;
    slotcomm_session *session;
    uint64_t random;
    uint64_t calm; /* the ledger's, when this step began */
    bool lost;
} client;

_Noreturn void client_play(struct part part, uint64_t seed);

/* Gives the call's result, which must be success or an error that a fault explains. */
#define TRY(call) TRY_OR(call, 0)
#define TRY_OR(call, also_allowed)                                                                 \
    (check_begin(HERE), client_judge(HERE, #call, call, also_allowed))
int client_judge(struct place place, const char *call, int code, int also_allowed);

#define CHECK_BYTES(actual, expected, size) check_bytes(HERE, #actual, actual, expected, size)
void check_bytes(struct place place, const char *what, const void *actual, const void *expected,
                 size_t size);
#define CHECK_PATTERN(actual, size, seed)                                                          \
    ((void)(ledger->bytes_checked += (size)), CHECK(pattern_holds(actual, size, seed)))

uint64_t roll(uint64_t bound);
bool one_in(uint64_t odds);
/* From 1 to `most`, with each order of magnitude about as likely. */
size_t size_up_to(uint64_t *random, size_t most);

#endif
