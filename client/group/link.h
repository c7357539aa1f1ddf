/* Letters between two ranks. Each rank's inbox is a sparse slot with a ring for every sender, so
 * memory grows only with the pairs that talk. A sender on the same node writes the ring itself; one
 * elsewhere has the daemons do it. All of this needs the group's lock. */
#pragma once

#include "client/core/lane.h"
#include "client/group/group.h"

/* A ring record. Its payload follows. */
struct letter {
    uint32_t size;
    uint8_t kind;
    uint8_t context;
    uint8_t padding[2];
    uint64_t tag;
    uint64_t signature;
    uint64_t length;
};

/* What a receiver has got through, written back into the sender's inbox. */
struct credit {
    uint64_t position; /* in the ring */
    uint64_t matched;  /* bytes of eager messages that it no longer stores */
};

struct link {
    struct link *next;
    int rank;
    bool is_local;

    slotcomm_slot *inbox; /* theirs, imported by the first letter */
    struct lane *lane;    /* towards it */
    bool closed;          /* they are gone, and the roster will say so */
    uint64_t tail, room_until;
    uint64_t cleared; /* a position whose word is 0 already */

    uint8_t *ring; /* from them */
    struct credit progress, told;

    /* step.c */
    struct step *queue, *offered, *accepted, *filling;
    size_t posted;
    uint64_t eager_bytes, last_offer;
    bool buried;
};

/* An annex is room for other uses at the end of the inbox. */
int links_open(slotcomm_group *group, size_t annex_size);
/* Waits for the letters that are under way. */
void links_drain(slotcomm_group *group);
void links_close(slotcomm_group *group);

/* The count of collectives that this rank has completed. Its daemon reports it when the rank goes.
 */
static inline _Atomic uint64_t *links_progress(const slotcomm_group *group) {
    return (_Atomic uint64_t *)group->inbox->data;
}

struct link *link_create(slotcomm_group *group, int rank);

/* NULL if memory ran out. */
static inline struct link *link_to(slotcomm_group *group, int rank) {
    return likely(group->links[rank]) ? group->links[rank] : link_create(group, rank);
}

/* Gives the annex of a rank on this node and its inbox's bell, or NULL if the rank is gone. */
int link_map_annex(slotcomm_group *group, int rank, void **annex, struct bell **bell);
/* Writes land in order. With `publishes`, the first word lands last and the bell rings. */
int link_write_annex(slotcomm_group *group, int rank, size_t offset, struct bytes bytes,
                     bool publishes);

/* Adds those who have sent their first letter to the known links. */
int links_discover(slotcomm_group *group);

static inline size_t link_max_payload(const slotcomm_group *group) {
    return MIN(group->ring_capacity / 4, MAX_INLINE - CACHE_LINE);
}

/* Gives 1 if the letter was sent, 0 if there is no room yet, or an error. */
int link_write(slotcomm_group *group, struct link *link, const struct letter *letter,
               struct bytes payload);

/* Says, in their inbox, whether this rank is copying into a loan of theirs. Within a node only. */
void link_set_writing(const slotcomm_group *group, const struct link *link, bool writing);
/* Waits until they are not doing so here. */
void link_wait_for_writing(const slotcomm_group *group, const struct link *link);

/* What they have said of this rank's eager messages. */
uint64_t link_matched(const slotcomm_group *group, const struct link *link);

static inline const struct letter *link_peek(const slotcomm_group *group, const struct link *link) {
    uint64_t position = link->progress.position;
    return ring_peek(link->ring, group->ring_capacity, position)
               ? (const struct letter *)ring_word(link->ring, group->ring_capacity, position)
               : NULL;
}

static inline void link_pop(const slotcomm_group *group, struct link *link,
                            const struct letter *letter) {
    link->progress.position =
        ring_next(group->ring_capacity, link->progress.position, letter->size);
}

int link_send_credit(slotcomm_group *group, struct link *link);

static inline int link_credit_if_due(slotcomm_group *group, struct link *link) {
    bool due = link->progress.position - link->told.position >= group->ring_capacity / 4 ||
               link->progress.matched - link->told.matched >= group->ring_capacity / 4;
    return unlikely(due) ? link_send_credit(group, link) : 0;
}
