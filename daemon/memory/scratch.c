#include "daemon/memory/scratch.h"

#include "daemon/log.h"
#include "daemon/memory/grant.h"
#include <utlist.h>
#include <uv.h>

#define SCRATCH_SIZE (4 * MIB)
enum { LIFETIME_MS = 10000 };

struct scratch {
    uv_timer_t timer;
    struct slot *slot;
    struct scratch *prev, *next;
};

static struct scratch *scratches;

static void on_closed(uv_handle_t *timer) {
    free(timer);
}

static void take_back(uv_timer_t *timer) {
    struct scratch *scratch = (struct scratch *)timer;
    slot_end(scratch->slot, FATE_RELEASED, NULL);
    DL_DELETE(scratches, scratch);
    uv_close((uv_handle_t *)timer, on_closed);
}

int scratch_lend(uint32_t uid, struct token *out) {
    struct session_record borrower = {.who.node = store->address, .uid = uid};
    struct slot *slot;
    struct grant *grant;
    int code = slot_allocate(&(struct slot_owner){.session = &borrower}, SCRATCH_SIZE,
                             SLOT_INTERNAL, &slot);
    if (code)
        return code;
    if ((code = grant_create(slot, SLOTCOMM_READ_WRITE, &grant))) {
        slot_unref(slot);
        return code;
    }
    struct scratch *scratch = NEW(struct scratch);
    scratch->slot = slot;
    DL_APPEND(scratches, scratch);
    uv_timer_init(uv_default_loop(), &scratch->timer);
    uv_timer_start(&scratch->timer, take_back, LIFETIME_MS, 0);
    *out = grant_token(grant);
    return 0;
}

void scratches_close(void) {
    while (scratches)
        take_back(&scratches->timer);
}
