#include "daemon/memory/user.h"

#include "daemon/amount.h"
#include "daemon/setting.h"
#include "proto/error.h"
#include <uthash.h>

struct user {
    struct account account;
    size_t charges;
    UT_hash_handle hh;
};

static struct user *users;
static struct account node;
static uint64_t refusals;
static bool waived, hushed;

void charges_waive_limits(bool waive) {
    waived = waive;
}

void charges_hush_refusals(bool hush) {
    hushed = hush;
}

const char *resource_name(enum resource resource) {
    static const char *const NAMES[RESOURCE_COUNT] = {"bytes", "slots", "sessions", "handles",
                                                      "mappings"};
    return NAMES[resource];
}

static struct user *find(uint32_t uid) {
    struct user *user;
    HASH_FIND(hh, users, &uid, sizeof uid, user);
    return user;
}

static const struct account *account_of(uint32_t uid) {
    static const struct account EMPTY;
    const struct user *user = find(uid);
    return user ? &user->account : &EMPTY;
}

/* At most one entry a second, so that no client can flood the log. */
static void note_refusal(uint32_t uid) {
    static uint64_t next_entry_at;
    refusals++;
    if (now_ns() < next_entry_at)
        return;
    next_entry_at = now_ns() + SECOND;
    log_about_user(LOG_LEVEL_WARNING, uid, "refused user %u: %s", uid, error_sentence());
}

static int admit(enum scope scope, uint32_t uid, enum resource resource, uint64_t amount) {
    uint64_t use = (scope == SCOPE_USER ? account_of(uid) : &node)->use[resource];
    uint64_t limit = config.limits[scope][resource];
    /* Root must get in to see who has filled the node. */
    if (waived || range_fits(use, amount, limit) ||
        (uid == 0 && scope == SCOPE_NODE && resource == RESOURCE_SESSIONS))
        return 0;
    bool is_size = resource == RESOURCE_BYTES;
    error_set("%s cannot hold %s more %s: %s are in use and the limit is %s; ask for less, release "
              "some, or raise %s in slotcommd.conf",
              scope == SCOPE_USER ? "this user" : "the node", amount_format(amount, is_size).text,
              resource_name(resource), amount_format(use, is_size).text,
              amount_format(limit, is_size).text, setting_of_limit(scope, resource)->name);
    if (!hushed)
        note_refusal(uid);
    return is_size ? SLOTCOMM_ENOMEM : SLOTCOMM_ELIMIT;
}

int charge_take(struct charge *charge, uint32_t uid, enum resource resource, uint64_t amount) {
    int code = admit(SCOPE_NODE, uid, resource, amount) ?: admit(SCOPE_USER, uid, resource, amount);
    if (code)
        return code;
    struct user *user = find(uid);
    if (!user) {
        user = NEW(struct user);
        user->account.uid = uid;
        HASH_ADD(hh, users, account.uid, sizeof uid, user);
    }
    user->charges++;
    user->account.use[resource] += amount;
    node.use[resource] += amount;
    *charge = (struct charge){user, resource, .amount = amount};
    return 0;
}

void charge_note_leaving(struct charge *charge) {
    charge->is_leaving = true;
    charge->user->account.leaving[charge->resource] += charge->amount;
    node.leaving[charge->resource] += charge->amount;
}

void charge_return(struct charge *charge) {
    struct user *user = charge->user;
    if (!user)
        return;
    user->account.use[charge->resource] -= charge->amount;
    node.use[charge->resource] -= charge->amount;
    if (charge->is_leaving) {
        user->account.leaving[charge->resource] -= charge->amount;
        node.leaving[charge->resource] -= charge->amount;
    }
    charge->user = NULL;
    if (--user->charges == 0) {
        HASH_DEL(users, user);
        free(user);
    }
}

const struct account *node_account(void) {
    return &node;
}

const struct account *account_next(const struct account *account) {
    const struct user *next =
        account ? CONTAINER_OF(account, const struct user, account)->hh.next : users;
    return next ? &next->account : NULL;
}

const struct account *account_visible_to(uint32_t uid) {
    return uid == 0 ? &node : account_of(uid);
}

uint64_t quota_refusals(void) {
    return refusals;
}

bool user_may_see(uint32_t viewer, uint32_t owner) {
    return viewer == 0 || viewer == owner;
}
