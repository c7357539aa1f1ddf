/* A shortcut for the rounds of a few ranks on one node. In place of a letter to each other rank, a
 * rank pins one note to a board in rank 0's inbox, and all read it there.
 *
 * A channel of the board serves one sequence of rounds: the collectives, or those under one tag.
 * No rank gets two rounds ahead of another, so two notes for each rank are enough. A part that does
 * not fit goes by letter as usual, and its note says so. All of this needs the group's lock. */
#pragma once

#include "client/group/step.h"

enum {
    SHEET_SIZE = 128 << 10, /* the most that a rank can pin for all */
    BOARD_RANKS = 8,
    NO_CHANNEL = -1
};

/* What this rank's inbox must hold for it. */
size_t board_size(const slotcomm_group *group);
int board_open(slotcomm_group *group);

/* All ranks get the same answer, which is NO_CHANNEL once the tags have taken them all. */
int board_channel(const slotcomm_group *group, enum context context, uint64_t tag);

/* Begins the channel's next round with `common` for all, or if `own` is set with bytes for each
 * rank. False if they must go by letter, which `by_letter` also forces. */
bool board_pin(slotcomm_group *group, int channel, uint64_t signature, struct span common,
               const struct span *own, bool by_letter);

/* A rank's part in the channel's current round. */
struct round_part {
    uint64_t signature;
    struct bytes bytes;
};

enum note_state { NOTE_MISSING, NOTE_BY_LETTER, NOTE_READ };
enum note_state board_read(const slotcomm_group *group, int channel, int rank,
                           struct round_part *out);

/* Asks whoever pins a note next to ring this rank's inbox. */
void board_ask_to_be_woken(const slotcomm_group *group);
