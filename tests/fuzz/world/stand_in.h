/* What takes the place of the kernel's network and credentials, of libfabric and of systemd. */
#pragma once

#include "proto/address.h"
#include "proto/buffer.h"
#include "proto/value.h"

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : expectation_failed(__FILE__, __LINE__, #condition))
_Noreturn void expectation_failed(const char *file, int line, const char *condition);

static inline struct bytes bytes_in(const struct buffer *buffer) {
    return (struct bytes){buffer->memory ? buffer_data(buffer) : NULL, buffer_size(buffer)};
}

/* system.c */
extern struct system {
    uid_t client_uid; /* of the next client that the daemon accepts */
    uint32_t draws;   /* "random" bytes only count these, so that tokens repeat from run to run */
    unsigned dials;
    int dialled; /* our end of the daemon's latest call, or -1 */
} fake_system;

void system_stand_in(void);
/* Gives the daemon's end. Neither end blocks. */
int socket_pair(int *ours);
/* Ignores -1, and leaves that. */
void socket_close(int *fd);
/* Appends all that has arrived. */
void socket_drain(int fd, struct buffer *into);

/* fabric.c */
void fabric_give_notice(uint32_t notice);

/* keeper.c: the descriptors that are kept are also those that keeper_take gives. */
struct kept {
    uint64_t tag;
    int fd;
};

const struct kept *kept_at(size_t index);
