#include "client/group/launcher.h"

#include "client/core/wait.h"
#include "client/group/job.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_PATIENCE (300 * SECOND)

static const char RANK[] = "SLOTCOMM_RANK", SIZE[] = "SLOTCOMM_SIZE";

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

static int read_place(const slotcomm_join_options *options, const struct launcher *launcher,
                      struct invitation *out) {
    const char *rank = launcher ? launcher->rank : RANK, *size = launcher ? launcher->size : SIZE;
    int code = 0;
    out->rank = options->size ? options->rank : 0;
    out->size = options->size ?: 1;
    if (!options->size && (environment(rank) || environment(size)))
        code = read_number(rank, size, &out->rank) ?: read_number(size, rank, &out->size);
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

static const char *option_or(const char *option, const char *variable) {
    return option && *option ? option : environment(variable);
}

/* One file serves a cluster, so the other daemons' port is that of this node's. */
static uint16_t usual_port(const slotcomm_session *session) {
    return address_port(&session->who.node) ?: DEFAULT_PORT;
}

static int meet_at_head(slotcomm_session *session, const struct job *job, struct invitation *out) {
    int code = address_resolve(job->head, usual_port(session), &out->rendezvous);
    if (code)
        return fail(code, "%s, or set SLOTCOMM_RENDEZVOUS to a node of the job", error_sentence());
    /* A host's own name often stands for a loopback address, where its daemon does not listen. */
    if (address_is_loopback(&out->rendezvous))
        out->rendezvous = (struct address){0};
    return 0;
}

static int read_meeting(slotcomm_session *session, const slotcomm_join_options *options,
                        const struct launcher *launcher, struct invitation *out) {
    const char *name = option_or(options->name, "SLOTCOMM_GROUP");
    const char *rendezvous = option_or(options->rendezvous, "SLOTCOMM_RENDEZVOUS");
    bool needs_name = launcher && out->size > 1 && !name;
    bool needs_head = launcher && out->size > 1 && !rendezvous && !launcher->is_on_one_node();
    struct job job;
    if ((needs_name || needs_head) && !launcher->describe(&session->who.node, &job))
        return fail(SLOTCOMM_EINVAL,
                    "%s did not say which job this is; set SLOTCOMM_GROUP, and for several nodes "
                    "SLOTCOMM_RENDEZVOUS",
                    launcher->name);
    int code = read_name(session, needs_name ? job.name : name, out);
    if (!code && rendezvous)
        return address_resolve(rendezvous, usual_port(session), &out->rendezvous);
    return !code && needs_head ? meet_at_head(session, &job, out) : code;
}

int invitation_read(slotcomm_session *session, const slotcomm_join_options *options,
                    struct invitation *out) {
    const struct launcher *launcher =
        environment(RANK) || environment(SIZE) ? NULL : launcher_find();
    slotcomm_join_options wanted = {0};
    *out = (struct invitation){0};
    int code = options_read(&wanted, sizeof wanted, options) ?: read_place(&wanted, launcher, out);
    code = code ?: read_meeting(session, &wanted, launcher, out);
    uint64_t patience = MIN(wanted.timeout_ms, LONGEST_LIMIT_MS) * MILLISECOND;
    out->deadline = now_ns() + (patience ?: atomic_load(&session->time_limit) ?: DEFAULT_PATIENCE);
    return code;
}
