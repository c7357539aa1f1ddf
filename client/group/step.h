/* Steps: give bytes to a rank, take bytes from a rank. Messages are steps, and collectives are
 * schedules of them. A take matches the first give from its rank with its context and tag.
 *
 * A small message is sent eagerly, within a budget for each pair, and stored by the receiver if it
 * comes early. Any other is only offered, and moves once it is matched, so a receiver's memory
 * stays bounded. Where either side's memory is daemon-owned it is lent to the other, which makes
 * the one copy. Within a node the giver is preferred, because writing to another core's cache is
 * twice as fast as reading from it. Other memory crosses nodes by way of the dock, and what
 * is left goes in pieces through the ring.
 *
 * All but the waits need the group's lock. */
#pragma once

#include "client/core/request.h"
#include "client/core/wait.h"
#include "client/group/loan.h"

enum context { CONTEXT_MESSAGE, CONTEXT_TAGGED, CONTEXT_COLLECTIVE };

enum { ANY_RANK = -1 };

struct step {
    /* Set by the caller. A take gets `rank`, `tag`, `signature` and `length` from its match. */
    int rank;
    uint8_t context;
    bool any_tag;
    uint64_t tag, signature;
    uint8_t *data;
    size_t size;
    struct buffer *growing; /* if set, a take replaces its contents, and `data` is ignored */
    bool prefers_data;      /* unless the match has exactly this `signature` and `size` */

    bool keeps_bytes;    /* a give makes no loan, so that it can be detached */
    bool is_one_of_many; /* a give whose takers had better all copy at once */
    bool gives;          /* for the caller's own use */
    bool is_ours;        /* the library made it, and wants no error from it */
    /* If set, no call waits for the step, and this is called when it is done. */
    void (*finished)(slotcomm_group *group, struct step *step);

    size_t length;
    bool done;
    struct kept_error error;

    struct step *prev, *next;
    uint8_t next_letter; /* that a give will send; for an early message, the one that came */
    bool matched;
    size_t moved;
    uint8_t *berth; /* in the dock, or NULL */
    size_t room;    /* that follows a step of the library's own */
    struct offer {
        uint64_t id;
        uint64_t delivers; /* the giver would copy into a loan of the taker's */
        struct loan loan;
    } offer;
    slotcomm_request fetch;
};

/* Sets what the caller must, with no options. It is cheaper than zeroing the whole. */
static inline void step_init(struct step *step, enum context context, int rank, uint64_t tag,
                             void *data, size_t size) {
    memset(step, 0, offsetof(struct step, length));
    step->context = context;
    step->rank = rank;
    step->tag = tag;
    step->data = data;
    step->size = size;
}

/* The step's memory is in use until it is done. */
void step_give(slotcomm_group *group, struct step *step);
void step_take(slotcomm_group *group, struct step *step);

/* Fills in a take from the message that it would match, and leaves that in place. */
bool step_probe(slotcomm_group *group, struct step *step);

/* Takes back a take that has not been matched. NULL gives false. */
bool step_withdraw(slotcomm_group *group, struct step *step);

/* Lets a copy of an unfinished give go on in its place. */
int step_detach(slotcomm_group *group, struct step *step);

static inline int steps_check_unbroken(const slotcomm_group *group) {
    return unlikely(group->broken.code)
               ? fail(group->broken.code, "%s", group->broken.sentence ?: "the group has failed")
               : 0;
}

/* Fails if the step could never be done. */
int step_check(slotcomm_group *group, const struct step *step);

/* While the count is above 0, every wait on the session drives the group. */
void steps_count_background(slotcomm_group *group, bool more);

/* Moves all steps on. Unless `thorough`, early messages may stay in their rings. */
void steps_progress(slotcomm_group *group, bool thorough);
void steps_progress_unasked(struct party *party, bool drowsy);

/* Fails every step that is under way, and all later ones, with the current error. */
void steps_break(slotcomm_group *group, int code);

/* The same, and waits for those that cannot be stopped. */
void steps_abandon(slotcomm_group *group, int code);

/* For a rank that leaves; takes the lock itself. */
void steps_close(slotcomm_group *group);
