#include "daemon/memory/slot.h"

#include "daemon/log.h"
#include "daemon/memory/lock.h"
#include "daemon/memory/vigil.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <uv.h>

/* Registering more than this would hold up the loop. */
#define LARGE_SLOT (4 * MIB)
/* In a mirror, headers follow the highest address that a process can have. */
#define MIRROR_HEADERS (UINT64_C(1) << 57)
#define MIRROR_SIZE (2 * MIRROR_HEADERS)

/* Work for libuv's thread pool. */
struct registration {
    uv_work_t work;
    struct slot *slot;
    struct region *region;
    struct kept_error error;
};

static size_t data_lead(const struct slot *slot) {
    return slot->record->data_offset % page_size();
}

static size_t data_span(const struct slot *slot) {
    return align_up(data_lead(slot) + MAX(slot->size, 1), page_size());
}

static void free_memory(struct sweep *sweep) {
    struct slot *slot = CONTAINER_OF(sweep, struct slot, sweep);
    region_close(slot->region);
    if (slot->cell) {
        cell_punch(slot->cell);
    } else if (slot->segment->base) { /* an earlier run carved it, and its cell is not used again */
        segment_punch(slot->segment, slot->record->data_offset,
                      slot->size < page_size() ? 0 : data_span(slot));
    } else {
        munmap(slot->header, page_size());
        munmap(slot->data - data_lead(slot), data_span(slot));
        segment_punch(slot->segment, slot->record->header_offset, page_size());
        /* Adopted slots can share pages, so only their owner knows which to free. */
        if (slot->record->kind != SLOT_ADOPTED)
            segment_punch(slot->segment, slot->record->data_offset, data_span(slot));
    }
}

static void free_bookkeeping(struct sweep *sweep) {
    struct slot *slot = CONTAINER_OF(sweep, struct slot, sweep);
    if (slot->cell)
        arena_give_back(slot->cell);
    segment_unref(slot->segment);
    slot_cost_return(&slot->cost);
    store_remove(slot->record);
    free(slot->registration_error.sentence);
    free(slot);
}

void slot_unref(struct slot *slot) {
    if (!slot || --slot->references)
        return;
    locks_lose_slot(slot);
    vigils_end(slot);
    /* A provider that does not pin is opened for one thread only. */
    if (slot->region && (slot->size <= LARGE_SLOT || !region_pins())) {
        region_close(slot->region);
        slot->region = NULL;
    }
    slot->sweep = (struct sweep){.work = free_memory, .done = free_bookkeeping};
    if (!slot->data || (slot->cell && cell_wipe(slot->cell))) {
        free_bookkeeping(&slot->sweep);
        return;
    }
    charge_note_leaving(&slot->cost.slot);
    charge_note_leaving(&slot->cost.bytes);
    sweeper_add(slot->record->uid, &slot->sweep);
}

static int create(const struct slot_owner *owner, size_t size, enum slot_kind kind,
                  struct slot **out) {
    struct slot *slot = *out = NEW(struct slot);
    uint32_t uid = owner->session->uid;
    slot->size = size;
    slot->references = 1;
    slot->has_owner = true;
    slot->record = store_add(RECORD_SLOT, slot);
    *slot->record = (struct slot_record){.id = store_new_id(),
                                         .size = size,
                                         .owner = owner->session->who,
                                         .uid = uid,
                                         .kind = kind,
                                         .fate = FATE_LIVE};
    return slot_cost_take(&slot->cost, uid, size, kind);
}

static int place(struct slot *slot, struct segment *segment, size_t header_offset,
                 size_t data_offset) {
    slot->segment = segment;
    segment->uid = slot->record->uid;
    slot->record->header_offset = header_offset;
    slot->record->data_offset = data_offset;
    store_order();
    slot->record->segment = store_number(segment->record);
    if (segment->base) {
        slot->header = (struct slot_header *)(segment->base + header_offset);
        slot->data = segment->base + data_offset;
        return 0;
    }
    struct slot_header *header = map_shared(segment->fd, header_offset, page_size());
    uint8_t *pages =
        header ? map_shared(segment->fd, data_offset - data_lead(slot), data_span(slot)) : NULL;
    if (!pages) {
        int code = fail_system("map a slot in the daemon");
        if (header)
            munmap(header, page_size());
        return code;
    }
    slot->header = header;
    slot->data = pages + data_lead(slot);
    return 0;
}

static int finish(struct slot *slot, int code) {
    if (code)
        slot_unref(slot);
    return code;
}

/* Reserving more than is free would wake the kernel's OOM killer in place of an error. */
static int check_available(size_t size) {
    char line[128];
    uint64_t available = UINT64_MAX;
    FILE *meminfo = fopen("/proc/meminfo", "re");
    while (meminfo && fgets(line, sizeof line, meminfo))
        if (strncmp(line, "MemAvailable:", strlen("MemAvailable:")) == 0)
            available = strtoull(line + strlen("MemAvailable:"), NULL, 10) * KIB;
    if (meminfo)
        (void)fclose(meminfo);
    if (size <= available)
        return 0;
    return fail(SLOTCOMM_ENOMEM,
                "the node cannot hold %zu more bytes: only %" PRIu64
                " of its memory are available; ask for less, or end other programs",
                size, available);
}

static int place_in_arena(struct slot *slot, struct slot_owner *owner) {
    owner->arena = owner->arena ?: arena_create(slot->record->uid);
    int code = arena_take(owner->arena, slot->size, &slot->cell);
    const struct cell *cell = slot->cell;
    return code ?: place(slot, segment_ref(cell->segment), cell->header_offset, cell->data_offset);
}

static int place_alone(struct slot *slot) {
    struct segment *segment = NULL;
    size_t span = align_up(MAX(slot->size, 1), page_size());
    int code = slot->size > LARGE_SLOT ? check_available(slot->size) : 0;
    code = code ?: segment_create(slot->record->uid, span + page_size(), false, &segment);
    return code ?: place(slot, segment, span, 0);
}

int slot_allocate(struct slot_owner *owner, size_t size, enum slot_kind kind, struct slot **out) {
    int code = create(owner, size, kind, out);
    code = code ?: slot_is_carved(size, kind) ? place_in_arena(*out, owner) : place_alone(*out);
    return finish(*out, code);
}

int slot_adopt(struct slot_owner *owner, uint64_t address, size_t size, bool new_mirror,
               struct slot **out) {
    if (!range_fits(address, size, MIRROR_HEADERS - page_size()))
        return fail(SLOTCOMM_EINVAL, "the range to adopt is no memory of the process");
    if (new_mirror || !owner->mirror) {
        struct segment *mirror;
        int code = segment_create(owner->session->uid, MIRROR_SIZE, false, &mirror);
        if (code)
            return code;
        owner->session->mirror = store_number(mirror->record);
        owner->session->adoptions = 0;
        segment_unref(owner->mirror);
        owner->mirror = mirror;
    }
    size_t header_offset = MIRROR_HEADERS + owner->session->adoptions++ * page_size();
    int code = create(owner, size, SLOT_ADOPTED, out);
    return finish(*out, code ?: place(*out, segment_ref(owner->mirror), header_offset, address));
}

void slot_owner_end(struct slot_owner *owner) {
    arena_abandon(owner->arena);
    segment_unref(owner->mirror);
    *owner = (struct slot_owner){0};
}

static bool fits_segment(const struct slot_record *record, const struct segment *segment) {
    size_t header_alignment = segment->base ? CACHE_LINE : page_size();
    return record->kind < SLOT_KIND_COUNT && record->fate < FATE_COUNT &&
           record->header_offset % header_alignment == 0 &&
           (record->kind == SLOT_ADOPTED || record->data_offset % CACHE_LINE == 0) &&
           range_fits(record->header_offset, sizeof(struct slot_header), segment->record->size) &&
           range_fits(record->data_offset, MAX(record->size, 1), segment->record->size);
}

/* The last run may have died with a range locked, and its vigils have gone with it. */
static void *revive(void *body) {
    struct slot_record *record = body;
    struct segment *segment = store_object(RECORD_SEGMENT, record->segment);
    if (!segment || !fits_segment(record, segment))
        return NULL;
    struct slot *slot = NEW(struct slot);
    *slot = (struct slot){.record = record, .size = record->size, .references = 1};
    int code = slot_cost_take(&slot->cost, record->uid, slot->size, record->kind);
    code = code ?: place(slot, segment_ref(segment), record->header_offset, record->data_offset);
    if (code) {
        log_error("lost a slot of user %u: %s", record->uid, error_sentence());
        slot_unref(slot);
        return NULL;
    }
    ranges_take_from(&slot->header->ranges, RANGE_DAEMON);
    atomic_store(&slot->header->ranges.wanted, 0);
    atomic_store(&slot->header->watched, false);
    atomic_fetch_add(&slot->header->vigils_ended, 1);
    slot_ring(slot);
    return slot;
}

void slots_restore(void) {
    store_revive(RECORD_SLOT, revive);
}

void slot_owner_restore(struct slot_owner *owner) {
    struct segment *mirror = store_object(RECORD_SEGMENT, owner->session->mirror);
    bool is_sound = mirror && mirror->record->size == MIRROR_SIZE &&
                    owner->session->adoptions < MIRROR_HEADERS / page_size();
    owner->mirror = is_sound ? segment_ref(mirror) : NULL;
    if (is_sound)
        mirror->uid = owner->session->uid;
    else
        owner->session->mirror = 0;
}

static void register_off_loop(uv_work_t *work) {
    struct registration *job = (struct registration *)work;
    error_keep(&job->error, region_open(job->slot->data, job->slot->size, &job->region));
}

static void on_registered(uv_work_t *work, int status) {
    (void)status;
    struct registration *job = (struct registration *)work;
    job->slot->region = job->region;
    job->slot->registration_error = job->error;
    job->slot->registering = false;
    slot_unref(job->slot);
    free(job);
}

int slot_register(struct slot *slot) {
    if (likely(slot->region))
        return 0;
    if (slot->registration_error.code)
        return error_take(&slot->registration_error);
    if (!region_pins() || slot->size <= LARGE_SLOT)
        return region_open(slot->data, slot->size, &slot->region);
    if (!slot->registering) {
        struct registration *job = NEW(struct registration);
        job->slot = slot_ref(slot);
        uv_queue_work(uv_default_loop(), &job->work, register_off_loop, on_registered);
    }
    slot->registering = true;
    return FABRIC_BUSY;
}

void slot_lose_writer(struct slot *slot, const struct identity *writer) {
    slot->header->lost_writer = *writer;
    /* Release: whoever sees the count sees who it was. */
    atomic_fetch_add_explicit(&slot->header->lost_writers, 1, memory_order_release);
    slot_ring(slot);
}
