#include "client/group/link.h"

#include "client/core/counts.h"
#include "client/core/wait.h"
#include <stdlib.h>

#define RINGS_BUDGET (4 * MIB)
#define SMALLEST_RING (8 * KIB)
#define LARGEST_RING (256 * KIB)

/* An inbox holds, in this order: the progress count; a byte that says that somebody new has
 * written; a byte for each rank that ever has; a ledger for each
 * rank; a ring for each rank. */
enum { NEWS_OFFSET = CACHE_LINE, WRITERS_OFFSET = 2 * CACHE_LINE };

/* What a rank writes in another's inbox beside its letters. */
struct ledger {
    _Alignas(CACHE_LINE) struct credit credit;
    _Atomic bool writing;
};

static size_t credit_offset(const slotcomm_group *group, int rank) {
    return align_up(WRITERS_OFFSET + (size_t)group->size, CACHE_LINE) +
           (size_t)rank * sizeof(struct ledger);
}

static size_t ring_start(const slotcomm_group *group, int rank) {
    size_t stride = group->ring_capacity + link_max_payload(group) + CACHE_LINE;
    return align_up(credit_offset(group, group->size), CACHE_LINE) + (size_t)rank * stride;
}

int links_open(slotcomm_group *group, size_t annex_size) {
    group->ring_capacity = LARGEST_RING;
    while (group->ring_capacity > SMALLEST_RING &&
           group->ring_capacity * (size_t)group->size > RINGS_BUDGET)
        group->ring_capacity /= 2;
    group->annex_start = align_up(ring_start(group, group->size), page_size());
    group->links = (struct link **)calloc((size_t)group->size, sizeof(struct link *));
    return group->links
               ? slot_alloc_internal(group->session, group->annex_start + annex_size, &group->inbox)
               : fail_no_memory();
}

void links_drain(slotcomm_group *group) {
    for (const struct link *link = group->known_links; link; link = link->next)
        if (link->lane)
            (void)lane_wait(link->lane, atomic_load(&link->lane->tail), WAIT_FOREVER);
}

void links_close(slotcomm_group *group) {
    for (struct link *link = group->known_links, *next; link; link = next) {
        next = link->next;
        slot_discard(link->inbox);
        free(link);
    }
    free((void *)group->links);
    slot_discard(group->inbox);
}

struct link *link_create(slotcomm_group *group, int rank) {
    struct link *link = malloc(sizeof *link);
    if (link) {
        *link = (struct link){.next = group->known_links,
                              .rank = rank,
                              .is_local = group_shares_node(group, rank, group->rank),
                              .ring = group->inbox->data + ring_start(group, rank)};
        group->known_links = group->links[rank] = link;
    }
    return link;
}

/* Sequentially consistent: a writer sets its own byte before the news. */
int links_discover(slotcomm_group *group) {
    _Atomic uint8_t *bytes = (_Atomic uint8_t *)group->inbox->data;
    if (likely(!atomic_load(&bytes[NEWS_OFFSET])) || !atomic_exchange(&bytes[NEWS_OFFSET], 0))
        return 0;
    for (int rank = 0; rank < group->size; rank++)
        if (atomic_load(&bytes[WRITERS_OFFSET + rank]) && !link_to(group, rank))
            return fail_no_memory();
    return 0;
}

/* Submits one op whose input is `head`, `body` and zeros. The room is awaited outside the lock,
 * since waiting drives other groups that use the same lane. */
static int post(struct link *link, struct op op, struct bytes head, struct bytes body) {
    struct lane *lane = link->lane;
    size_t size = op_record_size(op.length);
    for (pthread_mutex_lock(&lane->producer_lock); !lane_has_room(lane, size);
         pthread_mutex_lock(&lane->producer_lock)) {
        uint64_t needed = ring_room_needs(LANE_CAPACITY, lane_tail(lane), size);
        pthread_mutex_unlock(&lane->producer_lock);
        int code = lane_wait(lane, needed, WAIT_FOREVER);
        if (code)
            return code;
    }
    struct op *record = lane_prepare(lane, size);
    uint8_t *end = mempcpy(record + 1, head.data, head.size);
    copy_bytes(end, body.data, body.size);
    memset(end + body.size, 0, op.length - head.size - body.size);
    op.flags = OP_LAZY;
    op.target = link->inbox->number;
    lane_publish(lane, record, op, size);
    pthread_mutex_unlock(&lane->producer_lock);
    return 0;
}

/* Stores a byte or a word in their inbox, after all that was stored before. */
static int store(struct link *link, size_t offset, struct bytes value) {
    if (link->lane)
        return post(link, (struct op){.kind = OP_PUT, .offset = offset, .length = value.size},
                    value, (struct bytes){0});
    if (value.size == 1)
        atomic_store((_Atomic uint8_t *)(link->inbox->data + offset), *(const uint8_t *)value.data);
    else
        atomic_store((_Atomic uint64_t *)(link->inbox->data + offset),
                     *(const uint64_t *)value.data);
    slot_ring(link->inbox);
    return 0;
}

static NOINLINE int open_link(slotcomm_group *group, struct link *link) {
    static const uint8_t YES = 1;
    struct message request = {.type = MESSAGE_IMPORT, .token = member_of(group, link->rank)->inbox};
    int code = slot_obtain(group->session, request, WAIT_FOREVER, NULL, &link->inbox);
    link->closed = code == SLOTCOMM_ESTALE || code == SLOTCOMM_ENODE;
    if (link->closed)
        return 0;
    if (!code && link->inbox->size != group->inbox->size)
        code = fail(SLOTCOMM_EPROTOCOL,
                    "rank %d uses another release of libslotcomm; give all ranks the same",
                    link->rank);
    if (!code && link->inbox->route)
        code = lane_find(group->session, link->inbox->route, SHARED_PRODUCER, &link->lane);
    code = code ?: store(link, WRITERS_OFFSET + (size_t)group->rank, (struct bytes){&YES, 1});
    code = code ?: store(link, NEWS_OFFSET, (struct bytes){&YES, 1});
    if (code) {
        slot_discard(link->inbox);
        link->inbox = NULL;
    }
    return code;
}

/* Gives NULL for a rank that is gone. */
static int reach(slotcomm_group *group, int rank, struct link **out) {
    struct link *link = link_to(group, rank);
    int code = !link                                 ? fail_no_memory()
               : likely(link->inbox || link->closed) ? 0
                                                     : open_link(group, link);
    *out = code || link->closed ? NULL : link;
    return code;
}

int link_map_annex(slotcomm_group *group, int rank, void **annex, struct bell **bell) {
    struct link *link;
    int code = reach(group, rank, &link);
    *annex = link ? link->inbox->data + group->annex_start : NULL;
    *bell = link ? &link->inbox->header->bell : NULL;
    return code;
}

int link_write_annex(slotcomm_group *group, int rank, size_t offset, struct bytes bytes,
                     bool publishes) {
    struct link *link;
    int code = reach(group, rank, &link);
    struct op op = {.kind = publishes ? OP_PUBLISH : OP_PUT,
                    .offset = group->annex_start + offset,
                    .length = bytes.size};
    if (link && !link->lane) {
        if (publishes || !copy_by_detour(link->inbox->data + op.offset, bytes.data, bytes.size))
            op_apply(&op, link->inbox->header, link->inbox->data, bytes.data, NULL);
        if (publishes)
            slot_ring(link->inbox);
        return 0;
    }
    for (size_t done = 0; link && !code && done < bytes.size;
         done += op.length, op.offset += op.length) {
        op.length = MIN(bytes.size - done, MAX_INLINE);
        code = post(link, op, (struct bytes){(const uint8_t *)bytes.data + done, op.length},
                    (struct bytes){0});
    }
    return code;
}

/* Acquire: they have finished reading what the credit covers. */
static uint64_t read_credit(const slotcomm_group *group, const struct link *link, size_t field) {
    return atomic_load_explicit(
        (_Atomic uint64_t *)(group->inbox->data + credit_offset(group, link->rank) + field),
        memory_order_acquire);
}

uint64_t link_matched(const slotcomm_group *group, const struct link *link) {
    return read_credit(group, link, offsetof(struct credit, matched));
}

static _Atomic bool *writing_flag(const slotcomm_group *group, const slotcomm_slot *inbox,
                                  int rank) {
    return &((struct ledger *)(inbox->data + credit_offset(group, rank)))->writing;
}

/* The fence puts the flag before the writer's look at the loan's fate, and the lender sets that
 * fate before it looks at the flag. So one of them sees the other. */
void link_set_writing(const slotcomm_group *group, const struct link *link, bool writing) {
    atomic_store_explicit(writing_flag(group, link->inbox, group->rank), writing,
                          memory_order_release);
    if (writing)
        atomic_thread_fence(memory_order_seq_cst);
}

struct writer {
    const slotcomm_group *group;
    int rank;
};

static int has_stopped_writing(struct wait *wait) {
    const struct writer *writer = wait->context;
    return !atomic_load(writing_flag(writer->group, writer->group->inbox, writer->rank)) ||
           atomic_load(&member_of(writer->group, writer->rank)->fate) != FATE_LIVE;
}

void link_wait_for_writing(const slotcomm_group *group, const struct link *link) {
    (void)wait_until(&(struct wait){group->session, has_stopped_writing,
                                    &(struct writer){group, link->rank}, "a message",
                                    .deadline = WAIT_FOREVER, .polls = true});
}

static int write_remotely(slotcomm_group *group, struct link *link, const struct letter *letter,
                          struct bytes payload) {
    static const uint64_t ZERO;
    size_t capacity = group->ring_capacity, start = ring_start(group, group->rank);
    bool wraps = ring_offset(capacity, ring_next(capacity, link->tail, letter->size)) == 0;
    struct op op = {.kind = OP_PUBLISH,
                    .offset = start + ring_offset(capacity, link->tail),
                    .length = letter->size + (wraps ? 0 : sizeof ZERO)};
    int code = wraps ? store(link, start, (struct bytes){&ZERO, sizeof ZERO}) : 0;
    return code ?: post(link, op, (struct bytes){letter, sizeof *letter}, payload);
}

/* Letters start on lines of their own. The 0 that must follow the next one is stored ahead of time,
 * for the case that it is small, so that it then waits for one line only. */
static void write_locally(slotcomm_group *group, struct link *link, const struct letter *letter,
                          struct bytes payload, size_t size) {
    uint8_t *ring = link->inbox->data + ring_start(group, group->rank);
    size_t capacity = group->ring_capacity;
    uint64_t end = ring_next(capacity, link->tail, size);
    struct letter *record = end == link->cleared ? (void *)ring_word(ring, capacity, link->tail)
                                                 : ring_prepare(ring, capacity, link->tail, size);
    copy_bytes(record + 1, payload.data, payload.size);
    memcpy(&record->kind, &letter->kind, sizeof *letter - offsetof(struct letter, kind));
    ring_publish(record, (uint32_t)size);
    slot_ring(link->inbox);
    if (size == CACHE_LINE && ring_room_needs(capacity, end, CACHE_LINE) <= link->room_until) {
        ring_prepare(ring, capacity, end, CACHE_LINE);
        link->cleared = ring_next(capacity, end, CACHE_LINE);
    }
}

int link_write(slotcomm_group *group, struct link *link, const struct letter *letter,
               struct bytes payload) {
    int code = likely(link->inbox || link->closed) ? 0 : open_link(group, link);
    if (unlikely(code || link->closed))
        return code;
    size_t capacity = group->ring_capacity,
           size = align_up(sizeof *letter + payload.size, link->lane ? RING_ALIGNMENT : CACHE_LINE);
    uint64_t needed = ring_room_needs(capacity, link->tail, size);
    if (needed > link->room_until &&
        needed > (link->room_until = read_credit(group, link, offsetof(struct credit, position))))
        return 0;
    if (link->lane) {
        struct letter sized = *letter;
        sized.size = (uint32_t)size;
        if ((code = write_remotely(group, link, &sized, payload)))
            return code;
    } else {
        write_locally(group, link, letter, payload, size);
    }
    link->tail = ring_next(capacity, link->tail, size);
    return 1;
}

int link_send_credit(slotcomm_group *group, struct link *link) {
    int code = link->inbox || link->closed ? 0 : open_link(group, link);
    struct credit *credit = &link->told;
    size_t offset = credit_offset(group, group->rank);
    *credit = link->progress;
    if (code || link->closed)
        return code;
    return store(link, offset + offsetof(struct credit, matched),
                 (struct bytes){&credit->matched, sizeof(uint64_t)})
               ?: store(link, offset + offsetof(struct credit, position),
                        (struct bytes){&credit->position, sizeof(uint64_t)});
}
