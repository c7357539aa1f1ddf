#include "client/rma/outlook.h"

#include "client/core/wait.h"
#include "client/rma/petition.h"

static int glance(void *context, bool last) {
    struct outlook *outlook = context;
    if (!outlook->keeps_vigil || last)
        return outlook->look(outlook);
    uint64_t news;
    /* A first look may spare the vigil. */
    int outcome = outlook->news_seen && outlook->slot->route ? 0 : outlook->look(outlook);
    if (outcome || (outcome = vigil_keep(outlook->slot, &news)) || news == outlook->news_seen)
        return outcome;
    outlook->news_seen = news;
    return outlook->look(outlook);
}

int outlook_check(struct outlook *outlook) {
    if (!outlook->needs_owner_only)
        return slot_look_unless_dead(outlook->slot, &outlook->endings_seen, glance, outlook);
    return route_check(outlook->slot, &(struct op){.kind = OP_GET}) ?: glance(outlook, false);
}

int outlook_poll(struct outlook *outlook) {
    slotcomm_session *session = outlook->slot->session;
    int outcome = outlook_check(outlook);
    if (outcome)
        return outcome;
    session_probe_if_due(session);
    session_progress(session);
    return session_check(session);
}

static int check(struct wait *wait) {
    return outlook_check(wait->context);
}

int outlook_wait(struct outlook *outlook, const char *what) {
    slotcomm_slot *slot = outlook->slot;
    if (slot->session->forked)
        return session_check(slot->session);
    outlook->keeps_vigil = slot->route;
    return wait_until(&(struct wait){slot->session, check, outlook, what,
                                     .bell = slot->route ? NULL : &slot->header->bell});
}
