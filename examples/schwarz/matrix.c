#include "matrix.h"

#include <err.h>
#include <stdlib.h>

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        errx(EXIT_FAILURE, "there is no memory for %zu times %zu bytes; use a smaller matrix",
             count, size);
    return memory;
}

void matrix_add(struct matrix *matrix, size_t row, size_t column, double value) {
    if (matrix->count == matrix->capacity) {
        matrix->capacity = 2 * matrix->capacity + 64;
        matrix->entries = reallocarray(matrix->entries, matrix->capacity, sizeof(struct entry));
        if (!matrix->entries)
            err(EXIT_FAILURE, "cannot hold the matrix");
    }
    matrix->entries[matrix->count++] = (struct entry){row, column, value};
}

struct matrix matrix_laplacian(size_t side) {
    struct matrix matrix = {.order = side * side};
    for (size_t i = 0, x = 0; i < matrix.order; i++, x = x + 1 < side ? x + 1 : 0) {
        matrix_add(&matrix, i, i, 4);
        if (x) {
            matrix_add(&matrix, i, i - 1, -1);
            matrix_add(&matrix, i - 1, i, -1);
        }
        if (i >= side) {
            matrix_add(&matrix, i, i - side, -1);
            matrix_add(&matrix, i - side, i, -1);
        }
    }
    return matrix;
}

static int by_place(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

static void sort_rows(struct matrix *matrix) {
    if (matrix->count)
        qsort(matrix->entries, matrix->count, sizeof(struct entry), by_place);
    matrix->row_starts = allocate(matrix->order + 1, sizeof(size_t));
    for (size_t i = 0; i < matrix->count; i++)
        matrix->row_starts[matrix->entries[i].row + 1]++;
    for (size_t row = 0; row < matrix->order; row++)
        matrix->row_starts[row + 1] += matrix->row_starts[row];
}

/* Gives each unknown's new number, plus 1. */
static size_t *number_breadth_first(const struct matrix *graph) {
    size_t *numbers = allocate(graph->order, sizeof *numbers),
           *queue = allocate(graph->order, sizeof *queue), queued = 0;
    for (size_t root = 0, served = 0; root < graph->order; root++) {
        if (!numbers[root]) {
            queue[queued] = root;
            numbers[root] = ++queued;
        }
        for (; served < queued; served++) {
            const size_t *row = graph->row_starts + queue[served];
            for (size_t i = row[0]; i < row[1]; i++) {
                size_t neighbour = graph->entries[i].column;
                if (!numbers[neighbour]) {
                    queue[queued] = neighbour;
                    numbers[neighbour] = ++queued;
                }
            }
        }
    }
    free(queue);
    return numbers;
}

void matrix_finish(struct matrix *matrix) {
    struct matrix graph = {.order = matrix->order};
    if (matrix->count < matrix->order || !matrix->count)
        errx(EXIT_FAILURE, "the matrix has an empty row, so it is singular");
    for (const struct entry *entry = matrix->entries; entry < matrix->entries + matrix->count;
         entry++) {
        matrix_add(&graph, entry->row, entry->column, 0);
        matrix_add(&graph, entry->column, entry->row, 0);
    }
    sort_rows(&graph);
    size_t *numbers = number_breadth_first(&graph);
    for (struct entry *entry = matrix->entries; entry < matrix->entries + matrix->count; entry++) {
        size_t row = entry->row = numbers[entry->row] - 1;
        size_t column = entry->column = numbers[entry->column] - 1;
        size_t distance = row > column ? row - column : column - row;
        matrix->bandwidth = distance > matrix->bandwidth ? distance : matrix->bandwidth;
    }
    sort_rows(matrix);
    free(numbers);
    matrix_free(&graph);
}

void matrix_free(struct matrix *matrix) {
    free(matrix->entries);
    free(matrix->row_starts);
}

double matrix_row_times(const struct matrix *matrix, size_t row, const double *vector) {
    double sum = 0;
    for (size_t i = matrix->row_starts[row]; i < matrix->row_starts[row + 1]; i++)
        sum += matrix->entries[i].value * vector[matrix->entries[i].column];
    return sum;
}
