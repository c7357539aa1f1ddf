/* The table of settings. Each is a key of the file and an option of the command line. */
#pragma once

#include "daemon/config.h"

enum setting_kind { SETTING_TEXT, SETTING_CHOICE, SETTING_PORT, SETTING_NUMBER, SETTING_SIZE };

struct setting {
    const char *name, *initial, *help;
    size_t offset; /* in struct config, of a char * for text and else of a uint64_t */
    enum setting_kind kind;
    bool reloads;
    const char *const *choices; /* ends with NULL */
    uint64_t least, most;
    uint64_t (*whole)(void); /* what 100% stands for, if a share may be given */
};

enum { SETTING_COUNT = 12 + SCOPE_COUNT * RESOURCE_COUNT };
extern const struct setting SETTINGS[SETTING_COUNT];

/* Ignores case, and takes _ for -. NULL if there is none. */
const struct setting *setting_find(const char *name);
const struct setting *setting_nearest(const char *name);
const struct setting *setting_of_limit(enum scope scope, enum resource resource);

/* Empty text stands for the default. An error's sentence begins with the setting's name. */
int setting_assign(const struct setting *setting, const char *text, struct config *into);

bool setting_agrees(const struct setting *setting, struct config *a, struct config *b);
void setting_swap(const struct setting *setting, struct config *a, struct config *b);
void setting_free(const struct setting *setting, struct config *of);

/* Prints `config` as a file that would give it. */
void settings_print(void);
