/* Messages and collectives. They produce what they send and consume what they receive, as real
 * programs do: otherwise a copy within a node would never leave one core's cache. */
#include "bench.h"

#include <string.h>

enum { SPARSE_FANOUT = 2, WORD = 8 };

static double productions; /* of this rank; in a collective case, the same on all */

static void produce(size_t bytes) {
    double value = ++productions + bench.rank;
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
        memcpy(bench.out.data + offset, &value, sizeof value);
}

/* Whether `data` holds that part of a rank's out buffer, as its production number `step` left it.
 */
static bool was_produced(const char *data, int rank, double step, size_t offset, size_t bytes) {
    for (size_t line = 0; line < bytes; line += CACHE_LINE) {
        double value;
        size_t rest = (bytes - line < CACHE_LINE ? bytes - line : CACHE_LINE) - WORD;
        memcpy(&value, data + line, sizeof value);
        if (value != step + rank ||
            !data_came_from(data + line + WORD, BUFFER_OUT, rank, offset + line + WORD, rest))
            return false;
    }
    return true;
}

/* Every check ends with this, since not all ranks produce in every case. */
static bool and_start_afresh(bool verdict) {
    productions = 0;
    return verdict;
}

static void send_to(int rank, size_t bytes) {
    produce(bytes);
    must(slotcomm_send(bench.group, rank, 0, bench.out.data, bytes));
}

static void receive_from(int rank, size_t bytes) {
    must(slotcomm_receive(bench.group, rank, 0, bench.in.data, bytes, NULL));
    data_consume(bench.in.data, bytes);
}

static void ping_pong(size_t bytes) {
    if (bench.size == 1)
        return;
    if (bench.rank == 0) {
        send_to(bench.last, bytes);
        receive_from(bench.last, bytes);
    } else if (bench.rank == bench.last) {
        receive_from(0, bytes);
        send_to(0, bytes);
    }
}

static bool ball_arrived(size_t bytes) {
    bool plays = bench.last && (bench.rank == 0 || bench.rank == bench.last);
    return and_start_afresh(
        !plays || was_produced(bench.in.data, bench.last - bench.rank, productions, 0, bytes));
}

static void broadcast(size_t bytes) {
    if (bench.rank == 0)
        produce(bytes);
    else
        productions++;
    must(slotcomm_broadcast(bench.group, bench.out.data, bytes, 0));
    if (bench.rank != 0)
        data_consume(bench.out.data, bytes);
}

static bool broadcast_arrived(size_t bytes) {
    return and_start_afresh(was_produced(bench.out.data, 0, productions, 0, bytes));
}

static void allreduce(size_t bytes) {
    produce(bytes);
    must(slotcomm_allreduce(bench.group, bench.out.data, bench.in.data, bytes / WORD,
                            SLOTCOMM_DOUBLE, SLOTCOMM_SUM));
    data_consume(bench.in.data, bytes);
}

static bool sum_is_right(size_t bytes) {
    const double *sums = (const double *)bench.in.data;
    bool right = true;
    for (size_t i = 0; i < bytes / WORD; i++) {
        double expected = 0;
        for (int rank = 0; rank < bench.size; rank++) {
            double value = productions + rank;
            uint64_t word = data_word(BUFFER_OUT, rank, i * WORD);
            if (i * WORD % CACHE_LINE)
                memcpy(&value, &word, sizeof value);
            expected += value;
        }
        /* The order of the additions is the library's choice. */
        right &= sums[i] >= expected * (1 - 1e-14) && sums[i] <= expected * (1 + 1e-14);
    }
    return and_start_afresh(right);
}

static void allgather(size_t bytes) {
    produce(bytes);
    must(slotcomm_allgather(bench.group, bench.out.data, bench.in.data, bytes));
    data_consume(bench.in.data, bytes * bench.size);
}

static bool parts_arrived(size_t offset, size_t bytes) {
    bool right = true;
    for (int rank = 0; rank < bench.size; rank++)
        right &= was_produced(bench.in.data + rank * bytes, rank, productions, offset, bytes);
    return and_start_afresh(right);
}

static bool allgather_arrived(size_t bytes) {
    return parts_arrived(0, bytes);
}

static void alltoall(size_t bytes) {
    produce(bytes * bench.size);
    must(slotcomm_alltoall(bench.group, bench.out.data, bench.in.data, bytes));
    data_consume(bench.in.data, bytes * bench.size);
}

static bool alltoall_arrived(size_t bytes) {
    return parts_arrived(bench.rank * bytes, bytes);
}

static uint32_t mix(uint32_t x) {
    x = (x ^ x >> 16) * 0x45d9f3bU;
    x = (x ^ x >> 16) * 0x45d9f3bU;
    return x ^ x >> 16;
}

int bench_rank_of(uint64_t id, void *context) {
    (void)context;
    return (int)id;
}

static struct {
    slotcomm_sparse *cache;
    uint32_t round;
    const slotcomm_parcel *received;
    size_t count;
} latest;

/* Destinations and sizes change with every round. */
static int make_parcels(int rank, size_t bytes, slotcomm_parcel parcels[SPARSE_FANOUT]) {
    uint32_t choice = mix(latest.round * bench.size + rank);
    int fanout = bench.last < SPARSE_FANOUT ? bench.last : SPARSE_FANOUT;
    for (int i = 0; i < fanout; i++)
        parcels[i] = (slotcomm_parcel){
            rank, (rank + 1 + (choice % bench.last + i) % bench.last) % bench.size,
            bench.out.data + i * bytes, CACHE_LINE * (1 + mix(choice + i) % (bytes / CACHE_LINE))};
    return fanout;
}

static void sparse(size_t bytes) {
    slotcomm_parcel parcels[SPARSE_FANOUT];
    if (!latest.cache)
        must(slotcomm_sparse_create(bench.group, NULL, &latest.cache));
    latest.round++;
    int count = make_parcels(bench.rank, bytes, parcels);
    produce(bytes * count);
    must(slotcomm_sparse_exchange(latest.cache, parcels, count, bench_rank_of, NULL,
                                  &latest.received, &latest.count));
    for (size_t i = 0; i < latest.count; i++)
        data_consume(latest.received[i].data, latest.received[i].size);
}

static bool parcels_arrived(size_t bytes) {
    size_t seen = 0;
    bool right = true;
    for (int rank = 0; rank < bench.size; rank++) {
        slotcomm_parcel sent[SPARSE_FANOUT];
        for (int i = 0, count = make_parcels(rank, bytes, sent); i < count; i++) {
            if (sent[i].to != (uint64_t)bench.rank)
                continue;
            right = right && seen < latest.count && latest.received[seen].size == sent[i].size &&
                    was_produced(latest.received[seen].data, rank, productions, i * bytes,
                                 sent[i].size);
            seen++;
        }
    }
    slotcomm_sparse_free(latest.cache);
    latest.cache = NULL;
    return and_start_afresh(right && seen == latest.count);
}

// clang-format off
BENCH_CASES(
    {"ping_pong_8", 8, ping_pong, ball_arrived},
    {"ping_pong_64k", 64 << 10, ping_pong, ball_arrived},
    {"ping_pong_1m", 1 << 20, ping_pong, ball_arrived},
    {"bcast_1m", 1 << 20, broadcast, broadcast_arrived},
    {"allreduce_8", 8, allreduce, sum_is_right},
    {"allreduce_1m", 1 << 20, allreduce, sum_is_right},
    {"allgather_64k", 64 << 10, allgather, allgather_arrived},
    {"alltoall_1k", 1 << 10, alltoall, alltoall_arrived},
    {"alltoall_256k", 256 << 10, alltoall, alltoall_arrived},
    {"sparse_4k", 4 << 10, sparse, parcels_arrived})
// clang-format on
