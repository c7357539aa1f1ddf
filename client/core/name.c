/* Publishing, opening and removing names. To open one is to look its token up and import that. */
#include "client/core/flush.h"
#include "client/core/wait.h"
#include <stdio.h>

/* A name can be replaced between the two steps, and a restart loses the first. */
enum { MOST_ATTEMPTS = 100 };

static int take_name(const char *name, struct message *request) {
    request->text = (struct bytes){name, strnlen(name, MAX_NAME + 1)};
    return name_check(request->text);
}

int slotcomm_publish(slotcomm_slot *slot, const char *name,
                     const slotcomm_publish_options *options) {
    slotcomm_publish_options wanted = {0};
    if (!slot || !name)
        return fail_null(slot ? "name" : "slot");
    int code = options_read(&wanted, sizeof wanted, options);
    struct message request = {.type = MESSAGE_PUBLISH,
                              .handle = slot->number,
                              .flag = wanted.replace,
                              .kind = wanted.audience,
                              .key = wanted.gid,
                              .access = wanted.access ?: SLOTCOMM_READ};
    code = code ?: take_name(name, &request);
    code = code ?: slotcomm_flush_slot(slot);
    return code ?: call(slot->session, &request, NULL, WAIT_FOREVER);
}

static int take_options(const slotcomm_open_options *options, struct message *request) {
    slotcomm_open_options wanted = {0};
    int code = options_read(&wanted, sizeof wanted, options);
    request->access = wanted.access;
    request->kind = wanted.whose;
    request->key = wanted.uid;
    if (!code &&
        ((unsigned)wanted.whose > SLOTCOMM_OF_ANYONE ||
         (wanted.access && wanted.access != SLOTCOMM_READ && wanted.access != SLOTCOMM_READ_WRITE)))
        return fail(SLOTCOMM_EINVAL,
                    "the options' access or whose is unknown; see slotcomm/name.h");
    return code;
}

static int take_host(slotcomm_session *session, struct bytes host, struct message *request) {
    char text[NI_MAXHOST];
    (void)snprintf(text, sizeof text, "%.*s", BYTES_AS_TEXT(host));
    return address_resolve(text, address_port(&session->who.node) ?: DEFAULT_PORT,
                           &request->address);
}

static int look_up_and_import(slotcomm_session *session, struct message request,
                              slotcomm_slot **out) {
    for (int attempts = 1;; attempts++) {
        struct reply reply;
        int code = call(session, &request, &reply, WAIT_LIMITED);
        reply_free(&reply);
        if (!code)
            code = slot_obtain(
                session, (struct message){.type = MESSAGE_IMPORT, .token = reply.message.token},
                WAIT_LIMITED, NULL, out);
        bool is_alias = address_is_set(&reply.message.address);
        if ((code != SLOTCOMM_ESTALE && !is_alias) || attempts == MOST_ATTEMPTS)
            return code;
        if (is_alias)
            request.address = reply.message.address;
    }
}

int slotcomm_open(slotcomm_session *session, const char *name, const slotcomm_open_options *options,
                  slotcomm_slot **out) {
    if (!name || !out)
        return fail_null(out ? "name" : "out");
    *out = NULL;
    struct message request = {.type = MESSAGE_LOOK_UP};
    const char *slash = strchr(name, '/');
    int code = session_check(session) ?: take_options(options, &request);
    code = code ?: take_name(slash ? slash + 1 : name, &request);
    if (!code && slash)
        code = take_host(session, (struct bytes){name, (size_t)(slash - name)}, &request);
    return code ?: look_up_and_import(session, request, out);
}

int slotcomm_open_scratch(slotcomm_session *session, const char *host, slotcomm_slot **out) {
    if (!host || !out)
        return fail_null(out ? "host" : "out");
    *out = NULL;
    struct message request = {.type = MESSAGE_LOOK_UP, .flag = true};
    int code = session_check(session) ?: take_host(session, bytes_of(host), &request);
    return code ?: look_up_and_import(session, request, out);
}

int slotcomm_remove(slotcomm_session *session, const char *name,
                    const slotcomm_open_options *options) {
    struct message request = {.type = MESSAGE_REMOVE};
    int code = name ? take_options(options, &request) : fail_null("name");
    code = code ?: take_name(name, &request);
    return code ?: call(session, &request, NULL, WAIT_FOREVER);
}
