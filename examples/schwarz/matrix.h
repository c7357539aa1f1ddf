/* Square sparse matrices, and a direct solver for a diagonal block of one. Errors end the program.
 */
#ifndef MATRIX_H
#define MATRIX_H

#include <stdbool.h>
#include <stddef.h>

struct entry {
    size_t row, column;
    double value;
};

/* Entries are sorted by row; those at one place add up. */
struct matrix {
    size_t order, count, capacity;
    struct entry *entries;
    size_t *row_starts; /* order + 1 of them */
    size_t bandwidth;
};

void *allocate(size_t count, size_t size);

/* matrix.c: both give entries alone, which matrix_finish then arranges. */
void matrix_add(struct matrix *matrix, size_t row, size_t column, double value);
struct matrix matrix_laplacian(size_t side);
/* market.c */
struct matrix matrix_read(const char *path);

/* Renumbers the unknowns breadth first, so that neighbours are close and the band is narrow. */
void matrix_finish(struct matrix *matrix);
void matrix_free(struct matrix *matrix);

double matrix_row_times(const struct matrix *matrix, size_t row, const double *vector);

/* band.c: the LU factors, with row exchanges, of the rows and columns from `first` to `end`. */
struct band {
    size_t order, width;
    double *cells;
    size_t *pivots;
};

struct band band_factor(const struct matrix *matrix, size_t first, size_t end);
void band_solve(const struct band *band, double *vector);
void band_free(struct band *band);

#endif
