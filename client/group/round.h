/* A round runs the schedule once: every rank puts bytes in, and all get the same bytes out. With no
 * bytes it is the barrier, and by default it is an allgather. Every letter carries the call's
 * signature, and an error or a disagreement at any rank reaches all of them.
 *
 * A round owns its memory, so one that times out can be taken up again. */
#pragma once

#include "client/group/board.h"
#include "client/group/schedule.h"

struct round;

/* What kind of call a round serves. */
struct ritual {
    /* Adds a further part to the first, in the same order on every rank. NULL appends. */
    void (*merge)(const struct round *round, struct buffer *sum, struct bytes part);
    /* Sets the error for a signature of `rank` that differs from this rank's. */
    int (*disagree)(const struct round *round, int rank, uint64_t signature);
};

struct round {
    slotcomm_group *group;
    const struct ritual *ritual;
    uint8_t context;
    uint64_t tag, signature;
    struct buffer data;      /* this rank's part, and afterwards the result */
    struct kept_error error; /* set beforehand, it makes the round fail on all ranks */
    unsigned phase;          /* for a call that runs several, to know where it was */
    struct buffer kept;      /* for the same call's use */

    /* If set, with a flat schedule, each rank gets bytes of its own in place of `data`, and nothing
     * is merged. Both go by rank. What fits no place in `in` stays in `round_taken`. */
    const struct span *out, *in;
    bool has_one_giver;

    struct round *prev, *next;
    bool busy, running, started;
    bool listens; /* it sleeps on the board's bell, and has the session watch the inbox too */
    int stage;
    uint64_t began;        /* the rank's progress when it started to run */
    int channel, proposal; /* of the board */
    bool gave_letters;     /* the rest serve the board alone, with a bit for each take */
    unsigned notes_missing, letters_taken;
    struct round_part notes[BOARD_RANKS];
    struct buffer merged;
    struct round_step {
        struct step step;
        struct buffer taken;
    } steps[];
};

int rounds_open(slotcomm_group *group);
void rounds_free(slotcomm_group *group);

/* Gives the round for a context and tag: a fresh one, or the one that timed out under them. */
int round_acquire(slotcomm_group *group, const struct ritual *ritual, enum context context,
                  uint64_t tag, uint64_t signature, struct round **out);

/* Whether this rank's part has been put in already, by a call that timed out. */
static inline bool round_is_running(const struct round *round) {
    return round->running;
}

/* Empties `data` for another run. */
static inline void round_clear(struct round *round) {
    buffer_clear(&round->data);
}

static inline struct bytes round_bytes(const struct round *round) {
    return (struct bytes){round->data.memory, round->data.end};
}

static inline struct buffer *round_taken(struct round *round, int rank) {
    return &round->steps[round->group->size - 1 + rank - (rank > round->group->rank)].taken;
}

/* Gives the error for a rank that has gone and left the collective that this rank is in undone. */
int rounds_find_hole(const slotcomm_group *group);
/* Counts a completed part of a collective. Needs the group's lock. */
void rounds_count_progress(slotcomm_group *group);

/* Makes the current error this rank's part. */
void round_fail(struct round *round, int code);

int round_run(struct round *round, uint64_t deadline);

/* Ends the call and gives `code` back. After a timeout the round is kept for the next call. */
int round_release(struct round *round, int code);
