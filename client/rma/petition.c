#include "client/rma/petition.h"

#include "client/core/wait.h"

int fail_no_room(const char *what) {
    return fail(SLOTCOMM_ELIMIT,
                "the slot's daemon has no room for another %s of this user; release something "
                "there, or raise its limits",
                what);
}

int petition(slotcomm_slot *slot, const struct op *op, unsigned thread) {
    struct {
        struct op op;
        struct op_preface preface;
    } whole = {*op, {.thread = thread}};
    uint64_t answer = 0;
    int code;
    if (slot->route) {
        code = route_ask(slot, op, &whole.preface, &answer);
    } else {
        struct reply reply;
        struct message request = {
            .type = MESSAGE_PETITION, .handle = slot->number, .data = {&whole, sizeof whole}};
        if ((code = call(slot->session, &request, &reply, WAIT_FOREVER)))
            return route_check(slot, op) ?: code;
        answer = reply.message.kind;
        reply_free(&reply);
    }
    return code ?: (int)MIN(answer, ANSWER_MALFORMED);
}

/* A client's store can pass its look at the bell (see bell.h). The round trip here, which comes
 * before the caller's next look at the slot, lasts far longer than a store stays unseen. */
int vigil_keep(slotcomm_slot *slot, uint64_t *news) {
    *news = UINT64_C(1) +
            atomic_load(slot->route ? &slot->session->page->nudges : &slot->header->vigils_ended);
    if (atomic_load(&slot->vigil_news) == *news)
        return 0;
    int answer = petition(slot, &(struct op){.kind = OP_WATCH}, 0);
    if (answer == ANSWER_DONE)
        atomic_store(&slot->vigil_news, *news);
    return answer <= ANSWER_DONE ? answer : fail_no_room("watch");
}
