#include "client/group/loan.h"

#include "client/core/flush.h"
#include "client/core/wait.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct borrowed {
    struct secret secret;
    slotcomm_slot *slot;
    UT_hash_handle hh;
};

bool loan_make(slotcomm_session *session, const void *data, size_t size, struct loan *out) {
    *out = (struct loan){0};
    pthread_mutex_lock(&session->lock);
    slotcomm_slot *slot = slot_around(session, data, size);
    bool promoted = slot && slot->has_loan_token;
    if (promoted)
        out->token = slot->loan_token;
    pthread_mutex_unlock(&session->lock);
    if (!slot || (!promoted && slot_promote(slot, SLOTCOMM_READ, WAIT_FOREVER, &out->token)))
        return false;
    out->offset = (uint64_t)((const uint8_t *)data - slot->data);
    if (!promoted) {
        pthread_mutex_lock(&session->lock);
        slot->loan_token = out->token;
        slot->has_loan_token = true;
        pthread_mutex_unlock(&session->lock);
    }
    return true;
}

int loan_open(slotcomm_group *group, const struct loan *loan, slotcomm_slot **out) {
    struct borrowed *borrowed;
    HASH_FIND(hh, group->borrowed, &loan->token.secret, sizeof loan->token.secret, borrowed);
    if (likely(borrowed)) {
        *out = borrowed->slot;
        return 0;
    }
    int code =
        slot_obtain(group->session, (struct message){.type = MESSAGE_IMPORT, .token = loan->token},
                    WAIT_FOREVER, NULL, out);
    if (code)
        return code;
    if ((borrowed = malloc(sizeof *borrowed))) {
        *borrowed = (struct borrowed){.secret = loan->token.secret, .slot = *out};
        HASH_ADD(hh, group->borrowed, secret, sizeof borrowed->secret, borrowed);
    }
    if (borrowed && borrowed->hh.tbl)
        return 0;
    free(borrowed);
    slot_discard(*out);
    return fail_no_memory();
}

static void give_back(slotcomm_group *group, struct borrowed *borrowed) {
    HASH_DEL(group->borrowed, borrowed);
    (void)slotcomm_release(borrowed->slot);
    free(borrowed);
}

void loans_sweep(slotcomm_group *group) {
    struct borrowed *borrowed, *next;
    HASH_ITER (hh, group->borrowed, borrowed, next) {
        if (slot_fate(borrowed->slot) != FATE_LIVE)
            give_back(group, borrowed);
    }
}

void loans_free(slotcomm_group *group) {
    while (group->borrowed)
        give_back(group, group->borrowed);
}
