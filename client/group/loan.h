/* Lending daemon-owned bytes to other ranks, which read or write them in place or by RMA. That
 * makes a large message one copy. All of this needs the group's lock. */
#pragma once

#include "client/group/group.h"

struct loan {
    struct token token; /* all zero if there is no loan */
    uint32_t padding;
    uint64_t offset;
};

/* False if the bytes do not lie in one slot that the session owns. */
bool loan_make(slotcomm_group *group, const void *data, size_t size, slotcomm_access access,
               struct loan *out);

static inline bool loan_exists(const struct loan *loan) {
    return loan->token.magic[0];
}

/* When a group fails, its lenders return to their callers, who may reuse the bytes. So they recall
 * their loans first, and a borrower that has read in place checks afterwards. */
void loan_recall(slotcomm_group *group, const struct loan *loan);
int loan_check_held(const slotcomm_slot *lender);

/* Gives the lender's slot. It stays valid until the group next makes progress. */
int loan_open(slotcomm_group *group, const struct loan *loan, slotcomm_slot **out);

/* Lets go of the slots whose lenders have released them, so that their memory is freed. */
void loans_sweep(slotcomm_group *group);
void loans_free(slotcomm_group *group);
