/* A shortcut for the rounds of a small group. In place of a letter to each other rank, a rank pins
 * one note to each node's board, which lies in the inbox of the node's first rank. So a part is
 * written once a node, and on a crowded core each rank needs one turn a round.
 *
 * A channel of the board serves one sequence of rounds: the collectives, or those under one tag.
 * No rank gets two rounds ahead of another, so two notes for each rank are enough. A part that does
 * not fit goes by letter as usual, and its note says so. All of this needs the group's lock. */
#pragma once

#include "client/group/step.h"

enum { BOARD_RANKS = 8, COLLECTIVE_CHANNEL = 0, NO_CHANNEL = -1 };
enum { SHEET_SIZE = 128 << 10 }; /* the most that a rank can pin for all */

/* What each inbox must hold for it. */
size_t board_size(const slotcomm_group *group);
int board_open(slotcomm_group *group);

/* A tag has a channel from its second round on, while channels last. Rank 0 proposes one in the
 * first, which goes by letter, and all confirm it when that is over. */
int board_channel(const slotcomm_group *group, enum context context, uint64_t tag);
int board_propose(slotcomm_group *group, uint64_t tag);
void board_confirm(slotcomm_group *group, int channel, uint64_t tag);

struct round_part {
    uint64_t signature;
    struct bytes bytes;
};

/* Begins the channel's next round with `common` for all, or if `own` is set with bytes for each
 * rank. False if they must go by letter, which `by_letter` also forces. */
bool board_pin(slotcomm_group *group, int channel, struct round_part common, const struct span *own,
               bool by_letter);

/* Gives a rank's part in the channel's current round. */
enum note_state { NOTE_MISSING, NOTE_BY_LETTER, NOTE_READ };
enum note_state board_read(const slotcomm_group *group, int channel, int rank,
                           struct round_part *out);

/* How to wait for those of `ranks` whose bits are in `missing`, from the cores on which this node's
 * ranks were last seen. */
enum posture board_posture(slotcomm_group *group, const int *ranks, unsigned missing);
