#include "halo.h"

#include "must.h"

#include <sys/param.h>

/* The unknowns that this rank puts to another, or gets from it. */
struct neighbour {
    slotcomm_slot *part;
    uint32_t *indices;
    size_t count;
    slotcomm_pattern *pattern;
};

static struct domain domain_of(const struct matrix *matrix, size_t overlap, size_t rank,
                               size_t size) {
    size_t first = matrix->order * rank / size, end = matrix->order * (rank + 1) / size;
    overlap = first == end ? 0 : MIN(overlap, matrix->order);
    return (struct domain){first, end, first - MIN(overlap, first),
                           MIN(end + overlap, matrix->order)};
}

/* Lists the unknowns from `first` to `end` that the domain's rows use and it does not own. */
static uint32_t *list_needs(const struct matrix *matrix, struct domain domain, size_t first,
                            size_t end, size_t *count) {
    bool *used = allocate(matrix->order, sizeof *used);
    uint32_t *indices = allocate(end - first, sizeof *indices);
    for (size_t i = matrix->row_starts[domain.wide_first]; i < matrix->row_starts[domain.wide_end];
         i++)
        used[matrix->entries[i].column] = true;
    *count = 0;
    for (size_t i = first; i < end; i++)
        if (used[i] && (i < domain.first || i >= domain.end))
            indices[(*count)++] = (uint32_t)i;
    free(used);
    return indices;
}

static void meet(struct halo *halo, const struct matrix *matrix, int rank, struct domain theirs) {
    struct neighbour neighbour = {0};
    struct domain user = halo->options.by_get ? halo->own : theirs,
                  owner = halo->options.by_get ? theirs : halo->own;
    neighbour.indices = list_needs(matrix, user, owner.first, owner.end, &neighbour.count);
    if (!neighbour.count) {
        free(neighbour.indices);
        return;
    }
    must(slotcomm_window_part(halo->window, rank, &neighbour.part));
    must(slotcomm_pattern_list(halo->session, halo->cell_size, neighbour.indices,
                               sizeof *neighbour.indices, neighbour.count, &neighbour.pattern));
    halo->neighbours[halo->neighbour_count++] = neighbour;
}

struct halo halo_open(slotcomm_session *session, slotcomm_group *group, const struct matrix *matrix,
                      struct halo_options options) {
    int size = slotcomm_size(group);
    struct halo halo = {options, session,
                        domain_of(matrix, options.overlap, slotcomm_rank(group), size),
                        .cell_size = options.in_float ? sizeof(float) : sizeof(double)};
    size_t start;
    halo.cells_size = matrix->order * halo.cell_size;
    must(slotcomm_window_create(group, halo.cells_size + 2 * sizeof(uint64_t), &halo.window));
    must(slotcomm_window_carve(halo.window, halo.cells_size, 0, &start));
    must(slotcomm_window_carve(halo.window, sizeof(uint64_t), sizeof(uint64_t), &halo.counter));
    halo.needed = list_needs(matrix, halo.own, 0, matrix->order, &halo.needed_count);
    halo.neighbours = allocate(size, sizeof *halo.neighbours);
    for (int rank = 0; rank < size; rank++)
        meet(&halo, matrix, rank, domain_of(matrix, options.overlap, rank, size));
    return halo;
}

void halo_close(struct halo *halo) {
    for (size_t i = 0; i < halo->neighbour_count; i++) {
        slotcomm_pattern_free(halo->neighbours[i].pattern);
        free(halo->neighbours[i].indices);
    }
    free(halo->neighbours);
    free(halo->needed);
    must(slotcomm_window_free(halo->window));
}

static void transfer(const struct halo *halo, const struct neighbour *neighbour) {
    char *cells = slotcomm_window_data(halo->window);
    slotcomm_pattern *pattern = neighbour->pattern;
    bool gets = halo->options.by_get;
    if (!halo->options.by_element) {
        must(gets ? slotcomm_get_indexed(cells, halo->cells_size, pattern, neighbour->part, 0,
                                         pattern)
                  : slotcomm_put_indexed(neighbour->part, 0, pattern, cells, halo->cells_size,
                                         pattern));
        return;
    }
    for (size_t i = 0; i < neighbour->count; i++) {
        size_t offset = neighbour->indices[i] * halo->cell_size;
        must(gets ? slotcomm_get(cells + offset, neighbour->part, offset, halo->cell_size)
                  : slotcomm_put(neighbour->part, offset, cells + offset, halo->cell_size));
    }
}

static void transfer_all(const struct halo *halo) {
    for (size_t i = 0; i < halo->neighbour_count; i++)
        transfer(halo, &halo->neighbours[i]);
    must(slotcomm_flush(halo->session));
}

/* The cells are volatile, because other ranks read and write them at any time. */
void halo_give(const struct halo *halo, const double *values) {
    volatile void *cells = slotcomm_window_data(halo->window);
    for (size_t i = halo->own.first; i < halo->own.end; i++) {
        if (halo->options.in_float)
            ((volatile float *)cells)[i] = (float)values[i];
        else
            ((volatile double *)cells)[i] = values[i];
    }
    if (!halo->options.by_get)
        transfer_all(halo);
}

void halo_take(const struct halo *halo, double *values) {
    volatile void *cells = slotcomm_window_data(halo->window);
    if (halo->options.by_get)
        transfer_all(halo);
    for (const uint32_t *i = halo->needed; i < halo->needed + halo->needed_count; i++)
        values[*i] =
            halo->options.in_float ? ((volatile float *)cells)[*i] : ((volatile double *)cells)[*i];
}
