/* A window is an allgather of tokens, each imported when it is first needed. Every window has new
 * slots and tokens, so a late write to an old one can only fail. */
#include "client/core/belonging.h"
#include "client/group/collective.h"
#include "client/rma/signal.h"
#include <stdlib.h>

struct share {
    struct token token;
    uint32_t rank;
    uint64_t size;
};

struct part {
    struct token token;
    _Atomic(slotcomm_slot *) slot;
};

struct slotcomm_window {
    struct belonging belonging;
    slotcomm_slot *own;
    struct party party; /* only its serial and size, since the group may be left first */
    int rank;
    _Atomic size_t carved;
    struct part parts[];
};

static int begin(slotcomm_group *group, size_t size, slotcomm_window **out) {
    slotcomm_window *window = calloc(1, sizeof *window + (size_t)group->size * sizeof(struct part));
    if (!window)
        return fail_no_memory();
    int code =
        slotcomm_alloc(group->session, size,
                       &(slotcomm_slot_options)SLOTCOMM_SLOT_OPTIONS(.lazy = true), &window->own);
    if (code) {
        free(window);
        return code;
    }
    *out = window;
    window->belonging.discard = belonging_free;
    window->party = (struct party){.serial = group->party.serial, .size = group->party.size};
    window->rank = group->rank;
    atomic_init(&window->parts[group->rank].slot, window->own);
    belonging_add(group->session, &window->belonging);
    return slot_expose_to(window->own, &window->party)
               ?: slot_promote(window->own, SLOTCOMM_READ_WRITE, WAIT_FOREVER,
                               &window->parts[group->rank].token);
}

static int take_shares(slotcomm_window *window, const struct share *shares) {
    for (const struct share *share = shares; share < shares + window->party.size; share++) {
        if (share->size != window->own->size)
            return fail(SLOTCOMM_EMISMATCH,
                        "rank %u gave the window a size of %zu and rank %d one of %zu; all ranks "
                        "must pass the same",
                        share->rank, (size_t)share->size, window->rank, window->own->size);
        window->parts[share->rank].token = share->token;
    }
    return 0;
}

int slotcomm_window_create(slotcomm_group *group, size_t size, slotcomm_window **out) {
    struct round *round;
    slotcomm_window *window = NULL;
    int code = collective_begin(group, &(struct call_shape){.kind = CALL_WINDOW}, &round);
    if (code)
        return code;
    /* A call that timed out has left its window with the round. */
    if (!round_is_running(round))
        code = !out                                          ? fail_null("out")
               : buffer_reserve(&round->kept, sizeof window) ? begin(group, size, &window)
                                                             : fail_no_memory();
    else if (round->kept.end)
        memcpy((void *)&window, round->kept.memory, sizeof window);
    if (window && !round->kept.end)
        buffer_append(&round->kept, (void *)&window, sizeof window);
    struct share share = {.rank = (uint32_t)group->rank, .size = size};
    if (window)
        share.token = window->parts[group->rank].token;
    code = collective_agree(round, code, (struct bytes){&share, sizeof share});
    struct kept_error failure = {0};
    error_keep(&failure, code || !window ? code : take_shares(window, (void *)round->data.memory));
    if (failure.code && !round_is_running(round))
        (void)slotcomm_window_free(window);
    if (out)
        *out = failure.code ? NULL : window;
    return round_release(round, error_take(&failure));
}

int slotcomm_window_free(slotcomm_window *window) {
    if (!window)
        return 0;
    slotcomm_session *session = window->own->session;
    if (session->forked)
        return session_check(session);
    struct kept_error failure = {0};
    for (size_t rank = 0; rank < window->party.size; rank++)
        error_keep(&failure, slotcomm_release(atomic_load(&window->parts[rank].slot)));
    belonging_discard(session, &window->belonging);
    return error_take(&failure);
}

void *slotcomm_window_data(const slotcomm_window *window) {
    return window ? window->own->data : NULL;
}

/* A dead owner's token is merely stale, but the group knows better. */
static int blame_owner(const slotcomm_window *window, int rank, int code) {
    slotcomm_session *session = window->own->session;
    pthread_mutex_lock(&session->party_lock);
    for (const struct party *party = session->parties; party; party = party->next)
        if (party->serial == window->party.serial &&
            atomic_load(&party->roster->members[rank].fate) >= FATE_DIED)
            code = blame_rank(session, party->roster, (uint32_t)rank);
    pthread_mutex_unlock(&session->party_lock);
    return code;
}

static NOINLINE int import_part(slotcomm_window *window, int rank, slotcomm_slot **out) {
    struct part *part = &window->parts[rank];
    slotcomm_slot *slot, *earlier = NULL;
    int code = slot_obtain(window->own->session,
                           (struct message){.type = MESSAGE_IMPORT, .token = part->token},
                           WAIT_LIMITED, NULL, &slot);
    if (code)
        return code == SLOTCOMM_EFORKED ? code : blame_owner(window, rank, code);
    code = slot_expose_to(slot, &window->party);
    if (code || !atomic_compare_exchange_strong(&part->slot, &earlier, slot))
        slot_discard(slot);
    *out = atomic_load(&part->slot);
    return code;
}

int slotcomm_window_part(slotcomm_window *window, int rank, slotcomm_slot **out) {
    if (unlikely(!window || !out))
        return fail_null(out ? "window" : "out");
    if (unlikely((size_t)rank >= window->party.size))
        return fail(SLOTCOMM_EINVAL, "the window has no rank %d; pass one from 0 to %zu", rank,
                    window->party.size - 1);
    *out = atomic_load(&window->parts[rank].slot);
    return likely(*out) ? 0 : import_part(window, rank, out);
}

int slotcomm_window_carve(slotcomm_window *window, size_t size, size_t alignment, size_t *offset) {
    if (!window || !offset)
        return fail_null(offset ? "window" : "offset");
    alignment = alignment ?: CACHE_LINE;
    if (__builtin_popcountl(alignment) != 1)
        return fail(SLOTCOMM_EINVAL, "the alignment %zu is no power of two; pass one, or 0",
                    alignment);
    size_t carved = atomic_load(&window->carved), start;
    do {
        start = align_up(carved, alignment);
        if (!range_fits(start, size, window->own->size))
            return fail(SLOTCOMM_ELIMIT,
                        "the window is full: %zu of its %zu bytes are taken, and %zu more, aligned "
                        "to %zu, do not fit; create a larger one",
                        carved, window->own->size, size, alignment);
    } while (!atomic_compare_exchange_weak(&window->carved, &carved, start + size));
    *offset = start;
    return 0;
}

/* Every part is checked before any is changed. Each rank starts with its right neighbour. */
int slotcomm_window_raise(slotcomm_window *window, const slotcomm_signal *signal) {
    if (!window || !signal)
        return fail_null(signal ? "window" : "signal");
    slotcomm_signal each = *signal;
    int code = 0, size = (int)window->party.size;
    struct op op;
    for (int rank = 0; !code && rank < size; rank++)
        code = slotcomm_window_part(window, rank, &each.slot) ?: signal_check(&each, &op);
    for (int step = 1; !code && step <= size; step++) {
        each.slot = atomic_load(&window->parts[(window->rank + step) % size].slot);
        code = route_conclude(slotcomm_raise(&each), step > 1, each.slot, &(struct near){0});
    }
    return code;
}
