#include "daemon/config.h"
#include "daemon/log.h"
#include "daemon/peer/network.h"
#include "daemon/session/listener.h"
#include "daemon/session/session.h"
#include "daemon/turn.h"
#include <sodium.h>
#include <sys/resource.h>
#include <uv.h>

enum { EXIT_USAGE = 2 };

static const int ENDING_SIGNALS[] = {SIGTERM, SIGINT};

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
    uv_stop(handle->loop);
}

static void serve(void) {
    static uv_signal_t handlers[COUNT_OF(ENDING_SIGNALS)];
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        uv_signal_init(uv_default_loop(), &handlers[i]);
        uv_signal_start(&handlers[i], on_ending_signal, ENDING_SIGNALS[i]);
        uv_unref((uv_handle_t *)&handlers[i]);
    }
    turns_start();
    log_info("serving %s", config.socket);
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
    fabric_stop();
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    fabric_close();
    store_close();
}

int main(int argc, char **argv) {
    prepare_process();
    if (config_parse(argc, argv)) {
        log_error("%s", error_sentence());
        return EXIT_USAGE;
    }
    must(sodium_init() >= 0);
    users_open();
    if (store_open() || network_open() || listener_open(config.socket)) {
        log_error("%s", error_sentence());
        return EXIT_FAILURE;
    }
    serve();
    shut_down();
    return EXIT_SUCCESS;
}
