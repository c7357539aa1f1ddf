/* What all collectives share. Each begins with a round, whose shape does not depend on the call, so
 * any disagreement is found before ranks follow different plans. Small data travels in that round.
 * Larger data moves afterwards, by plans: sets of steps that run at once. */
#pragma once

#include "client/core/blame.h"
#include "client/group/round.h"

#define COLLECTIVE_CALLS(CALL)                                                                     \
    CALL(BARRIER, "barrier")                                                                       \
    CALL(BROADCAST, "broadcast")                                                                   \
    CALL(ALLREDUCE, "allreduce")                                                                   \
    CALL(REDUCE, "reduce")                                                                         \
    CALL(REDUCE_SCATTER, "reduce_scatter")                                                         \
    CALL(SCAN, "scan")                                                                             \
    CALL(GATHER, "gather")                                                                         \
    CALL(GATHERV, "gatherv")                                                                       \
    CALL(SCATTER, "scatter")                                                                       \
    CALL(SCATTERV, "scatterv")                                                                     \
    CALL(ALLGATHER, "allgather")                                                                   \
    CALL(ALLGATHERV, "allgatherv")                                                                 \
    CALL(ALLTOALL, "alltoall")                                                                     \
    CALL(ALLTOALLV, "alltoallv")                                                                   \
    CALL(SPARSE, "sparse_exchange")                                                                \
    CALL(FETCH_ALL, "fetch_all")                                                                   \
    CALL(FETCH_ALL_OBJECTS, "fetch_all_objects")                                                   \
    CALL(SPLIT, "split")                                                                           \
    CALL(WINDOW, "window_create")

#define DECLARE_CALL(name, text) CALL_##name,
enum call_kind { COLLECTIVE_CALLS(DECLARE_CALL) CALL_KIND_COUNT };

/* What ranks must agree on. */
struct call_shape {
    enum call_kind kind;
    unsigned type, operation;
    int root;
    size_t count;
};

struct call_shape collective_shape(uint64_t signature);
const char *collective_name(unsigned kind);
int collective_disagree(const struct round *round, int rank, uint64_t signature);

/* Its round appends the ranks' parts, in no particular order; `ritual` may be replaced. */
int collective_begin(slotcomm_group *group, const struct call_shape *shape, struct round **out);

/* Runs the call's first round, with this rank's part or with its error `code`. */
int collective_agree(struct round *round, int code, struct bytes part);
/* Runs a later round, which cannot time out. */
int collective_again(struct round *round, int code, struct bytes part);

/* Daemon-owned memory that lasts for the call. Get it before the first round, so that all ranks
 * learn of a failure. */
int collective_scratch(slotcomm_group *group, size_t size, uint8_t **out);

/* Grows a slot that can be lent, without keeping its bytes. */
int lendable_reserve(slotcomm_session *session, slotcomm_slot **slot, size_t size);

/* Fails if `count` items of `size` bytes cannot be in memory at `data`. */
int check_buffer(const char *name, const void *data, size_t count, size_t size);

int check_codec(const slotcomm_codec *codec);

static inline uint64_t scramble(uint64_t value) {
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    value = (value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 32;
}

uint64_t scramble_bytes(const void *data, size_t size);

/* A plan is filled and then run. Empty steps are left out, on both sides alike. */
void plan_give(slotcomm_group *group, int rank, const void *data, size_t size);
/* NULL if the step was left out. Otherwise its options may be set, until the next is added. */
struct step *plan_take(slotcomm_group *group, int rank, void *data, size_t size);

/* Makes the run fail, and the group with it. */
void plan_fail(slotcomm_group *group, int code);
/* Runs the steps and empties the plan. */
int plan_run(slotcomm_group *group);

/* Ends a call that has run plans. */
int collective_end(struct round *round, int code);

/* Plans that give the same bytes to the other ranks of this node. */
void plan_give_to_locals(slotcomm_group *group, const void *data, size_t size);
