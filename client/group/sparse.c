/* Sparse exchange. A rank packs one bundle for each rank that it has parcels for. With a flat
 * schedule the bundles travel in the first round. Otherwise that round tells who sends to whom,
 * which a rank repeats only when its targets have changed, and the bundles follow. */
#include "client/group/collective.h"
#include "proto/copy.h"
#include <inttypes.h>
#include <stdlib.h>

/* A bundle is this, then for each parcel a label and its bytes, padded to 8. */
struct bundle_head {
    uint64_t size, max_transfer;
};

struct label {
    uint64_t from, to, size;
};

struct slotcomm_sparse {
    slotcomm_group *group;
    size_t max_transfer;
    slotcomm_slot *staging;
    struct buffer routes;           /* struct item_route, for each item */
    struct buffer targets;          /* this rank, a count, and that many ranks */
    struct buffer listed, previous; /* what the latest exchange gave, and the one before */
    struct span *bundles, *firsts;  /* by rank: what goes there, and its first transfer */
    struct buffer arrived[];        /* by rank */
};

struct item_route {
    int rank;
    bool stays; /* it is handed over as it is */
    size_t size;
};

/* Parcels, or objects if there is a codec. Both begin with their two ids. */
struct cargo {
    const void *items;
    size_t count;
    const slotcomm_codec *codec;
    slotcomm_rank_of *rank_of;
    void *context;
};

static size_t item_size(const struct cargo *cargo) {
    return cargo->codec ? sizeof(slotcomm_object) : sizeof(slotcomm_parcel);
}

static slotcomm_parcel item_at(const struct cargo *cargo, size_t index) {
    if (!cargo->codec)
        return ((const slotcomm_parcel *)cargo->items)[index];
    const slotcomm_object *object = (const slotcomm_object *)cargo->items + index;
    return (slotcomm_parcel){object->from, object->to, object->object, 0};
}

int slotcomm_sparse_create(slotcomm_group *group, const slotcomm_sparse_options *options,
                           slotcomm_sparse **out) {
    slotcomm_sparse_options wanted = {0};
    int code = out ? group_check(group) ?: options_read(&wanted, sizeof wanted, options)
                   : fail_null("out");
    if (code)
        return code;
    size_t ranks = (size_t)group->size;
    slotcomm_sparse *cache = *out =
        calloc(1, sizeof *cache + ranks * (sizeof(struct buffer) + 2 * sizeof(struct span)));
    if (!cache)
        return fail_no_memory();
    cache->group = group;
    cache->max_transfer =
        wanted.max_transfer ? MAX(wanted.max_transfer, sizeof(struct bundle_head)) : SIZE_MAX;
    cache->bundles = (struct span *)(cache->arrived + ranks);
    cache->firsts = cache->bundles + ranks;
    return 0;
}

void slotcomm_sparse_free(slotcomm_sparse *cache) {
    if (!cache)
        return;
    (void)slotcomm_release(cache->staging);
    for (int rank = 0; rank < cache->group->size; rank++)
        buffer_free(&cache->arrived[rank]);
    buffer_free(&cache->routes);
    buffer_free(&cache->targets);
    buffer_free(&cache->listed);
    buffer_free(&cache->previous);
    free(cache);
}

/* Such bytes are about to be overwritten, so they cannot stay where they are. */
static bool lies_in_cache(const slotcomm_sparse *cache, const void *data) {
    for (const struct buffer *arrived = cache->arrived;
         arrived < cache->arrived + cache->group->size; arrived++)
        if ((uintptr_t)data - (uintptr_t)arrived->memory < arrived->end)
            return true;
    return false;
}

static int route_item(slotcomm_sparse *cache, const struct cargo *cargo, slotcomm_parcel item,
                      struct item_route *route) {
    slotcomm_group *group = cache->group;
    route->rank = cargo->rank_of(item.to, cargo->context);
    if (route->rank < 0 || route->rank >= group->size)
        return fail(
            SLOTCOMM_EINVAL,
            "the id %" PRIu64
            " is mapped to no rank: %d is not in 0 to %d; mend the function from id to rank",
            item.to, route->rank, group->size - 1);
    route->stays = route->rank == group->rank &&
                   (cargo->codec || !item.size || !lies_in_cache(cache, item.data));
    route->size = !cargo->codec  ? item.size
                  : route->stays ? 0
                                 : cargo->codec->size(item.data, cargo->context);
    return check_buffer("data", cargo->codec ? (const void *)cache : item.data, route->size, 1);
}

static int measure(slotcomm_sparse *cache, const struct cargo *cargo, size_t *total) {
    int code = check_buffer("parcels", cargo->items, cargo->count, item_size(cargo));
    struct item_route *routes =
        code ? NULL
             : (struct item_route *)buffer_reserve(&cache->routes, cargo->count * sizeof *routes);
    if (!routes)
        return code ?: fail_no_memory();
    for (size_t i = 0; i < cargo->count; i++) {
        if ((code = route_item(cache, cargo, item_at(cargo, i), &routes[i])))
            return code;
        struct span *bundle = &cache->bundles[routes[i].rank];
        size_t more = (bundle->size ? 0 : sizeof(struct bundle_head)) + sizeof(struct label) +
                      align_up(routes[i].size, 8);
        if (routes[i].stays)
            continue;
        bundle->size += more;
        if ((code = check_buffer("data", cache, *total += more, 1)))
            return code;
    }
    return 0;
}

static int pack(slotcomm_sparse *cache, const struct cargo *cargo) {
    slotcomm_group *group = cache->group;
    size_t total = 0;
    memset(cache->bundles, 0, 2 * (size_t)group->size * sizeof *cache->bundles);
    int code =
        measure(cache, cargo, &total) ?: lendable_reserve(group->session, &cache->staging, total);
    if (code)
        return code;
    uint8_t *next = cache->staging->data;
    for (int rank = 0; rank < group->size; next += cache->bundles[rank++].size) {
        if (!cache->bundles[rank].size)
            continue;
        *(struct bundle_head *)next =
            (struct bundle_head){cache->bundles[rank].size, cache->max_transfer};
        cache->firsts[rank] =
            (struct span){next, MIN(cache->bundles[rank].size, cache->max_transfer)};
        cache->bundles[rank].data = next + sizeof(struct bundle_head); /* the place to fill */
    }
    const struct item_route *routes = (const struct item_route *)cache->routes.memory;
    for (size_t i = 0; i < cargo->count; i++) {
        if (routes[i].stays)
            continue;
        slotcomm_parcel item = item_at(cargo, i);
        struct label *label = (struct label *)cache->bundles[routes[i].rank].data;
        *label = (struct label){item.from, item.to, routes[i].size};
        if (cargo->codec)
            cargo->codec->store(item.data, label + 1, cargo->context);
        else
            copy_bytes(label + 1, item.data, item.size);
        cache->bundles[routes[i].rank].data += sizeof *label + align_up(routes[i].size, 8);
    }
    return 0;
}

static int send_firsts_in_round(slotcomm_sparse *cache, struct round *round, int code) {
    slotcomm_group *group = cache->group;
    round->out = cache->firsts;
    code = collective_agree(round, code, (struct bytes){0});
    for (int rank = 0; !code && rank < group->size; rank++)
        if (rank != group->rank)
            buffer_swap(&cache->arrived[rank], round_taken(round, rank));
    return code;
}

static int list_targets(slotcomm_sparse *cache) {
    slotcomm_group *group = cache->group;
    int *list = (int *)buffer_reserve(&cache->targets, ((size_t)group->size + 2) * sizeof *list),
        count = 0;
    group->sparse_senders = group->sparse_senders ?: calloc((size_t)group->size, 1);
    if (!list || !group->sparse_senders ||
        !buffer_reserve(&group->sparse_targets, ((size_t)group->size + 2) * sizeof *list))
        return fail_no_memory();
    for (int rank = 0; rank < group->size; rank++)
        if (rank != group->rank && cache->firsts[rank].size)
            list[2 + count++] = rank;
    list[0] = group->rank;
    list[1] = count;
    cache->targets.end = (2 + (size_t)count) * sizeof *list;
    return 0;
}

static int discover_senders(slotcomm_sparse *cache, struct round *round, int code) {
    slotcomm_group *group = cache->group;
    struct buffer *now = &cache->targets, *before = &group->sparse_targets;
    buffer_clear(now);
    code = code ?: list_targets(cache);
    bool changed =
        !code && (now->end != before->end || memcmp(now->memory, before->memory, now->end) != 0);
    if ((code = collective_agree(round, code, (struct bytes){now->memory, changed ? now->end : 0})))
        return code;
    buffer_swap(now, before);
    const int *lists = (const int *)round->data.memory;
    for (size_t at = 0; at < round->data.end / sizeof *lists; at += 2 + (size_t)lists[at + 1]) {
        group->sparse_senders[lists[at]] = false;
        for (int i = 0; i < lists[at + 1]; i++)
            group->sparse_senders[lists[at]] |= lists[at + 2 + i] == group->rank;
    }
    return 0;
}

static int send_firsts_by_plan(slotcomm_sparse *cache) {
    slotcomm_group *group = cache->group;
    for (int rank = 0; rank < group->size; rank++) {
        if (rank == group->rank)
            continue;
        buffer_clear(&cache->arrived[rank]);
        plan_give(group, rank, cache->firsts[rank].data, cache->firsts[rank].size);
        struct step *take = plan_take(group, rank, NULL, group->sparse_senders[rank]);
        if (take)
            take->growing = &cache->arrived[rank];
    }
    return plan_run(group);
}

/* One transfer to and from each rank at a time, so that a cap bounds what is under way too. */
static int send_the_rest(slotcomm_sparse *cache) {
    slotcomm_group *group = cache->group;
    int code = 0;
    do {
        for (int rank = 0; rank < group->size; rank++) {
            struct span *sent = &cache->firsts[rank];
            struct buffer *arrived = &cache->arrived[rank];
            if (rank == group->rank)
                continue;
            size_t size = MIN(cache->bundles[rank].size - sent->size, cache->max_transfer);
            if (size)
                plan_give(group, rank, sent->data + sent->size, size);
            sent->size += size;
            struct bundle_head head = arrived->end ? *(const struct bundle_head *)arrived->memory
                                                   : (struct bundle_head){0};
            if (!(size = MIN(head.size - arrived->end, head.max_transfer)))
                continue;
            uint8_t *room = buffer_reserve(arrived, head.size - arrived->end);
            if (!room) {
                plan_fail(group, fail_no_memory());
                return plan_run(group);
            }
            plan_take(group, rank, room, size);
            arrived->end += size;
        }
    } while (group->plan.end && !(code = plan_run(group)));
    return code;
}

static int list_item(slotcomm_sparse *cache, const struct cargo *cargo, slotcomm_parcel item) {
    slotcomm_object object = {item.from, item.to, (void *)item.data};
    return buffer_append(&cache->listed, cargo->codec ? (void *)&object : &item, item_size(cargo))
               ? 0
               : fail_no_memory();
}

/* Lists the parcel at `*offset` of a bundle, and moves past it. */
static int list_packed(slotcomm_sparse *cache, const struct cargo *cargo,
                       const struct buffer *bundle, size_t *offset) {
    const struct label *label = (const struct label *)(bundle->memory + *offset);
    slotcomm_parcel item = {label->from, label->to, label + 1, label->size};
    *offset += sizeof *label + align_up(label->size, 8);
    if (cargo->codec && !(item.data = cargo->codec->load(label + 1, label->size, cargo->context)))
        return fail(SLOTCOMM_EINVAL,
                    "the codec could not load the object from id %" PRIu64 " to id %" PRIu64
                    "; mend its load or store",
                    label->from, label->to);
    return list_item(cache, cargo, item);
}

static int unpack(slotcomm_sparse *cache, const struct cargo *cargo) {
    const struct item_route *routes = (const struct item_route *)cache->routes.memory;
    int me = cache->group->rank, code = 0;
    buffer_clear(&cache->arrived[me]);
    if (cache->bundles[me].size &&
        !buffer_append(&cache->arrived[me], cache->firsts[me].data, cache->bundles[me].size))
        return fail_no_memory();
    buffer_swap(&cache->listed, &cache->previous); /* the cargo may be the latest list */
    buffer_clear(&cache->listed);
    for (int rank = 0; rank < cache->group->size; rank++) {
        const struct buffer *bundle = &cache->arrived[rank];
        size_t offset = sizeof(struct bundle_head);
        for (size_t i = 0; rank == me && i < cargo->count; i++)
            if (routes[i].rank == me)
                code = (routes[i].stays ? list_item(cache, cargo, item_at(cargo, i))
                                        : list_packed(cache, cargo, bundle, &offset))
                           ?: code;
        while (offset < bundle->end)
            code = list_packed(cache, cargo, bundle, &offset) ?: code;
    }
    return code;
}

static int exchange(slotcomm_sparse *cache, const struct cargo *cargo, int code,
                    const void **received, size_t *count) {
    struct round *round;
    if (!cache)
        return fail(SLOTCOMM_EINVAL, "the cache is NULL; get one from slotcomm_sparse_create");
    if (!code && (!received || !count || !cargo->rank_of))
        code = fail(SLOTCOMM_EINVAL,
                    "rank_of, received and received_count cannot be NULL; pass valid pointers");
    if (count)
        *count = 0;
    slotcomm_group *group = cache->group;
    int refusal = collective_begin(group, &(struct call_shape){.kind = CALL_SPARSE}, &round);
    if (refusal)
        return refusal;
    if (!code && !round_is_running(round))
        code = pack(cache, cargo);
    bool usable = !code;
    if (group->schedule->flat)
        code = send_firsts_in_round(cache, round, code);
    else
        code = discover_senders(cache, round, code) ?: send_firsts_by_plan(cache);
    if ((code = collective_end(round, code ?: send_the_rest(cache))) || !usable)
        return code;
    code = unpack(cache, cargo);
    *received = cache->listed.memory;
    *count = cache->listed.end / item_size(cargo);
    return code;
}

int slotcomm_sparse_exchange(slotcomm_sparse *cache, const slotcomm_parcel *parcels, size_t count,
                             slotcomm_rank_of *rank_of, void *context,
                             const slotcomm_parcel **received, size_t *received_count) {
    return exchange(cache, &(struct cargo){parcels, count, NULL, rank_of, context}, 0,
                    (const void **)received, received_count);
}

int slotcomm_sparse_exchange_objects(slotcomm_sparse *cache, const slotcomm_object *objects,
                                     size_t count, const slotcomm_codec *codec,
                                     slotcomm_rank_of *rank_of, void *context,
                                     const slotcomm_object **received, size_t *received_count) {
    return exchange(cache, &(struct cargo){objects, count, codec, rank_of, context},
                    check_codec(codec), (const void **)received, received_count);
}
