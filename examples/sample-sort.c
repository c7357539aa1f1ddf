/* Sorts a file's lines as `LC_ALL=C sort` does, with several threads of each process as ranks.
 *
 *     slotcomm run -n 2 sample-sort FILE
 *
 * Every rank sorts its share of the file. From samples of all shares they pick the same splitters,
 * trade lines so that each has one range, and merge. Rank 0 prints the ranges in order. */
#include "lines.h"
#include "must.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 2 };

static struct {
    slotcomm_session *session;
    slotcomm_group *processes;
    slotcomm_group_id id;
} job;

/* Daemon-owned, so that other ranks can copy it in one step. */
static char *new_buffer(size_t size) {
    slotcomm_slot *slot;
    must(slotcomm_alloc(job.session, size, NULL, &slot));
    return slotcomm_slot_data(slot);
}

static void print_in_order(slotcomm_group *group, const char *own, size_t size) {
    if (slotcomm_rank(group) != 0) {
        must(slotcomm_send(group, 0, 0, own, size));
        return;
    }
    fwrite(own, 1, size, stdout);
    for (int rank = 1; rank < slotcomm_size(group); rank++) {
        slotcomm_status status;
        must(slotcomm_probe(group, rank, 0, NULL, &status));
        char *theirs = allocate(status.size, 1);
        must(slotcomm_receive(group, rank, 0, theirs, status.size, NULL));
        fwrite(theirs, 1, status.size, stdout);
        free(theirs);
    }
    if (fflush(stdout) || ferror(stdout))
        err(EXIT_FAILURE, "cannot write the output");
}

static void *run_rank(void *thread) {
    int rank = slotcomm_rank(job.processes) * THREADS + *(int *)thread,
        size = slotcomm_size(job.processes) * THREADS;
    slotcomm_group *group;
    must(slotcomm_join_by_id(job.session, &job.id, rank, size, &group));

    size_t start = share_start(rank, size), bytes = share_start(rank + 1, size) - start, count;
    size_t *leaving = allocate(size, sizeof *leaving), *arriving = allocate(size, sizeof *arriving);
    struct line *lines = sorted_lines(input.text + start, bytes, &count);
    char *packed = new_buffer(bytes + 1);
    prefix own[SAMPLES], *samples = allocate(size, sizeof own);
    take_samples(lines, count, own);
    must(slotcomm_allgather(group, own, samples, sizeof own));
    partition(lines, count, samples, size, packed, leaving);
    free(samples);
    free(lines);

    must(slotcomm_alltoall(group, leaving, arriving, sizeof *leaving));
    bytes = 0;
    for (int other = 0; other < size; other++)
        bytes += arriving[other];
    char *range = allocate(bytes, 1), *result = new_buffer(bytes);
    must(slotcomm_alltoallv(group, packed, leaving, NULL, range, arriving, NULL));
    sort_text(range, bytes, result);
    print_in_order(group, result, bytes);

    free(range);
    free(leaving);
    free(arriving);
    must(slotcomm_leave(group));
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "Usage: sample-sort FILE");
    map_file(argv[1]);
    must(slotcomm_connect(NULL, &job.session));
    must(slotcomm_join(job.session, NULL, &job.processes));
    if (slotcomm_rank(job.processes) == 0)
        must(slotcomm_make_group_id(job.session, &job.id));
    must(slotcomm_broadcast(job.processes, &job.id, sizeof job.id, 0));

    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, run_rank, &numbers[i]))
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    slotcomm_close(job.session);
    return EXIT_SUCCESS;
}
