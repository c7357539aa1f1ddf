/* Sets of steps that a collective runs at once, after its ranks have agreed. */
#include "client/group/collective.h"

#include <stdlib.h>

/* Rounds have tag 0. */
enum { PLAN_TAG = 1 };

static struct step *add(slotcomm_group *group, int rank, void *data, size_t size, bool gives) {
    struct step *step = size ? (struct step *)buffer_reserve(&group->plan, sizeof *step) : NULL;
    if (step) {
        step_init(step, CONTEXT_COLLECTIVE, rank, PLAN_TAG, data, size);
        step->gives = gives;
        group->plan.end += sizeof *step;
    } else if (size) {
        plan_fail(group, fail_no_memory());
    }
    return step;
}

void plan_give(slotcomm_group *group, int rank, const void *data, size_t size) {
    add(group, rank, (void *)data, size, true);
}

struct step *plan_take(slotcomm_group *group, int rank, void *data, size_t size) {
    return add(group, rank, data, size, false);
}

void plan_give_to_locals(slotcomm_group *group, const void *data, size_t size) {
    const struct schedule *schedule = group->schedule;
    for (int i = 1; i < schedule->local_count; i++) {
        struct step *give =
            add(group, schedule->locals[(schedule->local + i) % schedule->local_count],
                (void *)data, size, true);
        if (give)
            give->is_one_of_many = schedule->local_count > 2;
    }
}

struct plan_wait {
    slotcomm_group *group;
    struct step *next, *end; /* the steps that still need a look */
};

static int look_at_steps(struct plan_wait *plan) {
    for (; plan->next != plan->end; plan->next++)
        if (!plan->next->done || unlikely(plan->next->error.code))
            return plan->next->done ? error_take(&plan->next->error) : 0;
    return steps_check_unbroken(plan->group) ?: !plan->group->answers_owed;
}

static int check_plan(struct wait *wait) {
    struct plan_wait *plan = wait->context;
    slotcomm_group *group = plan->group;
    pthread_mutex_lock(&group->lock);
    bool holed = rounds_find_hole(group);
    steps_progress(group, wait->drowsy);
    int outcome = look_at_steps(plan);
    if (unlikely(outcome < 0 || (holed && !outcome)))
        outcome = rounds_find_hole(group) ?: outcome;
    pthread_mutex_unlock(&group->lock);
    return outcome;
}

int plan_run(slotcomm_group *group) {
    struct step *steps = (struct step *)group->plan.memory;
    size_t count = group->plan.end / sizeof *steps;
    pthread_mutex_lock(&group->lock);
    /* Gives first: a take may copy at once, and others would wait for that. */
    for (size_t i = 0; i < count; i++)
        if (steps[i].gives)
            step_give(group, &steps[i]);
    for (size_t i = 0; i < count; i++)
        if (!steps[i].gives)
            step_take(group, &steps[i]);
    pthread_mutex_unlock(&group->lock);
    int code =
        wait_until(&(struct wait){group->session, check_plan,
                                  &(struct plan_wait){group, steps, count ? steps + count : steps},
                                  "the other ranks", group->party.bell, .deadline = WAIT_FOREVER});
    if (unlikely(code)) {
        pthread_mutex_lock(&group->lock);
        steps_abandon(group, code);
        pthread_mutex_unlock(&group->lock);
        for (size_t i = 0; i < count; i++)
            free(steps[i].error.sentence);
    }
    buffer_clear(&group->plan);
    return code;
}

void plan_fail(slotcomm_group *group, int code) {
    pthread_mutex_lock(&group->lock);
    steps_break(group, code);
    pthread_mutex_unlock(&group->lock);
}
