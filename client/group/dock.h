/* Daemon-owned room for large messages between nodes whose own memory is not. One copy at each such
 * end lets them move as bulk data, and not in pieces through lanes and rings. Both calls need the
 * group's lock. */
#pragma once

#include "client/group/step.h"

/* Gives the step a `berth` of that size, or false if there is no room. */
bool dock_reserve(slotcomm_group *group, struct step *step, size_t size);

/* For a step that is done. The room is reused once all have left, so it stays in the cache. */
static inline void dock_leave(slotcomm_group *group, struct step *step) {
    if (unlikely(step->berth) && --group->dock.steps == 0)
        group->dock.used = 0;
    step->berth = NULL;
}
