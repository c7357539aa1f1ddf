/* Broadcast, gather, scatter and all-to-all: each only says which bytes go where. */
#include "client/group/trade.h"
#include "proto/copy.h"

/* A buffer with a part for each rank: of `size` bytes, or as `sizes` and `offsets` say. */
struct parts {
    const char *name;
    const void *data;
    size_t size;
    const size_t *sizes, *offsets;
};

static int cut(const struct trade *trade, struct parts parts, struct span *spans) {
    size_t next = 0;
    if (trade->varied && !parts.sizes)
        return fail(SLOTCOMM_EINVAL, "the sizes for `%s` are NULL; pass one for each rank",
                    parts.name);
    for (int rank = 0; rank < trade->round->group->size; rank++) {
        size_t size = parts.sizes ? parts.sizes[rank] : parts.size,
               offset = parts.offsets ? parts.offsets[rank] : next;
        if (!size)
            continue;
        if (unlikely(__builtin_add_overflow(offset, size, &next)))
            next = SIZE_MAX;
        int code = check_buffer(parts.name, parts.data, next, 1);
        if (code)
            return code;
        spans[rank] = (struct span){(uint8_t *)parts.data + offset, size};
    }
    return 0;
}

static int whole(const char *name, const void *data, size_t size, struct span *span) {
    int code = check_buffer(name, data, size, 1);
    if (!code)
        *span = (struct span){(uint8_t *)data, size};
    return code;
}

static void give_to_all(const struct trade *trade, struct span span) {
    for (int rank = 0; rank < trade->round->group->size; rank++)
        trade->out[rank] = span;
}

int slotcomm_broadcast(slotcomm_group *group, void *data, size_t size, int root) {
    struct trade trade = {.shape = {CALL_BROADCAST, .root = root, .count = size}};
    int code = trade_begin(group, &trade);
    if (code)
        return code;
    code = group_check_rank(group, "root", root) ?: whole("data", data, size, &trade.in[root]);
    if (!code && group->rank == root)
        give_to_all(&trade, trade.in[root]);
    return trade_run(&trade, code);
}

/* A gather or a scatter: the root has `many`, and every rank has `one`. */
static int trade_with_root(slotcomm_group *group, enum call_kind kind, int root, struct parts many,
                           struct parts one) {
    bool gathers = kind == CALL_GATHER || kind == CALL_GATHERV,
         varied = kind == CALL_GATHERV || kind == CALL_SCATTERV;
    struct trade trade = {.shape = {kind, .root = root, .count = varied ? 0 : one.size},
                          .varied = varied};
    int code = trade_begin(group, &trade);
    if (code)
        return code;
    struct span *of_root = gathers ? trade.in : trade.out,
                *of_rank = gathers ? trade.out : trade.in;
    code = group_check_rank(group, "root", root)
               ?: group->rank == root ? cut(&trade, many, of_root)
                                      : 0;
    if (!code && group->rank == root && one.data == SLOTCOMM_IN_PLACE)
        of_rank[root] = of_root[root];
    else if (!code)
        code = whole(one.name, one.data, one.size, &of_rank[root]);
    return trade_run(&trade, code);
}

int slotcomm_gather(slotcomm_group *group, const void *send, void *receive, size_t size, int root) {
    return trade_with_root(group, CALL_GATHER, root,
                           (struct parts){"receive", receive, .size = size},
                           (struct parts){"send", send, .size = size});
}

int slotcomm_gatherv(slotcomm_group *group, const void *send, size_t size, void *receive,
                     const size_t *sizes, const size_t *offsets, int root) {
    return trade_with_root(group, CALL_GATHERV, root,
                           (struct parts){"receive", receive, 0, sizes, offsets},
                           (struct parts){"send", send, .size = size});
}

int slotcomm_scatter(slotcomm_group *group, const void *send, void *receive, size_t size,
                     int root) {
    return trade_with_root(group, CALL_SCATTER, root, (struct parts){"send", send, .size = size},
                           (struct parts){"receive", receive, .size = size});
}

int slotcomm_scatterv(slotcomm_group *group, const void *send, const size_t *sizes,
                      const size_t *offsets, void *receive, size_t size, int root) {
    return trade_with_root(group, CALL_SCATTERV, root,
                           (struct parts){"send", send, 0, sizes, offsets},
                           (struct parts){"receive", receive, .size = size});
}

static int allgather(slotcomm_group *group, enum call_kind kind, const void *send,
                     struct parts receive) {
    struct trade trade = {.shape = {kind, .count = receive.size},
                          .varied = kind == CALL_ALLGATHERV};
    int code = trade_begin(group, &trade);
    if (code)
        return code;
    code = cut(&trade, receive, trade.in);
    struct span own = trade.in[group->rank];
    if (!code && send != SLOTCOMM_IN_PLACE)
        code = whole("send", send, own.size, &own);
    give_to_all(&trade, own);
    return trade_run(&trade, code);
}

int slotcomm_allgather(slotcomm_group *group, const void *send, void *receive, size_t size) {
    return allgather(group, CALL_ALLGATHER, send, (struct parts){"receive", receive, .size = size});
}

int slotcomm_allgatherv(slotcomm_group *group, const void *send, void *receive, const size_t *sizes,
                        const size_t *offsets) {
    return allgather(group, CALL_ALLGATHERV, send,
                     (struct parts){"receive", receive, 0, sizes, offsets});
}

/* In place, the input is sent from a copy, which a call that is taken up again must not renew. */
static int set_input_aside(slotcomm_group *group, const struct trade *trade) {
    size_t total = 0;
    uint8_t *copy;
    for (int rank = 0; rank < group->size; rank++)
        total += trade->in[rank].size;
    int code = collective_scratch(group, total, &copy);
    for (int rank = 0; !code && rank < group->size; copy += trade->in[rank++].size) {
        trade->out[rank] = (struct span){copy, trade->in[rank].size};
        if (!round_is_running(trade->round))
            copy_bytes(copy, trade->in[rank].data, trade->in[rank].size);
    }
    return code;
}

static int alltoall(slotcomm_group *group, enum call_kind kind, struct parts send,
                    struct parts receive) {
    struct trade trade = {.shape = {kind, .count = receive.size}, .varied = kind == CALL_ALLTOALLV};
    int code = trade_begin(group, &trade);
    if (code)
        return code;
    bool in_place = send.data == SLOTCOMM_IN_PLACE;
    code = cut(&trade, receive, trade.in)
               ?: in_place ? set_input_aside(group, &trade)
                           : cut(&trade, send, trade.out);
    /* Only a trade within one round can have written before it finds that some rank disagrees. */
    bool restores = !code && in_place && !trade.varied;
    code = trade_run(&trade, code);
    if (code && code != SLOTCOMM_ETIMEDOUT && restores && group->scratch)
        copy_bytes((void *)receive.data, group->scratch->data, receive.size * (size_t)group->size);
    return code;
}

int slotcomm_alltoall(slotcomm_group *group, const void *send, void *receive, size_t size) {
    return alltoall(group, CALL_ALLTOALL, (struct parts){"send", send, .size = size},
                    (struct parts){"receive", receive, .size = size});
}

int slotcomm_alltoallv(slotcomm_group *group, const void *send, const size_t *send_sizes,
                       const size_t *send_offsets, void *receive, const size_t *receive_sizes,
                       const size_t *receive_offsets) {
    return alltoall(group, CALL_ALLTOALLV,
                    (struct parts){"send", send, 0, send_sizes, send_offsets},
                    (struct parts){"receive", receive, 0, receive_sizes, receive_offsets});
}
