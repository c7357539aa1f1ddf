/* A sealed memfd that holds slots, of one user only. */
#pragma once

#include "daemon/memory/sweeper.h"
#include "daemon/store.h"

struct segment {
    struct segment_record *record;
    int fd;
    uint8_t *base; /* set if it is mapped whole; otherwise each slot maps its own part */
    size_t size, references;
    uint32_t uid; /* whose sweeps close it */
    /* Its owner may still use the bytes without a session, so they go with the last mapping.
     * Nothing is placed in it any more. */
    _Atomic bool spared;
    struct sweep sweep;
};

int segment_create(uint32_t uid, size_t size, bool mapped_whole, struct segment **out);
struct segment *segment_ref(struct segment *segment);
/* NULL is ignored. */
void segment_unref(struct segment *segment);

/* Makes a range zero, and frees its pages even where others still map them. Only for a sweep. */
void segment_punch(const struct segment *segment, size_t offset, size_t size);

/* Each then has one reference. */
void segments_restore(void);
