#include "daemon/restart.h"

#include "daemon/keeper.h"
#include "daemon/log.h"
#include "daemon/memory/lock.h"
#include "daemon/memory/name.h"
#include "daemon/peer/export.h"
#include "daemon/peer/guest.h"
#include "daemon/peer/network.h"
#include "daemon/peer/resume.h"
#include "daemon/session/lane.h"
#include "daemon/session/listener.h"
#include "daemon/session/promise.h"
#include "daemon/session/seat.h"
#include <inttypes.h>
#include <uv.h>

#define DRAIN_LIMIT (10 * SECOND)
enum { DRAIN_POLL_MS = 1 };

static struct claimant *find_claimant(uint64_t session, uint32_t uid, uint32_t peer) {
    return peer ? guest_restore(peer, session, uid) : claimant_marked(session_mark(session));
}

/* Each kind comes after those that its records name. */
static void rebuild(void) {
    segments_restore();
    slots_restore();
    grants_restore();
    names_restore();
    peers_restore();
    exports_restore();
    lessons_restore();
    sessions_restore();
    handles_restore();
    seats_restore();
    lanes_restore();
    locks_restore(find_claimant);
    promises_restore();
}

/* Each slot and segment has had one reference for the time of the rebuilding. */
static void end_unclaimed(void) {
    uint64_t cursor = 0;
    for (struct slot *slot; (slot = store_next(RECORD_SLOT, &cursor));)
        if (!slot->has_owner && !slot_persists(slot))
            slot_end(slot, slot->record->fate == FATE_LIVE ? FATE_DIED : slot->record->fate, NULL);
    cursor = 0;
    for (struct segment *segment; (segment = store_next(RECORD_SEGMENT, &cursor));)
        segment_unref(segment);
}

void restart_take_over(void) {
    bool inherits = store->used > 1;
    charges_waive_limits(true);
    rebuild();
    charges_waive_limits(false);
    store_sweep();
    keeper_sweep();
    end_unclaimed();
    if (inherits && !address_equal(&store->records_address, &store->address)) {
        log_warning("the address has changed, and sessions and tokens hold the old one; only "
                    "persistent slots are kept");
        sessions_end_all();
        while (peers_first())
            peer_lose(peers_first(), fail(SLOTCOMM_ENODE, "this daemon has a new address"));
    }
    store->records_address = store->address;
    peers_resume();
    if (inherits)
        log_info("took over %" PRIu64 " sessions and %" PRIu64 " slots",
                 node_account()->use[RESOURCE_SESSIONS], node_account()->use[RESOURCE_SLOTS]);
}

static uint64_t drain_deadline;

static void on_drain_poll(uv_timer_t *timer) {
    bool quiet = resume_part_from_all() && !sessions_owe_bytes();
    if (!quiet && now_ns() < drain_deadline)
        return;
    if (!quiet)
        log_warning("stopping with transfers or replies still under way");
    uv_stop(timer->loop);
}

void restart_drain(void) {
    static uv_timer_t timer;
    if (drain_deadline)
        return;
    drain_deadline = now_ns() + DRAIN_LIMIT;
    listener_close();
    network_stop_accepting();
    sessions_pause();
    uv_timer_init(uv_default_loop(), &timer);
    uv_timer_start(&timer, on_drain_poll, 0, DRAIN_POLL_MS);
}
