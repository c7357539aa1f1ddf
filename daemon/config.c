#include "daemon/config.h"

#include "daemon/config_file.h"
#include "daemon/setting.h"
#include "proto/error.h"
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

struct config config;

static const char *path;
static bool path_is_default;
static const char *flags[SETTING_COUNT];

static void print_help(void) {
    puts("Usage: slotcommd [OPTION...]\n"
         "Owns this node's slots and fabric endpoint. Prints \"ready\" once it serves.\n\n"
         "  --config FILE          read settings from FILE (default, for the system's daemon:\n"
         "                         " SYSTEM_CONFIG ")\n"
         "  --check-config [FILE]  check the settings and keys, print the settings and exit\n"
         "  --help, --version\n\n"
         "Settings, which override the file's (see slotcommd.conf(5)):");
    for (const struct setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        printf("  --%-20s %s%s%s%s\n", setting->name, setting->help, *setting->initial ? " (" : "",
               setting->initial, *setting->initial ? ")" : "");
}

static int take_option(int option, const char *word, bool *only_check) {
    switch (option) {
    case 'f':
        path = optarg;
        return 0;
    case 'c':
        *only_check = true;
        path = optarg ?: path;
        return 0;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'v':
        exit(puts("slotcommd " SLOTCOMM_VERSION) < 0);
    case ':':
        return fail(SLOTCOMM_EINVAL, "%s needs a value; see slotcommd --help", word);
    default:
        return fail(SLOTCOMM_EINVAL, "unknown option %s; see slotcommd --help", word);
    }
}

static int read_command_line(int argc, char **argv, bool *only_check) {
    enum { FIRST_SETTING = 256 };
    struct option options[SETTING_COUNT + 5] = {[SETTING_COUNT] = {"help", no_argument, NULL, 'h'},
                                                {"version", no_argument, NULL, 'v'},
                                                {"config", required_argument, NULL, 'f'},
                                                {"check-config", optional_argument, NULL, 'c'}};
    for (int i = 0; i < SETTING_COUNT; i++)
        options[i] = (struct option){SETTINGS[i].name, required_argument, NULL, FIRST_SETTING + i};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option >= FIRST_SETTING)
            flags[option - FIRST_SETTING] = optarg;
        else if (take_option(option, argv[optind - 1], only_check))
            return SLOTCOMM_EINVAL;
    }
    if (*only_check && !path && optind < argc)
        path = argv[optind++];
    if (optind < argc)
        return fail(SLOTCOMM_EINVAL, "unexpected \"%s\"; see slotcommd --help", argv[optind]);
    return 0;
}

static int assemble(struct config *into) {
    int code = 0;
    for (size_t i = 0; i < SETTING_COUNT && !code; i++)
        code = setting_assign(&SETTINGS[i], "", into);
    if (!code && config_path())
        code = config_file_read(path, into);
    for (size_t i = 0; i < SETTING_COUNT && !code; i++)
        if (flags[i] && (code = setting_assign(&SETTINGS[i], flags[i], into)))
            error_set("--%s", error_sentence());
    return code;
}

int config_parse(int argc, char **argv, bool *only_check) {
    int code = read_command_line(argc, argv, only_check);
    if (code)
        return code;
    /* A daemon on another socket must not take the system's ports, nor need its key. */
    bool is_system = geteuid() == 0 || sd_listen_fds(false) > 0 || *only_check;
    path_is_default = !path && is_system && !flags[setting_find("socket") - SETTINGS];
    if (path_is_default)
        path = SYSTEM_CONFIG;
    code = assemble(&config);
    if (!config.socket) {
        char own[PATH_MAX];
        user_socket_path(own, sizeof own);
        config.socket = must(strdup(is_system ? SYSTEM_SOCKET : own));
    }
    if (!code)
        log_set_level((enum log_level)config.log_level);
    return code;
}

int config_reload(int (*use_keys)(char *const files[MAX_KEYS])) {
    struct config fresh = {0};
    int code = assemble(&fresh) ?: use_keys(fresh.key_files);
    fresh.socket = fresh.socket ?: must(strdup(config.socket));
    for (const struct setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        if (!code && setting->reloads)
            setting_swap(setting, &config, &fresh);
        else if (!code && !setting_agrees(setting, &config, &fresh))
            log_warning("%s has changed, which takes a restart", setting->name);
        setting_free(setting, &fresh);
    }
    log_set_level((enum log_level)config.log_level);
    return code;
}

const char *config_path(void) {
    return path_is_default && access(path, F_OK) && errno == ENOENT ? NULL : path;
}
