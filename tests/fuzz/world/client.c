#include "tests/fuzz/world/daemon.h"

#include "daemon/session/session.h"

void client_connect(struct client *client, uid_t uid) {
    *client = (struct client){0};
    fake_system.client_uid = uid;
    session_accept(socket_pair(&client->fd), false);
}

void client_send(struct client *client, struct bytes bytes) {
    (void)send(client->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
    daemon_turn();
}

void client_listen(struct client *client) {
    struct buffer *heard = &client->heard;
    socket_drain(client->fd, heard);
    while (buffer_size(heard)) {
        ssize_t size =
            frame_decode(buffer_data(heard), buffer_size(heard), MAX_FRAME, &client->reply);
        EXPECT(size >= 0);
        if (!size)
            return;
        buffer_consume(heard, size);
    }
}

void client_request(struct client *client, struct bytes body) {
    client->reply = (struct message){0};
    client_send(client, frame_of(body));
    client_listen(client);
}

struct message client_ask(struct client *client, struct message request) {
    request.id = 1;
    client_request(client, body_of(request));
    EXPECT(!client->reply.error);
    return client->reply;
}

void client_inspect_all(uid_t uid) {
    static const char *const TOPICS[] = {"status", "sessions", "slots", "groups", "peers",
                                         "quotas", "names",    "locks", "waits"};
    struct client client;
    client_connect(&client, uid);
    client_ask(&client, (struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION});
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        client_ask(&client, (struct message){.type = MESSAGE_INSPECT, .text = bytes_of(TOPICS[i])});
    client_close(&client);
}

void client_close(struct client *client) {
    socket_close(&client->fd);
    buffer_free(&client->heard);
}
