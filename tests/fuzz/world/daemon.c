#include "tests/fuzz/world/daemon.h"

#include "daemon/config.h"
#include "daemon/keeper.h"
#include "daemon/memory/name.h"
#include "daemon/memory/scratch.h"
#include "daemon/peer/group.h"
#include "daemon/peer/key.h"
#include "daemon/peer/reach.h"
#include "daemon/session/session.h"
#include "daemon/session/socket.h"
#include "daemon/turn.h"
#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <uv.h>

enum { TURNS = 4 };
#define PATIENCE (10 * SECOND)

static char *make_key_file(void) {
    static char path[32];
    int fd = memfd_create("key", MFD_CLOEXEC);
    EXPECT(fchmod(fd, S_IRUSR) == 0 && dprintf(fd, "%064d", 1) > 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

struct address daemon_address(uint8_t host) {
    struct address address = {.ip = {[10] = 0xff, 0xff, IN_LOOPBACKNET, 0, 1, host}};
    address_set_port(&address, DEFAULT_PORT);
    return address;
}

void daemon_start(void) {
    char *arguments[] = {"slotcommd",         "--socket=none",        "--listen=127.0.1.0",
                         "--log-level=error", "--max-user-bytes=16M", "--max-node-bytes=32M",
                         "--assist=always",   "--key-file",           make_key_file()};
    bool only_check = false;
    signal(SIGPIPE, SIG_IGN);
    system_stand_in();
    EXPECT(!config_parse(COUNT_OF(arguments), arguments, &only_check));
    EXPECT(!store_open() && !keys_load(config.key_files));
    store->address = store->records_address = daemon_address(0);
    reach_open(false);
    peers_open();
    turns_start();
    daemon_empty();
}

void daemon_turn(void) {
    for (int i = 0; i < TURNS; i++)
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

static bool is_empty(void) {
    for (enum record_kind kind = RECORD_SESSION; kind <= RECORD_GROUP; kind++)
        if (store_next(kind, &(uint64_t){0}))
            return false;
    return !account_next(NULL);
}

void daemon_empty(void) {
    uint64_t deadline = now_ns() + PATIENCE;
    for (unsigned which = 0; which < NEIGHBOURS; which++)
        socket_close(&neighbours[which].fd);
    do { /* large slots are freed on another thread */
        EXPECT(now_ns() < deadline);
        sessions_end_all();
        while (peers_first())
            peer_lose(peers_first(), fail(SLOTCOMM_ENODE, "the input has ended"));
        sockets_sweep();
        names_close();
        scratches_close();
        daemon_turn();
    } while (!is_empty());
    groups_close();
    socket_close(&fake_system.dialled);
    fake_system.dials = fake_system.draws = 0;
    store->last_id = 0;
}

struct bytes body_of(struct message message) {
    static struct buffer frame;
    buffer_clear(&frame);
    EXPECT(frame_encode(&frame, &message));
    buffer_consume(&frame, sizeof(uint32_t));
    return bytes_in(&frame);
}

struct bytes frame_of(struct bytes body) {
    static struct buffer frame;
    buffer_clear(&frame);
    EXPECT(buffer_append(&frame, &(uint32_t){body.size}, sizeof(uint32_t)) &&
           buffer_append(&frame, body.data, body.size));
    return bytes_in(&frame);
}
