#include "daemon/peer/inquiry.h"

#include "daemon/memory/name.h"
#include "daemon/memory/scratch.h"
#include "daemon/peer/stream.h"
#include <utlist.h>

struct inquiry {
    struct inquiry *prev, *next;
    uint64_t id;
    inquiry_callback *answered;
    void *context;
};

void inquiry_send(struct peer *peer, struct message inquiry, inquiry_callback *answered,
                  void *context) {
    struct inquiry *waiting = NEW(struct inquiry);
    *waiting = (struct inquiry){.id = store_new_id(), .answered = answered, .context = context};
    DL_APPEND(peer->inquiries, waiting);
    inquiry.type = PEER_LOOK_UP;
    inquiry.id = waiting->id;
    stream_tell(peer, &inquiry);
}

void inquiry_serve(struct peer *peer, const struct message *message) {
    struct message answer = {.type = PEER_FOUND, .id = message->id};
    message_set_error(&answer, message->flag ? scratch_lend((uint32_t)message->user, &answer.token)
                                             : name_look_up(message, &answer.token));
    stream_tell(peer, &answer);
}

static void end(struct peer *peer, struct inquiry *inquiry, int code, struct message fields) {
    DL_DELETE(peer->inquiries, inquiry);
    inquiry->answered(inquiry->context, code, &fields);
    free(inquiry);
}

void inquiry_take_answer(struct peer *peer, const struct message *message) {
    struct inquiry *inquiry;
    DL_SEARCH_SCALAR(peer->inquiries, inquiry, id, message->id);
    if (inquiry)
        end(peer, inquiry, message_error(message), (struct message){.token = message->token});
}

void inquiries_fail(struct peer *peer) {
    while (peer->inquiries)
        end(peer, peer->inquiries,
            peer->state == PEER_LOST ? peer_error(peer)
                                     : fail(SLOTCOMM_ESTALE, "a daemon restarted; ask again"),
            (struct message){.address = peer->real_address});
}
