/* Sets of steps that a collective runs at once, after its ranks have agreed. */
#include "client/group/collective.h"

#include <stdlib.h>

/* Rounds have tag 0. */
enum { PLAN_TAG = 1 };

static size_t step_count(const slotcomm_group *group) {
    return group->plan.end / sizeof(struct step);
}

static struct step *add(slotcomm_group *group, int rank, void *data, size_t size, bool gives) {
    struct step *step = size ? (struct step *)buffer_reserve(&group->plan, sizeof *step) : NULL;
    if (step) {
        step_init(step, CONTEXT_COLLECTIVE, rank, PLAN_TAG, data, size);
        step->gives = gives;
        group->plan.end += sizeof *step;
    } else if (size) {
        pthread_mutex_lock(&group->lock);
        steps_break(group, fail_no_memory());
        pthread_mutex_unlock(&group->lock);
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
    bool for_gives;
    size_t passed; /* steps before this one need no further look */
};

static int look_at_steps(struct plan_wait *plan) {
    for (; plan->passed < step_count(plan->group); plan->passed++) {
        struct step *step = &plan_steps(plan->group)[plan->passed];
        if (step->gives != plan->for_gives)
            continue;
        if (!step->done || unlikely(step->error.code))
            return step->done ? error_take(&step->error) : 0;
    }
    return !plan->group->answers_owed;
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

static int wait_for(slotcomm_group *group, bool gives) {
    return wait_until(&(struct wait){group->session, check_plan,
                                     &(struct plan_wait){group, gives, 0}, "the other ranks",
                                     group->party.bell, .deadline = WAIT_FOREVER});
}

int plan_start(slotcomm_group *group) {
    struct step *steps = plan_steps(group);
    pthread_mutex_lock(&group->lock);
    /* Gives first: a take may copy at once, and others would wait for that. */
    for (size_t i = 0; i < step_count(group); i++)
        if (steps[i].gives)
            step_give(group, &steps[i]);
    for (size_t i = 0; i < step_count(group); i++)
        if (!steps[i].gives)
            step_take(group, &steps[i]);
    int code = unlikely(group->broken.code) ? step_check(group, &(struct step){0}) : 0;
    pthread_mutex_unlock(&group->lock);
    return code ?: wait_for(group, false);
}

int plan_finish(slotcomm_group *group, int code) {
    struct step *steps = plan_steps(group);
    struct kept_error failure = {0};
    error_keep(&failure, code);
    pthread_mutex_lock(&group->lock);
    for (size_t i = 0; i < step_count(group); i++)
        error_keep(&failure, step_return_loan(group, &steps[i]));
    pthread_mutex_unlock(&group->lock);
    if (likely(!failure.code))
        error_keep(&failure, wait_for(group, true));
    if (unlikely(code = error_take(&failure))) {
        pthread_mutex_lock(&group->lock);
        steps_abandon(group, code);
        pthread_mutex_unlock(&group->lock);
        for (size_t i = 0; i < step_count(group); i++)
            free(steps[i].error.sentence);
    }
    buffer_clear(&group->plan);
    return code;
}
