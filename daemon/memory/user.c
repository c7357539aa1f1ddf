#include "daemon/memory/user.h"

#include "daemon/log.h"
#include "daemon/store.h"
#include "proto/error.h"
#include <inttypes.h>
#include <uthash.h>
#include <uv.h>

struct user {
    uint32_t uid;
    size_t charges;
    uint64_t use[RESOURCE_COUNT];
    UT_hash_handle hh;
};

static const char *const NAMES[] = {"bytes", "slots", "sessions", "tokens and handles"};

static struct user *users;
static uint64_t node_use[RESOURCE_COUNT];
/* A slot can take two records, so together these stay below the store's capacity. */
static uint64_t node_limit[RESOURCE_COUNT] = {[RESOURCE_SLOTS] = STORE_CAPACITY / 8,
                                              [RESOURCE_SESSIONS] = 1 << 16,
                                              [RESOURCE_REFERENCES] = STORE_CAPACITY / 2};

void users_open(void) {
    node_limit[RESOURCE_BYTES] = uv_get_total_memory() / 10 * 9;
}

static struct user *find(uint32_t uid) {
    struct user *user;
    HASH_FIND(hh, users, &uid, sizeof uid, user);
    return user;
}

int charge_take(struct charge *charge, uint32_t uid, enum resource resource, uint64_t amount) {
    if (amount > node_limit[resource] - node_use[resource])
        return fail(resource == RESOURCE_BYTES ? SLOTCOMM_ENOMEM : SLOTCOMM_ELIMIT,
                    "the node cannot hold %" PRIu64 " more %s: %" PRIu64 " of its %" PRIu64
                    " are in use; ask for less, or release some",
                    amount, NAMES[resource], node_use[resource], node_limit[resource]);
    struct user *user = find(uid);
    if (!user) {
        user = NEW(struct user);
        user->uid = uid;
        HASH_ADD(hh, users, uid, sizeof uid, user);
    }
    user->charges++;
    user->use[resource] += amount;
    node_use[resource] += amount;
    *charge = (struct charge){user, resource, amount};
    return 0;
}

void charge_return(struct charge *charge) {
    struct user *user = charge->user;
    if (!user)
        return;
    user->use[charge->resource] -= charge->amount;
    node_use[charge->resource] -= charge->amount;
    charge->user = NULL;
    if (--user->charges == 0) {
        HASH_DEL(users, user);
        free(user);
    }
}

uint64_t user_visible_use(uint32_t uid, enum resource resource) {
    if (uid == 0)
        return node_use[resource];
    const struct user *user = find(uid);
    return user ? user->use[resource] : 0;
}

bool user_may_see(uint32_t viewer, uint32_t owner) {
    return viewer == 0 || viewer == owner;
}
