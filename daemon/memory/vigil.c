#include "daemon/memory/vigil.h"

#include "daemon/log.h"
#include <utlist.h>

struct vigil {
    struct claimant *claimant;
    struct slot *slot;
    struct charge charge;
    struct vigil *prev, *next; /* of the slot */
    struct vigil *prev_kept, *next_kept;
};

enum answer vigil_keep(struct claimant *claimant, struct slot *slot) {
    struct vigil *vigil;
    DL_SEARCH_SCALAR(slot->vigils, vigil, claimant, claimant);
    if (!vigil) {
        struct charge charge;
        if (charge_take(&charge, claimant->uid, RESOURCE_REFERENCES, 1))
            return ANSWER_NO_ROOM;
        vigil = NEW(struct vigil);
        *vigil = (struct vigil){.claimant = claimant, .slot = slot, .charge = charge};
        DL_APPEND(slot->vigils, vigil);
        DL_APPEND2(claimant->vigils, vigil, prev_kept, next_kept);
    }
    /* In this order, so that the client who finds the bell armed finds the flag too. */
    atomic_store(&slot->header->watched, true);
    bell_arm(&slot->header->bell);
    return ANSWER_DONE;
}

static void drop(struct vigil *vigil) {
    DL_DELETE(vigil->slot->vigils, vigil);
    DL_DELETE2(vigil->claimant->vigils, vigil, prev_kept, next_kept);
    if (!vigil->slot->vigils)
        atomic_store(&vigil->slot->header->watched, false);
    charge_return(&vigil->charge);
    free(vigil);
}

void vigils_end(struct slot *slot) {
    struct vigil *vigil, *next;
    if (slot->vigils)
        atomic_fetch_add(&slot->header->vigils_ended, 1);
    DL_FOREACH_SAFE (slot->vigils, vigil, next) {
        vigil->claimant->nudge(vigil->claimant);
        drop(vigil);
    }
}

void vigils_lose_claimant(struct claimant *claimant) {
    struct vigil *vigil, *next;
    DL_FOREACH_SAFE2 (claimant->vigils, vigil, next, next_kept)
        drop(vigil);
}
