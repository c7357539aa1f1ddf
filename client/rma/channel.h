/* The layout of a channel's slot: a head, and then a seat for each producer. Neither end believes
 * what the other can write. */
#pragma once

#include "client/core/belonging.h"
#include "client/core/route.h"
#include "client/rma/outlook.h"

#define CHANNEL_MAGIC UINT64_C(0x316e616863746f6c)
#define CHANNEL_MAX_MESSAGE (1024 * MIB)
#define CHANNEL_MAX_RING (UINT64_C(1) << 40)
enum { CHANNEL_MAX_PRODUCERS = 1 << 16 };

struct channel_head {
    _Alignas(CACHE_LINE) uint64_t magic;
    uint64_t capacity; /* of each ring */
    uint64_t message_size;
    uint32_t seats, fixed;
};

struct channel_seat {
    _Alignas(CACHE_LINE) uint64_t lock; /* its producer's session holds it */
    _Alignas(CACHE_LINE) _Atomic uint64_t consumed;
    _Alignas(CACHE_LINE) uint8_t ring[];
};

struct channel_record {
    uint32_t size, length; /* the message follows */
};

static inline size_t channel_record_size(size_t length) {
    return sizeof(struct channel_record) + align_up(length, RING_ALIGNMENT);
}

static inline size_t channel_seat_size(const struct channel_head *head) {
    return sizeof(struct channel_seat) +
           align_up(head->capacity + channel_record_size(head->message_size), CACHE_LINE);
}

/* With `seat` set to the number of seats, it is the size of the slot. */
static inline size_t channel_seat_offset(const struct channel_head *head, size_t seat) {
    return sizeof *head + seat * channel_seat_size(head);
}
