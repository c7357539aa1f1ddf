/* What every input starts from: a victim with three slots, a suspect of another user who has a lane
 * and holds tokens for two of them, and two neighbours who have imported the same two. */
#pragma once

#include "tests/fuzz/world/daemon.h"

enum { VICTIM_UID = 1001, SUSPECT_UID, SLOT_SIZE = 40 << 10 };

/* The suspect's handles. The first two are also the victim's, and the neighbours' numbers. */
enum {
    HANDLE_WRITABLE = 1,
    HANDLE_READABLE,
    HANDLE_LANE,
    HANDLE_OWN,
    HANDLE_REMOTE, /* one for each neighbour */
    HANDLE_UNUSED = HANDLE_REMOTE + NEIGHBOURS,
};

extern struct world {
    struct client victim;
    struct client suspects[2]; /* the second has not said hello */
    struct token writable, readable;
    uint64_t lane_position;
} world;

void world_begin(void);
/* Checks that the victim has lost nothing that its tokens do not grant. Neighbours are trusted with
 * more: they can cost the victim its links, and speak for its user. */
void world_end(bool neighbours_were_honest);

/* A slot that a suspect has mapped, and that suspect's page; NULL if there is none. */
struct slot *suspect_slot(unsigned which, uint32_t handle);
struct session_page *suspect_page(unsigned which);
