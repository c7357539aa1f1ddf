/* The daemon inside this process, and the clients and neighbours that talk to it. */
#pragma once

#include "proto/frame.h"
#include "proto/op.h"
#include "tests/fuzz/world/stand_in.h"

void daemon_start(void);
/* Of this daemon if `host` is 0, and otherwise of a neighbour. */
struct address daemon_address(uint8_t host);
/* Lets it do all that it can, short of waiting. */
void daemon_turn(void);
/* Ends all sessions, links and names, and checks that nothing is left. */
void daemon_empty(void);

struct client {
    int fd;
    struct buffer heard;
    struct message reply; /* the latest; its text and data do not last */
};

void client_connect(struct client *client, uid_t uid);
void client_send(struct client *client, struct bytes bytes);
/* Sends a frame with this body, and reads what replies there are. */
void client_request(struct client *client, struct bytes body);
void client_listen(struct client *client);
/* The same, for a request that must not fail. Its reply may be yet to come. */
struct message client_ask(struct client *client, struct message request);
/* Reads every table that `uid` may see. */
void client_inspect_all(uid_t uid);
void client_close(struct client *client);

/* Another daemon, as far as this one can tell. Number 0 streams on the link, 1 on the fabric. */
struct neighbour {
    int fd;
    uint8_t link;      /* counts them, and makes the cookie */
    uint64_t position; /* in its stream on the fabric */
};

enum { NEIGHBOURS = 2 };
extern struct neighbour neighbours[NEIGHBOURS];

/* As the daemon knows it, or NULL. */
struct peer *neighbour_peer(unsigned which);
/* Resumes the last link if the daemon waits for that. */
void neighbour_link(unsigned which);
void neighbour_send(unsigned which, struct bytes bytes);
void neighbour_send_control(unsigned which, struct bytes body);
void neighbour_tell(unsigned which, struct message message);
void neighbour_acknowledge(unsigned which);

/* A frame without its length, and the other way round. Each lasts until its next call. */
struct bytes body_of(struct message message);
struct bytes frame_of(struct bytes body);
