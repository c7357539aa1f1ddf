/* What the sending and the receiving half of steps share. */
#pragma once

#include "client/group/link.h"
#include "client/group/step.h"

enum letter_kind {
    LETTER_EAGER = 1, /* begins a message; `length` is that of the whole */
    LETTER_MORE,      /* goes on with the latest EAGER or BODY */
    LETTER_OFFER,     /* a message's head and a `struct offer` */
    LETTER_ACCEPT,  /* asks for the bytes of the offer whose id is in `tag`, perhaps with a loan */
    LETTER_BODY,    /* begins them */
    LETTER_FETCHED, /* ends that offer's loan */
    LETTER_DELIVERED, /* ends the loan that came with its ACCEPT */
};

/* What storing an early message costs beside its bytes. */
static inline uint64_t eager_cost(size_t length) {
    return length + sizeof(struct step);
}

void step_begin(slotcomm_group *group, struct step *step);
/* An error comes with the current sentence. */
void step_finish(slotcomm_group *group, struct step *step, int code);

/* A step of the library's own, with room for `size` bytes. NULL breaks the group. */
struct step *step_create(slotcomm_group *group, size_t size);
/* Keeps a few for reuse, so that a steady pattern allocates nothing. */
void step_recycle(slotcomm_group *group, struct step *step);

/* Queues an ACCEPT, a FETCHED or a DELIVERED. */
void give_answer(slotcomm_group *group, struct link *link, enum letter_kind kind,
                 struct offer offer);
void give_take_answer(slotcomm_group *group, struct link *link, const struct letter *letter);
void gives_progress(slotcomm_group *group, struct link *link);

void takes_progress(slotcomm_group *group, struct link *link, bool thorough);
void fetches_progress(slotcomm_group *group);
void take_unpost(slotcomm_group *group, struct step *step);
