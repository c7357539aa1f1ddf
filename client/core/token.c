/* Promoting, revoking and importing. */
#include "client/core/slot.h"
#include "client/core/wait.h"

static struct token token_from(const slotcomm_token *opaque) {
    struct token token;
    memcpy(&token, opaque, sizeof token);
    return token;
}

static int check_not_wrapped(const slotcomm_slot *slot) {
    if (slot->number)
        return 0;
    return fail(SLOTCOMM_EWRAPPED, "wrapped memory cannot be promoted, because the daemon does not "
                                   "own it; use slotcomm_alloc or slotcomm_adopt");
}

int slot_promote(slotcomm_slot *slot, slotcomm_access access, uint64_t deadline,
                 struct token *out) {
    struct reply reply;
    struct message request = {.type = MESSAGE_PROMOTE, .handle = slot->number, .access = access};
    int code = check_not_wrapped(slot) ?: call(slot->session, &request, &reply, deadline);
    if (code)
        return code;
    *out = reply.message.token;
    reply_free(&reply);
    return 0;
}

int slotcomm_promote(slotcomm_slot *slot, slotcomm_access access, slotcomm_token *out) {
    struct token token;
    int code = !slot  ? fail_null("slot")
               : !out ? fail_null("out")
                      : slot_promote(slot, access, WAIT_LIMITED, &token);
    if (!code)
        memcpy(out, &token, sizeof token);
    return code;
}

int slot_revoke(slotcomm_session *session, const slotcomm_slot *slot, const struct token *token) {
    struct message request = {
        .type = MESSAGE_REVOKE, .handle = slot ? slot->number : 0, .token = *token};
    return call(session, &request, NULL, WAIT_FOREVER);
}

int slotcomm_revoke(slotcomm_slot *slot, const slotcomm_token *token) {
    if (!slot || !token)
        return fail_null(slot ? "token" : "slot");
    if (slot->number && !slot->owned)
        return fail(SLOTCOMM_EINVAL,
                    "only a slot's owner can revoke its tokens; release the handle instead");
    struct token known = token_from(token);
    return check_not_wrapped(slot) ?: slot_revoke(slot->session, slot, &known);
}

int slotcomm_import(slotcomm_session *session, const slotcomm_token *token, slotcomm_slot **out) {
    if (!token || !out)
        return fail_null(out ? "token" : "out");
    return slot_obtain(session,
                       (struct message){.type = MESSAGE_IMPORT, .token = token_from(token)},
                       WAIT_LIMITED, NULL, out);
}

int slotcomm_token_to_text(const slotcomm_token *token, char text[SLOTCOMM_TOKEN_TEXT_SIZE]) {
    if (!token || !text)
        return fail_null(text ? "token" : "text");
    struct token known = token_from(token);
    int code = token_check(&known);
    if (!code)
        token_to_text(&known, text);
    return code;
}

int slotcomm_token_from_text(const char *text, slotcomm_token *out) {
    struct token token;
    int code = !text ? fail_null("text") : !out ? fail_null("out") : token_from_text(text, &token);
    if (!code)
        memcpy(out, &token, sizeof token);
    return code;
}
