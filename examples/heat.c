/* Heat spreading over a plate: a 2-D halo exchange.
 *
 *     slotcomm run -n 4 heat [PICTURE]
 *
 * Each rank owns a tile of the plate. In every step it puts the tile's edges into its neighbours'
 * inboxes, fences, and updates its cells. In the end all ranks paint their tiles into rank 0's
 * picture, a PPM file whose bytes do not depend on the number of ranks or nodes. */
#include "must.h"
#include "plate.h"

enum { TAG_INBOX, TAG_PICTURE };

/* Even and odd steps have an inbox each, so that a neighbour that is one step ahead does not
 * overwrite an edge which is still being read. */
typedef float inbox[2][SIDES][WIDTH];

static slotcomm_slot *own_inbox, *neighbours[SIDES];

/* Every rank offers its inbox under its own number, and looks up those of its neighbours. */
static void meet_neighbours(slotcomm_session *session, slotcomm_group *group, struct tile *tile) {
    must(slotcomm_alloc(session, sizeof(inbox), NULL, &own_inbox));
    slotcomm_offer offer = {.key = slotcomm_rank(group), .slot = own_inbox};
    must(slotcomm_exchange(group, TAG_INBOX, &offer, 1));
    for (enum side side = 0; side < SIDES; side++)
        if (tile->neighbour_ranks[side] >= 0)
            must(slotcomm_lookup(group, TAG_INBOX, tile->neighbour_ranks[side], &neighbours[side]));
}

static void exchange_halos(slotcomm_group *group, struct tile *tile, int step) {
    float edge[WIDTH];
    for (enum side side = 0; side < SIDES; side++) {
        if (!neighbours[side])
            continue;
        read_edge(tile, side, edge);
        size_t offset = (step % 2 * SIDES + opposite[side]) * sizeof edge;
        must(slotcomm_put(neighbours[side], offset, edge, edge_length(tile, side) * sizeof *edge));
    }

    must(slotcomm_fence(group, TAG_INBOX));

    inbox *received = slotcomm_slot_data(own_inbox);
    for (enum side side = 0; side < SIDES; side++)
        write_halo(tile, side, (*received)[step % 2][side]);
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
        paint_row(tile, y, row);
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
    if (rank == 0)
        save_picture(path, slotcomm_slot_data(picture), size);

    slotcomm_close(session); /* leaves the group and releases every slot */
    free(tile.cells);
    free(tile.next_cells);
    return EXIT_SUCCESS;
}
