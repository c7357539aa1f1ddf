#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char sentence[MAX_SENTENCE];

void error_set(const char *format, ...) {
    char fresh[MAX_SENTENCE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    memcpy(sentence, fresh, strlen(fresh) + 1);
}

const char *error_sentence(void) {
    return sentence;
}

void error_set_system(const char *action) {
    const char *remedy = "";
    if (errno == EMFILE || errno == ENFILE)
        remedy = "; raise the limit on open files (ulimit -n)";
    else if (errno == ENOMEM || errno == ENOSPC)
        remedy = "; release slots, or raise the memory limit or vm.max_map_count";
    error_set("cannot %s: %s%s", action, strerrordesc_np(errno), remedy);
}

void error_keep(struct kept_error *kept, int code) {
    if (code && !kept->code)
        *kept = (struct kept_error){code, strdup(sentence)};
}

int error_take(struct kept_error *kept) {
    int code = kept->code;
    if (code)
        error_set("%s", kept->sentence ? kept->sentence : "the process is out of memory");
    free(kept->sentence);
    *kept = (struct kept_error){0};
    return code;
}
