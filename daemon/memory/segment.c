#include "daemon/memory/segment.h"

#include "daemon/keeper.h"
#include "daemon/log.h"
#include "proto/error.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int segment_create(size_t size, bool mapped_whole, struct segment **out) {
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
    *segment = (struct segment){store_add(RECORD_SEGMENT, segment), fd, base, 1, false};
    *segment->record = (struct segment_record){store_new_id(), size, .mapped_whole = mapped_whole};
    keeper_keep(fd, &segment->record->tag);
    *out = segment;
    return 0;
}

struct segment *segment_ref(struct segment *segment) {
    segment->references++;
    return segment;
}

static void punch(const struct segment *segment, size_t offset, size_t size) {
    if (size && !segment->spared &&
        fallocate(segment->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size))
        log_out_of_memory();
}

void segment_unref(struct segment *segment) {
    if (!segment || --segment->references)
        return;
    if (segment->base) {
        punch(segment, 0, segment->record->size); /* importers keep idle mappings of these */
        munmap(segment->base, segment->record->size);
    }
    keeper_drop(&segment->record->tag);
    close(segment->fd);
    store_remove(segment->record);
    free(segment);
}

void segment_clear(const struct segment *segment, size_t offset, size_t size) {
    if (segment->base && size < page_size() && !segment->spared)
        memset(segment->base + offset, 0, size);
    else
        punch(segment, offset, size);
}

static void *revive(void *body) {
    struct segment_record *record = body;
    if (!store_flags_are_sound(&record->mapped_whole, &record->mapped_whole))
        return NULL;
    int fd = store_take_memory(&record->tag, record->size);
    if (fd < 0)
        return NULL;
    struct segment *segment = NEW(struct segment);
    /* Its slots can map their own parts if this fails. */
    *segment = (struct segment){
        record, fd, record->mapped_whole ? map_shared(fd, 0, record->size) : NULL, 1, false};
    return segment;
}

void segments_restore(void) {
    store_revive(RECORD_SEGMENT, revive);
}
