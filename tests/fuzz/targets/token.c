/* A token as text or as bytes, and each request that takes one. */
#include "tests/fuzz/targets/target.h"

#include "daemon/log.h"
#include "daemon/memory/grant.h"
#include <stdlib.h>

static bool same(const struct token *a, const struct token *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static bool read_text(struct bytes input, struct token *out) {
    char *text = must(calloc(1, input.size + 1)), again[SLOTCOMM_TOKEN_TEXT_SIZE];
    bytes_take(&input, text, input.size);
    bool valid = !token_from_text(text, out);
    if (valid) {
        token_to_text(out, again);
        EXPECT(strcasestr(text, again));
    }
    free(text);
    return valid;
}

/* Secrets only count up here, so an input can guess those of the victim's name too. */
static bool was_granted(const struct token *token) {
    uint64_t cursor = 0;
    for (const struct grant *grant; (grant = store_next(RECORD_GRANT, &cursor));) {
        struct token granted = grant_token(grant);
        if (same(token, &granted))
            return true;
    }
    return false;
}

static bool is_served(struct message request) {
    request.id = 1;
    client_request(world.suspects, body_of(request));
    return world.suspects->reply.type && !world.suspects->reply.error;
}

static void run(struct bytes input) {
    struct token token;
    if (!read_text(input, &token))
        bytes_take(&input, &token, sizeof token);
    world_begin();
    bool real = was_granted(&token);
    /* The suspect holds one for each neighbour already, whose secret is zero. */
    for (unsigned which = 0; which < NEIGHBOURS; which++) {
        struct address address = daemon_address(1 + which);
        struct token held = token_make(&address, &(struct secret){0});
        real |= same(&token, &held);
    }
    EXPECT(real == is_served((struct message){
                       .type = MESSAGE_IMPORT, .handle = HANDLE_UNUSED, .token = token}));
    EXPECT(!fake_system.dials || address_port(&token.owner) == DEFAULT_PORT);
    EXPECT(!is_served((struct message){.type = MESSAGE_REVOKE, .token = token}));
    EXPECT(!is_served((struct message){.type = MESSAGE_JOIN, .size = 1, .token = token}));
    neighbour_tell(0,
                   (struct message){.type = PEER_IMPORT, .handle = HANDLE_UNUSED, .token = token});
    world_end(true);
}

static void make_seeds(void) {
    world_begin();
    struct address neighbour = daemon_address(1), stranger = daemon_address(9);
    struct token tokens[] = {world.writable, world.readable,
                             token_make(&neighbour, &world.writable.secret),
                             token_make(&stranger, &world.writable.secret)};
    world_end(true);
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        char text[SLOTCOMM_TOKEN_TEXT_SIZE];
        token_to_text(&tokens[i], text);
        seed_keep(bytes_of(text));
        seed_keep(BYTES_OF(tokens[i]));
    }
}

const struct target TOKEN_TARGET = {.name = "token", .run = run, .make_seeds = make_seeds};
