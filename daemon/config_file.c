#include "daemon/config_file.h"

#include "daemon/setting.h"
#include "proto/error.h"
#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct reading {
    FILE *file;
    struct config *into;
    char *text;
    size_t capacity;
    int line, code;
    int lines[SETTING_COUNT]; /* where each was set */
};

static void cut_comment(char *text) {
    for (char *at = text; *at; at++)
        if ((*at == '#' || *at == ';') && (at == text || isspace((unsigned char)at[-1]))) {
            *at = '\0';
            return;
        }
}

/* Gives inih one line without its comment and indentation, which it would take for more of the
 * previous value. */
static char *next_line(char *out, int room, void *context) {
    static const char MARK[] = "\xef\xbb\xbf", NO_BREAK_SPACE[] = "\xc2\xa0";
    struct reading *reading = context;
    ssize_t size = reading->code ? -1 : getline(&reading->text, &reading->capacity, reading->file);
    if (size < 0)
        return NULL;
    reading->line++;
    char *text = reading->text, *end = text + strcspn(text, "\r\n");
    if (end + strspn(end, "\r\n") != text + size) {
        reading->code = fail(SLOTCOMM_EINVAL, "this is no line of plain text; save the file as "
                                              "UTF-8, with LF or CRLF line ends");
        return NULL;
    }
    *end = '\0';
    text += strncmp(text, MARK, strlen(MARK)) == 0 ? strlen(MARK) : 0;
    for (char *space = text; (space = strstr(space, NO_BREAK_SPACE));) /* pasted from a page */
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    text += strspn(text, " \t");
    cut_comment(text);
    if (snprintf(out, (size_t)room, "%s\n", text) < room - 1)
        return out;
    reading->code = fail(SLOTCOMM_EINVAL, "the line is too long; use at most %d bytes", room - 3);
    return NULL;
}

static int assign(struct reading *reading, const char *section, const char *key,
                  const char *value) {
    const struct setting *setting = setting_find(key);
    if (*section && strcasecmp(section, "slotcommd") != 0)
        return fail(SLOTCOMM_EINVAL, "there is no section [%s]; remove its heading", section);
    if (!setting)
        return fail(SLOTCOMM_EINVAL, "there is no setting \"%s\"; did you mean %s?", key,
                    setting_nearest(key)->name);
    int *line = &reading->lines[setting - SETTINGS];
    if (*line)
        return fail(SLOTCOMM_EINVAL, "%s was set on line %d already; keep one of them",
                    setting->name, *line);
    *line = reading->line;
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    char *bare = must(strndup(value + quoted, length - 2 * quoted));
    int code = setting_assign(setting, bare, reading->into);
    free(bare);
    return code;
}

static int on_pair(void *context, const char *section, const char *key, const char *value) {
    struct reading *reading = context;
    reading->code = assign(reading, section, key, value);
    return true;
}

int config_file_read(const char *path, struct config *into) {
    struct reading reading = {.file = fopen(path, "re"), .into = into};
    int malformed = reading.file ? ini_parse_stream(next_line, &reading, on_pair, &reading) : 0;
    int code = 0;
    if (!reading.file || ferror(reading.file))
        code = fail(SLOTCOMM_EINVAL, "cannot read %s: %s", path, strerrordesc_np(errno));
    else if (malformed)
        code = fail(SLOTCOMM_EINVAL, "%s:%d: write KEY = VALUE, or begin a comment with #", path,
                    malformed);
    else if (reading.code)
        code = fail(reading.code, "%s:%d: %s", path, reading.line, error_sentence());
    free(reading.text);
    if (reading.file)
        (void)fclose(reading.file);
    return code;
}
