/* The sending half of steps. */
#include "client/group/post.h"

#include <stdlib.h>
#include <utlist.h>

/* Below this, two copies through the ring cost less than a loan's answer. */
#define SMALLEST_LOCAL_LOAN (8 * KIB)

static void choose_protocol(slotcomm_group *group, struct link *link, struct step *step) {
    size_t eager_limit = group->ring_capacity / 2;
    bool lends = unlikely(step->size >= (link->is_local ? SMALLEST_LOCAL_LOAN : eager_limit + 1)) &&
                 !step->keeps_bytes && loan_make(group, step->data, step->size, &step->offer.loan);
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
    step->next_letter = LETTER_OFFER;
}

/* Gives 1 once the step has nothing more to send for now, 0 if the ring is full, or an error. */
static int send_letters(slotcomm_group *group, struct link *link, struct step *step) {
    struct letter letter = {.kind = step->next_letter,
                            .context = step->context,
                            .tag = step->next_letter == LETTER_BODY ? step->offer.id : step->tag,
                            .signature = step->signature,
                            .length = step->size};
    if (letter.kind == LETTER_OFFER)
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

void give_answer(slotcomm_group *group, struct link *link, enum letter_kind kind, uint64_t offer) {
    struct step *step = link->buried ? NULL : step_create(group, 0);
    if (!step)
        return;
    step->context = CONTEXT_COLLECTIVE;
    step_begin(group, step);
    step->tag = offer;
    step->next_letter = kind;
    step->matched = true;
    group->steps_under_way++;
    DL_APPEND(link->queue, step);
    gives_progress(group, link);
}

void give_take_answer(slotcomm_group *group, struct link *link, const struct letter *letter) {
    struct step *step;
    DL_SEARCH_SCALAR(link->offered, step, offer.id, letter->tag);
    if (!step)
        return;
    DL_DELETE(link->offered, step);
    if (letter->kind == LETTER_FETCHED) {
        step_finish(group, step, 0);
        return;
    }
    step->next_letter = LETTER_BODY;
    DL_APPEND(link->queue, step);
}

static void free_step(struct step *step) {
    free(step);
}

int step_detach(slotcomm_group *group, struct step *step) {
    struct link *link = group->links[step->rank];
    struct step *copy = step_create(group, step->size), *queued = link->queue;
    if (!copy)
        return group->broken.code;
    uint8_t *room = copy->data;
    *copy = *step;
    copy->data = room;
    copy_bytes(room, step->data, step->size);
    copy->is_ours = true;
    copy->finished = free_step;
    while (queued && queued != step)
        queued = queued->next;
    struct step **list = queued ? &link->queue : &link->offered;
    DL_REPLACE_ELEM(*list, step, copy);
    steps_count_background(group, true);
    return 0;
}
