/* Both sides of a handshake. The first actor has called the daemon, and the second is called. */
#include "tests/fuzz/targets/target.h"

#include "daemon/fabric/fabric.h"
#include "daemon/peer/handshake.h"
#include "daemon/peer/key.h"

enum { SAY_RAW, SAY_FRAME, SAY_SEALED, CONNECT_AGAIN, SAYING_COUNT };
enum { MOST_STEPS = 32, MOST_TOLD_TO_A_STRANGER = 64 };

static const uint8_t NONCE[NONCE_SIZE] = {1};
static int caller = -1;
static struct buffer heard[2];

static int fd_of(unsigned which) {
    return which ? fake_system.dialled : caller;
}

static void connect_again(unsigned which) {
    struct address address = daemon_address(1);
    socket_close(which ? &fake_system.dialled : &caller);
    buffer_clear(&heard[which]);
    daemon_turn();
    if (which)
        peer_at(&address);
    else
        handshake_accept(socket_pair(&caller), false);
}

static void say(unsigned which, struct bytes bytes) {
    (void)send(fd_of(which), bytes.data, bytes.size, MSG_NOSIGNAL);
}

/* Sealed as by a holder of the key whose nonce was NONCE. */
static void say_sealed(unsigned which, struct bytes body) {
    enum side side = which ? SIDE_ACCEPTOR : SIDE_DIALLER;
    struct bytes first = bytes_in(&heard[which]);
    struct message theirs;
    if (frame_decode(first.data, first.size, MAX_FRAME, &theirs) <= 0 ||
        theirs.data.size != NONCE_SIZE)
        return;
    uint8_t nonces[2][NONCE_SIZE];
    memcpy(nonces[side], NONCE, NONCE_SIZE);
    memcpy(nonces[!side], theirs.data.data, NONCE_SIZE);
    struct link_key key = key_derive(0, nonces);
    struct buffer sealed = {0};
    key_seal(&key, side, frame_of(body), &sealed);
    say(which, frame_of(body_of((struct message){.type = PEER_SEALED, .data = bytes_in(&sealed)})));
    buffer_free(&sealed);
}

/* Gives how many peers came up. */
static size_t play(struct bytes input, bool *used_key) {
    struct step step;
    for (int steps = 0; steps < MOST_STEPS && script_next(&input, &step); steps++) {
        unsigned verb = step.verb % SAYING_COUNT;
        *used_key |= verb == SAY_SEALED;
        if (verb == CONNECT_AGAIN)
            connect_again(step.which);
        else if (verb == SAY_SEALED)
            say_sealed(step.which, step.rest);
        else
            say(step.which, verb == SAY_FRAME ? frame_of(step.rest) : step.rest);
        daemon_turn();
        socket_drain(fd_of(step.which), &heard[step.which]);
    }
    size_t linked = 0;
    for (const struct peer *peer = peers_first(); peer; peer = peer->hh.next)
        linked += peer->was_up;
    return linked;
}

static void end(void) {
    socket_close(&caller);
    daemon_empty();
    for (size_t i = 0; i < COUNT_OF(heard); i++)
        buffer_clear(&heard[i]);
}

static void run(struct bytes input) {
    bool used_key = false;
    size_t linked = play(input, &used_key);
    EXPECT(used_key || (!linked && buffer_size(&heard[0]) <= MOST_TOLD_TO_A_STRANGER));
    end();
}

static void note_greeting(unsigned which) {
    seed_note((struct step){.verb = CONNECT_AGAIN, .which = which});
    seed_note((struct step){
        SAY_FRAME, which, body_of((struct message){.type = PEER_NONCE, .data = BYTES_OF(NONCE)})});
}

static void note_card(unsigned which) {
    struct message card = {.type = PEER_CARD,
                           .version = PROTOCOL_VERSION,
                           .who = {.session = 1, .node = daemon_address(1)},
                           .address = daemon_address(0),
                           .text = bytes_of(fabric_provider()),
                           .data = fabric_name(),
                           .route = true,
                           .size = true};
    note_greeting(which);
    seed_note((struct step){SAY_SEALED, which, body_of(card)});
    seed_note((struct step){SAY_RAW, which, bytes_of("")});
}

static void make_seeds(void) {
    for (unsigned which = 0; which < 2; which++) {
        note_card(which);
        note_card(!which);
        seed_finish();
        EXPECT(play(seed_at(seed_count() - 1), &(bool){false}) == 1);
        end();
        note_greeting(which);
        seed_note(
            (struct step){SAY_FRAME, which,
                          body_of((struct message){.type = PEER_SEALED, .data = BYTES_OF(NONCE)})});
        seed_finish();
    }
}

const struct target HANDSHAKE_TARGET = {.name = "handshake", .run = run, .make_seeds = make_seeds};
