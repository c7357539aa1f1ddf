/* Most inputs are scripts: steps with a separator between them, which survives insertions as a
 * length would not. A step's first byte is a verb and the choice between two actors. */
#pragma once

#include "tests/fuzz/world/world.h"

struct step {
    unsigned verb, which;
    struct bytes rest;
};

/* Takes the next step off the script. False at its end. */
bool script_next(struct bytes *script, struct step *out);
/* Takes a value off the front, with zeros for what is missing. */
void bytes_take(struct bytes *from, void *out, size_t size);

enum verb {
    /* By a suspect. */
    VERB_REQUEST, /* the body of a frame */
    VERB_SEND,    /* raw bytes, and reads no reply */
    VERB_HANG_UP,
    VERB_SUBMIT,   /* a record for the lane; the first actor has its size put right */
    VERB_SCRIBBLE, /* struct scribble, then bytes */
    VERB_INSPECT,  /* as root if it is the second actor */
    /* By a neighbour. */
    VERB_ACKNOWLEDGE,
    FIRST_DISHONEST_VERB,
    VERB_CONTROL = FIRST_DISHONEST_VERB, /* the body of a frame */
    VERB_RECORD,                         /* has its size put right */
    VERB_STREAM,                         /* raw bytes */
    VERB_FILLER,                         /* a 16-bit count of zeros */
    VERB_NOTICE,
    VERB_RELINK,
    VERB_COUNT,
};

struct scribble {
    enum __attribute__((packed)) { ON_DATA, ON_HEADER, ON_PAGE, ON_DESK, SURFACE_COUNT } surface;
    uint8_t handle;
    uint16_t offset;
};

void step_play(struct step step);
/* Plays the steps whose verbs are in the set, in a world of their own. */
void script_play(struct bytes script, unsigned verbs);
#define VERB(name) (1U << VERB_##name)

/* Seeds are scripts that are written down as they are played, so they can use the replies. */
void seed_note(struct step step);
void seed_play(struct step step);
/* The request must not fail. */
struct message seed_request(unsigned which, struct message request);
void seed_control(unsigned which, struct message message);
/* By the first suspect. */
void seed_scribble(struct scribble where, struct bytes bytes);
/* `verb` is VERB_SUBMIT or VERB_RECORD. */
void seed_op(enum verb verb, unsigned which, struct op op, struct bytes input);
/* One op of each kind on a slot that can be written. */
void seed_all_ops(enum verb verb, unsigned which, uint32_t target);

/* Both end the script. */
void seed_finish(void);
void seed_discard(void);
void seed_keep(struct bytes input);
size_t seed_count(void);
struct bytes seed_at(size_t index);

#define BYTES_OF(...) ((struct bytes){&(__VA_ARGS__), sizeof(__VA_ARGS__)})
#define SCRIPT_SEPARATOR "\n--\n"
