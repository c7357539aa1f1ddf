/* A daemon with an idle core shares a large copy or accumulate between two mapped slots. The client
 * takes portions from the front and the daemon from the back, so the client never waits for a
 * daemon that has not begun, and each core meets the same bytes again. */
#pragma once

#include "proto/copy.h"
#include "proto/element.h"

enum { ASSIST_UNIT = 16 << 10, ASSIST_MOST_UNITS = UINT16_MAX, ASSIST_JOURNAL_SIZE = 4 << 10 };

#define ASSIST_JOURNALED (UINT64_C(1) << 63)

/* In units. Those from `front` to `back` are free, and the daemon has `taken` more after them. */
union assist_claims {
    struct {
        uint16_t front, back, taken;
        uint16_t abandoned; /* the daemon will not finish those */
    };
    uint64_t word;
};

struct assist_job {
    uint32_t target, source; /* handles */
    uint64_t target_offset, source_offset, length;
    uint8_t type, operation; /* no type means a copy */
};

struct assist_desk {
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t claims;
    struct assist_job job; /* stays while anything is free or taken */
    _Atomic int32_t client_core;

    /* When the daemon will stop looking here. A kick has it look again, and always changes this. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t watched_until;
    _Atomic bool insists; /* its operator wants every job offered, whatever the gain */

    /* So that the client can finish for a daemon that was killed, and apply nothing twice: the
     * bytes of its portion that are done, plus ASSIST_JOURNALED if the next block's result is in
     * the journal. */
    _Alignas(2 * CACHE_LINE) _Atomic uint64_t done;
    _Alignas(CACHE_LINE) uint8_t journal[ASSIST_JOURNAL_SIZE];
};

/* All use of the claims is sequentially consistent. They publish the job, and the daemon's work. */
static inline union assist_claims assist_read(const struct assist_desk *desk) {
    return (union assist_claims){.word = atomic_load(&desk->claims)};
}

/* Portions shrink, so that both finish together with few claims. */
static inline uint16_t assist_portion(union assist_claims claims, uint16_t most) {
    enum { FEWEST = 2 };
    unsigned left = claims.back > claims.front ? claims.back - claims.front : 0;
    return (uint16_t)MIN(MAX(left / 3, MIN(left, FEWEST)), most);
}

/* The bytes of a run of units; the job's last may be short. */
static inline size_t assist_size(const struct assist_job *job, size_t first, size_t units) {
    return MIN((first + units) * ASSIST_UNIT, job->length) - MIN(first * ASSIST_UNIT, job->length);
}

/* Puts the new value of the `size` bytes at `target` into `result`. */
static inline void assist_compute(const struct assist_job *job, uint8_t *result,
                                  const uint8_t *target, const uint8_t *source, size_t size) {
    if (job->type)
        element_combine(job->type, job->operation, result, target, source,
                        size / element_size(job->type));
    else
        copy_large(result, source, size);
}
