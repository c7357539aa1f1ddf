/* Reads a real square matrix from a Matrix Market file, in coordinate or array form. */
#include "matrix.h"

#include <err.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char SPACE[] = " \t\r\n";
static const char NO_BREAK_SPACE[] = "\xc2\xa0"; /* in text that was pasted from a page */

struct reader {
    const char *path;
    FILE *file;
    char *line;
    size_t capacity, number;
    bool dense, valueless;
    int mirror; /* the factor for the entry across the diagonal, or 0 */
};

#define REFUSE(reader, format, ...)                                                                \
    errx(EXIT_FAILURE, "%s, line %zu: " format, (reader)->path, (reader)->number, ##__VA_ARGS__)

static bool read_line(struct reader *reader) {
    ssize_t length = getline(&reader->line, &reader->capacity, reader->file);
    if (ferror(reader->file))
        err(EXIT_FAILURE, "cannot read %s", reader->path);
    if (length < 0 && reader->number == 0)
        errx(EXIT_FAILURE, "%s is empty; give a Matrix Market file", reader->path);
    if (length < 0)
        return false;
    for (char *space = reader->line; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    return ++reader->number;
}

/* Reads the next line with data, which must be `count` numbers. False at the end. */
static bool read_numbers(struct reader *reader, double *numbers, size_t count) {
    char *word = NULL, *rest, *end;
    while (!word || *word == '%') {
        if (!read_line(reader))
            return false;
        word = strtok_r(reader->line, SPACE, &rest);
    }
    size_t found = 0;
    for (; word && *word != '%'; word = strtok_r(NULL, SPACE, &rest), found++) {
        double number = strtod(word, &end);
        if (*end || !isfinite(number))
            REFUSE(reader,
                   "'%.40s' is not a finite number; write numbers like -1.5e3, with spaces between",
                   word);
        if (found < count)
            numbers[found] = number;
    }
    if (count && found != count)
        REFUSE(reader, "expected %zu numbers but found %zu", count, found);
    return true;
}

static size_t whole(const struct reader *reader, double number, size_t least, size_t most,
                    const char *what) {
    if (number < (double)least || number > (double)most || number != floor(number))
        REFUSE(reader, "the %s is %.17g, but must be a whole number from %zu to %zu", what, number,
               least, most);
    return (size_t)number;
}

/* Gives the position of `word` among the choices, which end with NULL. */
static int choose(const struct reader *reader, const char *word, const char *const *choices,
                  const char *hint) {
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(word, choices[i]) == 0)
            return i;
    REFUSE(reader, "a '%s' matrix cannot be solved here; it must be %s", word, hint);
}

static void read_banner(struct reader *reader) {
    char form[16], field[16], symmetry[16];
    const char *banner = read_line(reader) ? strcasestr(reader->line, "%MatrixMarket") : NULL;
    if (!banner || sscanf(banner, "%*s %*s %15s %15s %15s", form, field, symmetry) != 3)
        REFUSE(reader, "this is no Matrix Market file; it must be plain text that begins like "
                       "'%%%%MatrixMarket matrix coordinate real general'");
    if (strcspn(banner, "\r") + 2 < strlen(banner))
        REFUSE(reader, "lines end in a bare carriage return; convert them to newlines");
    reader->dense =
        choose(reader, form, (const char *[]){"coordinate", "array", NULL}, "coordinate or array");
    reader->valueless =
        !choose(reader, field, (const char *[]){"pattern", "real", "double", "integer", NULL},
                "real, integer or pattern");
    reader->mirror =
        choose(reader, symmetry, (const char *[]){"skew-symmetric", "general", "symmetric", NULL},
               "general, symmetric or skew-symmetric") -
        1;
}

static void add(const struct reader *reader, struct matrix *matrix, size_t row, size_t column,
                double value) {
    if (value == 0)
        return;
    matrix_add(matrix, row, column, value);
    if (reader->mirror && row != column)
        matrix_add(matrix, column, row, reader->mirror * value);
}

static void read_entry(struct reader *reader, double *numbers, size_t count) {
    if (!read_numbers(reader, numbers, count))
        REFUSE(reader, "the file ends before all entries that it announces; is it cut short?");
}

static void read_coordinates(struct reader *reader, struct matrix *matrix, size_t count) {
    bool below = false, above = false;
    for (size_t i = 0; i < count; i++) {
        double numbers[] = {0, 0, 1};
        read_entry(reader, numbers, reader->valueless ? 2 : 3);
        size_t row = whole(reader, numbers[0], 1, matrix->order, "row"),
               column = whole(reader, numbers[1], 1, matrix->order, "column");
        below |= row > column;
        above |= row < column;
        if (reader->mirror && below && above)
            REFUSE(reader, "a symmetric matrix lists one triangle only; call this one general");
        add(reader, matrix, row - 1, column - 1, numbers[2]);
    }
}

static void read_array(struct reader *reader, struct matrix *matrix) {
    for (size_t column = 0; column < matrix->order; column++)
        for (size_t row = reader->mirror ? column + (reader->mirror < 0) : 0; row < matrix->order;
             row++) {
            double value = 0;
            read_entry(reader, &value, 1);
            add(reader, matrix, row, column, value);
        }
}

struct matrix matrix_read(const char *path) {
    struct reader reader = {.path = path, .file = fopen(path, "r")};
    double sizes[3] = {0};
    if (!reader.file)
        err(EXIT_FAILURE, "cannot open %s", path);
    read_banner(&reader);
    read_entry(&reader, sizes, reader.dense ? 2 : 3);
    struct matrix matrix = {.order = whole(&reader, sizes[0], 1, UINT32_MAX, "number of rows")};
    if (sizes[1] != sizes[0])
        REFUSE(&reader, "the matrix is %g by %g, but must be square", sizes[0], sizes[1]);
    if (reader.dense)
        read_array(&reader, &matrix);
    else
        read_coordinates(&reader, &matrix,
                         whole(&reader, sizes[2], 0, (size_t)1 << 53, "number of entries"));
    if (read_numbers(&reader, sizes, 0))
        REFUSE(&reader,
               "there are more entries than the file announces; correct its line of sizes");
    free(reader.line);
    fclose(reader.file);
    return matrix;
}
