#include "daemon/memory/cost.h"

#include "daemon/memory/arena.h"
#include "proto/shared.h"

enum { BOOKKEEPING = 512 }; /* the daemon's objects and records for a slot */

static uint64_t cell_bytes(size_t size) {
    uint64_t cell = CACHE_LINE;
    while (cell < size)
        cell *= 2;
    return cell + sizeof(struct slot_header);
}

/* The header takes a page, and an adopted range may reach into one more. */
static uint64_t page_bytes(size_t size, bool adopted) {
    return align_up(MIN(size, INT64_MAX), page_size()) + (1 + adopted) * page_size();
}

bool slot_is_carved(size_t size, enum slot_kind kind) {
    return size <= ARENA_MAX_CELL && kind != SLOT_ADOPTED && kind != SLOT_PERSISTENT;
}

int slot_cost_take(struct slot_cost *cost, uint32_t uid, size_t size, enum slot_kind kind) {
    bool carved = slot_is_carved(size, kind), adopted = kind == SLOT_ADOPTED;
    uint64_t bytes = BOOKKEEPING + (carved ? cell_bytes(size) : page_bytes(size, adopted));
    int code = charge_take(&cost->bytes, uid, RESOURCE_BYTES, bytes);
    code = code ?: charge_take(&cost->slot, uid, RESOURCE_SLOTS, 1);
    /* The daemon maps such a slot's header and bytes apart, and its mappings are limited. */
    return code || carved ? code : charge_take(&cost->mappings, uid, RESOURCE_MAPPINGS, 2);
}

void slot_cost_return(struct slot_cost *cost) {
    charge_return(&cost->bytes);
    charge_return(&cost->slot);
    charge_return(&cost->mappings);
}
