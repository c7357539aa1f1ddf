/* A local client: its socket, its page of shared state and its end. */
#pragma once

#include "daemon/memory/slot.h"
#include "daemon/watch.h"

struct session {
    struct session_record *record;
    struct charge charge;
    struct watch *socket, *process;
    struct buffer in;
    struct reply *replies;     /* that the socket has not taken yet */
    struct session_page *page; /* set by its hello */
    struct slot_owner owner;
    struct handle *handles;
    struct lane *lanes;
    struct seat *seats;
    struct petitioner *petitioner;
    struct promise *promises;
    int page_fd;       /* held, with a lock on it, if the session outlasts a restart; or -1 */
    int events;        /* the daemon's end of the event descriptor, or -1 */
    struct sweep turn; /* while that is queued, its requests stay in the socket */
    bool has_waited_for_room;
    bool ending;
    bool dropped;    /* it ends without its client's wish, and the process may go on */
    bool may_repeat; /* the last run may have served its next request already */
    struct session *prev, *next;
};

void session_accept(int fd, bool starved);

/* Answers request `id`, unless that is 0, with `fields` (which may be NULL) and a copy of `fd`
 * (which may be -1). If `code` is an error, the reply carries the current sentence. */
void session_reply(struct session *session, uint64_t id, int code, const struct message *fields,
                   int fd);

/* Wakes the client's waiting threads. */
void session_ring(struct session *session);
/* The same after a handle or a fellow rank has come to an end. */
void session_note_ending(struct session *session);
/* The same after a lock has been granted, or a watched slot has changed. */
void session_nudge(struct session *session);

/* Each answers its request unless it gives an error. */
int session_greet(struct session *session, const struct message *request);
int session_end_another(struct session *session, const struct message *request);
int session_open_events(struct session *session, const struct message *request);

/* Ends the session on the loop's next turn, so any code may call these. */
void session_end(struct session *session);
/* Logs the current error as the client's offence. */
void session_expel(struct session *session);

/* Says whether any session was heard from or ended. */
bool sessions_turn(void);

/* Closing comes in two steps, so that clients learn of the daemon's end before any other. */
void sessions_hang_up(void);
void sessions_close(void);

void sessions_restore(void);
void sessions_end_all(void);
/* Leaves all further requests and endings to the next run. */
void sessions_pause(void);
/* Whether any reply has yet to enter its socket. */
bool sessions_owe_bytes(void);
