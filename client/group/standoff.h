/* Ranks that wait in different rounds, such as a fence and a barrier, never meet in either.
 *
 * A rank whose wait grows long tells the next rank where it stands, but only if nothing else can
 * free it: it has one thread and no time limit. Two such ranks that have completed equally many
 * rounds and stand in different ones are stuck for certain. The one who sees it tells all. */
#pragma once

#include "client/group/round.h"

/* What each inbox must hold for it, behind the board. */
enum { STANDOFF_SIZE = CACHE_LINE };

/* For a round that is about to sleep; `began` is the rank's progress when the round started. A
 * standoff fails the group. Both need the group's lock. */
int standoff_look(const struct round *round, uint64_t began, const struct wait *wait);

/* For a round that has failed: gives the error of a standoff that lies behind that, or 0. */
int standoff_check(slotcomm_group *group);
