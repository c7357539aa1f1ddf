/* Gaussian elimination within a band. Row exchanges can double its width above the diagonal. */
#include "matrix.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static double *cell(const struct band *band, size_t row, size_t column) {
    return &band->cells[row * (3 * band->width + 1) + band->width + column - row];
}

static size_t reach(const struct band *band, size_t from, size_t widths) {
    return MIN(from + widths * band->width + 1, band->order);
}

static void swap(double *a, double *b) {
    double kept = *a;
    *a = *b;
    *b = kept;
}

static void eliminate(struct band *band, size_t step) {
    size_t pivot = step, end = reach(band, step, 2);
    for (size_t row = step + 1; row < reach(band, step, 1); row++)
        if (fabs(*cell(band, row, step)) > fabs(*cell(band, pivot, step)))
            pivot = row;
    if (*cell(band, pivot, step) == 0)
        errx(EXIT_FAILURE,
             "the matrix, or a rank's block of it, is singular; try fewer ranks or more overlap");
    band->pivots[step] = pivot;
    for (size_t column = step; column < end; column++)
        swap(cell(band, step, column), cell(band, pivot, column));
    for (size_t row = step + 1; row < reach(band, step, 1); row++) {
        double factor = *cell(band, row, step) /= *cell(band, step, step);
        for (size_t column = step + 1; factor != 0 && column < end; column++)
            *cell(band, row, column) -= factor * *cell(band, step, column);
    }
}

struct band band_factor(const struct matrix *matrix, size_t first, size_t end) {
    struct band band = {.order = end - first, .width = MIN(matrix->bandwidth, end - first)};
    band.cells = allocate(band.order, (3 * band.width + 1) * sizeof(double));
    band.pivots = allocate(band.order, sizeof(size_t));
    for (size_t i = matrix->row_starts[first]; i < matrix->row_starts[end]; i++) {
        const struct entry *entry = &matrix->entries[i];
        if (entry->column >= first && entry->column < end)
            *cell(&band, entry->row - first, entry->column - first) += entry->value;
    }
    for (size_t step = 0; step < band.order; step++)
        eliminate(&band, step);
    return band;
}

void band_solve(const struct band *band, double *vector) {
    for (size_t step = 0; step < band->order; step++) {
        swap(&vector[step], &vector[band->pivots[step]]);
        for (size_t row = step + 1; row < reach(band, step, 1); row++)
            vector[row] -= *cell(band, row, step) * vector[step];
    }
    for (size_t row = band->order; row-- > 0;) {
        for (size_t column = row + 1; column < reach(band, row, 2); column++)
            vector[row] -= *cell(band, row, column) * vector[column];
        vector[row] /= *cell(band, row, row);
    }
}

void band_free(struct band *band) {
    free(band->cells);
    free(band->pivots);
}
