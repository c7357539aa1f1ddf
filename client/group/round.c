#include "client/group/round.h"

#include "client/core/blame.h"
#include "client/group/link.h"
#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

/* In place of a signature: the letter holds an error's code and sentence. */
#define SIGNATURE_FAILED UINT64_MAX
/* A larger buffer is not kept between calls. */
#define LARGEST_SPARE (4 * MIB)

int rounds_open(slotcomm_group *group) {
    group->schedule = schedule_create(group);
    return group->schedule ? 0 : fail_no_memory();
}

static void trim(struct round *round, size_t largest) {
    struct buffer *own[] = {&round->data, &round->merged, &round->kept};
    for (size_t i = 0; i < COUNT_OF(own) + (size_t)round->group->schedule->most_steps; i++) {
        struct buffer *buffer = i < COUNT_OF(own) ? own[i] : &round->steps[i - COUNT_OF(own)].taken;
        if (buffer->capacity > largest)
            buffer_free(buffer);
    }
}

void rounds_free(slotcomm_group *group) {
    DL_CONCAT(group->rounds, group->spare_rounds);
    for (struct round *round; (round = group->rounds); free(round)) {
        DL_DELETE(group->rounds, round);
        for (int i = 0; i < group->schedule->most_steps; i++)
            free(round->steps[i].step.error.sentence);
        free(round->error.sentence);
        trim(round, 0);
    }
    free(group->schedule);
}

/* A rank that went with more progress than this one had completed the round, and has given all that
 * the round needs. Any other has left a hole. */
int rounds_find_hole(const slotcomm_group *group) {
    uint32_t hindmost = atomic_load(&group->party.roster->hindmost);
    if (likely(!hindmost) ||
        member_of(group, (int)hindmost - 1)->progress > atomic_load(links_progress(group)))
        return 0;
    return blame_rank(group->session, group->party.roster, hindmost - 1);
}

/* Relaxed: the daemon reads it only once this rank has gone. */
void rounds_count_progress(slotcomm_group *group) {
    _Atomic uint64_t *progress = links_progress(group);
    atomic_store_explicit(progress, atomic_load_explicit(progress, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

static int acquire(slotcomm_group *group, enum context context, uint64_t tag, uint64_t signature,
                   struct round **out) {
    struct round *round = group->rounds;
    while (round && (round->context != context || round->tag != tag))
        round = round->next;
    if (round && round->busy)
        return fail(SLOTCOMM_EINVAL,
                    "another thread is in a collective call of this rank%s; let them take turns",
                    context == CONTEXT_TAGGED ? " under the same tag" : "");
    if (round && round->signature != signature)
        return rounds_find_hole(group)
                   ?: fail(SLOTCOMM_EINVAL,
                           "a different collective call did not finish; repeat that call first");
    if (!round) {
        if ((round = group->spare_rounds))
            DL_DELETE(group->spare_rounds, round);
        else if (!(round = calloc(1, sizeof *round + (size_t)group->schedule->most_steps *
                                                         sizeof *round->steps)))
            return fail_no_memory();
        round->group = group;
        round->context = context;
        round->tag = tag;
        round->signature = signature;
        round->phase = 0;
        round->out = round->in = NULL;
        round->has_one_giver = false;
        round->kept.end = 0;
        round_clear(round);
        DL_APPEND(group->rounds, round);
    }
    round->busy = true;
    *out = round;
    return 0;
}

int round_acquire(slotcomm_group *group, const struct ritual *ritual, enum context context,
                  uint64_t tag, uint64_t signature, struct round **out) {
    int code = group_check(group);
    if (code)
        return code;
    pthread_mutex_lock(&group->lock);
    if (!(code = acquire(group, context, tag, signature, out)))
        (*out)->ritual = ritual;
    pthread_mutex_unlock(&group->lock);
    return code;
}

int round_release(struct round *round, int code) {
    slotcomm_group *group = round->group;
    if (unlikely(round->data.capacity > LARGEST_SPARE) && !round->running)
        trim(round, LARGEST_SPARE);
    pthread_mutex_lock(&group->lock);
    round->busy = false;
    if (!round->running) {
        DL_DELETE(group->rounds, round);
        DL_PREPEND(group->spare_rounds, round);
    }
    pthread_mutex_unlock(&group->lock);
    return code;
}

void round_fail(struct round *round, int code) {
    if (code && !round->error.code)
        error_keep(&round->error,
                   fail(code, "on rank %d: %s", round->group->rank, error_sentence()));
}

static void start_stage(struct round *round, const struct stage *stage) {
    slotcomm_group *group = round->group;
    if (unlikely(round->error.code) && stage->give_count) {
        const char *sentence = round->error.sentence ?: "";
        round_clear(round);
        if (!buffer_append(&round->data, &round->error.code, sizeof round->error.code) ||
            !buffer_append(&round->data, sentence, strlen(sentence)))
            steps_break(group, fail_no_memory());
    }
    for (int i = 0; i < stage->give_count + stage->take_count; i++) {
        struct step *step = &round->steps[i].step;
        bool gives = i < stage->give_count;
        step->rank = gives ? stage->give_to[i] : stage->take_from[i - stage->give_count];
        step->context = round->context;
        step->tag = round->tag;
        step->signature = round->error.code ? SIGNATURE_FAILED : round->signature;
        const struct span *own = round->error.code ? NULL : gives ? round->out : round->in;
        step->data = own ? own[step->rank].data : round->data.memory;
        step->size = own ? own[step->rank].size : round->data.end;
        step->prefers_data = own;
        step->is_one_of_many = own && round->has_one_giver && stage->give_count > 1;
        step->growing = gives ? NULL : &round->steps[i].taken;
        (gives ? step_give : step_take)(group, step);
    }
    round->started = true;
}

static struct bytes bytes_in(const struct buffer *buffer) {
    return (struct bytes){buffer->memory, buffer->end};
}

static int check_part(const struct round *round, const struct round_step *part) {
    int code;
    if (likely(part->step.signature == round->signature))
        return 0;
    if (part->step.signature != SIGNATURE_FAILED || part->taken.end < sizeof code)
        return round->ritual->disagree(round, part->step.rank, part->step.signature);
    memcpy(&code, part->taken.memory, sizeof code);
    return fail(code, "%.*s", (int)(part->taken.end - sizeof code),
                (const char *)part->taken.memory + sizeof code);
}

static int merge(struct round *round, struct bytes part, bool first) {
    if (round->ritual->merge)
        return round->ritual->merge(round, &round->merged, part, first);
    return !part.size || buffer_append(&round->merged, part.data, part.size) ? 0 : fail_no_memory();
}

static void end_stage(struct round *round, const struct stage *stage) {
    struct round_step *parts = round->steps + stage->give_count;
    round->started = false;
    for (int i = 0; i < stage->take_count && !round->error.code; i++)
        error_keep(&round->error, check_part(round, &parts[i]));
    if (round->error.code || !stage->take_count || round->out)
        return;
    if (stage->replaces) {
        buffer_swap(&round->data, &parts->taken);
        return;
    }
    int own = 0, code = 0;
    while (own < stage->take_count && stage->take_from[own] < round->group->rank)
        own++;
    buffer_clear(&round->merged);
    for (int i = 0; i <= stage->take_count && !code; i++)
        code =
            merge(round, bytes_in(i == own ? &round->data : &parts[i - (i > own)].taken), i == 0);
    buffer_swap(&round->data, &round->merged);
    round_fail(round, code);
}

/* Gives 1 if all steps of the stage are done, 0 if not, or the error of one. */
static int stage_outcome(const struct round *round, const struct stage *stage) {
    int outcome = !round->group->answers_owed;
    for (const struct round_step *part = round->steps;
         part < round->steps + stage->give_count + stage->take_count; part++) {
        if (!part->step.done)
            outcome = 0;
        else if (unlikely(part->step.error.code))
            return fail(part->step.error.code, "%s", part->step.error.sentence ?: "");
    }
    return outcome;
}

/* Gives 1 once the round is over, 0 if it must wait, or an error after which it can never end. */
static int advance(struct round *round, bool thorough) {
    slotcomm_group *group = round->group;
    for (; round->stage < group->schedule->stage_count; round->stage++) {
        const struct stage *stage = &group->schedule->stages[round->stage];
        int hole = rounds_find_hole(group);
        if (!round->started && !hole)
            start_stage(round, stage);
        if (round->started && stage_outcome(round, stage) == 0)
            steps_progress(group, thorough);
        int outcome = round->started ? stage_outcome(round, stage) : 0;
        if (outcome != 1)
            return hole || outcome ? rounds_find_hole(group) ?: outcome : 0;
        end_stage(round, stage);
    }
    rounds_count_progress(group);
    round->running = false;
    return 1;
}

static int check_round(struct wait *wait) {
    struct round *round = wait->context;
    pthread_mutex_lock(&round->group->lock);
    int outcome = advance(round, wait->drowsy);
    if (unlikely(outcome < 0) && !round->started)
        round->running = false;
    else if (unlikely(outcome < 0) && round->out) /* its steps use the caller's memory */
        steps_abandon(round->group, outcome);
    pthread_mutex_unlock(&round->group->lock);
    return outcome;
}

int round_run(struct round *round, uint64_t deadline) {
    slotcomm_group *group = round->group;
    if (!round->running) {
        round->running = true;
        round->stage = 0;
    }
    int code = wait_until(&(struct wait){group->session, check_round, round, "the other ranks",
                                         group->party.bell, .deadline = deadline});
    if (code && !round->running) {
        free(round->error.sentence);
        round->error = (struct kept_error){0};
    }
    return code ?: unlikely(round->error.code) ? error_take(&round->error) : 0;
}
