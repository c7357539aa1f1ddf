#include "client/group/dock.h"

#define DOCK_SIZE (16 * MIB)

bool dock_reserve(slotcomm_group *group, struct step *step, size_t size) {
    struct dock *dock = &group->dock;
    if (size > DOCK_SIZE - dock->used)
        return false;
    if (!dock->slot) {
        if (slot_alloc_internal(group->session, DOCK_SIZE, &dock->slot))
            return false;
        slot_list_by_address(dock->slot);
    }
    step->berth = dock->slot->data + dock->used;
    dock->used += align_up(size, CACHE_LINE);
    dock->steps++;
    return true;
}
