/* The life of a step, and what the end of a rank does to it. */
#include "client/core/blame.h"
#include "client/group/dock.h"
#include "client/group/post.h"
#include <stdlib.h>
#include <utlist.h>

#define SPARE_BYTES MIB
#define SMALLEST_SPARE_COST (8 * KIB) /* which keeps the list short */

void steps_count_background(slotcomm_group *group, bool more) {
    bool was_restless = group->background_steps;
    group->background_steps += more ? 1 : -1;
    if (was_restless == (group->background_steps != 0))
        return;
    atomic_store(&group->party.restless, more);
    atomic_fetch_add(&group->session->restless_parties, more ? 1 : -1);
}

void step_begin(slotcomm_group *group, struct step *step) {
    step->done = step->matched = false;
    step->moved = step->length = 0;
    step->berth = NULL;
    step->error = (struct kept_error){0};
    group->user_steps += step->context == CONTEXT_MESSAGE;
    if (step->finished)
        steps_count_background(group, true);
}

void step_finish(slotcomm_group *group, struct step *step, int code) {
    group->steps_under_way -= step->matched;
    group->user_steps -= step->context == CONTEXT_MESSAGE;
    step->done = true;
    dock_leave(group, step);
    if (unlikely(code) && !step->is_ours)
        error_keep(&step->error, code);
    if (step->finished) {
        steps_count_background(group, false);
        step->finished(group, step);
    }
}

struct step *step_create(slotcomm_group *group, size_t size) {
    size_t room = size > SPARE_BYTES ? size : CACHE_LINE;
    while (room < size)
        room *= 2;
    struct step *step;
    DL_SEARCH_SCALAR(group->spare_steps, step, room, room);
    if (step) {
        DL_DELETE(group->spare_steps, step);
        group->spare_step_bytes -= MAX(room, SMALLEST_SPARE_COST);
    } else if (!(step = malloc(sizeof *step + room))) {
        steps_break(group, fail_no_memory());
        return NULL;
    }
    *step = (struct step){.data = (uint8_t *)(step + 1), .room = room, .is_ours = true};
    return step;
}

void step_recycle(slotcomm_group *group, struct step *step) {
    size_t cost = MAX(step->room, SMALLEST_SPARE_COST);
    if (group->spare_step_bytes + cost > SPARE_BYTES) {
        free(step);
        return;
    }
    group->spare_step_bytes += cost;
    DL_PREPEND(group->spare_steps, step);
}

int step_check(slotcomm_group *group, const struct step *step) {
    const struct roster *roster = group->party.roster;
    if (unlikely(group->broken.code))
        return steps_check_unbroken(group);
    if (likely(!atomic_load(&roster->hindmost)))
        return 0;
    uint32_t dead = atomic_load(&roster->first_death);
    if (dead && step->context == CONTEXT_MESSAGE)
        return blame_rank(group->session, roster, dead - 1);
    if (step->rank != ANY_RANK && atomic_load(&roster->members[step->rank].fate) != FATE_LIVE)
        return blame_rank(group->session, roster, (uint32_t)step->rank);
    return 0;
}

static void fail_list(slotcomm_group *group, struct step **list, int code) {
    for (struct step *step; (step = *list);) {
        DL_DELETE(*list, step);
        step_finish(group, step, code);
    }
}

static void fail_link(slotcomm_group *group, struct link *link, int code) {
    struct step *step, *next;
    link->buried = true;
    fail_list(group, &link->queue, code);
    fail_list(group, &link->offered, code);
    fail_list(group, &link->accepted, code);
    if ((step = link->filling) && step->matched) {
        step_finish(group, step, code);
    } else if (step) {
        DL_DELETE(group->unexpected, step);
        free(step);
    }
    link->filling = NULL;
    DL_FOREACH_SAFE (group->posted, step, next)
        if (step->rank == link->rank) {
            take_unpost(group, step);
            step_finish(group, step, code);
        }
}

static void fail_posted(slotcomm_group *group, bool only_for_anyone, int code) {
    struct step *step, *next;
    DL_FOREACH_SAFE (group->posted, step, next)
        if (!only_for_anyone || step->rank == ANY_RANK) {
            take_unpost(group, step);
            step_finish(group, step, code);
        }
}

/* Fetches cannot be stopped, and end by themselves. */
void steps_break(slotcomm_group *group, int code) {
    struct kept_error cause = {0};
    error_keep(&group->broken, code);
    error_keep(&cause, code);
    for (struct link *link = group->known_links; link; link = link->next) {
        for (const struct step *step = link->offered; step; step = step->next)
            loan_recall(group, &step->offer.loan);
        for (const struct step *step = link->accepted; step; step = step->next)
            loan_recall(group, &step->offer.loan);
        if (link->accepted)
            link_wait_for_writing(group, link);
    }
    error_take(&cause);
    fail_posted(group, false, code);
    for (struct link *link = group->known_links; link; link = link->next)
        fail_link(group, link, code);
}

static void move_all(slotcomm_group *group, bool thorough) {
    int code = thorough || group->posted_for_anyone ? links_discover(group) : 0;
    if (unlikely(code))
        steps_break(group, code);
    for (struct link *link = group->known_links; link; link = link->next) {
        /* A rank that is held back must take in what others send, or two could block each other. */
        if (thorough || link->posted || group->posted_for_anyone || group->steps_under_way)
            takes_progress(group, link, thorough || link->queue);
        if (link->queue)
            gives_progress(group, link);
    }
    if (group->fetching)
        fetches_progress(group);
}

static bool all_others_are_gone(const slotcomm_group *group) {
    for (int rank = 0; rank < group->size; rank++)
        if (rank != group->rank && atomic_load(&member_of(group, rank)->fate) == FATE_LIVE)
            return false;
    return true;
}

/* Each fate is read before the rings are, so that what a rank sent wins over its end. */
static NOINLINE void mourn(slotcomm_group *group, uint32_t hindmost) {
    const struct roster *roster = group->party.roster;
    uint32_t dead = atomic_load(&roster->first_death);
    bool alone = group->posted_for_anyone && all_others_are_gone(group);
    if (alone || (dead && group->user_steps))
        move_all(group, true);
    for (struct link *link = group->known_links; link; link = link->next)
        if (!link->buried && atomic_load(&roster->members[link->rank].fate) != FATE_LIVE) {
            takes_progress(group, link, true);
            fail_link(group, link, blame_rank(group->session, roster, (uint32_t)link->rank));
        }
    if (dead && group->user_steps && !group->broken.code) {
        int code = blame_rank(group->session, roster, dead - 1);
        if (group->user_steps)
            steps_break(group, code);
    }
    if (alone && group->posted_for_anyone)
        fail_posted(group, true, blame_rank(group->session, roster, hindmost - 1));
}

void steps_progress(slotcomm_group *group, bool thorough) {
    bool lost = atomic_load(&group->session->lost);
    move_all(group, thorough || lost);
    uint32_t hindmost = atomic_load(&group->party.roster->hindmost),
             endings = atomic_load(&group->session->page->endings);
    if (unlikely(hindmost))
        mourn(group, hindmost);
    if (unlikely(lost) && (group->posted || group->steps_under_way))
        steps_break(group, session_check(group->session));
    if (unlikely(endings != group->endings_seen)) {
        group->endings_seen = endings;
        loans_sweep(group);
    }
}

void steps_progress_unasked(struct party *party, bool drowsy) {
    slotcomm_group *group = CONTAINER_OF(party, slotcomm_group, party);
    if (pthread_mutex_trylock(&group->lock))
        return;
    group->is_unasked = true;
    steps_progress(group, drowsy);
    group->is_unasked = false;
    pthread_mutex_unlock(&group->lock);
}

static int has_no_fetches(struct wait *wait) {
    slotcomm_group *group = wait->context;
    fetches_progress(group);
    return !group->fetching;
}

void steps_abandon(slotcomm_group *group, int code) {
    struct kept_error cause = {0};
    error_keep(&cause, code);
    steps_break(group, code);
    (void)wait_until(&(struct wait){group->session, has_no_fetches, group, "a message",
                                    .deadline = WAIT_FOREVER});
    error_take(&cause);
}

void steps_close(slotcomm_group *group) {
    pthread_mutex_lock(&group->lock);
    if (!group->rounds) /* one that timed out may point into memory that is gone */
        steps_progress(group, false);
    steps_abandon(group,
                  fail(SLOTCOMM_ELEFT,
                       "this rank has left the group; wait for its requests before it leaves"));
    DL_CONCAT(group->unexpected, group->spare_steps);
    for (struct step *early; (early = group->unexpected); free(early))
        DL_DELETE(group->unexpected, early);
    links_drain(group);
    pthread_mutex_unlock(&group->lock);
}
