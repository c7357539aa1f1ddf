/* A channel's producer. A message counts once its record's first word is stored, which comes last,
 * so the next producer in a dead one's seat just writes over what is half done. */
#include "client/rma/channel.h"

#include "client/core/flush.h"
#include "client/core/wait.h"
#include "client/rma/lock.h"
#include <stdlib.h>

struct slotcomm_producer {
    struct belonging belonging;
    slotcomm_slot *slot;
    size_t seat; /* its offset */
    size_t capacity, smallest, largest;
    uint64_t tail, consumed;
    struct lane *lane; /* of the latest push */
    uint32_t failures; /* the handle's, when it was opened */
};

struct room {
    struct outlook outlook;
    slotcomm_producer *producer;
    uint64_t needed;
};

static size_t place_of(const slotcomm_producer *producer, uint64_t position) {
    return producer->seat + sizeof(struct channel_seat) + ring_offset(producer->capacity, position);
}

static int read_bytes(slotcomm_slot *slot, size_t offset, void *out, size_t size) {
    return route_ask(slot, &(struct op){.kind = OP_GET, .offset = offset, .length = size}, NULL,
                     out);
}

static int read_consumed(slotcomm_producer *producer) {
    return slotcomm_atomic(producer->slot, producer->seat + offsetof(struct channel_seat, consumed),
                           SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_LOAD, 0, &producer->consumed);
}

static int fail_no_channel(void) {
    return fail(SLOTCOMM_EINVAL, "the slot holds no intact channel; pass a handle for the one that "
                                 "slotcomm_channel_slot gave");
}

static int read_head(slotcomm_slot *slot, struct channel_head *head) {
    int code = route_check(slot, &(struct op){.kind = OP_PUT});
    *head = (struct channel_head){0};
    code = code ?: read_bytes(slot, 0, head, MIN(sizeof *head, slot->size));
    if (!code && (head->magic != CHANNEL_MAGIC || head->message_size > CHANNEL_MAX_MESSAGE ||
                  head->seats > CHANNEL_MAX_PRODUCERS || head->capacity > CHANNEL_MAX_RING ||
                  __builtin_popcountl(head->capacity) != 1 ||
                  head->capacity <= channel_record_size(head->message_size) ||
                  channel_seat_offset(head, head->seats) != slot->size))
        return fail_no_channel();
    return code;
}

/* Walks over what earlier producers have left waiting. */
static int find_tail(slotcomm_producer *producer) {
    uint8_t piece[MAX_INLINE];
    size_t start = 0, end = 0;
    int code = read_consumed(producer);
    for (producer->tail = producer->consumed; !code;) {
        size_t place = place_of(producer, producer->tail);
        uint32_t size;
        if (producer->tail % RING_ALIGNMENT ||
            producer->tail - producer->consumed > producer->capacity)
            return fail_no_channel();
        if (place < start || place >= end) {
            start = place;
            end = MIN(place + sizeof piece, place_of(producer, 0) + producer->capacity);
            if ((code = read_bytes(producer->slot, start, piece, end - start)))
                break;
        }
        memcpy(&size, piece + (place - start), sizeof size);
        if (!size)
            break;
        producer->tail = ring_next(producer->capacity, producer->tail, size);
    }
    return code;
}

static int take_seat(slotcomm_producer *producer, const struct channel_head *head) {
    for (size_t seat = 0; seat < head->seats; seat++) {
        bool taken = false;
        producer->seat = channel_seat_offset(head, seat);
        int code = session_try_lock(producer->slot, producer->seat, &taken);
        if (code)
            return code;
        if (!taken)
            continue;
        struct kept_error failure = {0};
        error_keep(&failure, find_tail(producer));
        if (failure.code)
            (void)session_unlock(producer->slot, producer->seat);
        return error_take(&failure);
    }
    return fail(SLOTCOMM_ELIMIT,
                "all %u seats of the channel are taken; close a producer, or create the channel "
                "for more",
                head->seats);
}

int slotcomm_producer_open(slotcomm_slot *slot, slotcomm_producer **out) {
    struct channel_head head;
    int code = out ? read_head(slot, &head) : fail_null("out");
    if (code)
        return code;
    slotcomm_producer *producer = *out = malloc(sizeof *producer);
    if (!producer)
        return fail_no_memory();
    *producer = (slotcomm_producer){.belonging.discard = belonging_free,
                                    .slot = slot,
                                    .capacity = head.capacity,
                                    .smallest = head.fixed ? head.message_size : 0,
                                    .largest = head.message_size,
                                    .failures = atomic_load(&slot->failures)};
    if ((code = take_seat(producer, &head))) {
        free(producer);
        *out = NULL;
        return code;
    }
    belonging_add(slot->session, &producer->belonging);
    return 0;
}

int slotcomm_producer_close(slotcomm_producer *producer) {
    if (!producer)
        return 0;
    slotcomm_slot *slot = producer->slot;
    size_t seat = producer->seat;
    if (slot->session->forked)
        return session_check(slot->session);
    belonging_discard(slot->session, &producer->belonging);
    /* A consumer who has gone needs no seat back; only a lost message is worth an error. */
    (void)flush_wait(slot, FLUSH_ALL, WAIT_FOREVER);
    struct kept_error failure = {0};
    error_keep(&failure, flush_report(slot));
    (void)session_unlock(slot, seat);
    return error_take(&failure);
}

/* The consumer would wait at the place of a lost message, and never see those after it. */
static int check_intact(const slotcomm_producer *producer) {
    int code = route_check(producer->slot, &(struct op){.kind = OP_PUT});
    if (!code && atomic_load(&producer->slot->failures) != producer->failures)
        return fail(SLOTCOMM_EUNKNOWN,
                    "an earlier message may have been lost when a daemon crashed "
                    "or a link broke; close the producer and open another");
    return code;
}

static int look_for_room(struct outlook *outlook) {
    const struct room *room = (struct room *)outlook;
    return read_consumed(room->producer) ?: check_intact(room->producer) ?: room->producer->consumed >= room->needed;
}

static int check_push(const slotcomm_producer *producer, const void *data, size_t length) {
    if (!producer || (!data && length))
        return fail(SLOTCOMM_EINVAL, "the producer or the message is NULL; pass valid pointers");
    if (length > producer->largest || length < producer->smallest)
        return fail(SLOTCOMM_ERANGE,
                    "the message has %zu bytes, but the channel takes %s %zu; split it, or create "
                    "the channel with another message_size",
                    length, producer->smallest ? "exactly" : "at most", producer->largest);
    return check_intact(producer);
}

ALWAYS_INLINE int push_here(slotcomm_producer *producer, const void *data, size_t length) {
    size_t size = channel_record_size(length);
    struct channel_record *record = ring_prepare(producer->slot->data + place_of(producer, 0),
                                                 producer->capacity, producer->tail, size);
    producer->tail = ring_next(producer->capacity, producer->tail, size);
    record->length = (uint32_t)length;
    copy_bytes(record + 1, data, length);
    ring_publish(record, (uint32_t)size);
    return slot_ring(producer->slot);
}

static int put_there(const slotcomm_producer *producer, size_t place, const void *data,
                     size_t size) {
    return route_there(
        producer->slot,
        &(struct op){.kind = OP_PUT, .flags = OP_FOLLOWED, .offset = place, .length = size},
        &(struct near){.input = data});
}

/* A small record takes the 0 that follows it along, unless the ring wraps there. */
static int push_there(slotcomm_producer *producer, const void *data, size_t length) {
    static const uint64_t ZERO;
    size_t size = channel_record_size(length), place = place_of(producer, producer->tail);
    uint64_t next = ring_next(producer->capacity, producer->tail, size);
    bool small = size + sizeof ZERO <= MAX_INLINE;
    bool ends_itself = small && place_of(producer, next) == place + size;
    struct op op = {.kind = OP_PUBLISH,
                    .flags = small ? 0 : OP_CHAINED,
                    .offset = place,
                    .length =
                        small ? size + ends_itself * sizeof ZERO : sizeof(struct channel_record)};
    struct lane *lane = NULL;
    void *input;
    int code = submit_lane_to(producer->slot, &lane);
    if (!code &&
        unlikely(producer->lane && lane != producer->lane)) /* another thread pushed last */
        code = flush_wait(producer->slot, FLUSH_ALL, WAIT_LIMITED);
    if (!code && !ends_itself)
        code = put_there(producer, place_of(producer, next), &ZERO, sizeof ZERO);
    if (!code && !small)
        code = put_there(producer, place + sizeof(struct channel_record), data, length);
    if (code || (code = submit_room(lane, &op, &input)))
        return code;
    uint64_t *end = (uint64_t *)((uint8_t *)input + op.length);
    end[-1] = 0;
    if (ends_itself)
        end[-2] = 0; /* the message's padding */
    *(struct channel_record *)input = (struct channel_record){(uint32_t)size, (uint32_t)length};
    copy_bytes((struct channel_record *)input + 1, data, small ? length : 0);
    producer->lane = lane;
    code = submit_in_place(lane, producer->slot, &op, NULL, NULL);
    producer->tail = code ? producer->tail : next;
    return code;
}

ALWAYS_INLINE uint64_t room_needs(const slotcomm_producer *producer, size_t length) {
    return ring_room_needs(producer->capacity, producer->tail, channel_record_size(length));
}

static NOINLINE int push_in_general(slotcomm_producer *producer, const void *data, size_t length,
                                    bool *pushed) {
    int code = check_push(producer, data, length);
    if (!code && room_needs(producer, length) > producer->consumed) {
        struct room room = {{producer->slot, look_for_room, .needs_owner_only = true},
                            producer,
                            room_needs(producer, length)};
        int found = pushed ? outlook_poll(&room.outlook)
                           : outlook_wait(&room.outlook, "room in a channel") ?: 1;
        if (found <= 0)
            return found;
    }
    code = code
               ?: producer->slot->route ? push_there(producer, data, length)
                                        : push_here(producer, data, length);
    if (pushed)
        *pushed = !code;
    return code;
}

int slotcomm_push(slotcomm_producer *producer, const void *data, size_t size) {
    if (likely(producer && data && size <= producer->largest && size >= producer->smallest &&
               !producer->slot->route && slot_fate(producer->slot) == FATE_LIVE &&
               room_needs(producer, size) <= producer->consumed))
        return push_here(producer, data, size);
    return push_in_general(producer, data, size, NULL);
}

int slotcomm_try_push(slotcomm_producer *producer, const void *data, size_t size, bool *pushed) {
    if (!pushed)
        return fail_null("pushed");
    *pushed = false;
    return push_in_general(producer, data, size, pushed);
}
