#include "daemon/peer/guest.h"

#include "daemon/peer/stream.h"

/* Its annex holds the pattern. */
struct lesson_record {
    uint64_t session, number, received;
    uint32_t peer, uid;
};

/* A pattern that a guest has taught, or is teaching. */
struct lesson {
    struct lesson_record *record;
    uint64_t number;
    size_t size, received;
    struct charge charge;
    UT_hash_handle hh;
    struct pattern pattern; /* its indices follow */
};

struct guest {
    struct guest_key {
        struct peer *peer;
        uint64_t session;
    } key;
    struct claimant claimant;
    struct lesson *lessons;
    UT_hash_handle hh;
};

static struct guest *guests;

static struct guest *find(struct peer *peer, uint64_t session) {
    struct guest *guest;
    struct guest_key key = {peer, session};
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no padding
    HASH_FIND(hh, guests, &key, sizeof key, guest);
    return guest;
}

static void nudge(struct claimant *claimant) {
    const struct guest *guest = CONTAINER_OF(claimant, struct guest, claimant);
    stream_tell(guest->key.peer, &(struct message){.type = PEER_NUDGE, .key = claimant->session});
}

void guest_hear_nudge(struct peer *peer, const struct message *message) {
    (void)peer;
    struct claimant *claimant = claimant_marked(session_mark(message->key));
    if (claimant)
        claimant->nudge(claimant);
}

static struct guest *admit(struct peer *peer, const struct op_preface *preface) {
    struct guest *guest = NEW(struct guest);
    *guest =
        (struct guest){.key = {peer, preface->session},
                       .claimant = {preface->session, preface->user, .nudge = nudge,
                                    .node = peer->address, .peer = store_number(peer->record)}};
    HASH_ADD(hh, guests, key, sizeof guest->key, guest);
    return guest;
}

static struct lesson *find_lesson(const struct guest *guest, uint64_t number) {
    struct lesson *lesson = NULL;
    if (guest)
        HASH_FIND(hh, guest->lessons, &number, sizeof number, lesson);
    return lesson;
}

static void drop_lesson(struct guest *guest, struct lesson *lesson) {
    if (!lesson)
        return;
    HASH_DEL(guest->lessons, lesson);
    store_remove(lesson->record);
    charge_return(&lesson->charge);
    free(lesson);
}

static struct lesson *begin_lesson(struct guest *guest, uint64_t number,
                                   const struct pattern *head) {
    size_t size = pattern_list_bytes(pattern_index_size(head), head->count);
    size_t cost = offsetof(struct lesson, pattern) + size;
    struct charge charge;
    if (!size || charge_take(&charge, guest->claimant.uid, RESOURCE_BYTES, cost))
        return NULL;
    struct lesson *lesson = malloc(cost);
    if (!lesson) {
        charge_return(&charge);
        return NULL;
    }
    *lesson = (struct lesson){.number = number, .size = size, .charge = charge};
    HASH_ADD(hh, guest->lessons, number, sizeof number, lesson);
    return lesson;
}

static enum answer learn(struct guest *guest, const struct op_preface *preface, size_t size) {
    struct lesson *lesson = find_lesson(guest, preface->pattern);
    if (lesson && lesson->received == lesson->size)
        return ANSWER_DONE;
    if (preface->first == 0 && size >= sizeof(struct pattern)) {
        drop_lesson(guest, lesson);
        if (!(lesson = begin_lesson(guest, preface->pattern, (const void *)(preface + 1))))
            return ANSWER_NO_ROOM;
        lesson->record = store_add(RECORD_LESSON, lesson);
        *lesson->record = (struct lesson_record){guest->claimant.session, lesson->number, 0,
                                                 guest->claimant.peer, guest->claimant.uid};
    }
    char why[PATTERN_WHY_SIZE];
    if (lesson && preface->first == lesson->received &&
        range_fits(lesson->received, size, lesson->size)) {
        memcpy((char *)lesson + offsetof(struct lesson, pattern) + lesson->received, preface + 1,
               size);
        store_write_annex(lesson->record, lesson->received, (struct bytes){preface + 1, size});
        lesson->record->received = lesson->received += size;
        if (lesson->received < lesson->size ||
            !pattern_validate(&lesson->pattern, lesson->size, why))
            return ANSWER_DONE;
    }
    drop_lesson(guest, lesson);
    return ANSWER_MALFORMED;
}

enum answer guest_petition(struct peer *peer, struct slot *slot, const struct op *op) {
    const struct op_preface *preface = (const void *)(op + 1);
    struct guest *guest = find(peer, preface->session) ?: admit(peer, preface);
    if (op->kind == OP_TEACH)
        return learn(guest, preface, op->length);
    return claimant_petition(&guest->claimant, slot, op, (uint16_t)preface->thread);
}

const struct pattern *guest_pattern(struct peer *peer, const struct slot *slot,
                                    const struct op *op) {
    const struct op_preface *preface = (const void *)(op + 1);
    const struct pattern *pattern = (const void *)(preface + 1);
    char why[PATTERN_WHY_SIZE];
    if (!(op->flags & OP_DESCRIBED)) {
        const struct lesson *lesson = find_lesson(find(peer, preface->session), preface->pattern);
        if (!lesson || lesson->received != lesson->size)
            return NULL;
        pattern = &lesson->pattern;
    } else if (pattern_validate(pattern, sizeof *pattern, why)) {
        return NULL;
    }
    bool fits = op->length % pattern->element_size == 0 &&
                pattern_has_run(pattern, preface->first, op->length / pattern->element_size) &&
                range_fits(op->offset, pattern->extent, slot->size) &&
                (!op->type || element_size(op->type) == pattern->element_size);
    return fits ? pattern : NULL;
}

static void dismiss(struct guest *guest) {
    struct lesson *lesson, *next;
    claimant_end(&guest->claimant);
    HASH_ITER (hh, guest->lessons, lesson, next)
        drop_lesson(guest, lesson);
    HASH_DEL(guests, guest);
    free(guest);
}

void guest_forget(struct peer *peer, const struct message *message) {
    struct guest *guest = find(peer, message->key);
    if (guest && message->slot)
        drop_lesson(guest, find_lesson(guest, message->slot));
    else if (guest)
        dismiss(guest);
}

void guests_lose_peer(struct peer *peer) {
    struct guest *guest, *next;
    HASH_ITER (hh, guests, guest, next)
        if (guest->key.peer == peer)
            dismiss(guest);
}

struct claimant *guest_restore(uint32_t peer, uint64_t session, uint32_t uid) {
    struct peer *home = store_object(RECORD_PEER, peer);
    struct op_preface preface = {.session = session, .user = uid};
    return home ? &(find(home, session) ?: admit(home, &preface))->claimant : NULL;
}

static void *revive(void *body) {
    struct lesson_record *record = body;
    struct claimant *claimant = guest_restore(record->peer, record->session, record->uid);
    struct pattern head;
    char why[PATTERN_WHY_SIZE];
    if (!claimant || record->received < sizeof head ||
        !store_read_annex(record, &head, sizeof head))
        return NULL;
    struct guest *guest = CONTAINER_OF(claimant, struct guest, claimant);
    bool fits = record->received <= pattern_list_bytes(pattern_index_size(&head), head.count);
    struct lesson *lesson = fits ? begin_lesson(guest, record->number, &head) : NULL;
    if (!lesson)
        return NULL;
    lesson->record = record;
    lesson->received = record->received;
    must(store_read_annex(record, (char *)lesson + offsetof(struct lesson, pattern),
                          lesson->received));
    /* The last run may have died before it had checked it. */
    if (lesson->received == lesson->size && pattern_validate(&lesson->pattern, lesson->size, why))
        lesson->received = 0;
    return lesson;
}

void lessons_restore(void) {
    store_revive(RECORD_LESSON, revive);
}

void guests_resume(struct peer *peer) {
    for (const struct guest *guest = guests; guest; guest = guest->hh.next)
        if (guest->key.peer == peer)
            stream_tell(peer, &(struct message){.type = PEER_HOSTING, .key = guest->key.session});
}

void guest_hear_hosting(struct peer *peer, const struct message *message) {
    struct claimant *claimant = claimant_marked(session_mark(message->key));
    if (claimant)
        claimant->hosted(claimant, peer);
    else
        stream_tell(peer, &(struct message){.type = PEER_FORGET, .key = message->key});
}
