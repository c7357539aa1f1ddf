/* Requests to the daemon over the socket. Any number can be under way: whichever thread waits reads
 * the replies and hands each to its caller. */
#pragma once

#include "client/core/session.h"

struct reply {
    struct message message;
    int fd;      /* or -1 */
    void *frame; /* that the message points into */
};

/* Sends the request and waits until `deadline` (see wait.h). `reply` may be NULL. After an error
 * it needs no freeing, though the message's numbers can still be read. */
int call(slotcomm_session *session, const struct message *request, struct reply *reply,
         uint64_t deadline);
/* The same, with `look` called each time that the wait finds no reply. */
int call_watching(slotcomm_session *session, const struct message *request, struct reply *reply,
                  uint64_t deadline, void (*look)(void *context), void *context);
/* The same before the session has its page. */
int call_first(slotcomm_session *session, const struct message *request, struct reply *reply);
void reply_free(struct reply *reply);

/* Sends a request that gets no reply. */
void call_and_forget(slotcomm_session *session, const struct message *request);

/* Moves a new descriptor off the number of a closed standard stream, which the program may still
 * write to. An error passes through; -1 sets errno. */
int descriptor_move_up(int fd);

/* Reads what the socket holds, and notices if it has closed. */
void calls_receive(slotcomm_session *session);
void calls_close(slotcomm_session *session);
