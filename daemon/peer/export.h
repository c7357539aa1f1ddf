/* A slot of this node that a peer has imported. The importer's daemon refuses ops once it hears of
 * a revocation, and then drops the export; until then the memory stays and every op applies. */
#pragma once

#include "daemon/memory/grant.h"
#include "daemon/peer/peer.h"
#include "proto/op.h"

struct export_record {
    uint32_t peer, grant, number;
};

struct export {
    struct export_record *record;
    struct holder holder;
    struct peer *peer;
    uint32_t number; /* chosen by the importer */
    uint32_t notice; /* names it in RMA writes that count themselves; unique in the node */
    struct slot *slot;
    bool writable;
    bool changed;   /* since the bell was rung */
    enum fate fate; /* of its grant, once that has ended */
    struct countdown *stopped;
    struct export *prev, *next; /* while its slot is being registered */
    UT_hash_handle hh, by_notice;
};

struct export *export_find(struct peer *peer, uint32_t number);

void export_open(struct peer *peer, const struct message *message);
void export_drop(struct peer *peer, const struct message *message);
void export_lose_writer(struct peer *peer, const struct message *message);

void export_take_notice(uint32_t notice);
void export_apply(struct peer *peer, const struct op *op);
/* Wakes those who wait on the slot that was written last, and sees to the acknowledgement. */
void exports_finish_batch(struct peer *peer);

bool exports_poll(struct peer *peer);
void exports_lose_peer(struct peer *peer);

/* While a peer is away, its exports only stand for its holding the slots. It imports them anew
 * when it is back, and the old ones are then closed. */
void exports_interrupt(struct peer *peer);
void exports_restore(void);
void exports_close(struct peer *peer);
