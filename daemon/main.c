#include "daemon/config.h"
#include "daemon/keeper.h"
#include "daemon/log.h"
#include "daemon/memory/name.h"
#include "daemon/memory/scratch.h"
#include "daemon/peer/network.h"
#include "daemon/restart.h"
#include "daemon/service.h"
#include "daemon/session/listener.h"
#include "daemon/session/session.h"
#include "daemon/setting.h"
#include "daemon/turn.h"
#include <sodium.h>
#include <sys/resource.h>
#include <uv.h>

enum { EXIT_USAGE = 2 };

static void prepare_process(void) {
    /* A library that libfabric loads catches these before main, and hides crashes. */
    static const int HIJACKED[] = {SIGINT, SIGILL, SIGABRT, SIGBUS, SIGSEGV, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(HIJACKED); i++)
        (void)signal(HIJACKED[i], SIG_DFL);
    (void)signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void on_ending_signal(uv_signal_t *handle, int number) {
    log_info("ending on SIG%s", sigabbrev_np(number));
    service_stopping();
    if (keeper_is_there())
        restart_drain();
    else
        uv_stop(handle->loop);
}

static void on_hangup(uv_signal_t *handle, int number) {
    (void)handle, (void)number;
    if (config_reload(network_use_keys))
        log_error("kept the old settings: %s", error_sentence());
    else
        log_info("reloaded the limits, the log level and the keys");
}

static void serve(void) {
    static const int SIGNALS[] = {SIGTERM, SIGINT, SIGHUP};
    static uv_signal_t handlers[COUNT_OF(SIGNALS)];
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        uv_signal_init(uv_default_loop(), &handlers[i]);
        uv_signal_start(&handlers[i], SIGNALS[i] == SIGHUP ? on_hangup : on_ending_signal,
                        SIGNALS[i]);
        uv_unref((uv_handle_t *)&handlers[i]);
    }
    turns_start();
    log_info("serving %s", config.socket);
    service_ready();
    (void)puts("ready");
    (void)fflush(stdout);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    turns_stop();
}

static void shut_down(void) {
    listener_close();
    sessions_hang_up();
    network_close();
    while (fabric_poll()) /* collects what the lost peers' transfers held */
        continue;
    sessions_close();
    names_close();
    scratches_close();
    fabric_stop();
    /* Another signal stops the loop again, while sweeps still need the fabric and the store. */
    while (uv_run(uv_default_loop(), UV_RUN_DEFAULT))
        continue;
    fabric_close();
    store_close();
}

static int give_up(int status) {
    log_error("%s", error_sentence());
    listener_turn_away_waiting();
    return status;
}

int main(int argc, char **argv) {
    bool only_check = false;
    prepare_process();
    must(sodium_init() >= 0);
    if (config_parse(argc, argv, &only_check) || (only_check && network_check()))
        return give_up(EXIT_USAGE);
    if (only_check) {
        settings_print();
        return EXIT_SUCCESS;
    }
    keeper_open();
    if (store_open() || network_open() || listener_open(config.socket))
        return give_up(EXIT_FAILURE);
    restart_take_over();
    serve();
    names_log_persistent(keeper_is_there() ? "ends unless this is a restart" : "ends");
    if (!keeper_is_there()) /* otherwise all stays as it is, for the next run */
        shut_down();
    return EXIT_SUCCESS;
}
