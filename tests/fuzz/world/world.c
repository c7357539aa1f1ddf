#include "tests/fuzz/world/world.h"

#include "daemon/keeper.h"
#include "daemon/session/handle.h"
#include <slotcomm/name.h>

enum { HANDLE_PRIVATE = HANDLE_READABLE + 1, PUBLIC_BYTE = 0x11 };

struct world world;
static uint64_t victim_id, suspect_ids[2];
static struct peer *peers[1 + NEIGHBOURS];
static uint8_t public_bytes[SLOT_SIZE], private_bytes[SLOT_SIZE];

static uint64_t connect_as(struct client *client, uid_t uid) {
    uint64_t id = (store->incarnation << 32) + store->last_id + 1;
    client_connect(client, uid);
    return id;
}

static struct session *session_with(uint64_t id) {
    uint64_t cursor = 0;
    for (struct session *session; (session = store_next(RECORD_SESSION, &cursor));)
        if (session->record->who.session == id)
            return session;
    return NULL;
}

static struct slot *slot_of(uint64_t id, uint32_t number) {
    struct session *session = session_with(id);
    const struct handle *handle = session ? handle_find(session, number) : NULL;
    return handle ? handle->slot : NULL;
}

struct slot *suspect_slot(unsigned which, uint32_t handle) {
    return slot_of(suspect_ids[which], handle);
}

struct session_page *suspect_page(unsigned which) {
    const struct session *session = session_with(suspect_ids[which]);
    return session ? session->page : NULL;
}

static void greet(struct client *client) {
    client_ask(client, (struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION});
}

static void allocate(struct client *client, uint32_t handle, size_t size, enum slot_kind kind) {
    client_ask(client, (struct message){
                           .type = MESSAGE_ALLOC, .handle = handle, .size = size, .kind = kind});
}

static struct token promote(uint32_t handle, slotcomm_access access) {
    struct message request = {.type = MESSAGE_PROMOTE, .handle = handle, .access = access};
    return client_ask(&world.victim, request).token;
}

/* The private bytes differ each time, or libFuzzer would learn them from comparisons. */
static void set_up_victim(void) {
    uint64_t word = now_ns() * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = 0; at < SLOT_SIZE; at += sizeof word)
        memcpy(private_bytes + at, &word, sizeof word);
    memset(public_bytes, PUBLIC_BYTE, SLOT_SIZE);
    victim_id = connect_as(&world.victim, VICTIM_UID);
    greet(&world.victim);
    allocate(&world.victim, HANDLE_WRITABLE, SLOT_SIZE, SLOT_ALLOCATED);
    allocate(&world.victim, HANDLE_PRIVATE, SLOT_SIZE, SLOT_ALLOCATED);
    allocate(&world.victim, HANDLE_READABLE, SLOT_SIZE, SLOT_ALLOCATED);
    memcpy(slot_of(victim_id, HANDLE_READABLE)->data, public_bytes, SLOT_SIZE);
    memcpy(slot_of(victim_id, HANDLE_PRIVATE)->data, private_bytes, SLOT_SIZE);
    client_ask(&world.victim, (struct message){.type = MESSAGE_PUBLISH,
                                               .handle = HANDLE_WRITABLE,
                                               .text = bytes_of("shared"),
                                               .kind = SLOTCOMM_EVERYONE,
                                               .access = SLOTCOMM_READ});
    world.writable = promote(HANDLE_WRITABLE, SLOTCOMM_READ_WRITE);
    world.readable = promote(HANDLE_READABLE, SLOTCOMM_READ);
}

static void import(uint32_t handle, struct token token) {
    client_ask(world.suspects,
               (struct message){.type = MESSAGE_IMPORT, .handle = handle, .token = token});
}

static void set_up_suspects(void) {
    for (size_t i = 0; i < COUNT_OF(world.suspects); i++)
        suspect_ids[i] = connect_as(&world.suspects[i], SUSPECT_UID);
    greet(world.suspects);
    import(HANDLE_WRITABLE, world.writable);
    import(HANDLE_READABLE, world.readable);
    allocate(world.suspects, HANDLE_OWN, SLOT_SIZE, SLOT_ALLOCATED);
    allocate(world.suspects, HANDLE_LANE, sizeof(struct lane_page), SLOT_INTERNAL);
    client_ask(world.suspects, (struct message){.type = MESSAGE_LANE, .handle = HANDLE_LANE});
    world.lane_position = 0;
}

static void set_up_neighbour(unsigned which) {
    struct address address = daemon_address(1 + which);
    neighbour_link(which);
    import(HANDLE_REMOTE + which, token_make(&address, &(struct secret){0}));
    neighbour_tell(which, (struct message){.type = PEER_IMPORTED,
                                           .handle = 1,
                                           .access = SLOTCOMM_READ_WRITE,
                                           .size = SLOT_SIZE,
                                           .slot = which});
    client_listen(world.suspects);
    EXPECT(world.suspects->reply.size == SLOT_SIZE);
    neighbour_tell(
        which,
        (struct message){.type = PEER_IMPORT, .handle = HANDLE_WRITABLE, .token = world.writable});
    neighbour_tell(
        which,
        (struct message){.type = PEER_IMPORT, .handle = HANDLE_READABLE, .token = world.readable});
}

void world_begin(void) {
    set_up_victim();
    set_up_suspects();
    for (unsigned which = 0; which < NEIGHBOURS; which++)
        set_up_neighbour(which);
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        struct address address = daemon_address(i);
        peers[i] = peer_ref(peer_find(&address));
    }
}

static bool holds_private_bytes(const struct slot *slot, size_t size) {
    return slot && memmem(slot->data, MIN(size, slot->size), private_bytes, sizeof(uint64_t));
}

static void check_victim(void) {
    static const uint8_t ZEROS[4 * KIB];
    const struct slot *writable = slot_of(victim_id, HANDLE_WRITABLE);
    const struct slot *readable = slot_of(victim_id, HANDLE_READABLE);
    const struct slot *private = slot_of(victim_id, HANDLE_PRIVATE);
    EXPECT(writable && readable && private && !session_with(victim_id)->ending);
    EXPECT(memcmp(readable->data, public_bytes, SLOT_SIZE) == 0);
    EXPECT(memcmp(private->data, private_bytes, SLOT_SIZE) == 0);
    /* No sanitizer watches shared memory, so look just past the end. */
    EXPECT(memcmp(writable->data + SLOT_SIZE, ZEROS, sizeof ZEROS) == 0);
    EXPECT(!holds_private_bytes(suspect_slot(0, HANDLE_OWN), SLOT_SIZE));
    EXPECT(!holds_private_bytes(suspect_slot(0, HANDLE_LANE),
                                offsetof(struct lane_page, ring) + world.lane_position));
}

void world_end(bool neighbours_were_honest) {
    daemon_turn();
    check_victim();
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        EXPECT(peers[i]->state == PEER_UP || (!neighbours_were_honest && !peers[i]->is_self));
        peer_unref(peers[i]);
    }
    client_close(&world.victim);
    for (size_t i = 0; i < COUNT_OF(world.suspects); i++)
        client_close(&world.suspects[i]);
    daemon_turn();
    daemon_empty();
    EXPECT(keeper_count() == 1); /* the store */
}
