#include "client/core/slot.h"

#include "client/core/adopt.h"
#include "client/core/belonging.h"
#include "client/core/counts.h"
#include "client/core/flush.h"
#include "client/core/hold.h"
#include "client/core/mapping.h"
#include "client/core/question.h"
#include "client/core/wait.h"
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <utlist.h>

static slotcomm_slot **table_of(const slotcomm_session *session) {
    return (slotcomm_slot **)session->slots.memory;
}

size_t slots_highest_number(const slotcomm_session *session) {
    return session->slots.end / sizeof(slotcomm_slot *);
}

slotcomm_slot *slot_numbered(slotcomm_session *session, uint32_t number) {
    return number && number <= slots_highest_number(session) ? table_of(session)[number - 1] : NULL;
}

static int take_number(slotcomm_session *session, slotcomm_slot *slot) {
    struct buffer *free_numbers = &session->free_numbers;
    int code = 0;
    pthread_mutex_lock(&session->lock);
    if (free_numbers->end) {
        free_numbers->end -= sizeof slot->number;
        memcpy(&slot->number, free_numbers->memory + free_numbers->end, sizeof slot->number);
        table_of(session)[slot->number - 1] = slot;
    } else if (slots_highest_number(session) + 1 == MAX_HANDLES) {
        code = fail(SLOTCOMM_ELIMIT, "the session has %d handles, which is the limit; release some",
                    MAX_HANDLES - 1);
    } else if (buffer_append(&session->slots, (void *)&slot, sizeof(slotcomm_slot *))) {
        slot->number = (uint32_t)slots_highest_number(session);
    } else {
        code = fail_no_memory();
    }
    pthread_mutex_unlock(&session->lock);
    return code;
}

/* Ranges that overlap are equal, so that a search finds the one around a range. */
static int compare_ranges(const void *left, const void *right) {
    const slotcomm_slot *a = left, *b = right;
    return (uintptr_t)a->data + a->size <= (uintptr_t)b->data
               ? -1
               : (uintptr_t)b->data + b->size <= (uintptr_t)a->data;
}

void slot_list_by_address(slotcomm_slot *slot) {
    slotcomm_session *session = slot->session;
    pthread_mutex_lock(&session->lock);
    slot->listed_by_address =
        slot->size && tsearch(slot, &session->owned_by_address, compare_ranges);
    pthread_mutex_unlock(&session->lock);
}

slotcomm_slot *slot_around(slotcomm_session *session, const void *memory, size_t size) {
    slotcomm_slot probe;
    probe.data = (uint8_t *)memory;
    probe.size = 1;
    slotcomm_slot **found =
        (slotcomm_slot **)tfind(&probe, &session->owned_by_address, compare_ranges);
    return found && range_fits((size_t)(probe.data - (*found)->data), size, (*found)->size) ? *found
                                                                                            : NULL;
}

static void free_handle(slotcomm_slot *slot) {
    slotcomm_session *session = slot->session;
    adoption_end(slot->adoption);
    mapping_put(session, slot->data_mapping);
    mapping_put(session, slot->header_mapping);
    pthread_mutex_lock(&session->lock);
    if (slot->listed_by_address)
        tdelete(slot, &session->owned_by_address, compare_ranges);
    if (slot->number) {
        table_of(session)[slot->number - 1] = NULL;
        buffer_append(&session->free_numbers, &slot->number, sizeof slot->number);
    } else {
        DL_DELETE(session->wrapped, slot);
        free(slot->header);
    }
    pthread_mutex_unlock(&session->lock);
    holds_free(slot);
    questions_free(slot);
    buffer_free(&slot->writer_parties);
    buffer_free(&slot->loan_tokens);
    free(slot);
}

void slot_discard(slotcomm_slot *slot) {
    if (!slot)
        return;
    struct message request = {.type = MESSAGE_RELEASE, .handle = slot->number};
    tallies_return(slot);
    /* An owner waits, so that on return no other handle works and no other node still writes. */
    if (slot->owned)
        (void)call(slot->session, &request, NULL, WAIT_FOREVER);
    else if (slot->number)
        call_and_forget(slot->session, &request);
    free_handle(slot);
}

slotcomm_slot *slot_with_bell(slotcomm_session *session, const struct bell *bell) {
    slotcomm_slot *slot = NULL;
    pthread_mutex_lock(&session->lock);
    for (size_t i = 0; i < slots_highest_number(session) && !slot; i++)
        if (table_of(session)[i] && (const void *)table_of(session)[i]->header == bell)
            slot = table_of(session)[i];
    pthread_mutex_unlock(&session->lock);
    return slot;
}

void slots_free(slotcomm_session *session) {
    belongings_discard(session);
    for (uint32_t number = 1; number <= slots_highest_number(session); number++)
        if (slot_numbered(session, number))
            free_handle(slot_numbered(session, number));
    while (session->wrapped)
        free_handle(session->wrapped);
    buffer_free(&session->slots);
    buffer_free(&session->free_numbers);
}

static int map_part(const slotcomm_slot *slot, const struct reply *reply, struct mapping_key key,
                    struct mapping **mapping, uint8_t **out) {
    const struct message *place = &reply->message;
    size_t skipped = place->extent ? key.offset : 0;
    if (place->extent)
        key = (struct mapping_key){.size = place->extent, .writable = key.writable, .whole = true};
    key.segment = place->segment;
    int code = mapping_get(slot->session, key, reply->fd, mapping, out);
    if (!code)
        *out += skipped;
    return code;
}

static int take_place(slotcomm_slot *slot, const struct reply *reply, bool maps_bytes) {
    const struct message *place = &reply->message;
    slot->size = place->size;
    slot->id = place->slot;
    slot->route = place->route;
    slot->link = place->key;
    slot->skew = place->offset % sizeof(uint64_t);
    slot->owner = place->who;
    slot->writable = place->access == SLOTCOMM_READ_WRITE;
    if (slot->route)
        return 0;
    uint8_t *header = NULL;
    int code =
        map_part(slot, reply,
                 (struct mapping_key){
                     .offset = place->header, .size = sizeof *slot->header, .writable = true},
                 &slot->header_mapping, &header);
    slot->header = (struct slot_header *)header;
    if (code)
        return code;
    slot->lost_writers_told = atomic_load(&slot->header->lost_writers);
    if (!maps_bytes)
        return 0;
    return map_part(slot, reply,
                    (struct mapping_key){
                        .offset = place->offset, .size = place->size, .writable = slot->writable},
                    &slot->data_mapping, &slot->data);
}

int slot_obtain(slotcomm_session *session, struct message request, uint64_t deadline,
                struct reply *adopted, slotcomm_slot **out) {
    struct reply reply;
    *out = NULL;
    int code = session_check(session);
    if (code)
        return code;
    slotcomm_slot *slot = calloc(1, sizeof *slot);
    code = slot ? take_number(session, slot) : fail_no_memory();
    if (code) {
        free(slot);
        return code;
    }
    slot->session = session;
    slot->fate = &session->page->fates[slot->number];
    request.handle = slot->number;
    code = call(session, &request, &reply, deadline) ?: take_place(slot, &reply, !adopted);
    if (code || !adopted)
        reply_free(&reply);
    if (code) {
        slot_discard(slot);
        return code;
    }
    if (adopted)
        *adopted = reply;
    slot->owned = request.type != MESSAGE_IMPORT;
    *out = slot;
    return 0;
}

int slot_alloc_internal(slotcomm_session *session, size_t size, slotcomm_slot **out) {
    return slot_obtain(session,
                       (struct message){.type = MESSAGE_ALLOC, .size = size, .kind = SLOT_INTERNAL},
                       WAIT_FOREVER, NULL, out);
}

/* By touching the pages here, this process's cgroup pays for them and no later access can fault. */
static int reserve(const slotcomm_slot *slot) {
    size_t lead = (uintptr_t)slot->data % page_size();
    if (!slot->size || madvise(slot->data - lead, lead + slot->size, MADV_POPULATE_WRITE) == 0)
        return 0;
    return fail(SLOTCOMM_ENOMEM,
                "the node cannot hold %zu more bytes (%s); ask for less, or raise the memory limit",
                slot->size, strerrordesc_np(errno));
}

int slotcomm_alloc(slotcomm_session *session, size_t size, const slotcomm_slot_options *options,
                   slotcomm_slot **out) {
    slotcomm_slot_options wanted = {0};
    int code = out ? options_read(&wanted, sizeof wanted, options) : fail_null("out");
    struct message request = {.type = MESSAGE_ALLOC,
                              .size = size,
                              .kind = wanted.persistent ? SLOT_PERSISTENT : SLOT_ALLOCATED};
    code = code ?: slot_obtain(session, request, WAIT_LIMITED, NULL, out);
    if (code)
        return code;
    if (!wanted.lazy && (code = reserve(*out))) {
        slot_discard(*out);
        *out = NULL;
        return code;
    }
    slot_list_by_address(*out);
    return 0;
}

int slotcomm_wrap(slotcomm_session *session, void *data, size_t size, slotcomm_slot **out) {
    int code = !out ? fail_null("out") : !data && size ? fail_null("data") : session_check(session);
    if (code)
        return code;
    if (size > UINTPTR_MAX - (uintptr_t)data)
        return fail(SLOTCOMM_ERANGE, "%zu bytes from %p overflow the address space; check the size",
                    size, data);
    slotcomm_slot *slot = malloc(sizeof *slot);
    struct slot_header *header = aligned_alloc(CACHE_LINE, sizeof *header);
    if (!slot || !header) {
        free(slot);
        free(header);
        return fail_no_memory();
    }
    *slot = (slotcomm_slot){.data = data,
                            .size = size,
                            .fate = &session->page->fates[0],
                            .header = memset(header, 0, sizeof *header),
                            .session = session,
                            .id = ~(uint64_t)(uintptr_t)slot, /* far from the daemon's ids */
                            .writable = true,
                            .skew = (uintptr_t)data % sizeof(uint64_t)};
    pthread_mutex_lock(&session->lock);
    DL_APPEND(session->wrapped, slot);
    pthread_mutex_unlock(&session->lock);
    *out = slot;
    return 0;
}

void *slotcomm_slot_data(const slotcomm_slot *slot) {
    return slot ? slot->data : NULL;
}

size_t slotcomm_slot_size(const slotcomm_slot *slot) {
    return slot ? slot->size : 0;
}

int slotcomm_release(slotcomm_slot *slot) {
    if (!slot)
        return 0;
    if (slot->session->forked)
        return session_check(slot->session);
    struct kept_error failure = {0};
    error_keep(&failure, flush_handle(slot, FLUSH_ALL, WAIT_FOREVER));
    holds_abandon(slot);
    slot_discard(slot);
    return error_take(&failure);
}
