/* Users, and what their objects cost. Each object embeds a charge and returns it when it ends. */
#pragma once

#include "daemon/resource.h"
#include "proto/basics.h"

struct user;

struct charge {
    struct user *user; /* NULL while nothing is charged */
    enum resource resource;
    bool is_leaving;
    uint64_t amount;
};

int charge_take(struct charge *charge, uint32_t uid, enum resource resource, uint64_t amount);
/* For what has ended, and is still being freed. */
void charge_note_leaving(struct charge *charge);
void charge_return(struct charge *charge);
/* For what a restart takes over, since lowering a limit takes nothing away. */
void charges_waive_limits(bool waive);

/* While a refusal need not be final, it is neither logged nor counted. */
void charges_hush_refusals(bool hush);

struct account {
    uint32_t uid; /* of a user's */
    uint64_t use[RESOURCE_COUNT];
    uint64_t leaving[RESOURCE_COUNT]; /* a part of that */
};

const struct account *node_account(void);
/* Goes through the users who hold anything, from NULL to NULL. */
const struct account *account_next(const struct account *account);
/* The user's own, or the node's for root. */
const struct account *account_visible_to(uint32_t uid);

const char *resource_name(enum resource resource);
uint64_t quota_refusals(void);
bool user_may_see(uint32_t viewer, uint32_t owner);
