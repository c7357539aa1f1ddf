/* slotcomm ping: latency and bandwidth to another node, by the way that programs' transfers take.
 */
#include "command.h"
#include "progress.h"
#include "query.h"
#include "render.h"

#include <getopt.h>
#include <stdlib.h>

enum { MOST_TRIPS = 2000 };
static const double TIME_FOR_EACH = 0.25;

static int compare(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Gives the number of round trips, whose nanoseconds it has sorted. */
static size_t time_trips(slotcomm_slot *far, uint64_t trips[MOST_TRIPS]) {
    size_t count = 0;
    double start = seconds_now();
    for (double before = start; count < MOST_TRIPS && before < start + TIME_FOR_EACH; count++) {
        query_must(slotcomm_put(far, 0, &count, sizeof count) ?: slotcomm_flush_slot(far));
        double after = seconds_now();
        trips[count] = (uint64_t)((after - before) * 1e9);
        before = after;
    }
    qsort(trips, count, sizeof *trips, compare);
    return count;
}

static void copy(slotcomm_slot *to, slotcomm_slot *from) {
    query_must(slotcomm_memcpy(to, 0, from, 0, slotcomm_slot_size(to)) ?: slotcomm_flush_slot(to));
}

static uint64_t bytes_per_second(slotcomm_slot *to, slotcomm_slot *from) {
    copy(to, from); /* connects the fabric and touches the pages */
    double start = seconds_now(), bytes = 0, elapsed;
    do {
        copy(to, from);
        bytes += (double)slotcomm_slot_size(to);
    } while ((elapsed = seconds_now() - start) < TIME_FOR_EACH);
    return (uint64_t)(bytes / elapsed);
}

int command_ping(int argc, char **argv) {
    static slotcomm_column columns[] = {
        {"host", SLOTCOMM_CELL_TEXT},
        {"round_trip_ns", SLOTCOMM_CELL_NUMBER},
        {"round_trip_p99_ns", SLOTCOMM_CELL_NUMBER},
        {"put_per_second", SLOTCOMM_CELL_BYTES},
        {"get_per_second", SLOTCOMM_CELL_BYTES},
    };
    bool json = wants_json(argc, argv);
    if (argc - optind != 1)
        usage_error("ping takes one host");
    slotcomm_session *session = query_connect();
    slotcomm_slot *far, *near;
    query_must(slotcomm_open_scratch(session, argv[optind], &far));
    query_must(slotcomm_alloc(session, slotcomm_slot_size(far), NULL, &near));
    uint64_t trips[MOST_TRIPS] = {0};
    size_t count = time_trips(far, trips);
    uint64_t put = bytes_per_second(far, near), get = bytes_per_second(near, far);
    slotcomm_cell cells[] = {{.text = argv[optind]},
                             {.number = trips[count / 2]},
                             {.number = trips[count * 99 / 100]},
                             {.number = put},
                             {.number = get}};
    slotcomm_table table = {sizeof columns / sizeof *columns, 1, columns, cells};
    (json ? render_json : render_text)(&table, RENDER_RECORD);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
