/* The locks that threads hold through a handle, so that releasing it can pass them on. */
#pragma once

#include "client/core/slot.h"

#define NO_HOLD (SLOTCOMM_WHOLE_SLOT - 1)

struct hold {
    size_t place;
    unsigned thread;
};

typedef void hold_abandoner(slotcomm_slot *slot, struct hold hold);

struct holds {
    /* By thread_seat: the place of one lock, noted without a mutex. Relaxed: only that thread
     * stores it, and a release comes after all other calls on the handle. */
    _Atomic size_t first[THREAD_SEATS];
    struct buffer others; /* under the session's lock */
    hold_abandoner *abandon;
};

/* Acquire: they are complete before they are set. */
ALWAYS_INLINE struct holds *holds_of(const slotcomm_slot *slot) {
    return atomic_load_explicit(&slot->holds, memory_order_acquire);
}

/* Gives the first hold of a thread that has a seat, if it is `place`; else NULL. */
ALWAYS_INLINE _Atomic size_t *hold_first(const slotcomm_slot *slot, unsigned thread, size_t place) {
    struct holds *holds = holds_of(slot);
    return holds && atomic_load_explicit(&holds->first[thread], memory_order_relaxed) == place
               ? &holds->first[thread]
               : NULL;
}

/* Comes before a lock is taken through the handle. */
int holds_prepare(slotcomm_slot *slot, hold_abandoner *abandon);
void hold_note(slotcomm_slot *slot, struct hold hold);
/* The lock may have been taken through another handle of the slot. */
void hold_forget(slotcomm_slot *slot, struct hold hold);

void holds_abandon(slotcomm_slot *slot);
void holds_free(slotcomm_slot *slot);
