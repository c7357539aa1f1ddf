/* What sample-sort computes: a file's shares, their sorted lines, and their split among ranks. */
#ifndef LINES_H
#define LINES_H

#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { SAMPLES = 64, PREFIX = 24 };

static struct {
    const char *text;
    size_t size;
} input;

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

static char *append_line(char *to, const struct line *line) {
    to = mempcpy(to, line->text, line->size);
    *to = '\n';
    return to + 1;
}

/* A share begins at the first line that starts within it. */
static size_t share_start(int rank, int size) {
    size_t at = input.size / size * rank;
    if (rank == size || at == 0)
        return rank == size ? input.size : 0;
    at = line_end(input.text + at - 1, input.text + input.size) - input.text + 1;
    return at < input.size ? at : input.size;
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

static void map_file(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status))
        err(EXIT_FAILURE, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        errx(EXIT_FAILURE, "%s is not a regular file, and every rank must read it", path);
    input.size = status.st_size;
    input.text = input.size ? mmap(NULL, input.size, PROT_READ, MAP_PRIVATE, file, 0) : "";
    if (input.text == MAP_FAILED)
        err(EXIT_FAILURE, "cannot read %s", path);
}

static void take_samples(const struct line *lines, size_t count, prefix samples[SAMPLES]) {
    for (size_t i = 0; i < SAMPLES; i++)
        take_prefix(samples[i], count ? &lines[count * i / SAMPLES] : &(struct line){0, "", 0});
}

/* Packs the sorted lines, and says how many of their bytes go to each rank. */
static void partition(const struct line *lines, size_t count, prefix *samples, size_t ranks,
                      char *packed, size_t *sizes) {
    prefix key;
    qsort(samples, ranks * SAMPLES, PREFIX, compare_prefixes);
    for (size_t i = 0, rank = 0; i < count; i++) {
        take_prefix(key, &lines[i]);
        while (rank + 1 < ranks && compare_prefixes(key, samples[(rank + 1) * SAMPLES]) > 0)
            rank++;
        sizes[rank] += lines[i].size + 1;
        packed = append_line(packed, &lines[i]);
    }
}

static void sort_text(const char *text, size_t size, char *result) {
    size_t count;
    struct line *lines = sorted_lines(text, size, &count);
    for (size_t i = 0; i < count; i++)
        result = append_line(result, &lines[i]);
    free(lines);
}

#endif
