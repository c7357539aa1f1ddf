/* Heat spreading over a plate: a 2-D halo exchange.
 *
 *     slotcomm run -n 4 heat [PICTURE]
 *
 * Each rank owns a tile of the plate. In every step it puts the tile's edges into its neighbours'
 * inboxes, fences, and updates its cells. In the end all ranks paint their tiles into rank 0's
 * picture, a PPM file whose bytes do not depend on the number of ranks or nodes. */
#include "must.h"

#include <stdio.h>

enum { WIDTH = 320, HEIGHT = 200, STEPS = 1000 };
enum { TAG_INBOX, TAG_PICTURE };
enum side { NORTH, SOUTH, WEST, EAST, SIDES };

static const enum side opposite[SIDES] = {SOUTH, NORTH, EAST, WEST};

/* Even and odd steps have an inbox each, so that a neighbour that is one step ahead does not
 * overwrite an edge which is still being read. */
typedef float inbox[2][SIDES][WIDTH];

typedef struct {
    unsigned char red, green, blue;
} pixel;

struct tile {
    int left, top, width, height;
    int neighbour_ranks[SIDES]; /* -1 at the plate's rim, which stays cold */
    slotcomm_slot *neighbours[SIDES];
    slotcomm_slot *inbox;
    float *cells, *next_cells; /* with a halo, one cell wide, all around */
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

/* Every rank offers its inbox under its own number, and looks up those of its neighbours. */
static void meet_neighbours(slotcomm_session *session, slotcomm_group *group, struct tile *tile) {
    must(slotcomm_alloc(session, sizeof(inbox), NULL, &tile->inbox));
    slotcomm_offer offer = {.key = slotcomm_rank(group), .slot = tile->inbox};
    must(slotcomm_exchange(group, TAG_INBOX, &offer, 1));
    for (enum side side = 0; side < SIDES; side++)
        if (tile->neighbour_ranks[side] >= 0)
            must(slotcomm_lookup(group, TAG_INBOX, tile->neighbour_ranks[side],
                                 &tile->neighbours[side]));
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

static void exchange_halos(slotcomm_group *group, struct tile *tile, int step) {
    float edge[WIDTH];
    for (enum side side = 0; side < SIDES; side++) {
        if (!tile->neighbours[side])
            continue;
        int length = edge_length(tile, side);
        for (int i = 0; i < length; i++)
            edge[i] = *edge_cell(tile, side, i, 0);
        size_t offset = (step % 2 * SIDES + opposite[side]) * sizeof edge;
        must(slotcomm_put(tile->neighbours[side], offset, edge, length * sizeof *edge));
    }

    must(slotcomm_fence(group, TAG_INBOX));

    inbox *received = slotcomm_slot_data(tile->inbox);
    for (enum side side = 0; side < SIDES; side++)
        for (int i = 0; i < edge_length(tile, side); i++)
            *edge_cell(tile, side, i, -1) = (*received)[step % 2][side][i];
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

static void save_picture(const char *path, slotcomm_slot *picture) {
    FILE *file = fopen(path, "wb");
    if (!file || fprintf(file, "P6\n%d %d\n255\n", WIDTH, HEIGHT) < 0 ||
        fwrite(slotcomm_slot_data(picture), slotcomm_slot_size(picture), 1, file) != 1 ||
        fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
}

/* Rank 0 alone offers a slot here. Gives a handle for it, with every tile painted in. */
static slotcomm_slot *paint(slotcomm_session *session, slotcomm_group *group, struct tile *tile) {
    slotcomm_offer offer = {.key = 0};
    bool is_first = slotcomm_rank(group) == 0;
    if (is_first)
        must(slotcomm_alloc(session, sizeof(pixel[HEIGHT][WIDTH]), NULL, &offer.slot));
    must(slotcomm_exchange(group, TAG_PICTURE, &offer, is_first ? 1 : 0));

    slotcomm_slot *picture;
    must(slotcomm_lookup(group, TAG_PICTURE, offer.key, &picture));
    for (int y = 0; y < tile->height; y++) {
        pixel row[WIDTH];
        for (int x = 0; x < tile->width; x++)
            row[x] = glow(*cell(tile, tile->cells, x, y));
        size_t offset = ((tile->top + y) * WIDTH + tile->left) * sizeof *row;
        must(slotcomm_put(picture, offset, row, tile->width * sizeof *row));
    }
    must(slotcomm_fence(group, TAG_PICTURE));
    return picture;
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fputs("Usage: slotcomm run -n RANKS heat [PICTURE]\n", stderr);
        return 2;
    }
    const char *path = argc == 2 ? argv[1] : "heat.ppm";

    slotcomm_session *session;
    slotcomm_group *group;
    must(slotcomm_connect(NULL, &session));
    must(slotcomm_join(session, NULL, &group));
    int rank = slotcomm_rank(group), size = slotcomm_size(group);

    struct tile tile = cut_tile(rank, size);
    meet_neighbours(session, group, &tile);
    for (int step = 0; step < STEPS; step++) {
        apply_burners(&tile);
        exchange_halos(group, &tile, step);
        diffuse(&tile);
    }
    slotcomm_slot *picture = paint(session, group, &tile);
    if (rank == 0) {
        save_picture(path, picture);
        printf("Wrote %s: %d steps on %d by %d cells, by %d rank%s\n", path, STEPS, WIDTH, HEIGHT,
               size, size == 1 ? "" : "s");
    }

    slotcomm_close(session); /* leaves the group and releases every slot */
    free(tile.cells);
    free(tile.next_cells);
    return EXIT_SUCCESS;
}
