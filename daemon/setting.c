#include "daemon/setting.h"

#include "daemon/amount.h"
#include "daemon/store.h"
#include "proto/error.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static uint64_t most_mappings(void) {
    char line[32] = "65530"; /* the kernel's default */
    FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
    if (file) {
        (void)!fgets(line, sizeof line, file);
        (void)fclose(file);
    }
    return strtoull(line, NULL, 10);
}

static const char *const CARRIERS[] = {"auto", "link", "fabric", NULL};
static const char *const PEER_PORTS[] = {"usual", "any", NULL};
static const char *const OCCASIONS[] = {"auto", "always", "never", NULL};
static const char *const LEVELS[] = {"error", "warning", "info", NULL};

#define FIELD(field) offsetof(struct config, field)
#define LIMITS(word, resource, for_user, for_node, what, ...)                                      \
    {"max-user-" word, for_user,   what " of one user", FIELD(limits[SCOPE_USER][resource]),       \
     .reloads = true,  __VA_ARGS__},                                                               \
    {                                                                                              \
        "max-node-" word, for_node, what " of all users", FIELD(limits[SCOPE_NODE][resource]),     \
            .reloads = true, __VA_ARGS__                                                           \
    }

/* A slot can take two records, so the highest limits together stay below the store's capacity. */
const struct setting SETTINGS[] = {
    {"socket", "", "where programs connect; by default the user's own, or the system's",
     FIELD(socket), .kind = SETTING_TEXT},
    {"listen", "", "serve other nodes too, at HOST, INTERFACE or SUBNET/BITS, and [:PORT]",
     FIELD(listen), .kind = SETTING_TEXT},
    {"port", "7117", "the port of links between daemons; 0 picks a free one", FIELD(port),
     .kind = SETTING_NUMBER, .most = UINT16_MAX},
    {"fabric-port", "auto", "the fabric's port; auto is 7118 beside 7117, else a free one",
     FIELD(fabric_port), .kind = SETTING_PORT, .most = UINT16_MAX},
    {"key-file", "/etc/slotcomm/cluster.key", "from `slotcomm keygen`", FIELD(key_files[0]),
     .kind = SETTING_TEXT, .reloads = true},
    {"second-key-file", "", "another key that is accepted, during a rotation", FIELD(key_files[1]),
     .kind = SETTING_TEXT, .reloads = true},
    {"provider", "", "the libfabric provider; by default verbs if it works, else tcp",
     FIELD(provider), .kind = SETTING_TEXT},
    {"small-ops", "auto", "what carries small operations: link, fabric or auto", FIELD(small_ops),
     .kind = SETTING_CHOICE, .choices = CARRIERS},
    {"peer-ports", "usual", "where any user can have the daemon call: usual or any",
     FIELD(peer_ports), .kind = SETTING_CHOICE, .choices = PEER_PORTS, .reloads = true},
    {"assist", "auto",
     "share large copies within the node: auto (on an idle core), always or never", FIELD(assist),
     .kind = SETTING_CHOICE, .choices = OCCASIONS},
    {"peer-timeout-ms", "3500", "how long another daemon may be silent; the same on all nodes",
     FIELD(peer_timeout_ms), .kind = SETTING_NUMBER, .least = 100, .most = 600000},
    {"log-level", "info", "error, warning or info", FIELD(log_level), .kind = SETTING_CHOICE,
     .choices = LEVELS, .reloads = true},
    LIMITS("bytes", RESOURCE_BYTES, "75%", "90%", "memory in slots", .kind = SETTING_SIZE,
           .most = INT64_MAX, .whole = uv_get_total_memory),
    LIMITS("slots", RESOURCE_SLOTS, "1000000", "2000000", "slots", .kind = SETTING_NUMBER,
           .most = STORE_CAPACITY / 8),
    LIMITS("sessions", RESOURCE_SESSIONS, "4096", "8192", "sessions", .kind = SETTING_NUMBER,
           .most = 1 << 16),
    LIMITS("handles", RESOURCE_REFERENCES, "4000000", "8000000", "handles, tokens and memberships",
           .kind = SETTING_NUMBER, .most = STORE_CAPACITY / 2),
    LIMITS("mappings", RESOURCE_MAPPINGS, "50%", "60%", "mappings for large and adopted slots",
           .kind = SETTING_NUMBER, .most = INT32_MAX, .whole = most_mappings),
};

static char **text_in(const struct setting *setting, struct config *of) {
    return (char **)((char *)of + setting->offset);
}

static uint64_t *number_in(const struct setting *setting, struct config *of) {
    return (uint64_t *)((char *)of + setting->offset);
}

/* How many letters must be added, dropped or changed. */
static size_t distance(const char *typed, const char *name) {
    size_t length = strlen(name), costs[length + 1];
    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (; *typed; typed++) {
        int letter = *typed == '_' ? '-' : tolower((unsigned char)*typed);
        size_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t changed = diagonal + (letter != name[i - 1]);
            diagonal = costs[i];
            costs[i] = MIN(changed, MIN(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[length];
}

const struct setting *setting_nearest(const char *name) {
    const struct setting *nearest = SETTINGS;
    for (const struct setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (distance(name, setting->name) < distance(name, nearest->name))
            nearest = setting;
    return nearest;
}

const struct setting *setting_find(const char *name) {
    const struct setting *nearest = setting_nearest(name);
    return distance(name, nearest->name) == 0 ? nearest : NULL;
}

const struct setting *setting_of_limit(enum scope scope, enum resource resource) {
    const struct setting *setting = SETTINGS;
    while (number_in(setting, &config) != &config.limits[scope][resource])
        setting++;
    return setting;
}

static int choose(const struct setting *setting, const char *text, uint64_t *out) {
    for (*out = 0; setting->choices[*out]; ++*out)
        if (strcasecmp(text, setting->choices[*out]) == 0)
            return 0;
    error_set("%s cannot be \"%s\"; write one of", setting->name, text);
    for (const char *const *choice = setting->choices; *choice; choice++)
        error_set("%s %s%s", error_sentence(), *choice, choice[1] ? "," : "");
    return SLOTCOMM_EINVAL;
}

static int count(const struct setting *setting, const char *text, uint64_t *out) {
    bool is_size = setting->kind == SETTING_SIZE;
    if (!amount_parse(text, is_size, setting->whole ? setting->whole() : 0, out))
        return fail(SLOTCOMM_EINVAL, "%s cannot be \"%s\"; write %s%s", setting->name, text,
                    is_size ? "a size such as 4G or 1.5 GiB" : "a whole number in plain digits",
                    setting->whole ? ", or a share up to 100%" : "");
    if (*out < setting->least)
        return fail(SLOTCOMM_EINVAL, "%s cannot be %s; write at least %" PRIu64, setting->name,
                    text, setting->least);
    if (*out > setting->most)
        return fail(SLOTCOMM_EINVAL, "%s cannot be %s; write at most %" PRIu64, setting->name, text,
                    setting->most);
    return 0;
}

int setting_assign(const struct setting *setting, const char *text, struct config *into) {
    text = *text ? text : setting->initial;
    if (setting->kind == SETTING_TEXT) {
        setting_free(setting, into);
        *text_in(setting, into) = *text ? must(strdup(text)) : NULL;
        return 0;
    }
    if (setting->kind == SETTING_PORT && strcasecmp(text, "auto") == 0) {
        *number_in(setting, into) = PORT_AUTOMATIC;
        return 0;
    }
    return (setting->choices ? choose : count)(setting, text, number_in(setting, into));
}

bool setting_agrees(const struct setting *setting, struct config *a, struct config *b) {
    if (setting->kind == SETTING_TEXT)
        return strcmp(*text_in(setting, a) ?: "", *text_in(setting, b) ?: "") == 0;
    return *number_in(setting, a) == *number_in(setting, b);
}

void setting_swap(const struct setting *setting, struct config *a, struct config *b) {
    struct config old = *a;
    if (setting->kind == SETTING_TEXT) {
        *text_in(setting, a) = *text_in(setting, b);
        *text_in(setting, b) = *text_in(setting, &old);
    } else {
        *number_in(setting, a) = *number_in(setting, b);
        *number_in(setting, b) = *number_in(setting, &old);
    }
}

void setting_free(const struct setting *setting, struct config *of) {
    if (setting->kind == SETTING_TEXT)
        free(*text_in(setting, of));
}

void settings_print(void) {
    for (const struct setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        printf("%s = ", setting->name);
        if (setting->kind == SETTING_TEXT)
            puts(*text_in(setting, &config) ?: "");
        else if (setting->kind == SETTING_CHOICE)
            puts(setting->choices[*number_in(setting, &config)]);
        else if (setting->kind == SETTING_PORT && *number_in(setting, &config) == PORT_AUTOMATIC)
            puts("auto");
        else
            printf("%" PRIu64 "\n", *number_in(setting, &config));
    }
}
