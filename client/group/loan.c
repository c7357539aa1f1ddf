#include "client/group/loan.h"

#include "client/core/blame.h"
#include "client/core/wait.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct borrowed {
    struct secret secret;
    slotcomm_slot *slot;
    UT_hash_handle hh;
};

struct loan_token {
    uint64_t group;
    slotcomm_access access;
    struct token token;
};

/* Needs the session's lock. */
static struct loan_token *find_token(const slotcomm_group *group, const slotcomm_slot *slot,
                                     slotcomm_access access) {
    struct loan_token *tokens = slot ? (struct loan_token *)slot->loan_tokens.memory : NULL;
    for (size_t i = tokens ? slot->loan_tokens.end / sizeof *tokens : 0; i-- > 0;)
        if (tokens[i].group == group->party.serial && tokens[i].access == access)
            return &tokens[i];
    return NULL;
}

bool loan_make(slotcomm_group *group, const void *data, size_t size, slotcomm_access access,
               struct loan *out) {
    slotcomm_session *session = group->session;
    pthread_mutex_lock(&session->lock);
    slotcomm_slot *slot = slot_around(session, data, size);
    const struct loan_token *known = find_token(group, slot, access);
    *out = (struct loan){0};
    if (known)
        out->token = known->token;
    pthread_mutex_unlock(&session->lock);
    if (!slot || (!known && slot_promote(slot, access, WAIT_FOREVER, &out->token)))
        return false;
    out->offset = (uint64_t)((const uint8_t *)data - slot->data);
    if (!known) {
        pthread_mutex_lock(&session->lock);
        buffer_append(&slot->loan_tokens,
                      &(struct loan_token){group->party.serial, access, out->token}, sizeof *known);
        pthread_mutex_unlock(&session->lock);
    }
    return true;
}

void loan_recall(slotcomm_group *group, const struct loan *loan) {
    if (loan_exists(loan))
        (void)slot_revoke(group->session, NULL, &loan->token);
}

int loan_check_held(const slotcomm_slot *lender) {
    atomic_thread_fence(memory_order_acquire); /* the bytes were read before the fate is */
    return slot_fate(lender) == FATE_REVOKED ? blame_slot(lender, FATE_REVOKED) : 0;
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
    (void)slotcomm_release(group->dock.slot);
    while (group->borrowed)
        give_back(group, group->borrowed);
}
