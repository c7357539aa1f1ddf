/* examples/heat.c as an MPI user writes it: messages to the neighbours, and no barrier. */
#include "plate.h"

#include <mpi.h>

static void exchange_halos(struct tile *tile) {
    static float edges[SIDES][WIDTH], halos[SIDES][WIDTH];
    static MPI_Request requests[2 * SIDES];
    static MPI_Status statuses[2 * SIDES];
    int count = 0;
    for (enum side side = 0; side < SIDES; side++) {
        int neighbour = tile->neighbour_ranks[side], length = edge_length(tile, side);
        if (neighbour < 0)
            continue;
        read_edge(tile, side, edges[side]);
        MPI_Irecv(halos[side], length, MPI_FLOAT, neighbour, side, MPI_COMM_WORLD,
                  &requests[count++]);
        MPI_Isend(edges[side], length, MPI_FLOAT, neighbour, opposite[side], MPI_COMM_WORLD,
                  &requests[count++]);
    }
    MPI_Waitall(count, requests, statuses);
    for (enum side side = 0; side < SIDES; side++)
        write_halo(tile, side, halos[side]);
}

/* The tiles do not overlap, so each rank paints on black and the pictures are merged. */
static void paint(const struct tile *tile, int rank, int size, const char *path) {
    static pixel own[HEIGHT][WIDTH], picture[HEIGHT][WIDTH];
    for (int y = 0; y < tile->height; y++)
        paint_row(tile, y, &own[tile->top + y][tile->left]);
    MPI_Reduce(own, picture, sizeof own, MPI_BYTE, MPI_BOR, 0, MPI_COMM_WORLD);
    if (rank == 0)
        save_picture(path, *picture, size);
}

int main(int argc, char **argv) {
    if (argc != 2)
        errx(2, "Usage: heat PICTURE");
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    struct tile tile = cut_tile(rank, size);
    for (int step = 0; step < STEPS; step++) {
        apply_burners(&tile);
        exchange_halos(&tile);
        diffuse(&tile);
    }
    paint(&tile, rank, size, argv[1]);
    free(tile.cells);
    free(tile.next_cells);
    return MPI_Finalize();
}
