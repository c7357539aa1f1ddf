#include "daemon/peer/handshake.h"

#include "daemon/config.h"
#include "daemon/fabric/fabric.h"
#include "daemon/keeper.h"
#include "daemon/log.h"
#include "daemon/peer/key.h"
#include "daemon/store.h"
#include <sodium.h>
#include <sys/resource.h>
#include <utlist.h>
#include <uv.h>

enum { MAX_GREETING_FRAME = 1024, REDIAL_MS = 100 };

enum verdict {
    VERDICT_ACCEPTED,
    VERDICT_UNFIT,   /* the dialler finds the reason in the card */
    VERDICT_ALIAS,   /* the address that was dialled is not the one in the acceptor's tokens */
    VERDICT_CROSSED, /* the two have, or are about to have, another link */
};

struct greeting {
    uv_timer_t timer; /* an acceptor's deadline, or a dialler's pause before it tries again */
    enum side side;
    struct peer *peer; /* of a dialler */
    struct watch *watch;
    struct buffer in;
    uint8_t nonces[2][NONCE_SIZE];
    bool keyed;
    size_t which_key;
    struct link_key key;
    struct greeting *prev, *next;
};

static struct greeting *greetings;
static size_t callers; /* how many of them are an acceptor's */
static bool closed;

static void on_timer_closed(uv_handle_t *timer) {
    struct greeting *greeting = (struct greeting *)timer;
    buffer_free(&greeting->in);
    free(greeting);
}

/* Its memory lasts until the loop's next turn. */
static void end(struct greeting *greeting) {
    if (greeting->peer)
        greeting->peer->dialling = NULL;
    watch_close(greeting->watch);
    greeting->watch = NULL;
    callers -= greeting->side == SIDE_ACCEPTOR;
    DL_DELETE(greetings, greeting);
    uv_close((uv_handle_t *)&greeting->timer, on_timer_closed);
}

static void give_up(struct greeting *greeting, int code) {
    if (greeting->peer)
        peer_miss(greeting->peer, code);
    else
        end(greeting);
}

/* A fresh socket takes these few bytes whole. If it is broken, the next read says so. */
static void say(const struct greeting *greeting, const struct message *message) {
    struct buffer out = {0};
    must(frame_encode(&out, message));
    (void)send(watch_fd(greeting->watch), buffer_data(&out), buffer_size(&out), MSG_NOSIGNAL);
    buffer_free(&out);
}

static void say_nonce(struct greeting *greeting) {
    uint8_t *nonce = greeting->nonces[greeting->side];
    randombytes_buf(nonce, NONCE_SIZE);
    say(greeting, &(struct message){.type = PEER_NONCE, .data = {nonce, NONCE_SIZE}});
}

static bool prefers_link(void) {
    return config.small_ops == SMALL_OPS_AUTOMATIC ? fabric_is_sockets()
                                                   : config.small_ops == SMALL_OPS_LINK;
}

/* `known` is the other side, or NULL. */
static void say_card(const struct greeting *greeting, const struct peer *known,
                     enum verdict verdict) {
    struct buffer plain = {0}, sealed = {0};
    struct message card = {.type = PEER_CARD,
                           .version = PROTOCOL_VERSION,
                           .who = {.session = store->incarnation, .node = store->address},
                           .text = bytes_of(fabric_provider()),
                           .data = fabric_name(),
                           .route = prefers_link(),
                           .kind = verdict,
                           .key = known && known->state == PEER_AWAY ? known->record->bond : 0,
                           .size = keeper_is_there()};
    if (greeting->peer)
        card.address = greeting->peer->address;
    must(frame_encode(&plain, &card));
    key_seal(&greeting->key, greeting->side,
             (struct bytes){buffer_data(&plain), buffer_size(&plain)}, &sealed);
    say(greeting, &(struct message){.type = PEER_SEALED,
                                    .data = {buffer_data(&sealed), buffer_size(&sealed)}});
    buffer_free(&plain);
    buffer_free(&sealed);
}

static int check_fit(const struct message *card) {
    const char *provider = fabric_provider();
    int code = version_check(card->version, "it");
    if (!code && !bytes_spell(card->text, provider))
        code = fail(SLOTCOMM_EPROTOCOL,
                    "it uses the provider %.*s and this daemon %s; give both the same --provider, "
                    "such as \"tcp;ofi_rxm\", which every libfabric has",
                    BYTES_AS_TEXT(card->text), provider);
    return code;
}

static void establish(struct greeting *greeting, const struct message *card) {
    struct credentials credentials = {.address = card->who.node,
                                      .incarnation = card->who.session,
                                      .cookie = greeting->key.cookie,
                                      .fabric_name = card->data,
                                      .bond = card->key,
                                      .has_store = card->size,
                                      .streams_on_fabric = !card->route || !prefers_link(),
                                      .guards_fabric = card->version > PROTOCOL_MAJOR << 16,
                                      .accepted = greeting->side == SIDE_ACCEPTOR};
    struct watch *link = greeting->watch;
    greeting->watch = NULL;
    end(greeting);
    peer_establish(&credentials, link,
                   (struct bytes){buffer_data(&greeting->in), buffer_size(&greeting->in)});
}

/* Whether nothing of its last link is left to be taken for part of the next. */
static bool is_clear(const struct peer *peer) {
    return !peer->just_broke && !peer->chunks_pending && !peer->sends_pending;
}

static enum verdict judge(const struct message *card) {
    if (check_fit(card)) {
        log_warning("refused the daemon at %s: %s", address_format(&card->who.node).text,
                    error_sentence());
        return VERDICT_UNFIT;
    }
    if (address_equal(&card->who.node, &store->address) !=
        (card->who.session == store->incarnation))
        return VERDICT_UNFIT;
    if (!address_equal(&card->address, &store->address))
        return VERDICT_ALIAS;
    if (address_equal(&card->who.node, &store->address)) /* no link may replace its own */
        return VERDICT_UNFIT;
    /* If both dial at once, the lower incarnation's call stands. */
    const struct peer *known = peer_find(&card->who.node);
    bool crossed = known && (known->state == PEER_UP
                                 ? known->incarnation == card->who.session
                                 : !is_clear(known) ||
                                       (known->dialling && store->incarnation < card->who.session));
    return crossed ? VERDICT_CROSSED : VERDICT_ACCEPTED;
}

static void answer_card(struct greeting *greeting, const struct message *card) {
    enum verdict verdict = judge(card);
    say_card(greeting, peer_find(&card->who.node), verdict);
    if (verdict == VERDICT_ACCEPTED)
        establish(greeting, card);
    else
        end(greeting);
}

static void on_redial(uv_timer_t *timer) {
    struct peer *peer = ((struct greeting *)timer)->peer;
    handshake_abandon(peer);
    handshake_dial(peer);
}

static void take_verdict(struct greeting *greeting, const struct message *card) {
    int code = check_fit(card);
    if (code) {
        give_up(greeting, code);
    } else if (card->kind == VERDICT_ACCEPTED &&
               !address_equal(&card->who.node, &greeting->peer->address)) {
        give_up(greeting, fail(SLOTCOMM_EPROTOCOL, "it answers as %s; check its --listen address",
                               address_format(&card->who.node).text));
    } else if (card->kind == VERDICT_ACCEPTED) {
        establish(greeting, card);
    } else if (card->kind == VERDICT_CROSSED) {
        watch_close(greeting->watch);
        greeting->watch = NULL;
        uv_timer_start(&greeting->timer, on_redial, REDIAL_MS, 0);
    } else if (card->kind == VERDICT_ALIAS) {
        greeting->peer->real_address = card->who.node;
        give_up(greeting,
                fail(SLOTCOMM_ENODE, "it goes by %s", address_format(&card->who.node).text));
    } else {
        give_up(greeting, fail(SLOTCOMM_EPROTOCOL, "it goes by the same address as this daemon; "
                                                   "give each its own --listen address"));
    }
}

/* An acceptor answers with whichever of its keys the dialler used. */
static bool unseal(struct greeting *greeting, struct bytes sealed, struct buffer *plain) {
    while (!key_unseal(&greeting->key, !greeting->side, sealed, plain)) {
        if (greeting->side == SIDE_DIALLER || ++greeting->which_key >= keys_count())
            return false;
        greeting->key = key_derive(greeting->which_key, greeting->nonces);
    }
    return true;
}

static void dial_with_next_key(struct greeting *refused) {
    struct peer *peer = refused->peer;
    handshake_abandon(peer);
    handshake_dial(peer);
    if (peer->dialling)
        peer->dialling->which_key = refused->which_key + 1;
}

static void take_sealed(struct greeting *greeting, struct bytes sealed) {
    struct buffer plain = {0};
    struct message card;
    if (greeting->peer && !sealed.size && greeting->which_key + 1 < keys_count()) {
        dial_with_next_key(greeting);
    } else if (!unseal(greeting, sealed, &plain) ||
               frame_decode(buffer_data(&plain), buffer_size(&plain), MAX_GREETING_FRAME, &card) <=
                   0) {
        if (!greeting->peer)
            say(greeting, &(struct message){.type = PEER_SEALED});
        give_up(greeting, fail(SLOTCOMM_EAUTH, "it holds another cluster key; give every daemon "
                                               "the same --key-file"));
    } else if (greeting->peer) {
        take_verdict(greeting, &card);
    } else {
        answer_card(greeting, &card);
    }
    buffer_free(&plain);
}

static void take_nonce(struct greeting *greeting, struct bytes nonce) {
    memcpy(greeting->nonces[!greeting->side], nonce.data, NONCE_SIZE);
    if (greeting->side == SIDE_ACCEPTOR)
        say_nonce(greeting);
    greeting->key = key_derive(greeting->which_key, greeting->nonces);
    greeting->keyed = true;
    if (greeting->side == SIDE_DIALLER)
        say_card(greeting, greeting->peer, VERDICT_ACCEPTED);
}

static void on_readable(void *context, int events) {
    (void)events;
    struct greeting *greeting = context;
    struct buffer *in = &greeting->in;
    if (!watch_receive(greeting->watch, in, MAX_GREETING_FRAME))
        give_up(greeting, fail(SLOTCOMM_ENODE, "it closed the connection"));
    while (greeting->watch) {
        struct message message;
        ssize_t size = frame_decode(buffer_data(in), buffer_size(in), MAX_GREETING_FRAME, &message);
        if (size == 0)
            return;
        buffer_consume(in, (size_t)MAX(size, 0));
        if (size > 0 && !greeting->keyed && message.type == PEER_NONCE &&
            message.data.size == NONCE_SIZE)
            take_nonce(greeting, message.data);
        else if (size > 0 && greeting->keyed && message.type == PEER_SEALED)
            take_sealed(greeting, message.data);
        else
            give_up(greeting, fail(SLOTCOMM_EPROTOCOL, "what listens there is no slotcomm daemon; "
                                                       "check the port"));
    }
}

static void on_connected(void *context, int events) {
    (void)events;
    struct greeting *greeting = context;
    int cause = 0;
    getsockopt(watch_fd(greeting->watch), SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause) {
        give_up(greeting, fail(SLOTCOMM_ENODE, "%s", strerrordesc_np(cause)));
        return;
    }
    watch_redirect(greeting->watch, on_readable, greeting);
    watch_set(greeting->watch, UV_READABLE);
    say_nonce(greeting);
}

static struct greeting *begin(enum side side) {
    struct greeting *greeting = NEW(struct greeting);
    greeting->side = side;
    uv_timer_init(uv_default_loop(), &greeting->timer);
    DL_APPEND(greetings, greeting);
    return greeting;
}

void handshake_dial(struct peer *peer) {
    if (closed || peer->dialling || !is_clear(peer))
        return;
    if (!config.listen) {
        peer_lose(peer,
                  fail(SLOTCOMM_ENODE, "this node's daemon serves its own node only; start it "
                                       "with --listen and --key-file"));
        return;
    }
    union socket_address target;
    socklen_t size = address_to_socket(&peer->address, &target);
    int fd = socket(target.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        peer_lose(peer, fail_system("open a socket"));
    } else if (connect(fd, &target.any, size) && errno != EINPROGRESS) {
        peer_miss(peer, fail(SLOTCOMM_ENODE, "%s", strerrordesc_np(errno)));
        close(fd);
    } else {
        struct greeting *greeting = peer->dialling = begin(SIDE_DIALLER);
        greeting->peer = peer;
        greeting->watch = watch_open(fd, UV_WRITABLE, on_connected, greeting);
    }
}

void handshake_abandon(struct peer *peer) {
    if (peer->dialling)
        end(peer->dialling);
}

static void on_deadline(uv_timer_t *timer) {
    end((struct greeting *)timer);
}

/* Strangers must leave descriptors for clients and peers. A daemon answers at once, so the caller
 * who has waited longest is the least likely to be one. */
static void make_room(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) || callers < MAX(files.rlim_cur / 4, 1))
        return;
    struct greeting *oldest;
    DL_SEARCH_SCALAR(greetings, oldest, side, SIDE_ACCEPTOR);
    if (oldest)
        end(oldest);
}

void handshake_accept(int fd, bool starved) {
    if (starved) {
        close(fd);
        return;
    }
    make_room();
    callers++;
    struct greeting *greeting = begin(SIDE_ACCEPTOR);
    greeting->watch = watch_open(fd, UV_READABLE, on_readable, greeting);
    uv_timer_start(&greeting->timer, on_deadline, PEER_TIMEOUT / MILLISECOND, 0);
}

void handshakes_close(void) {
    closed = true;
    while (greetings)
        end(greetings);
}
