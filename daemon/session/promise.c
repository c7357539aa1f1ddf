#include "daemon/session/promise.h"

#include "daemon/log.h"
#include <utlist.h>

struct promise_record {
    uint64_t id;
    uint32_t session;
    int32_t code;
};

struct promise {
    struct countdown countdown;
    struct promise_record *record;
    struct session *session; /* NULL once that has ended */
    uint64_t request;        /* enters the record once the work is done */
    struct charge charge;
    struct promise *prev, *next;
};

struct promise *promise_make(struct session *session, uint64_t id, int code_after_restart,
                             struct charge charge) {
    struct promise *promise = NEW(struct promise);
    *promise = (struct promise){
        .record = store_add(RECORD_PROMISE, promise), .session = session, .charge = charge};
    *promise->record =
        (struct promise_record){id, store_number(session->record), code_after_restart};
    DL_APPEND(session->promises, promise);
    return promise;
}

static void release_from(struct session *session, struct promise *promise) {
    DL_DELETE(session->promises, promise);
    store_remove(promise->record);
    promise->session = NULL;
}

void promise_keep(void *promise, int code, const struct message *fields) {
    struct promise *kept = promise;
    if (kept->session) {
        session_reply(kept->session, kept->record->id, code, fields, -1);
        release_from(kept->session, kept);
    }
    charge_return(&kept->charge);
    free(kept);
}

static void on_all_stopped(struct countdown *countdown) {
    promise_keep(CONTAINER_OF(countdown, struct promise, countdown), 0, NULL);
}

struct countdown *promise_when_stopped(struct session *session, const struct message *request) {
    struct promise *promise = promise_make(session, 0, 0, (struct charge){0});
    promise->countdown = (struct countdown){1, on_all_stopped};
    promise->request = request->id;
    return &promise->countdown;
}

int promise_settle(struct countdown *stopped, int code) {
    struct promise *promise = CONTAINER_OF(stopped, struct promise, countdown);
    promise->record->id = code ? 0 : promise->request;
    countdown_give_back(stopped);
    return code;
}

void promises_void(struct session *session) {
    while (session->promises)
        release_from(session, session->promises);
}

static void *answer(void *body) {
    const struct promise_record *record = body;
    struct session *session = store_object(RECORD_SESSION, record->session);
    if (session)
        session_reply(session, record->id, fail(record->code, "the daemon restarted; ask again"),
                      NULL, -1);
    return NULL;
}

void promises_restore(void) {
    store_revive(RECORD_PROMISE, answer);
}
