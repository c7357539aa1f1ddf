/* What heat computes: the tiles of a plate, their diffusion and their picture. */
#ifndef PLATE_H
#define PLATE_H

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 320, HEIGHT = 200, STEPS = 1000 };
enum side { NORTH, SOUTH, WEST, EAST, SIDES };

static const enum side opposite[SIDES] = {SOUTH, NORTH, EAST, WEST};

typedef struct {
    unsigned char red, green, blue;
} pixel;

struct tile {
    int left, top, width, height;
    int neighbour_ranks[SIDES]; /* -1 at the plate's rim, which stays cold */
    float *cells, *next_cells;  /* with a halo, one cell wide, all around */
};

static float *cell(const struct tile *tile, float *cells, int x, int y) {
    return &cells[(y + 1) * (tile->width + 2) + x + 1];
}

/* Cuts the plate into a grid of tiles that is as square as the number of ranks allows. */
static struct tile cut_tile(int rank, int size) {
    int rows = 1;
    for (int divisor = 2; divisor * divisor <= size; divisor++)
        if (size % divisor == 0)
            rows = divisor;
    int columns = size / rows, row = rank / columns, column = rank % columns;
    if (columns > WIDTH || rows > HEIGHT)
        errx(EXIT_FAILURE, "the plate cannot be cut into %d by %d tiles", columns, rows);

    struct tile tile = {.left = column * WIDTH / columns, .top = row * HEIGHT / rows};
    tile.width = (column + 1) * WIDTH / columns - tile.left;
    tile.height = (row + 1) * HEIGHT / rows - tile.top;
    tile.neighbour_ranks[NORTH] = row > 0 ? rank - columns : -1;
    tile.neighbour_ranks[SOUTH] = row < rows - 1 ? rank + columns : -1;
    tile.neighbour_ranks[WEST] = column > 0 ? rank - 1 : -1;
    tile.neighbour_ranks[EAST] = column < columns - 1 ? rank + 1 : -1;

    size_t count = (size_t)(tile.width + 2) * (tile.height + 2);
    tile.cells = calloc(count, sizeof(float));
    tile.next_cells = calloc(count, sizeof(float));
    if (!tile.cells || !tile.next_cells)
        err(EXIT_FAILURE, "cannot allocate the tile");
    return tile;
}

static int edge_length(const struct tile *tile, enum side side) {
    return side == NORTH || side == SOUTH ? tile->width : tile->height;
}

/* The i-th cell along a side: the tile's own outermost at depth 0, the halo's at depth -1. */
static float *edge_cell(const struct tile *tile, enum side side, int i, int depth) {
    int x = side == WEST ? depth : side == EAST ? tile->width - 1 - depth : i;
    int y = side == NORTH ? depth : side == SOUTH ? tile->height - 1 - depth : i;
    return cell(tile, tile->cells, x, y);
}

static void read_edge(const struct tile *tile, enum side side, float *edge) {
    for (int i = 0; i < edge_length(tile, side); i++)
        edge[i] = *edge_cell(tile, side, i, 0);
}

static void write_halo(struct tile *tile, enum side side, const float *edge) {
    for (int i = 0; i < edge_length(tile, side); i++)
        *edge_cell(tile, side, i, -1) = edge[i];
}

static void apply_burners(struct tile *tile) {
    static const struct {
        int x, y, radius;
    } burners[] = {{80, 70, 24}, {165, 125, 14}, {245, 80, 30}, {110, 160, 6}};

    for (size_t i = 0; i < sizeof burners / sizeof *burners; i++) {
        int radius = burners[i].radius;
        for (int dy = -radius; dy <= radius; dy++) {
            for (int dx = -radius; dx <= radius; dx++) {
                int x = burners[i].x + dx - tile->left, y = burners[i].y + dy - tile->top;
                bool in_tile = x >= 0 && x < tile->width && y >= 0 && y < tile->height;
                if (in_tile && dx * dx + dy * dy < radius * radius)
                    *cell(tile, tile->cells, x, y) = 1;
            }
        }
    }
}

static void diffuse(struct tile *tile) {
    float *old = tile->cells;
    for (int y = 0; y < tile->height; y++) {
        const float *above = cell(tile, old, 0, y - 1), *below = cell(tile, old, 0, y + 1);
        const float *row = cell(tile, old, 0, y);
        float *result = cell(tile, tile->next_cells, 0, y);
        for (int x = 0; x < tile->width; x++)
            result[x] = (above[x] + below[x] + row[x - 1] + row[x + 1]) / 4;
    }
    tile->cells = tile->next_cells;
    tile->next_cells = old;
}

static unsigned char clamp(int level) {
    return level < 0 ? 0 : level > 255 ? 255 : level;
}

/* From black through red and yellow to white. */
static pixel glow(float temperature) {
    int level = (int)(temperature * 3 * 255);
    return (pixel){clamp(level), clamp(level - 255), clamp(level - 2 * 255)};
}

static void paint_row(const struct tile *tile, int y, pixel *row) {
    for (int x = 0; x < tile->width; x++)
        row[x] = glow(*cell(tile, tile->cells, x, y));
}

static void save_picture(const char *path, const pixel *picture, int ranks) {
    FILE *file = fopen(path, "wb");
    if (!file || fprintf(file, "P6\n%d %d\n255\n", WIDTH, HEIGHT) < 0 ||
        fwrite(picture, sizeof(pixel[HEIGHT][WIDTH]), 1, file) != 1 || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
    printf("Wrote %s: %d steps on %d by %d cells, by %d rank%s\n", path, STEPS, WIDTH, HEIGHT,
           ranks, ranks == 1 ? "" : "s");
}

#endif
