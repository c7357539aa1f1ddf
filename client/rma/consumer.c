/* A channel's owner and consumer. */
#include "client/rma/channel.h"

#include <stdlib.h>

enum { DEFAULT_MESSAGE_SIZE = 4096, DEFAULT_DEPTH = 2, DEFAULT_CAPACITY = 256 << 10 };

struct cursor {
    struct channel_seat *seat;
    uint64_t position;
    bool spoilt;
};

struct slotcomm_channel {
    struct belonging belonging;
    slotcomm_slot *slot;
    size_t capacity, message_size, seats;
    bool fixed;
    size_t turn;                  /* the seat that is peeked at, or else is next */
    struct channel_record peeked; /* its size is 0 if there is none */
    struct cursor cursors[];
};

struct channel_outlook {
    struct outlook outlook;
    slotcomm_channel *channel;
};

static int plan(const slotcomm_channel_options *options, struct channel_head *head) {
    slotcomm_channel_options wanted = {0};
    int code = options_read(&wanted, sizeof wanted, options);
    *head = (struct channel_head){CHANNEL_MAGIC, wanted.depth ? CACHE_LINE : DEFAULT_CAPACITY,
                                  wanted.message_size ?: DEFAULT_MESSAGE_SIZE,
                                  (uint32_t)wanted.producers ?: 1, wanted.fixed};
    size_t depth = wanted.depth ?: DEFAULT_DEPTH, record = channel_record_size(head->message_size);
    if (code)
        return code;
    if (head->message_size > CHANNEL_MAX_MESSAGE || wanted.producers > CHANNEL_MAX_PRODUCERS ||
        depth >= CHANNEL_MAX_RING / record)
        return fail(SLOTCOMM_ELIMIT,
                    "the channel is too large; it can have %d producers, messages of 1 GiB and "
                    "1 TiB of them for each producer",
                    CHANNEL_MAX_PRODUCERS);
    while (head->capacity < depth * record + RING_ALIGNMENT)
        head->capacity *= 2;
    return 0;
}

int slotcomm_channel_create(slotcomm_session *session, const slotcomm_channel_options *options,
                            slotcomm_channel **out) {
    struct channel_head head;
    slotcomm_slot *slot = NULL;
    int code = out ? plan(options, &head) : fail_null("out");
    if (code ||
        (code = slotcomm_alloc(session, channel_seat_offset(&head, head.seats), NULL, &slot)))
        return code;
    slotcomm_channel *channel = *out = malloc(sizeof *channel + head.seats * sizeof(struct cursor));
    if (!channel) {
        slot_discard(slot);
        return fail_no_memory();
    }
    *channel = (slotcomm_channel){.belonging.discard = belonging_free,
                                  .slot = slot,
                                  .capacity = head.capacity,
                                  .message_size = head.message_size,
                                  .seats = head.seats,
                                  .fixed = head.fixed};
    for (size_t i = 0; i < head.seats; i++)
        channel->cursors[i] =
            (struct cursor){.seat = (void *)(slot->data + channel_seat_offset(&head, i))};
    memcpy(slot->data, &head, sizeof head);
    belonging_add(session, &channel->belonging);
    return 0;
}

slotcomm_slot *slotcomm_channel_slot(const slotcomm_channel *channel) {
    return channel ? channel->slot : NULL;
}

int slotcomm_channel_free(slotcomm_channel *channel) {
    if (!channel)
        return 0;
    slotcomm_slot *slot = channel->slot;
    if (!slot->session->forked)
        belonging_discard(slot->session, &channel->belonging);
    return slotcomm_release(slot);
}

static NOINLINE int spoil(slotcomm_channel *channel) {
    channel->cursors[channel->turn].spoilt = true;
    return fail(SLOTCOMM_EPROTOCOL,
                "the ring of the channel's producer %zu was overwritten, and is skipped from now "
                "on; write to a channel's slot only with slotcomm_push",
                channel->turn);
}

ALWAYS_INLINE void pass_turn(slotcomm_channel *channel) {
    channel->turn = channel->turn + 1 == channel->seats ? 0 : channel->turn + 1;
}

ALWAYS_INLINE struct channel_record *record_in_turn(const slotcomm_channel *channel) {
    const struct cursor *cursor = &channel->cursors[channel->turn];
    return (void *)(cursor->seat->ring + ring_offset(channel->capacity, cursor->position));
}

/* Gives 1 once a message is peeked at. */
ALWAYS_INLINE int find_message(slotcomm_channel *channel) {
    if (channel->peeked.size)
        return 1;
    for (size_t tried = 0; tried < channel->seats; tried++, pass_turn(channel)) {
        const struct cursor *cursor = &channel->cursors[channel->turn];
        uint32_t size = ring_peek(cursor->seat->ring, channel->capacity, cursor->position);
        if (!size || cursor->spoilt)
            continue;
        uint32_t length = *(volatile uint32_t *)&record_in_turn(channel)->length;
        if (unlikely(length > channel->message_size || size != channel_record_size(length) ||
                     (channel->fixed && length != channel->message_size)))
            return spoil(channel);
        channel->peeked = (struct channel_record){size, length};
        return 1;
    }
    return 0;
}

static int look(struct outlook *outlook) {
    return find_message(((struct channel_outlook *)outlook)->channel);
}

static struct channel_outlook outlook_of(slotcomm_channel *channel) {
    return (struct channel_outlook){{.slot = channel->slot, .look = look}, channel};
}

static NOINLINE int expect_message(slotcomm_channel *channel, bool waits) {
    struct channel_outlook expected = outlook_of(channel);
    return waits ? outlook_wait(&expected.outlook, "a message in a channel") ?: 1
                 : outlook_poll(&expected.outlook);
}

ALWAYS_INLINE int peek(slotcomm_channel *channel, const void **data, size_t *size, bool waits) {
    if (unlikely(!channel || !data))
        return fail(SLOTCOMM_EINVAL, "the channel or `data` is NULL; pass valid pointers");
    int found = likely(slot_fate(channel->slot) == FATE_LIVE)
                    ? find_message(channel) ?: expect_message(channel, waits)
                    : route_check(channel->slot, &(struct op){.kind = OP_GET});
    *data = found > 0 ? record_in_turn(channel) + 1 : NULL;
    if (size)
        *size = found > 0 ? channel->peeked.length : 0;
    return MIN(found, 0);
}

int slotcomm_peek(slotcomm_channel *channel, const void **data, size_t *size) {
    return peek(channel, data, size, true);
}

int slotcomm_try_peek(slotcomm_channel *channel, const void **data, size_t *size) {
    return peek(channel, data, size, false);
}

int slotcomm_pop(slotcomm_channel *channel) {
    if (unlikely(!channel || !channel->peeked.size))
        return fail(SLOTCOMM_EINVAL, "there is no message to pop; peek at one first");
    if (unlikely(slot_fate(channel->slot) != FATE_LIVE))
        return route_check(channel->slot, &(struct op){.kind = OP_GET});
    struct cursor *cursor = &channel->cursors[channel->turn];
    cursor->position = ring_next(channel->capacity, cursor->position, channel->peeked.size);
    channel->peeked.size = 0;
    /* Release: the message has been read before its room is used again. */
    atomic_store_explicit(&cursor->seat->consumed, cursor->position, memory_order_release);
    pass_turn(channel);
    return slot_ring(channel->slot);
}

int slotcomm_watch_channel(slotcomm_channel *channel, void *tag) {
    if (!channel)
        return fail_null("channel");
    struct channel_outlook *expected = malloc(sizeof *expected);
    if (!expected)
        return fail_no_memory();
    *expected = outlook_of(channel);
    return outlook_watch(&expected->outlook, free, tag);
}
