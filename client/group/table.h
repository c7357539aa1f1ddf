/* This rank's table of exchanged slots, by tag and key. Each offer has a token of its own, so
 * destroying it is a revocation. These take the group's lock themselves. */
#pragma once

#include "client/group/group.h"

/* An offer, as all ranks learn of it. */
struct listing {
    uint64_t tag, key;
    struct token token;
    uint32_t rank;
};

bool table_has(slotcomm_group *group, uint64_t tag, uint64_t key);
int table_add(slotcomm_group *group, const struct listing *listing);
/* Does nothing if the key has been dropped, or has another token by now. */
void table_remove(slotcomm_group *group, const struct listing *listing);

/* Appends the listings that this rank has destroyed under the tag. They are forgotten only once a
 * fence has carried them. */
int table_copy_doomed(slotcomm_group *group, uint64_t tag, struct buffer *out);
void table_forget_doomed(slotcomm_group *group, uint64_t tag);
void table_free(slotcomm_group *group);
