/* The sending half of steps. */
#include "client/core/route.h"
#include "client/group/dock.h"
#include "client/group/post.h"

#include <stdlib.h>
#include <utlist.h>

/* Below this, two copies through the ring cost less than a loan's letters. */
#define SMALLEST_LOCAL_LOAN (32 * KIB)

static bool lend(slotcomm_group *group, const struct link *link, struct step *step) {
    struct loan *loan = &step->offer.loan;
    if (loan_make(group, step->data, step->size, SLOTCOMM_READ, loan))
        return true;
    if (link->is_local || step->size <= MAX_INLINE || !dock_reserve(group, step, step->size))
        return false;
    copy_bytes(step->berth, step->data, step->size);
    return loan_make(group, step->berth, step->size, SLOTCOMM_READ, loan);
}

static void choose_protocol(slotcomm_group *group, struct link *link, struct step *step) {
    size_t eager_limit = group->ring_capacity / 2;
    bool lends = unlikely(step->size >
                          (link->is_local ? MIN(SMALLEST_LOCAL_LOAN, eager_limit) : eager_limit)) &&
                 !step->keeps_bytes && lend(group, link, step);
    uint64_t with_this = link->eager_bytes + eager_cost(step->size);
    if (!lends && step->size <= eager_limit &&
        with_this - link_matched(group, link) <= 2 * group->ring_capacity) {
        link->eager_bytes = with_this;
        step->next_letter = LETTER_EAGER;
        return;
    }
    if (!lends)
        step->offer.loan = (struct loan){0};
    step->offer.id = ++link->last_offer;
    /* A giver that is not waiting should not be needed again. */
    step->offer.delivers = link->is_local && (!lends || (!step->finished && !step->is_one_of_many));
    step->next_letter = LETTER_OFFER;
}

/* Gives 1 once the step has nothing more to send for now, 0 if the ring is full, or an error. */
static int send_letters(slotcomm_group *group, struct link *link, struct step *step) {
    struct letter letter = {.kind = step->next_letter,
                            .context = step->context,
                            .tag = step->next_letter == LETTER_BODY ? step->offer.id : step->tag,
                            .signature = step->signature,
                            .length = step->size};
    if (letter.kind == LETTER_OFFER || letter.kind == LETTER_ACCEPT)
        return link_write(group, link, &letter, (struct bytes){&step->offer, sizeof step->offer});
    do {
        size_t size = MIN(step->size - step->moved, link_max_payload(group));
        int sent = link_write(group, link, &letter,
                              (struct bytes){size ? step->data + step->moved : NULL, size});
        if (sent != 1)
            return sent;
        step->moved += size;
        letter.kind = step->next_letter = LETTER_MORE;
    } while (step->moved < step->size);
    return 1;
}

void gives_progress(slotcomm_group *group, struct link *link) {
    for (struct step *step; (step = link->queue);) {
        int sent = send_letters(group, link, step);
        if (sent < 0)
            steps_break(group, sent);
        if (sent != 1)
            return;
        DL_DELETE(link->queue, step);
        if (step->next_letter == LETTER_OFFER)
            DL_APPEND(link->offered, step);
        else
            step_finish(group, step, 0);
    }
}

void step_give(slotcomm_group *group, struct step *step) {
    step_begin(group, step);
    step->matched = true;
    group->steps_under_way++;
    struct link *link = link_to(group, step->rank);
    int code = link ? step_check(group, step) : fail_no_memory();
    if (code) {
        step_finish(group, step, code);
        return;
    }
    choose_protocol(group, link, step);
    DL_APPEND(link->queue, step);
    gives_progress(group, link);
}

static void on_answered(slotcomm_group *group, struct step *step) {
    group->answers_owed--;
    step_recycle(group, step);
}

void give_answer(slotcomm_group *group, struct link *link, enum letter_kind kind,
                 struct offer offer) {
    struct step *step = link->buried ? NULL : step_create(group, 0);
    if (!step)
        return;
    step->context = CONTEXT_COLLECTIVE;
    step->finished = on_answered;
    group->answers_owed++;
    step_begin(group, step);
    step->tag = offer.id;
    step->offer = offer;
    step->next_letter = kind;
    step->matched = true;
    group->steps_under_way++;
    DL_APPEND(link->queue, step);
    gives_progress(group, link);
}

/* A taker whose group fails recalls its loan, and then waits until no copy is under way. */
static void deliver(slotcomm_group *group, struct link *link, struct step *step,
                    const struct offer *room) {
    struct op put = {.kind = OP_PUT, .offset = room->loan.offset, .length = step->size};
    slotcomm_slot *lender;
    int code = loan_open(group, &room->loan, &lender);
    link_set_writing(group, link, true);
    code = code ?: route_check(lender, &put);
    if (!code &&
        (lender->route || !copy_by_detour(lender->data + put.offset, step->data, step->size)))
        code = route(lender, &put, &(struct near){.input = step->data});
    link_set_writing(group, link, false);
    if (code) { /* the ring still works, and tells of any death in the usual way */
        step->next_letter = LETTER_BODY;
        DL_APPEND(link->queue, step);
        return;
    }
    give_answer(group, link, LETTER_DELIVERED, *room);
    step_finish(group, step, 0);
}

void give_take_answer(slotcomm_group *group, struct link *link, const struct letter *letter) {
    struct step *step;
    DL_SEARCH_SCALAR(link->offered, step, offer.id, letter->tag);
    if (!step)
        return;
    DL_DELETE(link->offered, step);
    if (letter->kind == LETTER_FETCHED) {
        step_finish(group, step, 0);
    } else if (loan_exists(&((const struct offer *)(letter + 1))->loan)) {
        deliver(group, link, step, (const struct offer *)(letter + 1));
    } else {
        step->next_letter = LETTER_BODY;
        DL_APPEND(link->queue, step);
    }
}

int step_detach(slotcomm_group *group, struct step *step) {
    struct link *link = group->links[step->rank];
    struct step *copy = step_create(group, step->size), *queued = link->queue;
    if (!copy)
        return group->broken.code;
    size_t room = copy->room;
    *copy = *step;
    copy->room = room;
    copy->data = (uint8_t *)(copy + 1);
    copy_bytes(copy->data, step->data, step->size);
    copy->is_ours = true;
    copy->finished = step_recycle;
    while (queued && queued != step)
        queued = queued->next;
    struct step **list = queued ? &link->queue : &link->offered;
    DL_REPLACE_ELEM(*list, step, copy);
    steps_count_background(group, true);
    return 0;
}
