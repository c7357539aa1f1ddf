/* examples/sample-sort.c as an MPI user writes it, with a rank for each process. It writes to a
 * file, because mpirun's forwarding of the output would be slower. */
#include "lines.h"

#include <limits.h>
#include <mpi.h>
#include <stdio.h>

static int rank, size;

static int sum_into_offsets(const int *counts, int *offsets) {
    int sum = 0;
    for (int other = 0; other < size; sum += counts[other++])
        offsets[other] = sum;
    return sum;
}

/* Gives the lines of this rank's range. */
static char *trade(const char *packed, const size_t *sizes, int *bytes) {
    int *leaving = allocate(4 * size, sizeof *leaving), *from = leaving + size;
    int *arriving = from + size, *to = arriving + size;
    for (int other = 0; other < size; other++)
        leaving[other] = (int)sizes[other];
    MPI_Alltoall(leaving, 1, MPI_INT, arriving, 1, MPI_INT, MPI_COMM_WORLD);
    sum_into_offsets(leaving, from);
    *bytes = sum_into_offsets(arriving, to);
    char *range = allocate(*bytes, 1);
    MPI_Alltoallv(packed, leaving, from, MPI_BYTE, range, arriving, to, MPI_BYTE, MPI_COMM_WORLD);
    free(leaving);
    return range;
}

static void write_in_order(const char *path, const char *own, int bytes) {
    if (rank != 0) {
        MPI_Send(own, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    FILE *file = fopen(path, "w");
    if (!file)
        err(EXIT_FAILURE, "cannot open %s", path);
    fwrite(own, 1, bytes, file);
    for (int other = 1; other < size; other++) {
        MPI_Status status;
        MPI_Probe(other, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        char *theirs = allocate(bytes, 1);
        MPI_Recv(theirs, bytes, MPI_BYTE, other, 0, MPI_COMM_WORLD, &status);
        fwrite(theirs, 1, bytes, file);
        free(theirs);
    }
    if (ferror(file) || fclose(file))
        err(EXIT_FAILURE, "cannot write %s", path);
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "Usage: sample-sort FILE RESULT");
    map_file(argv[1]);
    if (input.size >= INT_MAX)
        errx(EXIT_FAILURE, "%s is too large for MPI's counts", argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    size_t start = share_start(rank, size), share = share_start(rank + 1, size) - start, count;
    struct line *lines = sorted_lines(input.text + start, share, &count);
    prefix own[SAMPLES], *samples = allocate(size, sizeof own);
    take_samples(lines, count, own);
    MPI_Allgather(own, sizeof own, MPI_BYTE, samples, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    char *packed = allocate(share, 1);
    size_t *sizes = allocate(size, sizeof *sizes);
    partition(lines, count, samples, size, packed, sizes);
    free(samples);
    free(lines);

    int bytes;
    char *range = trade(packed, sizes, &bytes), *result = allocate(bytes, 1);
    sort_text(range, bytes, result);
    write_in_order(argv[2], result, bytes);
    free(result);
    free(range);
    free(sizes);
    free(packed);
    return MPI_Finalize();
}
