#include "client/group/launcher.h"

#include "client/core/wait.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_PATIENCE (300 * SECOND)

static int read_number(const char *variable, const char *partner, int *out) {
    const char *text = environment(variable);
    if (!text)
        return fail(SLOTCOMM_EINVAL, "%s is set but %s is not; set both or neither", partner,
                    variable);
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || value < 0 || value > INT32_MAX)
        return fail(SLOTCOMM_EINVAL, "%s is \"%s\"; set it to a whole number, 0 or more", variable,
                    text);
    *out = (int)value;
    return 0;
}

static int read_place(const slotcomm_join_options *options, struct invitation *out) {
    static const char RANK[] = "SLOTCOMM_RANK", SIZE[] = "SLOTCOMM_SIZE";
    int code = 0;
    out->rank = options->size ? options->rank : 0;
    out->size = options->size ?: 1;
    if (!options->size && (environment(RANK) || environment(SIZE)))
        code = read_number(RANK, SIZE, &out->rank) ?: read_number(SIZE, RANK, &out->size);
    if (!code && (out->rank < 0 || out->rank >= out->size))
        code =
            fail(SLOTCOMM_EINVAL,
                 "there is no rank %d in a group of size %d; ranks count from 0 to the size less 1",
                 out->rank, out->size);
    if (!code && out->size > MAX_RANKS)
        code = fail(SLOTCOMM_ELIMIT, "a group of %d ranks is past the limit of %d; use fewer",
                    out->size, MAX_RANKS);
    return code;
}

static int read_name(slotcomm_session *session, const char *name, struct invitation *out) {
    if (name && strlen(name) > MAX_NAME)
        return fail(SLOTCOMM_EINVAL, "the group's name has %zu bytes; use at most %d", strlen(name),
                    MAX_NAME);
    /* A default name would let two unrelated jobs join each other. */
    if (!name && out->size > 1)
        return fail(SLOTCOMM_EINVAL,
                    "a group of %d ranks needs a name; set SLOTCOMM_GROUP or the name option",
                    out->size);
    if (out->size > 1)
        (void)snprintf(out->name, sizeof out->name, "%s", name);
    else
        (void)snprintf(out->name, sizeof out->name, "alone-%" PRIx64 "-%" PRIu64,
                       session->who.session, atomic_fetch_add(&session->last_serial, 1));
    return 0;
}

int invitation_read(slotcomm_session *session, const slotcomm_join_options *options,
                    struct invitation *out) {
    slotcomm_join_options wanted = {0};
    *out = (struct invitation){0};
    int code = options_read(&wanted, sizeof wanted, options) ?: read_place(&wanted, out);
    code =
        code
            ?: read_name(session,
                         wanted.name && *wanted.name ? wanted.name : environment("SLOTCOMM_GROUP"),
                         out);
    const char *rendezvous = wanted.rendezvous && *wanted.rendezvous
                                 ? wanted.rendezvous
                                 : environment("SLOTCOMM_RENDEZVOUS");
    if (!code && rendezvous)
        code = address_resolve(rendezvous, &out->rendezvous);
    uint64_t patience = MIN(wanted.timeout_ms, LONGEST_LIMIT_MS) * MILLISECOND;
    out->deadline = now_ns() + (patience ?: atomic_load(&session->time_limit) ?: DEFAULT_PATIENCE);
    return code;
}
