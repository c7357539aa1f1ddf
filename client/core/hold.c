#include "client/core/hold.h"

#include <stdlib.h>

int holds_prepare(slotcomm_slot *slot, hold_abandoner *abandon) {
    if (holds_of(slot))
        return 0;
    struct holds *holds = malloc(sizeof *holds), *none = NULL;
    if (!holds)
        return fail_no_memory();
    *holds = (struct holds){.abandon = abandon};
    for (size_t seat = 0; seat < THREAD_SEATS; seat++)
        atomic_init(&holds->first[seat], NO_HOLD);
    if (!atomic_compare_exchange_strong(&slot->holds, &none, holds))
        free(holds);
    return 0;
}

static bool replace_first(slotcomm_slot *slot, unsigned thread, size_t old, size_t new) {
    _Atomic size_t *first = thread && thread < THREAD_SEATS ? hold_first(slot, thread, old) : NULL;
    if (first)
        atomic_store_explicit(first, new, memory_order_relaxed);
    return first;
}

/* Without memory for the note, the lock still passes on when the session ends. */
void hold_note(slotcomm_slot *slot, struct hold hold) {
    if (replace_first(slot, hold.thread, NO_HOLD, hold.place))
        return;
    pthread_mutex_lock(&slot->session->lock);
    buffer_append(&holds_of(slot)->others, &hold, sizeof hold);
    pthread_mutex_unlock(&slot->session->lock);
}

/* Needs the session's lock. */
static bool erase(slotcomm_slot *slot, struct hold hold) {
    if (replace_first(slot, hold.thread, hold.place, NO_HOLD))
        return true;
    struct holds *holds = holds_of(slot);
    struct hold *others = holds ? (struct hold *)holds->others.memory : NULL;
    for (size_t count = others ? holds->others.end / sizeof hold : 0, i = count; i-- > 0;)
        if (others[i].place == hold.place && others[i].thread == hold.thread) {
            others[i] = others[count - 1];
            holds->others.end -= sizeof hold;
            return true;
        }
    return false;
}

/* A slot of another node has no id here. To forget too much frees no lock too early. */
static bool may_be_one_slot(const slotcomm_slot *a, const slotcomm_slot *b) {
    return a->id == b->id && a->size == b->size && a->owner.session == b->owner.session;
}

void hold_forget(slotcomm_slot *slot, struct hold hold) {
    slotcomm_session *session = slot->session;
    pthread_mutex_lock(&session->lock);
    size_t count = erase(slot, hold) ? 0 : slots_highest_number(session);
    for (uint32_t number = 1; number <= count; number++) {
        slotcomm_slot *other = slot_numbered(session, number);
        if (other && holds_of(other) && may_be_one_slot(slot, other))
            erase(other, hold);
    }
    pthread_mutex_unlock(&session->lock);
}

void holds_abandon(slotcomm_slot *slot) {
    struct holds *holds = holds_of(slot);
    struct buffer others = {0};
    if (!holds)
        return;
    for (unsigned seat = 1; seat < THREAD_SEATS; seat++) {
        size_t place = atomic_load(&holds->first[seat]);
        if (place != NO_HOLD)
            holds->abandon(slot, (struct hold){place, seat});
    }
    pthread_mutex_lock(&slot->session->lock);
    buffer_swap(&others, &holds->others);
    pthread_mutex_unlock(&slot->session->lock);
    for (size_t i = 0; i < others.end / sizeof(struct hold); i++)
        holds->abandon(slot, ((const struct hold *)others.memory)[i]);
    buffer_free(&others);
}

void holds_free(slotcomm_slot *slot) {
    struct holds *holds = holds_of(slot);
    if (holds)
        buffer_free(&holds->others);
    free(holds);
}
