/* What the director and its clients know of each other without slotcomm's help. It lies in shared
 * memory, so it outlives any client, and no entry is ever locked. */
#ifndef TESTS_CHAOS_LEDGER_H
#define TESTS_CHAOS_LEDGER_H

#include "tests/harness/check.h"

#include <stdatomic.h>
#include <sys/types.h>

enum { NODES = 3, MOST_CLIENTS = 16, MOST_PRODUCERS = 64, MOST_TICKETS = 1024 };

/* A host's slot and channel, and what its visitors have been told about their work there. */
struct estate {
    pid_t pid;
    uint8_t *data; /* in that process */
    size_t stripe_size;
    slotcomm_token token, channel_token;
    _Atomic bool retired; /* set before its memory is released */
    _Atomic uint32_t stripes_claimed, producers_claimed;
    _Atomic uint64_t pulse;
    _Atomic uint64_t adds_begun, adds_confirmed;
    _Atomic uint32_t pushes_confirmed[MOST_PRODUCERS];
    _Atomic uint64_t tickets_taken[MOST_TICKETS / 64];
};

struct client_entry {
    _Atomic pid_t pid;              /* cleared before it is killed */
    _Atomic uint64_t sound_in;      /* the latest calm in which all of its work succeeded */
    _Atomic bool joining;           /* it may wait for ranks that have been dismissed */
    _Atomic uint64_t barrier_begun; /* grows with each barrier */
    struct place latest_call;
};

struct node_entry {
    char socket[108], address[32];
    _Atomic uint32_t estate; /* the number of its host's latest, or 0 */
    /* Grows before and after its daemon's state is lost, so it is odd in between. */
    _Atomic uint64_t era;
    _Atomic uint64_t keepsake, keepsake_era; /* the latest that was published, and when */
};

struct ledger {
    uint64_t started_at;
    int member_count;
    _Atomic uint64_t calm; /* the number of the present calm, or 0 in a storm */
    _Atomic bool dismissed;
    _Atomic uint64_t last_serial;
    _Atomic uint64_t calls, failed_calls, bytes_checked, doubts_settled, shrinks;
    struct node_entry nodes[NODES];
    struct client_entry clients[MOST_CLIENTS];
    _Atomic uint32_t last_estate;
    struct estate estates[1 << 20]; /* never reused, and only those in use take memory */
};

extern struct ledger *ledger;

/* Also begins the journal, a file of that name in the working directory. */
void ledger_open(void);
uint64_t ledger_serial(void);

/* Since the ledger was opened. */
uint64_t elapsed_ms(void);

__attribute__((format(printf, 1, 2))) void journal(const char *format, ...);

#endif
