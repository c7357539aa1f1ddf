/* Messages, collectives, sparse exchanges and windows. Where a buffer has a part for each rank,
 * the parts share the size, and sums are of bytes, so that any size and offset will do.
 * As in collective_cases.c, ranks write what they send and read what they receive. */
#include "sweep.h"

#include <err.h>
#include <stdlib.h>

#define STEP(name, sent, received, call)                                                           \
    static void name(size_t bytes) {                                                               \
        rewrite_source(sent);                                                                      \
        must(call);                                                                                \
        data_consume(sweep.in, received);                                                          \
    }
#define AT_ROOT(size) (bench.rank == 0 ? (size) : 0)
#define BYTE_SUM SLOTCOMM_UINT8, SLOTCOMM_SUM

static size_t *part_sizes;

static size_t part(size_t bytes) {
    return bytes / bench.size;
}

static int next_rank(void) {
    return (bench.rank + 1) % bench.size;
}

static int previous_rank(void) {
    return (bench.rank + bench.last) % bench.size;
}

static void rewrite_source(size_t size) {
    volatile char *source = bench.out.data + sweep.from;
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        source[offset] = source[offset];
}

STEP(serve, bytes, 0, slotcomm_send(bench.group, bench.last - bench.rank, 0, sweep.out, bytes))
STEP(catch_ball, 0, bytes,
     slotcomm_receive(bench.group, bench.last - bench.rank, 0, sweep.in, bytes, NULL))
STEP(send_receive, bytes, bytes,
     slotcomm_send_receive(bench.group, 0, next_rank(), sweep.out, bytes, previous_rank(), sweep.in,
                           bytes, NULL))
STEP(broadcast, AT_ROOT(bytes), bytes - AT_ROOT(bytes),
     slotcomm_broadcast(bench.group, bench.rank ? sweep.in : (char *)sweep.out, bytes, 0))
STEP(allreduce, bytes, bytes, slotcomm_allreduce(bench.group, sweep.out, sweep.in, bytes, BYTE_SUM))
STEP(reduce, bytes, AT_ROOT(bytes),
     slotcomm_reduce(bench.group, sweep.out, sweep.in, bytes, BYTE_SUM, 0))
STEP(reduce_scatter, bytes, part(bytes),
     slotcomm_reduce_scatter(bench.group, sweep.out, sweep.in, part(bytes), BYTE_SUM))
STEP(scan, bytes, bytes, slotcomm_scan(bench.group, sweep.out, sweep.in, bytes, BYTE_SUM))
STEP(gather, part(bytes), AT_ROOT(bytes),
     slotcomm_gather(bench.group, sweep.out, sweep.in, part(bytes), 0))
STEP(gatherv, part(bytes), AT_ROOT(bytes),
     slotcomm_gatherv(bench.group, sweep.out, part(bytes), sweep.in, part_sizes, NULL, 0))
STEP(scatter, AT_ROOT(bytes), part(bytes),
     slotcomm_scatter(bench.group, sweep.out, sweep.in, part(bytes), 0))
STEP(scatterv, AT_ROOT(bytes), part(bytes),
     slotcomm_scatterv(bench.group, sweep.out, part_sizes, NULL, sweep.in, part(bytes), 0))
STEP(allgather, part(bytes), bytes,
     slotcomm_allgather(bench.group, sweep.out, sweep.in, part(bytes)))
STEP(allgatherv, part(bytes), bytes,
     slotcomm_allgatherv(bench.group, sweep.out, sweep.in, part_sizes, NULL))
STEP(alltoall, bytes, bytes, slotcomm_alltoall(bench.group, sweep.out, sweep.in, part(bytes)))
STEP(alltoallv, bytes, bytes,
     slotcomm_alltoallv(bench.group, sweep.out, part_sizes, NULL, sweep.in, part_sizes, NULL))

static void ping_pong(size_t bytes) {
    if (bench.rank == 0)
        serve(bytes);
    if (bench.rank == 0 || bench.rank == bench.last)
        catch_ball(bytes);
    if (bench.rank == bench.last)
        serve(bytes);
}

static void list_parts(size_t bytes) {
    if (!(part_sizes = calloc(bench.size, sizeof *part_sizes)))
        err(EXIT_FAILURE, "cannot allocate the sizes");
    for (int rank = 0; rank < bench.size; rank++)
        part_sizes[rank] = part(bytes);
}

static void free_parts(void) {
    free(part_sizes);
}

static bool came_from(int rank, size_t offset, size_t bytes) {
    return sweep_holds(sweep.in, offset, bytes, rank) && sweep_kept_within(sweep.in, bytes);
}

static bool ball_arrived(size_t bytes) {
    return bench.rank % bench.last || came_from(bench.last - bench.rank, 0, bytes);
}

static bool came_from_previous(size_t bytes) {
    return came_from(previous_rank(), 0, bytes);
}

static bool came_from_root(size_t bytes) {
    return bench.rank == 0 || came_from(0, 0, bytes);
}

static bool was_scattered(size_t bytes) {
    return came_from(0, bench.rank * part(bytes), part(bytes));
}

static bool is_sum_of(int ranks, size_t offset, size_t bytes) {
    return sweep_holds_sum(sweep.in, offset, bytes, ranks, ranks * (ranks - 1) / 2) &&
           sweep_kept_within(sweep.in, bytes);
}

static bool is_sum(size_t bytes) {
    return is_sum_of(bench.size, 0, bytes);
}

static bool is_sum_at_root(size_t bytes) {
    return bench.rank != 0 || is_sum(bytes);
}

static bool is_part_of_sum(size_t bytes) {
    return is_sum_of(bench.size, bench.rank * part(bytes), part(bytes));
}

static bool is_running_sum(size_t bytes) {
    return is_sum_of(bench.rank + 1, 0, bytes);
}

static bool holds_parts(const char *data, size_t offset, size_t size) {
    for (int rank = 0; rank < bench.size; rank++)
        if (!sweep_holds(data + rank * size, offset, size, rank))
            return false;
    return true;
}

static bool parts_arrived(size_t offset, size_t bytes) {
    return holds_parts(sweep.in, offset, part(bytes)) &&
           sweep_kept_within(sweep.in, part(bytes) * bench.size);
}

static bool was_gathered(size_t bytes) {
    return parts_arrived(0, bytes);
}

static bool was_gathered_at_root(size_t bytes) {
    return bench.rank != 0 || was_gathered(bytes);
}

static bool was_traded(size_t bytes) {
    return parts_arrived(bench.rank * part(bytes), bytes);
}

static struct {
    slotcomm_sparse *cache;
    const slotcomm_parcel *received;
    size_t count;
} parcels;

static void open_sparse(size_t bytes) {
    (void)bytes;
    must(slotcomm_sparse_create(bench.group, NULL, &parcels.cache));
}

static void sparse(size_t bytes) {
    slotcomm_parcel parcel = {bench.rank, next_rank(), sweep.out, bytes};
    rewrite_source(bytes);
    must(slotcomm_sparse_exchange(parcels.cache, &parcel, 1, bench_rank_of, NULL, &parcels.received,
                                  &parcels.count));
    for (size_t i = 0; i < parcels.count; i++)
        data_consume(parcels.received[i].data, parcels.received[i].size);
}

static bool parcel_arrived(size_t bytes) {
    return parcels.count == 1 && parcels.received->size == bytes &&
           sweep_holds(parcels.received->data, 0, bytes, previous_rank());
}

static void close_sparse(void) {
    slotcomm_sparse_free(parcels.cache);
}

static slotcomm_values *fetched;

static void free_values(void) {
    slotcomm_values_free(fetched);
    fetched = NULL;
}

static void fetch_all(size_t bytes) {
    uint64_t id = bench.rank;
    free_values();
    rewrite_source(part(bytes));
    must(slotcomm_fetch_all(bench.group, &id, sweep.out, 1, part(bytes), &fetched));
    data_consume(fetched->values, part(bytes) * fetched->count);
}

static bool was_fetched(size_t bytes) {
    return fetched->count == (size_t)bench.size && holds_parts(fetched->values, 0, part(bytes));
}

static slotcomm_window *window;

static void open_window(size_t bytes) {
    must(slotcomm_window_create(bench.group, sweep.to + bytes, &window));
}

/* Each rank writes into the next one's part, tells all, and waits until all have told it. */
static void pass_through_window(size_t bytes) {
    slotcomm_condition all_have_written = {
        .comparison = SLOTCOMM_GE, .value = bench.size, .reset = SLOTCOMM_SUBTRACT};
    slotcomm_slot *next;
    must(slotcomm_window_part(window, bench.rank, &all_have_written.slot));
    must(slotcomm_window_part(window, next_rank(), &next));
    put_from_out(next, sweep.to, sweep.from, bytes);
    must(slotcomm_window_raise(window, &(slotcomm_signal){.value = 1, .add = true}));
    must(slotcomm_await(&all_have_written, NULL));
}

static bool window_was_written(size_t bytes) {
    return sweep_holds((char *)slotcomm_window_data(window) + sweep.to, 0, bytes, previous_rank());
}

static void close_window(void) {
    must(slotcomm_window_free(window));
}

// clang-format off
const struct sweep_operation sweep_collectives[] = {
    {{"ping_pong", 0, ping_pong, ball_arrived}, NULL, NULL},
    {{"send_receive", 0, send_receive, came_from_previous}, NULL, NULL},
    {{"broadcast", 0, broadcast, came_from_root}, NULL, NULL},
    {{"allreduce", 0, allreduce, is_sum}, NULL, NULL},
    {{"reduce", 0, reduce, is_sum_at_root}, NULL, NULL},
    {{"reduce_scatter", 0, reduce_scatter, is_part_of_sum}, NULL, NULL},
    {{"scan", 0, scan, is_running_sum}, NULL, NULL},
    {{"gather", 0, gather, was_gathered_at_root}, NULL, NULL},
    {{"gatherv", 0, gatherv, was_gathered_at_root}, list_parts, free_parts},
    {{"scatter", 0, scatter, was_scattered}, NULL, NULL},
    {{"scatterv", 0, scatterv, was_scattered}, list_parts, free_parts},
    {{"allgather", 0, allgather, was_gathered}, NULL, NULL},
    {{"allgatherv", 0, allgatherv, was_gathered}, list_parts, free_parts},
    {{"alltoall", 0, alltoall, was_traded}, NULL, NULL},
    {{"alltoallv", 0, alltoallv, was_traded}, list_parts, free_parts},
    {{"sparse", 0, sparse, parcel_arrived}, open_sparse, close_sparse},
    {{"fetch_all", 0, fetch_all, was_fetched}, NULL, free_values},
    {{"window", 0, pass_through_window, window_was_written}, open_window, close_window},
    {{NULL, 0, NULL, NULL}, NULL, NULL}};
// clang-format on
