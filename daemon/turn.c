#include "daemon/turn.h"

#include "daemon/fabric/fabric.h"
#include "daemon/peer/stream.h"
#include "daemon/session/assist.h"
#include "daemon/session/lane.h"
#include "proto/idle.h"
#include <uv.h>

#define REPLY_TIME (40 * MICROSECOND)
/* Clients that kept the core for longer have work, and are not just waiting for the reply. */
#define SHORT_ABSENCE (20 * MICROSECOND)

static uv_prepare_t before_poll;
static uv_idle_t awake; /* while it is active, the loop polls without blocking */
static struct idle idle;
static uint64_t asleep_since;
static uint64_t reply_due; /* until then, what was sent for a client is worth keeping the core */
static bool delivered;

void turn_note_delivery(void) {
    delivered = true;
}

bool turn_is_owed(void) {
    return delivered;
}

static bool work(void) {
    bool submitted = lanes_turn(), worked = submitted;
    worked |= peers_turn();
    worked |= fabric_poll();
    worked |= sessions_turn();
    if (worked)
        peers_turn();
    if (submitted && idle.absence < SHORT_ABSENCE)
        reply_due = now_ns() + REPLY_TIME;
    worked |= streams_were_heard();
    worked = worked || assists_turn();
    if (worked)
        idle_reset(&idle);
    return worked;
}

static void stay_awake(uv_idle_t *handle) {
    (void)handle;
}

static void on_turn(uv_prepare_t *handle) {
    (void)handle;
    if (asleep_since) {
        idle_slept(&idle, now_ns() - asleep_since);
        idle_reset(&idle);
        asleep_since = 0;
        uv_idle_start(&awake, stay_awake);
    }
    bool worked = work();
    if (!delivered && (worked || assists_are_watched() || (reply_due && now_ns() < reply_due)))
        return;
    delivered = false;
    reply_due = 0;
    if (idle_pause_polling(&idle)) {
        work();
    } else if (!worked && lanes_park() && fabric_may_sleep()) {
        asleep_since = now_ns();
        uv_idle_stop(&awake);
    }
}

void turns_start(void) {
    uv_prepare_init(uv_default_loop(), &before_poll);
    uv_prepare_start(&before_poll, on_turn);
    uv_idle_init(uv_default_loop(), &awake);
    uv_idle_start(&awake, stay_awake);
}

void turns_stop(void) {
    uv_close((uv_handle_t *)&before_poll, NULL);
    uv_close((uv_handle_t *)&awake, NULL);
}
