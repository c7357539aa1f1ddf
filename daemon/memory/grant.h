/* Grants are what tokens stand for. Each knows its holders, so that ending it reaches them all. */
#pragma once

#include "daemon/memory/slot.h"
#include <uthash.h>

/* Something to do once all who took a share of it have given it back. */
struct countdown {
    size_t shares;
    void (*done)(struct countdown *countdown);
};

/* Both ignore NULL. */
struct countdown *countdown_share(struct countdown *countdown);
void countdown_give_back(struct countdown *countdown);

/* A local handle, or a peer's import. */
struct holder {
    struct holder *prev, *next;
    struct grant *grant; /* NULL once it has ended */
    /* A holder that cannot stop at once keeps a share of `stopped` until it has. */
    void (*ended)(struct holder *holder, enum fate fate, struct countdown *stopped);
};

struct grant {
    struct grant_record *record;
    struct slot *slot;
    struct holder *holders;
    struct grant *prev, *next; /* of its slot */
    struct charge charge;
    UT_hash_handle hh;
};

/* `stamp` then finishes each new secret. */
void grants_stamp_with(void (*stamp)(struct secret *secret));
int grant_create(struct slot *slot, slotcomm_access access, struct grant **out);
struct token grant_token(const struct grant *grant);
void grants_restore(void);
int grant_find(const struct token *token, struct grant **out);
void grant_end(struct grant *grant, enum fate fate, struct countdown *stopped);

/* The owner lets go: ends all grants and drops the owner's reference. */
void slot_end(struct slot *slot, enum fate fate, struct countdown *stopped);

void holder_attach(struct holder *holder, struct grant *grant);
void holder_detach(struct holder *holder);
