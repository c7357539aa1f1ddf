#include "client/core/counts.h"

#include "client/core/blame.h"
#include "client/core/request.h"
#include "client/core/route.h"
#include "client/core/wait.h"

static void claim_tally(slotcomm_slot *slot, struct use *use) {
    for (struct tally *tally = slot->header->tallies + TALLY_FIRST_OWNED;
         tally < slot->header->tallies + TALLY_COUNT; tally++) {
        uint64_t nobody = 0;
        /* Sequentially consistent, so that the new owner sees the last one's counts. */
        if (!atomic_load(&tally->owner) &&
            atomic_compare_exchange_strong(&tally->owner, &nobody, slot->session->who.session)) {
            use->sent = &tally->sent;
            use->received = slot->writable ? &tally->received : NULL;
            return;
        }
    }
}

void tallies_return(slotcomm_slot *slot) {
    for (const struct use *use = slot->uses; use < slot->uses + THREAD_SEATS; use++)
        if (use->sent)
            atomic_store(&CONTAINER_OF(use->sent, struct tally, sent)->owner, 0);
}

void slot_count(slotcomm_slot *slot, bool received, uint64_t transfers) {
    struct use *use = &slot->uses[thread_number() ? thread_seat : 0];
    struct tally *common = &slot->header->tallies[TALLY_COMMON];
    if (!use->sent && use != slot->uses)
        claim_tally(slot, use);
    if (use->sent)
        tally_add(received ? use->received : use->sent, transfers);
    else
        atomic_fetch_add(received ? &common->received : &common->sent, transfers);
    slot_ring(slot);
}

NOINLINE int slot_wake(const slotcomm_slot *slot) {
    bell_wake(&slot->header->bell);
    if (atomic_load(&slot->header->watched))
        call_and_forget(slot->session,
                        &(struct message){.type = MESSAGE_RUNG, .handle = slot->number});
    return 0;
}

void session_ring(slotcomm_session *session) {
    bell_ring_unfenced(&session->page->bell);
    if (unlikely(atomic_load(&session->page->listening) & LISTEN_PROGRESS))
        call_and_forget(session, &(struct message){.type = MESSAGE_RUNG});
}

int slot_expose_to(slotcomm_slot *slot, const struct party *party) {
    struct buffer *serials = &slot->writer_parties;
    pthread_mutex_lock(&slot->session->lock);
    bool known = (serials->end && memcmp(serials->memory + serials->end - sizeof party->serial,
                                         &party->serial, sizeof party->serial) == 0) ||
                 buffer_append(serials, &party->serial, sizeof party->serial);
    pthread_mutex_unlock(&slot->session->lock);
    return known ? 0 : fail_no_memory();
}

static int read_counts(slotcomm_slot *slot, struct counts *out) {
    return route_ask(slot, &(struct op){.kind = OP_COUNTS, .flags = OP_ORDERED}, NULL, out);
}

int slotcomm_slot_counts(slotcomm_slot *slot, uint64_t *sent, uint64_t *received) {
    struct counts counts;
    if (!slot)
        return fail_null("slot");
    if (!slot->number)
        session_progress(slot->session);
    int code = read_counts(slot, &counts);
    if (!code && sent)
        *sent = counts.sent;
    if (!code && received)
        *received = counts.received;
    return code;
}

struct slot_fence {
    slotcomm_slot *slot;
    struct counts more, seen;
    uint64_t endings_seen;
};

/* Advances the marks if the counts allow it. */
static bool try_to_pass(struct slot_fence *fence, struct counts counts) {
    slotcomm_slot *slot = fence->slot;
    if (memcmp(&counts, &fence->seen, sizeof counts) == 0) /* marks only grow */
        return false;
    fence->seen = counts;
    pthread_mutex_lock(&slot->session->lock);
    bool passes = counts.sent - slot->marks.sent >= fence->more.sent &&
                  counts.received - slot->marks.received >= fence->more.received;
    if (passes) {
        slot->marks.sent += fence->more.sent;
        slot->marks.received += fence->more.received;
    }
    pthread_mutex_unlock(&slot->session->lock);
    return passes;
}

/* Finds a dead rank among the groups that can write the slot. Needs the session's lock. */
static const struct member *dead_fellow(const slotcomm_slot *slot) {
    const uint64_t *serials = (const uint64_t *)slot->writer_parties.memory;
    for (const struct party *party = slot->session->parties; party; party = party->next) {
        uint32_t dead = atomic_load(&party->roster->first_death);
        for (size_t i = 0; dead && i < slot->writer_parties.end / sizeof *serials; i++)
            if (serials[i] == party->serial)
                return &party->roster->members[dead - 1];
    }
    return NULL;
}

/* A group's death is told each time; that of a mere token holder, once. */
static enum fate find_lost_writer(slotcomm_slot *slot, uint32_t lost, struct identity *who) {
    enum fate fate = FATE_LIVE;
    pthread_mutex_lock(&slot->session->lock);
    const struct member *fellow = dead_fellow(slot);
    if (fellow) {
        *who = fellow->who;
        fate = atomic_load(&fellow->fate);
    } else if (slot->header && lost != slot->lost_writers_told) {
        *who = slot->header->lost_writer;
        fate = who->session ? FATE_DIED : FATE_NODE_LOST;
    }
    pthread_mutex_unlock(&slot->session->lock);
    return fate;
}

int slot_look_unless_dead(slotcomm_slot *slot, uint64_t *endings_seen,
                          int (*look)(void *context, bool last), void *context) {
    int outcome = look(context, false);
    if (outcome)
        return outcome;
    uint32_t lost = slot->header ? atomic_load(&slot->header->lost_writers) : 0;
    uint64_t endings = (uint64_t)atomic_load(&slot->session->page->endings) + lost;
    if (endings == *endings_seen)
        return 0;
    *endings_seen = endings;
    struct identity who;
    enum fate own = slot_fate(slot), writer = find_lost_writer(slot, lost, &who);
    if ((own == FATE_LIVE && writer == FATE_LIVE) || (outcome = look(context, true)))
        return outcome;
    pthread_mutex_lock(&slot->session->lock);
    slot->lost_writers_told = lost;
    pthread_mutex_unlock(&slot->session->lock);
    return own != FATE_LIVE ? blame_slot(slot, own) : blame_process(slot->session, &who, writer);
}

static int look_at_counts(void *context, bool last) {
    struct slot_fence *fence = context;
    slotcomm_slot *slot = fence->slot;
    struct counts counts = {0};
    (void)last;
    if (slot->header)
        return try_to_pass(fence, slot_header_counts(slot->header));
    return read_counts(slot, &counts) ?: try_to_pass(fence, counts);
}

static int check_fence(struct wait *wait) {
    struct slot_fence *fence = wait->context;
    return slot_look_unless_dead(fence->slot, &fence->endings_seen, look_at_counts, fence);
}

int slotcomm_fence_slot(slotcomm_slot *slot, uint64_t sent, uint64_t received) {
    if (!slot)
        return fail_null("slot");
    if (slot->session->forked)
        return session_check(slot->session);
    struct slot_fence fence = {slot, {sent, received}, {UINT64_MAX, UINT64_MAX}, 0};
    return wait_until(&(struct wait){slot->session, check_fence, &fence, "transfers on a slot",
                                     .bell = slot->header ? &slot->header->bell : NULL,
                                     .polls = !slot->header});
}
