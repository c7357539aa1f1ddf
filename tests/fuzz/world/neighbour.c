#include "tests/fuzz/world/daemon.h"

#include "daemon/fabric/fabric.h"
#include "daemon/peer/stream.h"
#include <uv.h>

struct neighbour neighbours[NEIGHBOURS] = {{.fd = -1}, {.fd = -1}};

struct peer *neighbour_peer(unsigned which) {
    struct address address = daemon_address(1 + which);
    return peer_find(&address);
}

static struct secret cookie_of(unsigned which) {
    return (struct secret){{which, neighbours[which].link}};
}

void neighbour_link(unsigned which) {
    struct neighbour *neighbour = &neighbours[which];
    socket_close(&neighbour->fd);
    neighbour->link++;
    daemon_turn();
    const struct peer *known = neighbour_peer(which);
    struct credentials credentials = {.address = daemon_address(1 + which),
                                      .incarnation = 1,
                                      .cookie = cookie_of(which),
                                      .fabric_name = fabric_name(),
                                      .bond = known ? known->record->bond : 0,
                                      .has_store = true,
                                      .streams_on_fabric = which};
    neighbour->position = 0;
    peer_establish(&credentials, watch_open(socket_pair(&neighbour->fd), UV_READABLE, NULL, NULL),
                   (struct bytes){0});
}

/* One of them has the cookie of another link to the same neighbour. */
static void expect_forgeries_ignored(struct buffer *message) {
    streams_were_heard();
    for (size_t i = 1; i < sizeof(struct secret); i++) {
        buffer_data(message)[i] ^= 1;
        stream_take_message(buffer_data(message), buffer_size(message));
        buffer_data(message)[i] ^= 1;
    }
    EXPECT(!streams_were_heard());
}

static void send_on_fabric(unsigned which, struct bytes bytes) {
    struct {
        struct secret cookie;
        uint64_t position;
    } envelope = {cookie_of(which), neighbours[which].position};
    struct buffer message = {0};
    EXPECT(buffer_append(&message, &envelope, sizeof envelope) &&
           buffer_append(&message, bytes.data, bytes.size));
    neighbours[which].position += bytes.size;
    expect_forgeries_ignored(&message);
    stream_take_message(buffer_data(&message), buffer_size(&message));
    buffer_free(&message);
}

void neighbour_send(unsigned which, struct bytes bytes) {
    static struct buffer ignored;
    buffer_clear(&ignored);
    socket_drain(neighbours[which].fd, &ignored);
    if (which)
        send_on_fabric(which, bytes);
    else
        (void)send(neighbours[which].fd, bytes.data, bytes.size, MSG_NOSIGNAL);
    daemon_turn();
}

void neighbour_send_control(unsigned which, struct bytes body) {
    struct bytes frame = frame_of(body);
    size_t size = sizeof(struct stream_record) + align_up(frame.size, RING_ALIGNMENT);
    struct stream_record *record = must(calloc(1, size));
    *record = (struct stream_record){.size = size, .kind = RECORD_CONTROL};
    memcpy(record + 1, frame.data, frame.size);
    neighbour_send(which, (struct bytes){record, size});
    free(record);
}

void neighbour_tell(unsigned which, struct message message) {
    neighbour_send_control(which, body_of(message));
}

void neighbour_acknowledge(unsigned which) {
    const struct peer *peer = neighbour_peer(which);
    struct stream_record record = {
        .size = sizeof record, .kind = RECORD_ACKNOWLEDGEMENT, .number = peer ? peer->flushed : 0};
    neighbour_send(which, (struct bytes){&record, sizeof record});
}
