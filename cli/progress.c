#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const double INTERVAL = 0.1, MEBIBYTE = 1 << 20;
static const char BAR[] = "##############################";
enum { WIDTH = sizeof BAR - 1 };

static bool shown;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void progress_show(size_t done, size_t total) {
    static double due;
    double now = seconds_now();
    if (due && now < due)
        return;
    bool is_first = !due;
    due = now + INTERVAL;
    if (is_first || !isatty(STDERR_FILENO))
        return;
    shown = true;
    fputs("\r\033[K", stderr);
    if (total)
        fprintf(stderr, "[%-*.*s] %3zu%%  ", WIDTH, (int)(done * WIDTH / total), BAR,
                done * 100 / total);
    fprintf(stderr, "%.0f MiB", (double)done / MEBIBYTE);
}

void progress_clear(void) {
    if (shown)
        fputs("\r\033[K", stderr);
    shown = false;
}
