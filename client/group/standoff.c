#include "client/group/standoff.h"

#include "client/group/collective.h"
#include "client/group/link.h"
#include <sys/stat.h>

#define LONG_WAIT (200 * MILLISECOND)

enum { CALL_TAGGED = UINT8_MAX };

/* Each is one word, which lands whole. */
enum word { WORD_STANCE, WORD_VERDICT };

union stance {
    uint64_t word;
    struct {
        uint64_t progress : 40; /* plus 1, so that 0 means none */
        uint64_t place : 16;    /* 0 for the collectives, else a digest of the tag */
        uint64_t call : 8;
    };
};

union verdict {
    uint64_t word; /* never 0, because the ranks differ */
    struct {
        uint16_t ranks[2];
        uint8_t calls[2];
        bool is_known_to_all;
    };
};

static size_t offset_of(const slotcomm_group *group, enum word word) {
    return board_size(group) + word * sizeof(uint64_t);
}

/* Relaxed: the word says all there is to know. */
static uint64_t hear(const slotcomm_group *group, enum word word) {
    uint8_t *annex = group->inbox->data + group->annex_start;
    return atomic_load_explicit((_Atomic uint64_t *)(annex + offset_of(group, word)),
                                memory_order_relaxed);
}

/* A wait that may yet end well must not fail because this did. */
static void tell(slotcomm_group *group, int rank, enum word word, uint64_t value) {
    (void)link_write_annex(group, rank, offset_of(group, word),
                           (struct bytes){&value, sizeof value}, false);
}

static const char *name_of(unsigned call) {
    return call == CALL_TAGGED ? "fence or exchange" : collective_name(call);
}

static int fail_group(slotcomm_group *group, union verdict verdict) {
    bool same_call = verdict.calls[0] == verdict.calls[1];
    steps_break(group, fail(SLOTCOMM_EMISMATCH,
                            "the ranks disagree on the %s: rank %u waits in %s and rank %u in %s; "
                            "all must make the same calls in the same order, so leave the group "
                            "and join it again",
                            same_call ? "tag" : "kind of collective", verdict.ranks[0],
                            name_of(verdict.calls[0]), verdict.ranks[1],
                            same_call ? "another" : name_of(verdict.calls[1])));
    return steps_check_unbroken(group);
}

int standoff_check(slotcomm_group *group) {
    union verdict verdict = {hear(group, WORD_VERDICT)};
    return verdict.word ? fail_group(group, verdict) : 0;
}

static void tell_all(slotcomm_group *group, union verdict verdict) {
    for (int rank = 0; rank < group->size; rank++)
        if (rank != group->rank)
            tell(group, rank, WORD_VERDICT, verdict.word);
    links_drain(group);
}

/* The folder has a link for each thread, beside its own two. */
static bool has_one_thread(void) {
    struct stat threads;
    return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3;
}

/* Another round that is unfinished, or was finished meanwhile, would spoil the counts. */
static bool is_bound_to(const struct round *round, uint64_t began, const struct wait *wait) {
    const slotcomm_group *group = round->group;
    return (wait->deadline == WAIT_FOREVER || !atomic_load(&group->session->time_limit)) &&
           group->rounds == round && !round->next && began == atomic_load(links_progress(group)) &&
           has_one_thread();
}

static union stance stance_of(const struct round *round, uint64_t began) {
    bool tagged = round->context == CONTEXT_TAGGED;
    return (union stance){.progress = began + 1,
                          .place = tagged ? 1 + scramble(round->tag) % UINT16_MAX : 0,
                          .call = tagged ? CALL_TAGGED : collective_shape(round->signature).kind};
}

static int judge(slotcomm_group *group, union stance own) {
    union stance theirs = {hear(group, WORD_STANCE)};
    if (theirs.progress != own.progress || theirs.place == own.place)
        return 0;
    union verdict verdict = {0};
    verdict.ranks[0] = (uint16_t)((group->rank ?: group->size) - 1);
    verdict.ranks[1] = (uint16_t)group->rank;
    verdict.calls[0] = theirs.call;
    verdict.calls[1] = own.call;
    /* Twice, or the first to hear could leave, and the last would blame it for that. */
    tell_all(group, verdict);
    verdict.is_known_to_all = true;
    tell_all(group, verdict);
    return fail_group(group, verdict);
}

int standoff_look(const struct round *round, uint64_t began, const struct wait *wait) {
    slotcomm_group *group = round->group;
    struct standoff *state = &group->standoff;
    union stance own = stance_of(round, began);
    uint64_t now = now_ns();
    if (state->stance != own.word)
        *state = (struct standoff){.stance = own.word, .due = now + LONG_WAIT};
    if ((union verdict){hear(group, WORD_VERDICT)}.is_known_to_all)
        return standoff_check(group);
    if (now < state->due)
        return 0;
    state->due = now + LONG_WAIT;
    if (!is_bound_to(round, began, wait))
        return 0;
    if (!state->has_told)
        tell(group, (group->rank + 1) % group->size, WORD_STANCE, own.word);
    state->has_told = true;
    return judge(group, own);
}
