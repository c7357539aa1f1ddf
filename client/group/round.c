#include "client/group/round.h"

#include "client/core/blame.h"
#include "client/group/link.h"
#include "client/group/standoff.h"
#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

/* In place of a signature: the letter holds an error's code and sentence. */
#define SIGNATURE_FAILED UINT64_MAX
/* Under a tag, rank 0 puts the channel that it proposes above the signature. */
enum { PROPOSAL_SHIFT = 32 };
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
    if (unlikely(round->listens))
        steps_count_background(group, round->listens = false);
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

static bool is_on_board(const struct round *round) {
    return round->channel != NO_CHANNEL;
}

static uint64_t own_signature(const struct round *round) {
    return round->error.code
               ? SIGNATURE_FAILED
               : round->signature | (uint64_t)MAX(round->proposal, 0) << PROPOSAL_SHIFT;
}

/* The stage's gives come first among the steps. */
static void start_step(struct round *round, const struct stage *stage, int index) {
    struct step *step = &round->steps[index].step;
    bool gives = index < stage->give_count;
    const struct span *own = round->error.code ? NULL : gives ? round->out : round->in;
    step->rank = gives ? stage->give_to[index] : stage->take_from[index - stage->give_count];
    step->context = round->context;
    step->tag = round->tag;
    step->signature = own_signature(round);
    step->data = own ? own[step->rank].data : round->data.memory;
    step->size = own ? own[step->rank].size : round->data.end;
    step->prefers_data = own;
    step->is_one_of_many = own && round->has_one_giver && stage->give_count > 1;
    step->growing = gives ? NULL : &round->steps[index].taken;
    (gives ? step_give : step_take)(round->group, step);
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
    round->started = true;
    round->channel = board_channel(group, round->context, round->tag);
    round->proposal =
        is_on_board(round) || round->error.code ? NO_CHANNEL : board_propose(group, round->tag);
    round->gave_letters =
        !is_on_board(round) ||
        !board_pin(group, round->channel,
                   (struct round_part){own_signature(round), {round->data.memory, round->data.end}},
                   round->out, round->error.code);
    round->notes_missing = is_on_board(round) ? (1U << stage->take_count) - 1 : 0;
    round->letters_taken = 0;
    for (int i = 0; round->gave_letters &&
                    i < stage->give_count + (is_on_board(round) ? 0 : stage->take_count);
         i++)
        start_step(round, stage, i);
}

static bool comes_by_letter(const struct round *round, int take) {
    return !is_on_board(round) || (round->letters_taken >> take & 1);
}

static void read_notes(struct round *round, const struct stage *stage) {
    for (unsigned missing = round->notes_missing; missing; missing &= missing - 1) {
        int take = __builtin_ctz(missing);
        enum note_state state =
            board_read(round->group, round->channel, stage->take_from[take], &round->notes[take]);
        if (state != NOTE_MISSING)
            round->notes_missing &= ~(1U << take);
        if (unlikely(state == NOTE_BY_LETTER)) {
            round->letters_taken |= 1U << take;
            start_step(round, stage, stage->give_count + take);
        }
    }
}

static struct round_part part_of(const struct round *round, const struct stage *stage, int take) {
    const struct round_step *letter = &round->steps[stage->give_count + take];
    if (!comes_by_letter(round, take))
        return round->notes[take];
    return (struct round_part){letter->step.signature, {letter->taken.memory, letter->taken.end}};
}

static NOINLINE int fail_for_part(const struct round *round, int rank, struct round_part part) {
    int code;
    if (part.signature != SIGNATURE_FAILED || part.bytes.size < sizeof code)
        return round->ritual->disagree(round, rank, part.signature);
    memcpy(&code, part.bytes.data, sizeof code);
    return fail(code, "%.*s", (int)(part.bytes.size - sizeof code),
                (const char *)part.bytes.data + sizeof code);
}

static int append(struct buffer *buffer, struct bytes bytes) {
    return !bytes.size || buffer_append(buffer, bytes.data, bytes.size) ? 0 : fail_no_memory();
}

static int merge_parts(struct round *round, const struct stage *stage) {
    int own = 0, code = 0;
    while (own < stage->take_count && stage->take_from[own] < round->group->rank)
        own++;
    buffer_clear(&round->merged);
    for (int i = 0; i <= stage->take_count && !code; i++) {
        struct bytes part = i == own ? (struct bytes){round->data.memory, round->data.end}
                                     : part_of(round, stage, i - (i > own)).bytes;
        if (i && round->ritual->merge)
            round->ritual->merge(round, &round->merged, part);
        else
            code = append(&round->merged, part);
    }
    buffer_swap(&round->data, &round->merged);
    return code;
}

/* Puts what the notes hold where letters would have put it. */
static int deliver_notes(struct round *round, const struct stage *stage) {
    int code = 0;
    for (int take = 0; take < stage->take_count && !code; take++) {
        if (comes_by_letter(round, take))
            continue;
        struct bytes bytes = round->notes[take].bytes;
        const struct span *place = round->in ? &round->in[stage->take_from[take]] : NULL;
        struct buffer *taken = &round->steps[stage->give_count + take].taken;
        if (place && place->size == bytes.size) {
            copy_bytes(place->data, bytes.data, bytes.size);
        } else {
            buffer_clear(taken);
            code = append(taken, bytes);
        }
    }
    return code;
}

static void take_proposal(struct round *round, const struct stage *stage) {
    uint64_t *signature = &round->steps[stage->give_count].step.signature;
    if (round->group->rank != 0 && *signature != SIGNATURE_FAILED) {
        round->proposal = (int)(*signature >> PROPOSAL_SHIFT);
        *signature = (uint32_t)*signature;
    }
    if (round->proposal > 0)
        board_confirm(round->group, round->proposal, round->tag);
}

static void end_stage(struct round *round, const struct stage *stage) {
    size_t bytes = 0;
    round->started = false;
    if (unlikely(round->context == CONTEXT_TAGGED && !is_on_board(round)) && round->group->board)
        take_proposal(round, stage);
    for (int take = 0; take < stage->take_count && !round->error.code; take++) {
        struct round_part part = part_of(round, stage, take);
        bytes |= part.bytes.size;
        if (unlikely(part.signature != round->signature))
            error_keep(&round->error, fail_for_part(round, stage->take_from[take], part));
    }
    if (round->error.code)
        return;
    if (stage->replaces)
        buffer_swap(&round->data, &round->steps[stage->give_count].taken);
    else if (round->out || bytes)
        round_fail(round, round->out ? deliver_notes(round, stage) : merge_parts(round, stage));
}

static bool has_steps(const struct round *round) {
    return round->gave_letters || round->letters_taken;
}

/* Gives 1 if the stage is over, 0 if not, or the error of one of its steps. */
static int stage_outcome(const struct round *round, const struct stage *stage) {
    int outcome = !round->group->answers_owed && !round->notes_missing;
    for (int i = 0; has_steps(round) && i < stage->give_count + stage->take_count; i++) {
        const struct step *step = &round->steps[i].step;
        if (i < stage->give_count ? !round->gave_letters
                                  : !comes_by_letter(round, i - stage->give_count))
            continue;
        if (!step->done)
            outcome = 0;
        else if (unlikely(step->error.code))
            return fail(step->error.code, "%s", step->error.sentence ?: "");
    }
    return outcome;
}

static int look_at_stage(struct round *round, const struct stage *stage, bool drowsy) {
    slotcomm_group *group = round->group;
    if (unlikely(drowsy) && group->board && !round->listens) {
        round->listens = true;
        steps_count_background(group, true);
    }
    read_notes(round, stage);
    int outcome = stage_outcome(round, stage);
    if (outcome || (!has_steps(round) && !drowsy && !group->answers_owed))
        return outcome;
    steps_progress(group, drowsy);
    return stage_outcome(round, stage);
}

/* Gives 1 once the round is over, 0 if it must wait, or an error after which it can never end. */
static int advance(struct round *round, bool drowsy) {
    slotcomm_group *group = round->group;
    for (; round->stage < group->schedule->stage_count; round->stage++) {
        const struct stage *stage = &group->schedule->stages[round->stage];
        int doom = rounds_find_hole(group) ?: steps_check_unbroken(group);
        if (!round->started && !doom)
            start_stage(round, stage);
        int outcome = round->started ? look_at_stage(round, stage, drowsy) : 0;
        if (outcome != 1)
            return doom || outcome ? rounds_find_hole(group) ?: outcome ?: steps_check_unbroken(group) : 0;
        end_stage(round, stage);
    }
    rounds_count_progress(group);
    round->running = false;
    return 1;
}

static enum posture choose_posture(const struct round *round) {
    slotcomm_group *group = round->group;
    if (group->size <= 2 || !round->notes_missing || has_steps(round))
        return POSTURE_USUAL;
    return board_posture(group, group->schedule->stages[round->stage].take_from,
                         round->notes_missing);
}

static int check_round(struct wait *wait) {
    struct round *round = wait->context;
    pthread_mutex_lock(&round->group->lock);
    int outcome = advance(round, wait->drowsy);
    if (unlikely(outcome < 0))
        outcome = standoff_check(round->group) ?: outcome;
    else if (unlikely(wait->drowsy) && !outcome)
        outcome = standoff_look(round, round->began, wait);
    wait->posture = outcome ? POSTURE_USUAL : choose_posture(round);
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
        round->began = atomic_load(links_progress(group));
    }
    int code =
        wait_until(&(struct wait){group->session, check_round, round, "the other ranks",
                                  group->board_bell ?: group->party.bell, .deadline = deadline});
    if (code && !round->running) {
        free(round->error.sentence);
        round->error = (struct kept_error){0};
    }
    return code ?: unlikely(round->error.code) ? error_take(&round->error) : 0;
}
