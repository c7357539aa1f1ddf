#include "daemon/keeper.h"

#include "daemon/log.h"
#include "daemon/store.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <uthash.h>

/* Names are short, because all of them together must fit one environment variable. */
#define NAME_FORMAT "k%" PRIx64

struct heirloom {
    uint64_t tag;
    int fd;
    UT_hash_handle hh;
};

static struct heirloom *heirlooms;
static size_t capacity, count;

static void inherit(int fd, uint64_t tag) {
    struct heirloom *heirloom = NEW(struct heirloom);
    *heirloom = (struct heirloom){.tag = tag, .fd = fd};
    HASH_ADD(hh, heirlooms, tag, sizeof tag, heirloom);
    count++;
}

void keeper_open(void) {
    const char *offer = getenv("FDSTORE");
    capacity = offer && getenv("NOTIFY_SOCKET") ? strtoul(offer, NULL, 10) : 0;
    char **names = NULL;
    int passed = sd_listen_fds_with_names(false, &names);
    for (int i = 0; i < passed; i++) {
        char *end = names[i];
        uint64_t tag = *names[i] == 'k' ? strtoull(names[i] + 1, &end, 16) : 0;
        if (tag && !*end)
            inherit(SD_LISTEN_FDS_START + i, tag);
        free(names[i]);
    }
    free((void *)names);
}

bool keeper_is_there(void) {
    return capacity;
}

size_t keeper_count(void) {
    return count;
}

size_t keeper_capacity(void) {
    return capacity;
}

void keeper_keep(int fd, uint64_t *tag) {
    static bool warned;
    char state[sizeof "FDSTORE=1\nFDNAME=kffffffffffffffff"];
    if (!capacity)
        return;
    uint64_t chosen = *tag ?: KEEPER_STORE_TAG + store_new_id();
    (void)snprintf(state, sizeof state, "FDSTORE=1\nFDNAME=" NAME_FORMAT, chosen);
    if (count < capacity && sd_pid_notify_with_fds(0, false, state, &fd, 1) > 0) {
        *tag = chosen;
        count++;
    } else if (!warned) {
        warned = true;
        log_warning("systemd keeps %zu descriptors and takes no more, so a restart will end newer "
                    "sessions and slots",
                    count);
    }
}

void keeper_drop(uint64_t *tag) {
    if (!*tag)
        return;
    sd_notifyf(false, "FDSTOREREMOVE=1\nFDNAME=" NAME_FORMAT, *tag);
    *tag = 0;
    count--;
}

int keeper_take(uint64_t *tag) {
    struct heirloom *heirloom;
    HASH_FIND(hh, heirlooms, tag, sizeof *tag, heirloom);
    if (!heirloom) {
        *tag = 0;
        return -1;
    }
    int fd = heirloom->fd;
    HASH_DEL(heirlooms, heirloom);
    free(heirloom);
    return fd;
}

void keeper_sweep(void) {
    while (heirlooms) {
        uint64_t tag = heirlooms->tag;
        close(keeper_take(&tag));
        keeper_drop(&tag);
    }
}
