/* The tables about the node as a whole: its status, its peers and its quotas. */
#include "daemon/config.h"
#include "daemon/peer/group.h"
#include "daemon/peer/probe.h"
#include "daemon/session/page.h"
#include <stdio.h>

static const slotcomm_column STATUS_COLUMNS[] = {
    COLUMN("version", TEXT),    COLUMN("pid", NUMBER),   COLUMN("uptime", SECONDS),
    COLUMN("socket", TEXT),     COLUMN("address", TEXT), COLUMN("provider", TEXT),
    COLUMN("sessions", NUMBER), COLUMN("slots", NUMBER), COLUMN("bytes", BYTES),
    COLUMN("groups", NUMBER),   COLUMN("peers", NUMBER), COLUMN("refusals", NUMBER),
};

static void status_rows(struct page *page) {
    const struct account *account = account_visible_to(page->viewer);
    page_text(page, SLOTCOMM_VERSION);
    page_number(page, (uint64_t)getpid());
    page_number(page, (now_ns() - store->started_at) / SECOND);
    page_text(page, config.socket);
    page_text(page, config.listen ? address_format(&store->address).text : "");
    page_text(page, fabric_provider());
    page_number(page, account->use[RESOURCE_SESSIONS]);
    page_number(page, account->use[RESOURCE_SLOTS] - account->leaving[RESOURCE_SLOTS]);
    page_number(page, account->use[RESOURCE_BYTES] - account->leaving[RESOURCE_BYTES]);
    page_number(page, groups_count(page->viewer));
    page_number(page, peers_count());
    page_number(page, quota_refusals());
}

const struct topic STATUS_TOPIC = {"status", STATUS_COLUMNS, COUNT_OF(STATUS_COLUMNS), status_rows};

static const slotcomm_column PEER_COLUMNS[] = {
    COLUMN("address", TEXT),    COLUMN("state", TEXT),    COLUMN("fabric", TEXT),
    COLUMN("small_ops", TEXT),  COLUMN("heard", SECONDS), COLUMN("sent", NUMBER),
    COLUMN("received", NUMBER),
};

static void peer_row(struct page *page, const struct peer *peer) {
    bool is_up = peer->state == PEER_UP;
    struct address fabric = is_up ? fabric_peer_address(peer->fabric_address) : (struct address){0};
    page_text(page, address_format(&peer->address).text);
    page_text(page, is_up ? "up" : peer->state == PEER_AWAY ? "away" : "dialling");
    page_text(page, address_is_set(&fabric) ? address_format(&fabric).text : "");
    page_text(page, !is_up ? "" : peer->streams_on_fabric ? "fabric" : "link");
    page_number(page, (now_ns() - peer->heard_at) / SECOND);
    page_number(page, peer->issued);
    page_number(page, peer->applied);
}

static void peer_rows(struct page *page) {
    for (const struct peer *peer = NULL; (peer = peer_next(peer));)
        peer_row(page, peer);
}

const struct topic PEERS_TOPIC = {"peers", PEER_COLUMNS, COUNT_OF(PEER_COLUMNS), peer_rows};

/* In the order of enum resource. */
static const slotcomm_column QUOTA_COLUMNS[1 + 2 * RESOURCE_COUNT] = {
    COLUMN("user", TEXT),           COLUMN("bytes", BYTES),         COLUMN("max_bytes", BYTES),
    COLUMN("slots", NUMBER),        COLUMN("max_slots", NUMBER),    COLUMN("sessions", NUMBER),
    COLUMN("max_sessions", NUMBER), COLUMN("handles", NUMBER),      COLUMN("max_handles", NUMBER),
    COLUMN("mappings", NUMBER),     COLUMN("max_mappings", NUMBER),
};

static void account_row(struct page *page, enum scope scope, const struct account *account) {
    char user[sizeof "4294967295"] = "all";
    if (scope == SCOPE_USER)
        (void)snprintf(user, sizeof user, "%u", account->uid);
    page_text(page, user);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        page_number(page, account->use[resource]);
        page_number(page, config.limits[scope][resource]);
    }
}

static void quota_rows(struct page *page) {
    account_row(page, SCOPE_NODE, node_account());
    for (const struct account *account = NULL; (account = account_next(account));)
        if (user_may_see(page->viewer, account->uid))
            account_row(page, SCOPE_USER, account);
}

const struct topic QUOTAS_TOPIC = {"quotas", QUOTA_COLUMNS, COUNT_OF(QUOTA_COLUMNS), quota_rows};
