/* Users, and what their objects cost. Each object embeds a charge and returns it when it ends. */
#pragma once

#include "proto/basics.h"

enum resource {
    RESOURCE_BYTES,
    RESOURCE_SLOTS,
    RESOURCE_SESSIONS,
    RESOURCE_REFERENCES, /* tokens, handles and memberships */
    RESOURCE_COUNT,
};

struct user;

struct charge {
    struct user *user; /* NULL while nothing is charged */
    enum resource resource;
    uint64_t amount;
};

void users_open(void);
int charge_take(struct charge *charge, uint32_t uid, enum resource resource, uint64_t amount);
void charge_return(struct charge *charge);

/* The use of one user, or of the whole node for root. */
uint64_t user_visible_use(uint32_t uid, enum resource resource);
bool user_may_see(uint32_t viewer, uint32_t owner);
