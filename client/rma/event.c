/* The session's watches and its descriptor. That is an epoll set of two: a socket on which the
 * daemon writes once when something has changed, and an eventfd that is set while there may be an
 * event to take. */
#include "client/core/belonging.h"
#include "client/core/request.h"
#include "client/core/wait.h"
#include "client/rma/outlook.h"
#include "client/rma/petition.h"
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <utlist.h>

struct watch {
    struct watch *prev, *next;
    void *tag; /* NULL for a request that tells nobody */
    slotcomm_request *request;
    struct outlook *outlook;
    void (*discard)(void *outlook);
    struct kept_error outcome;
};

struct events {
    struct belonging belonging;
    slotcomm_session *session;
    int set, socket, flag;
    bool flagged;
    pthread_mutex_t lock; /* outside all of the session's other locks */
    struct watch *waiting, *ready;
};

static void drop(struct watch **list, struct watch *watch) {
    DL_DELETE(*list, watch);
    if (watch->outlook)
        watch->discard(watch->outlook);
    free(watch->outcome.sentence);
    free(watch);
}

static void discard(struct belonging *belonging) {
    struct events *events = (struct events *)belonging;
    while (events->waiting)
        drop(&events->waiting, events->waiting);
    while (events->ready)
        drop(&events->ready, events->ready);
    const int descriptors[] = {events->set, events->socket, events->flag};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    free(events);
}

static int open_descriptors(struct events *events) {
    struct reply reply;
    struct epoll_event readable = {.events = EPOLLIN};
    if ((events->set = descriptor_move_up(epoll_create1(EPOLL_CLOEXEC))) < 0 ||
        (events->flag = descriptor_move_up(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) < 0 ||
        epoll_ctl(events->set, EPOLL_CTL_ADD, events->flag, &readable))
        return fail_system("make the event descriptor");
    int code =
        call(events->session, &(struct message){.type = MESSAGE_EVENTS}, &reply, WAIT_FOREVER);
    if (code)
        return code;
    events->socket = reply.fd;
    reply.fd = -1;
    reply_free(&reply);
    if (epoll_ctl(events->set, EPOLL_CTL_ADD, events->socket, &readable))
        return fail_system("make the event descriptor");
    return 0;
}

static int create(slotcomm_session *session) {
    struct events *events = malloc(sizeof *events);
    if (!events)
        return fail_no_memory();
    *events = (struct events){
        {.discard = discard}, session, -1, -1, -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    int code = open_descriptors(events);
    if (code) {
        discard(&events->belonging);
        return code;
    }
    belonging_add(session, &events->belonging);
    atomic_store(&session->events, events);
    return 0;
}

/* On success the events are locked. The party lock lets only one thread create them. */
static int lock_events(slotcomm_session *session, struct events **out) {
    if (!session || session->forked)
        return session_check(session) ?: SLOTCOMM_EINVAL;
    if (!atomic_load(&session->events)) {
        pthread_mutex_lock(&session->party_lock);
        int code = atomic_load(&session->events) ? 0 : create(session);
        pthread_mutex_unlock(&session->party_lock);
        if (code)
            return code;
    }
    *out = atomic_load(&session->events);
    pthread_mutex_lock(&(*out)->lock);
    return 0;
}

static void set_flag(struct events *events, bool flagged) {
    eventfd_t count;
    if (flagged != events->flagged)
        (void)(flagged ? eventfd_write(events->flag, 1) : eventfd_read(events->flag, &count));
    events->flagged = flagged;
}

/* Whether it is this session's own transfers that end the watch, and not a slot's change. */
static bool follows_progress(const struct watch *watch) {
    return watch->request || !watch->outlook->slot->number;
}

static int check(struct watch *watch) {
    bool done;
    if (!watch->request)
        return outlook_check(watch->outlook) ?: session_check(watch->outlook->slot->session);
    return atomic_load(&watch->request->holds) ? 0 : slotcomm_test(&watch->request, &done) ?: done;
}

/* Moves the watches that are over to the ready list, and says whether any that follow progress
 * remain. */
static bool survey(struct events *events, bool all) {
    struct watch *watch, *next;
    bool remain = false;
    session_progress(events->session);
    DL_FOREACH_SAFE (events->waiting, watch, next) {
        bool follows = follows_progress(watch);
        int outcome = all || follows ? check(watch) : 0;
        remain |= follows && !outcome;
        if (outcome && !watch->tag) {
            drop(&events->waiting, watch);
        } else if (outcome) {
            error_keep(&watch->outcome, MIN(outcome, 0));
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
            DL_DELETE(events->waiting, watch);
            DL_APPEND(events->ready, watch);
        }
    }
    return remain;
}

/* A message's request goes on when its group's inbox changes. */
static int watch_inboxes(slotcomm_session *session) {
    int code = 0;
    uint64_t news;
    pthread_mutex_lock(&session->party_lock);
    for (const struct party *party = session->parties; party && !code; party = party->next)
        if (atomic_load(&party->restless))
            code = vigil_keep(slot_with_bell(session, party->bell), &news);
    pthread_mutex_unlock(&session->party_lock);
    return code;
}

static uint64_t news_of(const slotcomm_session *session) {
    return (uint64_t)atomic_load(&session->page->nudges) + atomic_load(&session->page->endings);
}

/* Leaves the descriptor readable, or certain to become so when a watch may be over. */
static int refresh(struct events *events) {
    slotcomm_session *session = events->session;
    uint64_t news = news_of(session);
    bool follows = !events->ready && survey(events, true);
    int code = follows && !events->ready ? watch_inboxes(session) : 0;
    if (!events->ready) {
        char bytes[CACHE_LINE];
        if (recv(events->socket, bytes, sizeof bytes, MSG_DONTWAIT) == 0)
            calls_receive(session);
        /* Sequentially consistent, like the daemon's exchange after each change: either it sees
         * this, or the looks below see the change. */
        atomic_store(&session->page->listening, LISTEN_NEWS | (follows ? LISTEN_PROGRESS : 0));
        atomic_thread_fence(memory_order_seq_cst);
        survey(events, atomic_load(&session->lost));
    }
    set_flag(events, events->ready || (events->waiting && news != news_of(session)));
    return events->ready ? 0 : code ?: session_check(session);
}

int slotcomm_event_fd(slotcomm_session *session, int *out) {
    struct events *events = NULL;
    int code = out ? lock_events(session, &events) : fail_null("out");
    if (code)
        return code;
    *out = events->set;
    pthread_mutex_unlock(&events->lock);
    return 0;
}

static int add(slotcomm_session *session, struct watch wanted) {
    struct events *events = NULL;
    struct watch *watch = malloc(sizeof *watch);
    int code = !wanted.tag ? fail(SLOTCOMM_EINVAL, "the tag is NULL; pass any other pointer")
               : watch     ? lock_events(session, &events)
                           : fail_no_memory();
    if (code) {
        free(watch);
        return code;
    }
    *watch = wanted;
    DL_APPEND(events->waiting, watch);
    if (!events->flagged && refresh(events)) /* the next call for an event reports it */
        set_flag(events, true);
    pthread_mutex_unlock(&events->lock);
    return 0;
}

int outlook_watch(struct outlook *outlook, void (*discard_outlook)(void *outlook), void *tag) {
    outlook->keeps_vigil = outlook->slot->number;
    int code = add(outlook->slot->session,
                   (struct watch){.tag = tag, .outlook = outlook, .discard = discard_outlook});
    if (code)
        discard_outlook(outlook);
    return code;
}

int slotcomm_watch_request(slotcomm_request **request, void *tag) {
    if (!request || !*request)
        return fail_null("request");
    int code = add((*request)->session, (struct watch){.tag = tag, .request = *request});
    if (!code)
        *request = NULL;
    return code;
}

struct totals {
    struct outlook outlook;
    struct counts awaited;
};

static int look_at_counts(struct outlook *outlook) {
    struct counts counts, awaited = ((struct totals *)outlook)->awaited;
    return slotcomm_slot_counts(outlook->slot, &counts.sent, &counts.received)
               ?: counts.sent >= awaited.sent && counts.received >= awaited.received;
}

int slotcomm_watch_counts(slotcomm_slot *slot, uint64_t sent, uint64_t received, void *tag) {
    if (!slot)
        return fail_null("slot");
    struct totals *totals = malloc(sizeof *totals);
    if (!totals)
        return fail_no_memory();
    *totals = (struct totals){{.slot = slot, .look = look_at_counts}, {sent, received}};
    return outlook_watch(&totals->outlook, free, tag);
}

static void drop_tagged(struct watch **list, const void *tag) {
    struct watch *watch, *next;
    DL_FOREACH_SAFE (*list, watch, next) {
        if (watch->tag == tag && watch->request)
            watch->tag = NULL;
        else if (watch->tag == tag)
            drop(list, watch);
    }
}

int slotcomm_unwatch(slotcomm_session *session, void *tag) {
    struct events *events = NULL;
    int code = lock_events(session, &events);
    if (code)
        return code;
    drop_tagged(&events->waiting, tag);
    drop_tagged(&events->ready, tag);
    pthread_mutex_unlock(&events->lock);
    return 0;
}

int slotcomm_next_event(slotcomm_session *session, void **tag) {
    struct events *events = NULL;
    if (!tag)
        return fail_null("tag");
    *tag = NULL;
    int code = lock_events(session, &events);
    if (code)
        return code;
    code = refresh(events);
    if (events->ready) {
        *tag = events->ready->tag;
        code = error_take(&events->ready->outcome);
        drop(&events->ready, events->ready);
    }
    pthread_mutex_unlock(&events->lock);
    return code;
}
