#include "daemon/memory/lock.h"

#include "daemon/log.h"
#include <utlist.h>

enum claim_state {
    CLAIM_WAITING,
    CLAIM_GRANTED, /* but its thread does not know yet */
    CLAIM_HELD,
};

struct claim_record {
    uint64_t session, place;
    uint64_t ticket; /* orders the queue */
    uint32_t slot, uid, peer;
    uint16_t thread;
    uint8_t mode, state;
    bool inherited;
};

struct claim {
    struct claim_record *record;
    struct claimant *claimant;
    struct lock *lock;
    uint32_t way; /* the import that a guest came by; 0 after a restart */
    struct charge charge;
    struct claim *prev, *next; /* of the lock, holders first */
    struct claim *prev_owned, *next_owned;
};

struct lock {
    struct slot *slot;
    uint64_t place;
    _Atomic uint64_t *word;
    struct claim *claims;
    UT_hash_handle hh;
};

static struct claim *add_claim(struct lock *lock, struct claimant *claimant, uint16_t thread,
                               unsigned mode) {
    struct claim *claim = NEW(struct claim);
    *claim = (struct claim){store_add(RECORD_CLAIM, claim), claimant, .lock = lock};
    *claim->record =
        (struct claim_record){.session = claimant->session,
                              .place = lock->place,
                              .ticket = lock->claims ? lock->claims->prev->record->ticket + 1 : 0,
                              .slot = store_number(lock->slot->record),
                              .uid = claimant->uid,
                              .peer = claimant->peer,
                              .thread = thread,
                              .mode = mode == LOCK_SHARED ? LOCK_SHARED : LOCK_EXCLUSIVE};
    DL_APPEND(lock->claims, claim);
    DL_APPEND2(claimant->claims, claim, prev_owned, next_owned);
    return claim;
}

static void remove_claim(struct lock *lock, struct claim *claim) {
    if (claim->record->state == CLAIM_GRANTED && claim->record->inherited)
        atomic_fetch_or(lock->word, LOCK_ORPHANED);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
    DL_DELETE(lock->claims, claim);
    DL_DELETE2(claim->claimant->claims, claim, prev_owned, next_owned);
    charge_return(&claim->charge);
    store_remove(claim->record);
    free(claim);
}

static _Atomic uint64_t *word_at(const struct slot *slot, uint64_t place) {
    return place == SLOTCOMM_WHOLE_SLOT ? &slot->header->lock
                                        : (_Atomic uint64_t *)(slot->data + place);
}

static struct lock *find_lock(const struct slot *slot, uint64_t place) {
    struct lock *lock;
    HASH_FIND(hh, slot->locks, &place, sizeof place, lock);
    return lock;
}

static struct lock *add_lock(struct slot *slot, uint64_t place) {
    struct lock *lock = NEW(struct lock);
    *lock = (struct lock){.slot = slot, .place = place, .word = word_at(slot, place)};
    HASH_ADD(hh, slot->locks, place, sizeof place, lock);
    return lock;
}

/* Takes the word over if need be. This is where a holder who died uncontended is found out. */
static struct lock *manage(struct slot *slot, uint64_t place) {
    struct lock *lock = find_lock(slot, place);
    if (lock)
        return lock;
    lock = add_lock(slot, place);
    uint64_t word = atomic_exchange(lock->word, LOCK_MANAGED);
    struct claimant *holder = claimant_marked((uint32_t)(word >> LOCK_SESSION_SHIFT));
    if (holder)
        add_claim(lock, holder, (uint16_t)(word >> LOCK_THREAD_SHIFT),
                  word & (LOCK_SHARED | LOCK_EXCLUSIVE))
            ->record->state = CLAIM_HELD;
    else if (word)
        atomic_fetch_or(lock->word, LOCK_ORPHANED);
    return lock;
}

static void forget(struct lock *lock) {
    struct claim *claim, *next;
    DL_FOREACH_SAFE (lock->claims, claim, next)
        remove_claim(lock, claim);
    HASH_DEL(lock->slot->locks, lock);
    free(lock);
}

/* Grants what the queue allows, and nudges all who get it but `asker`. */
static void grant(struct lock *lock, const struct claim *asker) {
    bool orphaned = atomic_load(lock->word) & LOCK_ORPHANED;
    for (struct claim *claim = lock->claims; claim; claim = claim->next) {
        struct claim_record *record = claim->record;
        if (claim != lock->claims &&
            (record->mode != LOCK_SHARED || claim->prev->record->mode != LOCK_SHARED))
            return;
        if (record->state != CLAIM_WAITING)
            continue;
        record->state = CLAIM_GRANTED;
        record->inherited = orphaned;
        atomic_store(lock->word, LOCK_MANAGED);
        if (claim != asker)
            claim->claimant->nudge(claim->claimant);
    }
}

/* Hands the lock back to its word as soon as that can say everything. */
static void settle(struct lock *lock) {
    grant(lock, NULL);
    const struct claim *first = lock->claims;
    uint64_t word = atomic_load(lock->word) & LOCK_ORPHANED;
    if (first &&
        (word || first->next || !first->claimant->mark || first->record->state != CLAIM_HELD))
        return;
    if (first)
        word = lock_word(first->record->session, first->record->thread, first->record->mode);
    atomic_store(lock->word, word);
    forget(lock);
}

static enum answer acquire(struct lock *lock, struct claim *claim, bool queues) {
    struct claim_record *record = claim->record;
    if (record->state == CLAIM_HELD)
        return queues ? ANSWER_HELD_ALREADY : ANSWER_BUSY;
    grant(lock, claim);
    if (record->state == CLAIM_GRANTED) {
        record->state = CLAIM_HELD;
        return record->inherited ? ANSWER_INHERITED : ANSWER_DONE;
    }
    if (!queues)
        remove_claim(lock, claim);
    return ANSWER_BUSY;
}

static enum answer decide(struct lock *lock, struct claimant *claimant, const struct op *op,
                          uint16_t thread) {
    struct claim *claim = lock->claims;
    while (claim && (claim->claimant != claimant || claim->record->thread != thread))
        claim = claim->next;
    if (op->operation == LOCK_WITHDRAW || op->operation == LOCK_RELEASE) {
        if (!claim || (claim->record->state == CLAIM_HELD) != (op->operation == LOCK_RELEASE))
            return ANSWER_NOT_HELD;
        if (op->operation == LOCK_RELEASE && op->type == LOCK_ORPHANED)
            atomic_fetch_or(lock->word, LOCK_ORPHANED);
        remove_claim(lock, claim);
        return ANSWER_DONE;
    }
    if (!claim) {
        struct charge charge; /* also for the holder's claim that `manage` may have added */
        if (charge_take(&charge, claimant->uid, RESOURCE_REFERENCES, 2))
            return ANSWER_NO_ROOM;
        claim = add_claim(lock, claimant, thread,
                          op->type == LOCK_EXCLUSIVE ? LOCK_EXCLUSIVE : LOCK_SHARED);
        claim->charge = charge;
        claim->way = op->target;
    }
    return acquire(lock, claim, op->operation == LOCK_QUEUE);
}

/* A wish to let go must not take over a word that is no lock, since that would change it. */
static bool may_be_held(struct slot *slot, uint64_t place, const struct claimant *claimant) {
    return find_lock(slot, place) || place == SLOTCOMM_WHOLE_SLOT ||
           (claimant->mark &&
            atomic_load((_Atomic uint64_t *)(slot->data + place)) >> LOCK_SESSION_SHIFT ==
                claimant->mark);
}

enum answer lock_serve(struct claimant *claimant, struct slot *slot, const struct op *op,
                       uint16_t thread) {
    uint64_t place = op->length ? op->offset : SLOTCOMM_WHOLE_SLOT;
    if (op->operation >= LOCK_WITHDRAW && !may_be_held(slot, place, claimant))
        return ANSWER_NOT_HELD;
    if (op->operation < LOCK_WITHDRAW && slot->record->fate != FATE_LIVE)
        return ANSWER_BUSY; /* the news of the slot's end is on its way */
    struct lock *lock = manage(slot, place);
    enum answer answer = decide(lock, claimant, op, thread);
    settle(lock);
    return answer;
}

static void lose_claim(struct lock *lock, struct claim *claim) {
    if (claim->record->state == CLAIM_HELD)
        atomic_fetch_or(lock->word, LOCK_ORPHANED);
    remove_claim(lock, claim);
}

void locks_lose_claimant(struct claimant *claimant) {
    while (claimant->claims) {
        struct lock *lock = claimant->claims->lock;
        lose_claim(lock, claimant->claims);
        settle(lock);
    }
}

void locks_lose_import(struct slot *slot, uint32_t peer, uint32_t number) {
    struct lock *lock, *next_lock;
    struct claim *claim, *next;
    HASH_ITER (hh, slot->locks, lock, next_lock) {
        DL_FOREACH_SAFE (lock->claims, claim, next)
            if (!claim->claimant->mark && claim->record->peer == peer && claim->way == number)
                lose_claim(lock, claim);
        settle(lock);
    }
}

void locks_lose_slot(struct slot *slot) {
    struct lock *lock, *next;
    HASH_ITER (hh, slot->locks, lock, next)
        forget(lock);
}

static struct claimant *(*find_claimant)(uint64_t session, uint32_t uid, uint32_t peer);

static int compare_tickets(const struct claim *a, const struct claim *b) {
    return (a->record->ticket > b->record->ticket) - (a->record->ticket < b->record->ticket);
}

static bool is_sound(const struct claim_record *record, const struct slot *slot) {
    return record->mode && store_flags_are_sound(&record->inherited, &record->inherited) &&
           (record->place == SLOTCOMM_WHOLE_SLOT ||
            (range_fits(record->place, sizeof(uint64_t), slot->size) &&
             (record->place + slot_skew(slot)) % sizeof(uint64_t) == 0));
}

/* A word that is not managed was handed back just before the last run died. */
static void *revive(void *body) {
    struct claim_record *record = body;
    struct slot *slot = store_object(RECORD_SLOT, record->slot);
    if (!slot || !is_sound(record, slot) ||
        !(atomic_load(word_at(slot, record->place)) & LOCK_MANAGED))
        return NULL;
    struct lock *lock = find_lock(slot, record->place) ?: add_lock(slot, record->place);
    struct claimant *claimant = find_claimant(record->session, record->uid, record->peer);
    if (!claimant) {
        if (record->state == CLAIM_HELD)
            atomic_fetch_or(lock->word, LOCK_ORPHANED);
        return NULL;
    }
    struct claim *claim = NEW(struct claim);
    *claim = (struct claim){record, claimant, .lock = lock};
    must(!charge_take(&claim->charge, record->uid, RESOURCE_REFERENCES, 1));
    DL_INSERT_INORDER(lock->claims, claim, compare_tickets);
    DL_APPEND2(claimant->claims, claim, prev_owned, next_owned);
    return claim;
}

void locks_restore(struct claimant *(*find)(uint64_t session, uint32_t uid, uint32_t peer)) {
    struct lock *lock, *next;
    uint64_t cursor = 0;
    find_claimant = find;
    store_revive(RECORD_CLAIM, revive);
    for (struct slot *slot; (slot = store_next(RECORD_SLOT, &cursor));)
        HASH_ITER (hh, slot->locks, lock, next)
            settle(lock);
}

size_t locks_visit(const struct slot *slot,
                   void (*visit)(void *context, const struct slot *slot,
                                 const struct claim_view *claim),
                   void *context) {
    size_t count = 0;
    uint64_t word = atomic_load(&slot->header->lock);
    const struct claimant *holder = claimant_marked((uint32_t)(word >> LOCK_SESSION_SHIFT));
    if (holder)
        visit(context, slot,
              &(struct claim_view){holder, SLOTCOMM_WHOLE_SLOT, word & LOCK_SHARED, false});
    for (const struct lock *lock = slot->locks; lock; lock = lock->hh.next)
        for (const struct claim *claim = lock->claims; claim; claim = claim->next, count++)
            visit(context, slot,
                  &(struct claim_view){claim->claimant, lock->place,
                                       claim->record->mode == LOCK_SHARED,
                                       claim->record->state == CLAIM_WAITING});
    return count;
}
