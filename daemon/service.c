#include "daemon/service.h"

#include "daemon/config.h"
#include "daemon/store.h"
#include <systemd/sd-daemon.h>
#include <uv.h>

enum { FEEDS_PER_PERIOD = 4 };

static void on_feed_due(uv_timer_t *timer) {
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

void service_ready(void) {
    static uv_timer_t watchdog;
    uint64_t period;
    sd_notifyf(false, "READY=1\nSTATUS=Serving %s%s",
               config.listen ? "the cluster at " : "this node only",
               config.listen ? address_format(&store->address).text : "");
    if (sd_watchdog_enabled(false, &period) <= 0)
        return;
    uint64_t interval = MAX(period * MICROSECOND / MILLISECOND / FEEDS_PER_PERIOD, 1);
    uv_timer_init(uv_default_loop(), &watchdog);
    uv_timer_start(&watchdog, on_feed_due, interval, interval);
    uv_unref((uv_handle_t *)&watchdog);
}

void service_stopping(void) {
    sd_notify(false, "STOPPING=1");
}
