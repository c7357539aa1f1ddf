/* The receiving half of steps. */
#include "client/core/blame.h"
#include "client/core/route.h"
#include "client/group/dock.h"
#include "client/group/post.h"
#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

/* A larger message is better staged, which copies one piece while the next is on its way. */
#define LARGEST_DOCKED (512 * KIB)

static bool matches(const struct step *take, int rank, uint8_t context, uint64_t tag) {
    return take->context == context && (take->any_tag || take->tag == tag) &&
           (take->rank == rank || take->rank == ANY_RANK);
}

static struct step *find_early(slotcomm_group *group, const struct step *take) {
    struct step *early = group->unexpected;
    while (early && !matches(take, early->rank, early->context, early->tag))
        early = early->next;
    return early;
}

static void describe(struct step *take, int rank, uint64_t tag, uint64_t signature, size_t length) {
    if (take->prefers_data && take->signature == signature && take->size == length)
        take->growing = NULL;
    take->rank = rank;
    take->tag = tag;
    take->signature = signature;
    take->length = length;
}

/* If a described take has no room it fails, and the message stays for a later one. */
static bool engage(slotcomm_group *group, struct step *take) {
    int code = 0;
    if (take->growing) {
        buffer_clear(take->growing);
        if (take->length && !(take->data = buffer_reserve(take->growing, take->length)))
            code = fail_no_memory();
        else
            take->size = take->growing->end = take->length;
    }
    if (unlikely(!code && take->length > take->size))
        code = fail(SLOTCOMM_ERANGE,
                    "the message from rank %d with tag %" PRIu64
                    " has %zu bytes, and the buffer only %zu; "
                    "it is still there, so receive it with a larger buffer",
                    take->rank, take->tag, take->length, take->size);
    if (unlikely(code)) {
        step_finish(group, take, code);
        return false;
    }
    take->matched = true;
    group->steps_under_way++;
    return true;
}

/* A loan fails when its lender dies, or recalls it because another rank has. */
static int explain_failed_loan(const slotcomm_group *group, int code) {
    uint32_t dead = code ? atomic_load(&group->party.roster->first_death) : 0;
    return dead ? blame_rank(group->session, group->party.roster, dead - 1) : code;
}

static void end_fetch(slotcomm_group *group, struct step *take, int code) {
    struct link *link = group->links[take->rank];
    struct offer offer = take->offer;
    step_finish(group, take, explain_failed_loan(group, code));
    give_answer(group, link, LETTER_FETCHED, offer);
}

/* Unasked progress can come while this thread waits for room in its own lane, in the middle of
 * another transfer. It therefore has lanes to itself, which the party lock guards. */
static int fetch_remotely(slotcomm_group *group, struct step *take, slotcomm_slot *lender,
                          const struct op *get) {
    enum { UNASKED_PRODUCER = INT32_MAX };
    slotcomm_session *session = group->session;
    struct lane *lane;
    take->fetch = (slotcomm_request){.session = session};
    pthread_mutex_lock(&session->lock);
    struct near near = {slot_around(session, take->data, take->length), NULL, take->data,
                        &take->fetch};
    pthread_mutex_unlock(&session->lock);
    if (!near.slot && take->length <= LARGEST_DOCKED && dock_reserve(group, take, take->length))
        near = (struct near){group->dock.slot, NULL, take->berth, &take->fetch};
    unsigned producer = group->is_unasked ? UNASKED_PRODUCER : thread_number();
    int code = lane_find_own(session, lender->route, producer, &lane);
    if (code)
        return code;
    lane->room_deadline = WAIT_FOREVER; /* a matched message cannot be taken up again */
    code = near.slot ? submit(lane, lender, *get, &near, near.slot, NULL)
                     : stage_transfer(lane, lender, get, &near);
    lane->room_deadline = WAIT_LIMITED;
    return code;
}

static void fetch(slotcomm_group *group, struct step *take) {
    struct op get = {.kind = OP_GET, .offset = take->offer.loan.offset, .length = take->length};
    slotcomm_slot *lender;
    int code = loan_open(group, &take->offer.loan, &lender) ?: route_check(lender, &get);
    if (!code && !lender->route)
        end_fetch(group, take,
                  route(lender, &get, &(struct near){.output = take->data})
                      ?: loan_check_held(lender));
    else if (code || (code = fetch_remotely(group, take, lender, &get)))
        end_fetch(group, take, code);
    else
        DL_APPEND(group->fetching, take);
}

static void accept_offer(slotcomm_group *group, struct link *link, struct step *take,
                         const struct offer *offer) {
    take->offer = *offer;
    int code = step_check(group, take);
    if (code) {
        step_finish(group, take, code);
        return;
    }
    struct loan room = {0};
    bool lends =
        offer->delivers && loan_make(group, take->data, take->length, SLOTCOMM_READ_WRITE, &room);
    if (!lends && loan_exists(&offer->loan)) {
        fetch(group, take);
        return;
    }
    take->offer.loan = room;
    DL_APPEND(link->accepted, take);
    give_answer(group, link, LETTER_ACCEPT, take->offer);
}

void fetches_progress(slotcomm_group *group) {
    struct step *take, *next;
    DL_FOREACH_SAFE (group->fetching, take, next) {
        if (atomic_load(&take->fetch.holds))
            continue;
        DL_DELETE(group->fetching, take);
        /* The lender would not hear of the failure, and its loan still stands. */
        if (unlikely(take->fetch.error.code == SLOTCOMM_EUNKNOWN) && !group->broken.code) {
            free(take->fetch.error.sentence);
            dock_leave(group, take);
            fetch(group, take);
            continue;
        }
        if (take->berth && !take->fetch.error.code)
            copy_bytes(take->data, take->berth, take->length);
        end_fetch(group, take, error_take(&take->fetch.error));
    }
}

static void fill(slotcomm_group *group, struct link *link, struct step *step, const void *bytes,
                 size_t size) {
    if (size)
        copy_bytes(step->data + step->moved, bytes, size);
    step->moved += size;
    link->filling = step->moved < step->length ? step : NULL;
    if (!link->filling && step->matched)
        step_finish(group, step, 0);
}

static void fill_from(slotcomm_group *group, struct link *link, struct step *step,
                      const struct letter *letter) {
    fill(group, link, step, letter + 1, MIN(step->length - step->moved, link_max_payload(group)));
}

static void adopt_early(slotcomm_group *group, struct step *take, struct step *early) {
    struct link *link = group->links[early->rank];
    DL_DELETE(group->unexpected, early);
    if (early->next_letter == LETTER_OFFER) {
        accept_offer(group, link, take, &early->offer);
    } else {
        struct step *other = link->filling == early ? NULL : link->filling;
        link->progress.matched += eager_cost(early->length);
        fill(group, link, take, early->data, early->moved);
        link->filling = other ?: link->filling;
    }
    step_recycle(group, early);
    int code = link_credit_if_due(group, link);
    if (code)
        steps_break(group, code);
}

static size_t *posted_count(slotcomm_group *group, const struct step *take) {
    return take->rank == ANY_RANK ? &group->posted_for_anyone : &group->links[take->rank]->posted;
}

void take_unpost(slotcomm_group *group, struct step *step) {
    DL_DELETE(group->posted, step);
    --*posted_count(group, step);
}

void step_take(slotcomm_group *group, struct step *step) {
    step_begin(group, step);
    struct step *early = find_early(group, step);
    if (early) {
        describe(step, early->rank, early->tag, early->signature, early->length);
        if (engage(group, step))
            adopt_early(group, step, early);
        return;
    }
    int code = step->rank == ANY_RANK || link_to(group, step->rank) ? 0 : fail_no_memory();
    if (code || unlikely(group->broken.code) ||
        unlikely(step->rank != ANY_RANK && group->links[step->rank]->buried)) {
        step_finish(group, step, code ?: step_check(group, step));
        return;
    }
    DL_APPEND(group->posted, step);
    ++*posted_count(group, step);
}

bool step_probe(slotcomm_group *group, struct step *step) {
    const struct step *early = find_early(group, step);
    if (early)
        describe(step, early->rank, early->tag, early->signature, early->length);
    return early;
}

bool step_withdraw(slotcomm_group *group, struct step *step) {
    if (!step || step->done || step->matched)
        return false;
    take_unpost(group, step);
    step_finish(group, step, 0);
    return true;
}

static struct step *find_posted(slotcomm_group *group, const struct link *link,
                                const struct letter *letter) {
    struct step *take, *next;
    DL_FOREACH_SAFE (group->posted, take, next) {
        if (!matches(take, link->rank, letter->context, letter->tag))
            continue;
        take_unpost(group, take);
        describe(take, link->rank, letter->tag, letter->signature, letter->length);
        if (engage(group, take))
            return take;
    }
    return NULL;
}

static void store_early(slotcomm_group *group, struct link *link, const struct letter *letter) {
    struct step *early = step_create(group, letter->kind == LETTER_EAGER ? letter->length : 0);
    if (!early)
        return;
    describe(early, link->rank, letter->tag, letter->signature, letter->length);
    early->context = letter->context;
    early->next_letter = letter->kind;
    DL_APPEND(group->unexpected, early);
    if (letter->kind == LETTER_EAGER)
        fill_from(group, link, early, letter);
    else
        early->offer = *(const struct offer *)(letter + 1);
}

/* False if the letter is better left in the ring, where its take will find it without a copy. */
static bool begin_message(slotcomm_group *group, struct link *link, const struct letter *letter,
                          bool thorough) {
    struct step *take =
        link->posted || group->posted_for_anyone ? find_posted(group, link, letter) : NULL;
    if (take && letter->kind == LETTER_EAGER) {
        link->progress.matched += eager_cost(letter->length);
        fill_from(group, link, take, letter);
    } else if (take) {
        accept_offer(group, link, take, (const struct offer *)(letter + 1));
    } else if (thorough || link->posted || group->posted_for_anyone || link->offered ||
               link->accepted) {
        store_early(group, link, letter);
    } else {
        return false;
    }
    return true;
}

static void go_on(slotcomm_group *group, struct link *link, const struct letter *letter) {
    struct step *step = link->filling;
    if (letter->kind != LETTER_MORE) {
        DL_SEARCH_SCALAR(link->accepted, step, offer.id, letter->tag);
        if (step)
            DL_DELETE(link->accepted, step);
    }
    if (step && letter->kind == LETTER_DELIVERED)
        step_finish(group, step, 0);
    else if (step)
        fill_from(group, link, step, letter);
}

void takes_progress(slotcomm_group *group, struct link *link, bool thorough) {
    for (const struct letter *letter; !group->broken.code && (letter = link_peek(group, link));) {
        if (likely(letter->kind == LETTER_EAGER || letter->kind == LETTER_OFFER)) {
            if (!begin_message(group, link, letter, thorough))
                return;
        } else if (letter->kind != LETTER_ACCEPT && letter->kind != LETTER_FETCHED) {
            go_on(group, link, letter);
        } else {
            give_take_answer(group, link, letter);
        }
        link_pop(group, link, letter);
        int code = link_credit_if_due(group, link);
        if (unlikely(code))
            steps_break(group, code);
        /* The next word may lie in a line that the sender holds, so look only if there is need. */
        if (!thorough && !link->posted && !group->posted_for_anyone && !group->steps_under_way)
            return;
    }
}
