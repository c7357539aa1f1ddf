#include "daemon/memory/claimant.h"

#include "daemon/memory/lock.h"
#include "daemon/memory/vigil.h"

static struct claimant *listed;

void claimant_list(struct claimant *claimant) {
    claimant->mark = session_mark(claimant->session);
    HASH_ADD(hh, listed, mark, sizeof claimant->mark, claimant);
}

struct claimant *claimant_marked(uint32_t mark) {
    struct claimant *claimant;
    HASH_FIND(hh, listed, &mark, sizeof mark, claimant);
    return claimant;
}

void claimants_nudge(void) {
    for (struct claimant *claimant = listed; claimant; claimant = claimant->hh.next)
        claimant->nudge(claimant);
}

void claimant_end(struct claimant *claimant) {
    if (claimant->mark)
        HASH_DEL(listed, claimant);
    claimant->mark = 0;
    vigils_lose_claimant(claimant);
    locks_lose_claimant(claimant);
}

enum answer claimant_petition(struct claimant *claimant, struct slot *slot, const struct op *op,
                              uint16_t thread) {
    return op->kind == OP_LOCK ? lock_serve(claimant, slot, op, thread)
                               : vigil_keep(claimant, slot);
}
