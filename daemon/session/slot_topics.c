/* The tables of what hangs on slots: names and locks. */
#include "daemon/memory/lock.h"
#include "daemon/memory/name.h"
#include "daemon/session/page.h"
#include <inttypes.h>
#include <slotcomm/name.h>
#include <stdio.h>

static const slotcomm_column NAME_COLUMNS[] = {
    COLUMN("name", TEXT),     COLUMN("user", NUMBER), COLUMN("slot", NUMBER), COLUMN("size", BYTES),
    COLUMN("lifetime", TEXT), COLUMN("shared", TEXT), COLUMN("access", TEXT),
};

static size_t visit_name(struct page *page, const void *object) {
    const struct name *name = object;
    const struct name_record *record = name->record;
    char group[sizeof "group 4294967295"];
    if (!user_may_see(page->viewer, name->slot->record->uid))
        return 1;
    (void)snprintf(group, sizeof group, "group %u", record->gid);
    page_text(page, name->text);
    page_number(page, name->slot->record->uid);
    page_number(page, name->slot->record->id);
    page_number(page, name->slot->size);
    page_text(page, slot_persists(name->slot) ? "persistent" : "session");
    page_text(page, record->audience == SLOTCOMM_EVERYONE ? "everyone"
                    : record->audience                    ? group
                                                          : "");
    page_text(page, !record->audience ? "" : record->access == SLOTCOMM_READ ? "read" : "write");
    return 1;
}

static void name_rows(struct page *page) {
    page_walk(page, RECORD_NAME, visit_name);
}

const struct topic NAMES_TOPIC = {"names", NAME_COLUMNS, COUNT_OF(NAME_COLUMNS), name_rows};

static const slotcomm_column LOCK_COLUMNS[] = {
    COLUMN("slot", NUMBER),    COLUMN("place", TEXT),  COLUMN("mode", TEXT), COLUMN("state", TEXT),
    COLUMN("session", NUMBER), COLUMN("user", NUMBER), COLUMN("node", TEXT),
};

static void claim_row(void *context, const struct slot *slot, const struct claim_view *claim) {
    struct page *page = context;
    const struct claimant *claimant = claim->claimant;
    char place[sizeof "18446744073709551615"] = "whole";
    if (!user_may_see(page->viewer, slot->record->uid) &&
        !user_may_see(page->viewer, claimant->uid))
        return;
    if (claim->place != SLOTCOMM_WHOLE_SLOT)
        (void)snprintf(place, sizeof place, "%" PRIu64, claim->place);
    page_number(page, slot->record->id);
    page_text(page, place);
    page_text(page, claim->shared ? "shared" : "exclusive");
    page_text(page, claim->waits ? "waiting" : "holding");
    page_number(page, session_mark(claimant->session));
    page_number(page, claimant->uid);
    page_text(page, address_is_set(&claimant->node) ? address_format(&claimant->node).text : "");
}

static size_t visit_slot(struct page *page, const void *object) {
    const struct slot *slot = object;
    return 1 + (slot->references ? locks_visit(slot, claim_row, page) : 0);
}

static void lock_rows(struct page *page) {
    page_walk(page, RECORD_SLOT, visit_slot);
}

const struct topic LOCKS_TOPIC = {"locks", LOCK_COLUMNS, COUNT_OF(LOCK_COLUMNS), lock_rows};
