/* long-link TAP TAP MICROSECONDS GIGABITS makes two tap devices and carries frames between them as
 * a link would that has that delay each way and that rate. It prints "ready" once both exist. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

/* Segmentation is left undone, or the relay could not keep up with a fast link. */
enum { LARGEST_FRAME = 65 << 10, MOST_WAITING = 4096, SECOND = 1000000000 };

struct frame {
    struct frame *next;
    int64_t arrival;
    ssize_t size;
    char bytes[LARGEST_FRAME];
};

struct direction {
    int from, to;
    struct frame *first, **end;
    size_t waiting;
    int64_t busy_until;
};

static struct frame *spare;
static double delay, nanoseconds_per_byte;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int make_tap(const char *name) {
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &request) ||
        ioctl(tap, TUNSETOFFLOAD, TUN_F_CSUM | TUN_F_TSO4))
        err(EXIT_FAILURE, "cannot make the tap device %s", name);
    return tap;
}

static void take_frame(struct direction *way) {
    if (!spare && !(spare = calloc(1, sizeof *spare)))
        err(EXIT_FAILURE, "cannot hold a frame");
    struct frame *frame = spare;
    if ((frame->size = read(way->from, frame->bytes, sizeof frame->bytes)) < 0)
        err(EXIT_FAILURE, "cannot read a frame");
    spare = frame->next;
    int64_t start = now();
    way->busy_until = MAX(start, way->busy_until) + (int64_t)(frame->size * nanoseconds_per_byte);
    frame->arrival = way->busy_until + (int64_t)delay;
    frame->next = NULL;
    *way->end = frame;
    way->end = &frame->next;
    way->waiting++;
}

/* Gives the time when the next one is due. A device that is still down refuses with EIO. */
static int64_t deliver_frames(struct direction *way) {
    while (way->first && way->first->arrival <= now()) {
        struct frame *frame = way->first;
        if (write(way->to, frame->bytes, frame->size) < 0 && errno != EIO)
            err(EXIT_FAILURE, "cannot deliver a frame");
        if (!(way->first = frame->next))
            way->end = &way->first;
        way->waiting--;
        frame->next = spare;
        spare = frame;
    }
    return way->first ? way->first->arrival : INT64_MAX;
}

static double positive_number(const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (*end || !(number > 0))
        errx(2, "'%s' is not a positive number", text);
    return number;
}

int main(int argc, char **argv) {
    if (argc != 5)
        errx(2, "Usage: long-link TAP TAP MICROSECONDS GIGABITS");
    delay = positive_number(argv[3]) * 1000;
    nanoseconds_per_byte = 8 / positive_number(argv[4]);
    int near = make_tap(argv[1]), far = make_tap(argv[2]);
    struct direction ways[] = {{.from = near, .to = far, .end = &ways[0].first},
                               {.from = far, .to = near, .end = &ways[1].first}};
    puts("ready");
    fflush(stdout);
    for (;;) {
        struct pollfd taps[2];
        int64_t due = INT64_MAX;
        for (int i = 0; i < 2; i++) {
            int64_t next = deliver_frames(&ways[i]);
            due = MIN(due, next);
            taps[i] = (struct pollfd){ways[i].from, ways[i].waiting < MOST_WAITING ? POLLIN : 0, 0};
        }
        int64_t left = due - now();
        left = MAX(left, 0);
        if (ppoll(taps, 2, &(struct timespec){left / SECOND, left % SECOND}, NULL) < 0)
            err(EXIT_FAILURE, "cannot wait for frames");
        for (int i = 0; i < 2; i++)
            if (taps[i].revents & POLLIN)
                take_frame(&ways[i]);
    }
}
