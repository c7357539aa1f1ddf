#include "daemon/memory/segment.h"

#include "daemon/keeper.h"
#include "daemon/log.h"
#include "proto/error.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Of one user. They hold descriptors and mappings, and are charged to nobody. */
enum { MAX_SEGMENTS_CLOSING = 256 };

int segment_create(uint32_t uid, size_t size, bool mapped_whole, struct segment **out) {
    if (sweeper_urgent_count(uid) >= MAX_SEGMENTS_CLOSING)
        return fail(SLOTCOMM_ELIMIT, "%d of this user's segments are still being freed; try again",
                    MAX_SEGMENTS_CLOSING);
    int fd = sealed_memfd("slotcomm-segment", size);
    if (fd < 0)
        return fd;
    uint8_t *base = mapped_whole ? map_shared(fd, 0, size) : NULL;
    if (mapped_whole && !base) {
        int code = fail_system("map a segment in the daemon");
        close(fd);
        return code;
    }
    struct segment *segment = NEW(struct segment);
    *segment = (struct segment){
        store_add(RECORD_SEGMENT, segment), fd, base, size, .references = 1, .uid = uid};
    *segment->record = (struct segment_record){store_new_id(), size, .mapped_whole = mapped_whole};
    keeper_keep(fd, &segment->record->tag);
    *out = segment;
    return 0;
}

struct segment *segment_ref(struct segment *segment) {
    segment->references++;
    return segment;
}

void segment_punch(const struct segment *segment, size_t offset, size_t size) {
    if (size && !segment->spared &&
        fallocate(segment->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size))
        log_out_of_memory();
}

/* The last close frees whatever pages are left. */
static void close_segment(struct sweep *sweep) {
    const struct segment *segment = CONTAINER_OF(sweep, struct segment, sweep);
    if (segment->base) {
        segment_punch(segment, 0, segment->size); /* importers keep idle mappings of these */
        munmap(segment->base, segment->size);
    }
    close(segment->fd);
}

static void on_closed(struct sweep *sweep) {
    free(CONTAINER_OF(sweep, struct segment, sweep));
}

void segment_unref(struct segment *segment) {
    if (!segment || --segment->references)
        return;
    keeper_drop(&segment->record->tag);
    store_remove(segment->record);
    segment->sweep = (struct sweep){close_segment, on_closed, .is_urgent = true};
    sweeper_add(segment->uid, &segment->sweep);
}

static void *revive(void *body) {
    struct segment_record *record = body;
    if (!store_flags_are_sound(&record->mapped_whole, &record->mapped_whole))
        return NULL;
    int fd = store_take_memory(&record->tag, record->size);
    if (fd < 0)
        return NULL;
    /* Its slots can map their own parts if this fails. */
    uint8_t *base = record->mapped_whole ? map_shared(fd, 0, record->size) : NULL;
    struct segment *segment = NEW(struct segment);
    /* It is nobody's until a slot names it. */
    *segment = (struct segment){record, fd, base, record->size, .references = 1, .uid = UINT32_MAX};
    return segment;
}

void segments_restore(void) {
    store_revive(RECORD_SEGMENT, revive);
}
