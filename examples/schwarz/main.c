/* schwarz [OPTIONS] [MATRIX] solves A x = 1 by the restricted additive Schwarz method.
 *
 * In a sweep, each rank solves exactly for its rows and some overlap, given the latest values of
 * the others, and keeps the result for its own rows. A cycle of a few sweeps gives a correction for
 * the current residual, which is scaled and combined with the earlier ones so that the residual is
 * least (GCR). So float halos still reach double accuracy, and sweeps that diverge do no harm. */
#include "halo.h"
#include "must.h"

#include <getopt.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum { GRID_SIDE = 64, SWEEPS = 4, MOST_SWEEPS = 40, KEPT_CORRECTIONS = 40, EXIT_USAGE = 2 };

static const char USAGE[] =
    "Usage: schwarz [OPTIONS] [MATRIX]\n"
    "Solves A x = 1 for a Matrix Market file, or for the Laplacian on a 64 by 64 grid.\n"
    "  --async          sweep without waiting for other ranks\n"
    "  --get            get the halos instead of putting them\n"
    "  --elementwise    one transfer for each value instead of one for each neighbour\n"
    "  --float          send the halos as floats\n"
    "  --overlap N      overlap by N times the matrix's bandwidth (2)\n"
    "  --tolerance R    stop below this relative residual (1e-6)\n"
    "  --cycles N       give up after so many cycles (1000)\n";

static struct {
    int async, by_get, by_element, in_float;
    double overlap, tolerance, cycles;
} options = {.overlap = 2, .tolerance = 1e-6, .cycles = 1000};

static slotcomm_group *group;
static struct matrix matrix;
static struct halo halo;
static struct band band;

static double number(const char *text) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0 && value <= 1e9))
        errx(EXIT_USAGE, "'%s' is not a number from 0 to 1e9", text);
    return value;
}

static const char *read_arguments(int argc, char **argv) {
    const struct option known[] = {{"async", no_argument, &options.async, 1},
                                   {"get", no_argument, &options.by_get, 1},
                                   {"elementwise", no_argument, &options.by_element, 1},
                                   {"float", no_argument, &options.in_float, 1},
                                   {"overlap", required_argument, NULL, 'o'},
                                   {"tolerance", required_argument, NULL, 't'},
                                   {"cycles", required_argument, NULL, 'c'},
                                   {"help", no_argument, NULL, 'h'},
                                   {0}};
    int option;
    while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?' &&
           option != 'h')
        if (option)
            *(option == 'o'   ? &options.overlap
              : option == 't' ? &options.tolerance
                              : &options.cycles) = number(optarg);
    if (option == -1 && argc - optind <= 1)
        return argv[optind];
    fputs(USAGE, option == 'h' ? stdout : stderr);
    exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
}

static double *new_vector(void) {
    return allocate(matrix.order, sizeof(double));
}

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (size_t i = 0; i < matrix.order; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_multiple(double *to, double factor, const double *from) {
    for (size_t i = 0; i < matrix.order; i++)
        to[i] += factor * from[i];
}

/* The factor keeps the values within a float's range, whatever the matrix's scale. */
static void sweep(const double *residual, double factor, double *correction, double *step) {
    struct domain own = halo.own;
    halo_take(&halo, correction);
    if (!options.async)
        must(slotcomm_barrier(group));
    for (size_t row = own.wide_first; row < own.wide_end; row++)
        step[row] = factor * residual[row] - matrix_row_times(&matrix, row, correction);
    band_solve(&band, step + own.wide_first);
    for (size_t row = own.first; row < own.end; row++)
        correction[row] += step[row];
    halo_give(&halo, correction);
    if (options.async)
        sched_yield(); /* a rank that shares this core has newer values to offer */
    else
        must(slotcomm_barrier(group));
}

/* Each rank says when it has done its share, and sweeps on until all have. */
static bool all_are_done(bool waits) {
    slotcomm_condition all = {.offset = halo.counter,
                              .comparison = SLOTCOMM_GE,
                              .value = (uint64_t)slotcomm_size(group),
                              .reset = SLOTCOMM_SUBTRACT};
    slotcomm_finding finding;
    must(slotcomm_window_part(halo.window, slotcomm_rank(group), &all.slot));
    must(waits ? slotcomm_await(&all, &finding) : slotcomm_poll(&all, &finding));
    return finding.met;
}

/* Gives every rank the same rough solution of A correction = factor * residual. */
static void run_cycle(const double *residual, double factor, double *correction) {
    double *mine = new_vector(), *step = new_vector();
    halo_give(&halo, mine);
    must(slotcomm_barrier(group));
    for (int i = 0; i < SWEEPS; i++)
        sweep(residual, factor, mine, step);
    size_t own_size = (halo.own.end - halo.own.first) * sizeof *mine;
    if (options.async) {
        must(slotcomm_window_raise(
            halo.window, &(slotcomm_signal){.offset = halo.counter, .value = 1, .add = true}));
        for (int i = SWEEPS; !all_are_done(i == MOST_SWEEPS); i++)
            sweep(residual, factor, mine, step);
    }
    memset(step, 0, matrix.order * sizeof *step);
    memcpy(step + halo.own.first, mine + halo.own.first, own_size);
    must(slotcomm_allreduce(group, step, correction, matrix.order, SLOTCOMM_DOUBLE, SLOTCOMM_SUM));
    free(mine);
    free(step);
}

/* Computes it afresh, and gives its length relative to that of the right-hand side. */
static double find_residual(const double *solution, double *residual) {
    for (size_t row = 0; row < matrix.order; row++)
        residual[row] = 1 - matrix_row_times(&matrix, row, solution);
    return sqrt(dot(residual, residual) / (double)matrix.order);
}

/* A correction and A times it. The images of those that are kept are orthogonal. */
static struct { double *correction, *image, square; } kept[KEPT_CORRECTIONS];

static void improve(double *solution, const double *residual, double factor, size_t turn) {
    double *correction = kept[turn].correction = kept[turn].correction ?: new_vector();
    double *image = kept[turn].image = kept[turn].image ?: new_vector();
    run_cycle(residual, factor, correction);
    for (size_t row = 0; row < matrix.order; row++)
        image[row] = matrix_row_times(&matrix, row, correction);
    for (size_t earlier = 0; earlier < turn; earlier++) {
        double share = dot(image, kept[earlier].image) / kept[earlier].square;
        add_multiple(image, -share, kept[earlier].image);
        add_multiple(correction, -share, kept[earlier].correction);
    }
    kept[turn].square = dot(image, image);
    add_multiple(solution, dot(residual, image) / kept[turn].square, correction);
}

static double solve(size_t *cycles) {
    double *solution = new_vector(), *residual = new_vector(), largest = 0, length;
    for (size_t i = 0; i < matrix.count; i++)
        largest = fmax(largest, fabs(matrix.entries[i].value));
    for (*cycles = 0; (length = find_residual(solution, residual)) >= options.tolerance &&
                      length > 0 && (double)*cycles < options.cycles;
         ++*cycles)
        improve(solution, residual, largest / length, *cycles % KEPT_CORRECTIONS);
    for (size_t i = 0; i < KEPT_CORRECTIONS; i++) {
        free(kept[i].correction);
        free(kept[i].image);
    }
    free(solution);
    free(residual);
    return length;
}

int main(int argc, char **argv) {
    const char *path = read_arguments(argc, argv);
    matrix = path ? matrix_read(path) : matrix_laplacian(GRID_SIDE);
    matrix_finish(&matrix);

    slotcomm_session *session;
    must(slotcomm_connect(NULL, &session));
    must(slotcomm_join(session, NULL, &group));
    halo = halo_open(session, group, &matrix,
                     (struct halo_options){options.by_get, options.by_element, options.in_float,
                                           (size_t)(options.overlap * (double)matrix.bandwidth)});
    band = band_factor(&matrix, halo.own.wide_first, halo.own.wide_end);

    size_t cycles;
    double residual = solve(&cycles);
    bool converged = residual < options.tolerance || residual == 0;
    if (slotcomm_rank(group) == 0) {
        printf("%zu unknowns, %d ranks, %zu cycles\nrelative residual %.3e\n", matrix.order,
               slotcomm_size(group), cycles, residual);
        fflush(stdout);
        if (!converged)
            warnx("no convergence; try more --overlap or --cycles, or fewer ranks, and check that "
                  "the matrix is not singular");
    }
    must(slotcomm_fence(group, 0));
    halo_close(&halo);
    band_free(&band);
    matrix_free(&matrix);
    slotcomm_close(session);
    return converged ? EXIT_SUCCESS : EXIT_FAILURE;
}
