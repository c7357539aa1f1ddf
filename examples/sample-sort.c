/* Sorts a file's lines as `LC_ALL=C sort` does, with several threads of each process as ranks.
 *
 *     slotcomm run -n 2 sample-sort FILE
 *
 * Every rank sorts its share of the file. From samples of all shares they pick the same splitters,
 * trade lines so that each has one range, and merge. Rank 0 prints the ranges in order. */
#include "must.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { THREADS = 2, SAMPLES = 64, PREFIX = 24 };

static struct {
    slotcomm_session *session;
    slotcomm_group *processes;
    slotcomm_group_id id;
    const char *text;
    size_t size;
} job;

struct line {
    uint64_t head; /* its first bytes as a number, which settles most comparisons */
    const char *text;
    size_t size; /* without the newline */
};

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        err(EXIT_FAILURE, "cannot allocate memory");
    return memory;
}

static int compare_lines(const void *left, const void *right) {
    const struct line *a = left, *b = right;
    if (a->head != b->head)
        return a->head < b->head ? -1 : 1;
    int order = memcmp(a->text, b->text, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static const char *line_end(const char *text, const char *end) {
    const char *newline = memchr(text, '\n', end - text);
    return newline ? newline : end;
}

static struct line *sorted_lines(const char *text, size_t size, size_t *count) {
    const char *end = text + size;
    *count = 0;
    for (size_t at = 0; at < size; at = line_end(text + at, end) - text + 1)
        ++*count;
    struct line *lines = allocate(*count, sizeof *lines);
    for (size_t i = 0, at = 0; i < *count; at += lines[i++].size + 1) {
        lines[i] = (struct line){0, text + at, line_end(text + at, end) - (text + at)};
        memcpy(&lines[i].head, text + at, lines[i].size < 8 ? lines[i].size : 8);
        lines[i].head = be64toh(lines[i].head);
    }
    qsort(lines, *count, sizeof *lines, compare_lines);
    return lines;
}

/* Daemon-owned, so that other ranks can copy it in one step. */
static char *new_buffer(size_t size) {
    slotcomm_slot *slot;
    must(slotcomm_alloc(job.session, size, NULL, &slot));
    return slotcomm_slot_data(slot);
}

static char *append_line(char *to, const struct line *line) {
    to = mempcpy(to, line->text, line->size);
    *to = '\n';
    return to + 1;
}

/* A share begins at the first line that starts within it. */
static size_t share_start(int rank, int size) {
    size_t at = job.size / size * rank;
    if (rank == size || at == 0)
        return rank == size ? job.size : 0;
    at = line_end(job.text + at - 1, job.text + job.size) - job.text + 1;
    return at < job.size ? at : job.size;
}

/* Splitters are the lines' first bytes, padded with zeros: any keys that keep the order will do. */
typedef char prefix[PREFIX];

static void take_prefix(prefix out, const struct line *line) {
    memset(out, 0, PREFIX);
    memcpy(out, line->text, line->size < PREFIX ? line->size : PREFIX);
}

static int compare_prefixes(const void *a, const void *b) {
    return memcmp(a, b, PREFIX);
}

/* Packs the sorted lines, and says how many of their bytes go to each rank. */
static void partition(slotcomm_group *group, const struct line *lines, size_t count, char *packed,
                      size_t *sizes) {
    size_t size = slotcomm_size(group), rank = 0;
    prefix own[SAMPLES] = {{0}}, key, *samples = allocate(size * SAMPLES, PREFIX);
    for (size_t i = 0; count && i < SAMPLES; i++)
        take_prefix(own[i], &lines[count * i / SAMPLES]);
    must(slotcomm_allgather(group, own, samples, sizeof own));
    qsort(samples, size * SAMPLES, PREFIX, compare_prefixes);
    for (size_t i = 0; i < count; i++) {
        take_prefix(key, &lines[i]);
        while (rank + 1 < size && compare_prefixes(key, samples[(rank + 1) * SAMPLES]) > 0)
            rank++;
        sizes[rank] += lines[i].size + 1;
        packed = append_line(packed, &lines[i]);
    }
    free(samples);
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
    struct line *lines = sorted_lines(job.text + start, bytes, &count);
    char *packed = new_buffer(bytes + 1);
    partition(group, lines, count, packed, leaving);
    free(lines);

    must(slotcomm_alltoall(group, leaving, arriving, sizeof *leaving));
    bytes = 0;
    for (int other = 0; other < size; other++)
        bytes += arriving[other];
    char *range = allocate(bytes, 1), *result = new_buffer(bytes), *end = result;
    must(slotcomm_alltoallv(group, packed, leaving, NULL, range, arriving, NULL));
    lines = sorted_lines(range, bytes, &count);
    for (size_t i = 0; i < count; i++)
        end = append_line(end, &lines[i]);
    print_in_order(group, result, bytes);

    free(lines);
    free(range);
    free(leaving);
    free(arriving);
    must(slotcomm_leave(group));
    return NULL;
}

static void map_file(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status))
        err(EXIT_FAILURE, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        errx(EXIT_FAILURE, "%s is not a regular file, and every rank must read it", path);
    job.size = status.st_size;
    job.text = job.size ? mmap(NULL, job.size, PROT_READ, MAP_PRIVATE, file, 0) : "";
    if (job.text == MAP_FAILED)
        err(EXIT_FAILURE, "cannot read %s", path);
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
