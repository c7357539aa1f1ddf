/* Who owns which unknowns, and how their values reach the ranks that need them. All of the
 * solver's one-sided communication is here. */
#ifndef HALO_H
#define HALO_H

#include "matrix.h"

#include <slotcomm.h>

struct halo_options {
    bool by_get, by_element, in_float;
    size_t overlap; /* rows on each side */
};

/* A rank owns a run of rows, and solves for that run with the overlap. */
struct domain {
    size_t first, end, wide_first, wide_end;
};

struct halo {
    struct halo_options options;
    slotcomm_session *session;
    struct domain own;
    /* It has a cell for every unknown, of which only the pages in use take memory, and a counter.
     */
    slotcomm_window *window;
    size_t cell_size, cells_size, counter;
    uint32_t *needed; /* other ranks' unknowns */
    size_t needed_count;
    struct neighbour *neighbours;
    size_t neighbour_count;
};

struct halo halo_open(slotcomm_session *session, slotcomm_group *group, const struct matrix *matrix,
                      struct halo_options options);
void halo_close(struct halo *halo);

/* Writes this rank's values to its window, and to the others if puts carry them. */
void halo_give(const struct halo *halo, const double *values);
/* Reads the latest values of the others. */
void halo_take(const struct halo *halo, double *values);

#endif
