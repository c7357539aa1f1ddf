/* A ring of variable-size records, with one producer and one consumer.
 *
 * A record starts with its 32-bit size, a multiple of 8, which is stored last. The word after the
 * newest record is always 0, so the consumer watches one word and a small record costs one cache
 * line. No record is split: the last of a lap runs on into slack, as large as the largest record,
 * that follows the ring. Positions only grow, and the capacity is a power of two. How the producer
 * learns the consumer's position is up to the user. */
#pragma once

#include "proto/basics.h"

enum { RING_ALIGNMENT = 8 };

static inline size_t ring_offset(size_t capacity, uint64_t position) {
    return position & (capacity - 1);
}

/* The position that follows a record. */
static inline uint64_t ring_next(size_t capacity, uint64_t position, size_t size) {
    return MIN(position + size, (position | (capacity - 1)) + 1);
}

/* How far the consumer must have come before a record, and the 0 after it, may be written. */
static inline uint64_t ring_room_needs(size_t capacity, uint64_t position, size_t size) {
    uint64_t end = ring_next(capacity, position, size) + RING_ALIGNMENT;
    return end > capacity ? end - capacity : 0;
}

static inline _Atomic uint32_t *ring_word(uint8_t *ring, size_t capacity, uint64_t position) {
    return (_Atomic uint32_t *)(ring + ring_offset(capacity, position));
}

/* Gives the room for a record. Relaxed, because publishing the record publishes the 0 too. */
static inline void *ring_prepare(uint8_t *ring, size_t capacity, uint64_t position, size_t size) {
    atomic_store_explicit(ring_word(ring, capacity, ring_next(capacity, position, size)), 0,
                          memory_order_relaxed);
    return ring + ring_offset(capacity, position);
}

/* Release: the consumer that sees the size sees the record. */
static inline void ring_publish(void *record, uint32_t size) {
    atomic_store_explicit((_Atomic uint32_t *)record, size, memory_order_release);
}

/* The size of the record at `position`, or 0. Acquire, to pair with ring_publish. */
static inline uint32_t ring_peek(uint8_t *ring, size_t capacity, uint64_t position) {
    return atomic_load_explicit(ring_word(ring, capacity, position), memory_order_acquire);
}
