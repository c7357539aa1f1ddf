/* The two collectives that run under a tag. Each is an allgather of listings, and then, if there
 * are any, a second round that all pass only once each has dealt with them. */
#include "client/core/counts.h"
#include "client/group/round.h"
#include "client/group/table.h"
#include <inttypes.h>
#include <stdlib.h>

enum signature { CALL_FENCE = 1, CALL_EXCHANGE };
enum phase { PHASE_GATHER, PHASE_CONFIRM };

static int disagree(const struct round *round, int rank, uint64_t signature) {
    static const char *const CALLS[] = {"exchange", "fence"};
    return fail(
        SLOTCOMM_EMISMATCH,
        "under tag %" PRIu64
        ", rank %d called %s and rank %d %s; all ranks must make the same calls in the same order",
        round->tag, rank, CALLS[signature == CALL_FENCE], round->group->rank,
        CALLS[round->signature == CALL_FENCE]);
}

static const struct ritual TAGGED = {.disagree = disagree};

#define FOR_EACH_LISTING(listing, buffer)                                                          \
    for (struct listing * (listing) = (struct listing *)(buffer)->memory;                          \
         (buffer)->end && (uint8_t *)(listing) < (buffer)->memory + (buffer)->end; (listing)++)

/* Keeps what was gathered, and starts the second round. */
static void begin_confirming(struct round *round) {
    buffer_swap(&round->data, &round->kept);
    round_clear(round);
    round->phase = PHASE_CONFIRM;
}

/* It may be stale already. */
static void revoke_own(const struct round *round) {
    FOR_EACH_LISTING (listing, &round->kept)
        if (listing->rank == (uint32_t)round->group->rank)
            (void)slot_revoke(round->group->session, NULL, &listing->token);
}

static int make_listing(struct round *round, const slotcomm_offer *offer) {
    slotcomm_group *group = round->group;
    struct listing listing = {.tag = round->tag, .key = offer->key, .rank = (uint32_t)group->rank};
    if (!offer->slot || offer->slot->session != group->session)
        return fail(SLOTCOMM_EINVAL,
                    "the slot offered under key %" PRIu64 " is NULL or another session's; "
                    "offer one from the group's session",
                    offer->key);
    int code = slot_promote(offer->slot, offer->read_only ? SLOTCOMM_READ : SLOTCOMM_READ_WRITE,
                            WAIT_FOREVER, &listing.token);
    if (!code && !buffer_append(&round->kept, &listing, sizeof listing))
        code = fail_no_memory();
    return code ?: buffer_append(&round->data, &listing, sizeof listing) ? 0 : fail_no_memory();
}

static int by_key(const void *left, const void *right) {
    const struct listing *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)a->rank - (int)b->rank;
}

static int check_unique(const struct round *round) {
    const struct listing *previous = NULL;
    qsort(round->kept.memory, round->kept.end / sizeof *previous, sizeof *previous, by_key);
    FOR_EACH_LISTING (listing, &round->kept) {
        if (previous && previous->key == listing->key)
            return fail(SLOTCOMM_EDUPKEY,
                        "the key %" PRIu64 " was offered twice under tag %" PRIu64
                        ", by rank %u and rank %u; give each offer its own key",
                        listing->key, round->tag, previous->rank, listing->rank);
        if (table_has(round->group, round->tag, listing->key))
            return fail(
                SLOTCOMM_EDUPKEY,
                "the key %" PRIu64 " was offered twice under tag %" PRIu64
                ", now by rank %u and in an earlier exchange; destroy it, or drop it on every rank",
                listing->key, round->tag, listing->rank);
        previous = listing;
    }
    return 0;
}

static int agree_on_offers(struct round *round, const slotcomm_offer *offers, size_t count) {
    if (!round_is_running(round)) {
        int code = count && !offers ? fail_null("offers") : 0;
        for (size_t i = 0; !code && i < count; i++)
            code = make_listing(round, &offers[i]);
        round_fail(round, code);
    }
    if (round->phase == PHASE_GATHER) {
        int code = round_run(round, WAIT_LIMITED);
        if (code || !round->data.end)
            return code;
        begin_confirming(round);
        error_keep(&round->error, check_unique(round));
    }
    return round_run(round, WAIT_LIMITED);
}

int slotcomm_exchange(slotcomm_group *group, uint64_t tag, const slotcomm_offer *offers,
                      size_t count) {
    struct round *round;
    int code = round_acquire(group, &TAGGED, CONTEXT_TAGGED, tag, CALL_EXCHANGE, &round);
    if (code)
        return code;
    struct kept_error failure = {0};
    error_keep(&failure, code = agree_on_offers(round, offers, count));
    if (code && !round_is_running(round))
        revoke_own(round);
    FOR_EACH_LISTING (listing, &round->kept)
        if (!code)
            error_keep(&failure, code = table_add(group, listing));
    for (size_t i = 0; !code && i < count; i++)
        if (!offers[i].read_only)
            error_keep(&failure, code = slot_expose_to(offers[i].slot, &group->party));
    return round_release(round, error_take(&failure));
}

static int fence(struct round *round) {
    if (!round_is_running(round)) {
        int code = slotcomm_flush(round->group->session);
        if (code == SLOTCOMM_ETIMEDOUT)
            return code;
        /* A failed transfer fails the fence on every rank, since each is promised all transfers. */
        round_fail(round, code ?: table_copy_doomed(round->group, round->tag, &round->data));
    }
    if (round->phase == PHASE_GATHER) {
        int code = round_run(round, WAIT_LIMITED);
        if (code || likely(!round->data.end))
            return code;
        begin_confirming(round);
        revoke_own(round);
        FOR_EACH_LISTING (listing, &round->kept)
            table_remove(round->group, listing);
        table_forget_doomed(round->group, round->tag);
    }
    return round_run(round, WAIT_LIMITED);
}

int slotcomm_fence(slotcomm_group *group, uint64_t tag) {
    struct round *round;
    return round_acquire(group, &TAGGED, CONTEXT_TAGGED, tag, CALL_FENCE, &round)
               ?: round_release(round, fence(round));
}
