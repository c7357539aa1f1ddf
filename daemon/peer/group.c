#include "daemon/peer/group.h"

#include "daemon/config.h"
#include "daemon/keeper.h"
#include "daemon/peer/roll.h"
#include "daemon/peer/stream.h"
#include <stdio.h>
#include <sys/mman.h>
#include <utlist.h>

/* A roster that takes this long comes from a peer that has been given up. */
#define ROSTER_PATIENCE (2 * PEER_TIMEOUT)

static struct group *groups;
static struct membership *waiting;

static struct membership *find_waiting(const struct token *token) {
    struct membership *membership;
    HASH_FIND(hh, waiting, token, sizeof *token, membership);
    return membership;
}

static void ask_to_join(const struct membership *membership) {
    const struct membership_record *record = membership->record;
    if (membership->rendezvous->resuming)
        return;
    uint64_t left = record->deadline - MIN(now_ns(), record->deadline);
    stream_tell(membership->rendezvous, &(struct message){.type = PEER_JOIN,
                                                          .token = record->token,
                                                          .user = membership->session->uid,
                                                          .text = bytes_of(membership->name),
                                                          .rank = record->rank,
                                                          .size = record->size,
                                                          .who = membership->session->who,
                                                          .timeout = left / MILLISECOND + 1});
}

static void start_waiting(struct membership *membership) {
    membership->rendezvous = peer_at(&membership->record->rendezvous);
    HASH_ADD_KEYPTR(hh, waiting, &membership->record->token, sizeof(struct token), membership);
    ask_to_join(membership);
}

static struct group *find_group(uint64_t key) {
    struct group *group;
    HASH_FIND(hh, groups, &key, sizeof key, group);
    return group;
}

static bool can_hold_progress(const struct slot *inbox) {
    return inbox->size >= sizeof(uint64_t) && inbox->record->kind == SLOT_INTERNAL;
}

int membership_join(struct membership *membership, const struct message *request) {
    if (request->size > MAX_RANKS || request->rank >= request->size ||
        request->text.size > MAX_NAME || !can_hold_progress(membership->inbox) ||
        find_waiting(&request->token))
        return fail(SLOTCOMM_EINVAL, "the request to join is malformed");
    const struct address *place = peer_meant_by(&request->address);
    if (!config.listen && place != &store->address)
        return fail(SLOTCOMM_ENODE,
                    "cannot meet at %s, because this node's daemon serves its own node only; start "
                    "it with --listen and --key-file",
                    address_format(place).text);
    membership->record = store_add(RECORD_MEMBERSHIP, membership);
    store_write_annex(membership->record, 0, request->text);
    *membership->record = (struct membership_record){
        .request = request->id,
        .deadline = now_ns() + MIN(request->timeout, INT64_MAX / MILLISECOND) * MILLISECOND,
        .session = store_number(membership->session),
        .inbox = store_number(membership->inbox->record),
        .rank = (uint32_t)request->rank,
        .size = (uint32_t)request->size,
        .handle = (uint32_t)request->handle,
        .token = request->token,
        .rendezvous = *place};
    slot_ref(membership->inbox);
    (void)snprintf(membership->name, sizeof membership->name, "%.*s", BYTES_AS_TEXT(request->text));
    start_waiting(membership);
    return 0;
}

static void stop_waiting(struct membership *membership) {
    HASH_DEL(waiting, membership);
    membership->rendezvous = NULL;
}

/* Its record carries the last notices over a restart, so it stays while those are owed. */
static void free_if_over(struct group *group) {
    if (group->members || roll_is_owed(group))
        return;
    for (uint32_t rank = 0; rank < group->size; rank++)
        peer_unref(group->known[rank].node);
    if (group->roster)
        munmap(group->roster, roster_size(group->size));
    if (group->fd >= 0)
        close(group->fd);
    keeper_drop(&group->record->tag);
    store_remove(group->record);
    HASH_DEL(groups, group);
    free(group);
}

void membership_withdraw(const struct membership *membership, enum fate fate) {
    if (membership->rendezvous)
        stream_tell(membership->rendezvous, &(struct message){.type = PEER_WITHDRAW,
                                                              .token = membership->record->token,
                                                              .user = membership->session->uid,
                                                              .text = bytes_of(membership->name),
                                                              .kind = fate});
}

void membership_end(struct membership *membership, enum fate fate) {
    struct group *group = membership->group;
    if (membership->rendezvous) {
        membership_withdraw(membership, fate);
        stop_waiting(membership);
    } else if (group) {
        DL_DELETE(group->members, membership);
        roll_announce(group, membership->record->rank, fate,
                      atomic_load((_Atomic uint64_t *)membership->inbox->data));
        free_if_over(group);
    }
    slot_unref(membership->inbox);
    store_remove(membership->record);
}

int membership_roster_fd(const struct membership *membership) {
    return membership->group->fd;
}

struct census membership_census(const struct membership *membership) {
    const struct group *group = membership->group;
    struct census census = {.size = group->size};
    for (uint32_t rank = 0; rank < group->size; rank++) {
        census.left += group->known[rank].fate == FATE_RELEASED;
        census.dead += group->known[rank].fate > FATE_RELEASED;
    }
    return census;
}

static int share_roster(struct group *group, struct bytes members) {
    group->fd = sealed_memfd("slotcomm-roster", roster_size(group->size));
    if (group->fd < 0)
        return group->fd;
    group->roster = map_shared(group->fd, 0, roster_size(group->size));
    if (!group->roster)
        return fail_system("map a roster in the daemon");
    memcpy(group->roster->members, members.data, members.size);
    for (uint32_t rank = 0; rank < group->size; rank++)
        atomic_init(&group->roster->members[rank].fate, FATE_LIVE);
    keeper_keep(group->fd, &group->record->tag);
    return 0;
}

static void seat_local_member(struct group *group, uint32_t rank, const struct token *inbox,
                              int code) {
    struct membership *membership = find_waiting(inbox);
    if (!membership || code) /* it died or gave up while the roster was on its way */
        roll_announce(group, rank, FATE_DIED, 0);
    if (!membership)
        return;
    stop_waiting(membership);
    if (!code) {
        membership->group = group;
        membership->record->group = group->key;
        DL_APPEND(group->members, membership);
    }
    membership->joined(membership, code, NULL);
}

static struct group *create(uint64_t key, uint32_t size) {
    struct group *group = must(calloc(1, sizeof *group + size * sizeof *group->known));
    group->key = key;
    group->size = size;
    group->roll_call_at = now_ns() + ROSTER_PATIENCE;
    HASH_ADD(hh, groups, key, sizeof group->key, group);
    return group;
}

void group_form(struct peer *peer, const struct message *message) {
    size_t size = message->data.size / sizeof(struct member);
    if (!size || size > MAX_RANKS || message->data.size % sizeof(struct member)) {
        peer_misbehaved(peer, "a malformed roster");
        return;
    }
    struct member *members =
        memcpy(must(malloc(message->data.size)), message->data.data, message->data.size);
    struct group *group = create(message->key, (uint32_t)size);
    group->record = store_add(RECORD_GROUP, group);
    *group->record = (struct group_record){.key = group->key, .size = group->size};
    for (uint32_t rank = 0; rank < size; rank++)
        group->known[rank] =
            (struct known_member){peer_ref(peer_at(&members[rank].who.node)), FATE_LIVE, 0};
    int code = share_roster(group, message->data);
    roll_hear_early(group);
    for (uint32_t rank = 0; rank < size; rank++)
        if (group->known[rank].node->is_self)
            seat_local_member(group, rank, &members[rank].inbox, code);
    free(members);
    free_if_over(group);
}

void group_refuse(struct peer *peer, const struct message *message) {
    struct membership *membership = find_waiting(&message->token);
    if (membership && membership->rendezvous == peer) {
        stop_waiting(membership);
        membership->joined(membership, message_error(message) ?: SLOTCOMM_EPROTOCOL, NULL);
    }
}

void group_hear_gone(struct peer *peer, const struct message *message) {
    struct group *group = find_group(message->key);
    roll_forget_early(ROSTER_PATIENCE);
    if (group) {
        roll_hear(group, peer, message);
        free_if_over(group);
    } else if (waiting) {
        roll_keep_early(peer, message);
    }
}

void groups_lose_peer(struct peer *peer) {
    struct membership *membership, *next;
    HASH_ITER (hh, waiting, membership, next) {
        if (membership->rendezvous != peer)
            continue;
        stop_waiting(membership);
        membership->joined(membership, peer_error(peer), peer->was_up ? NULL : peer);
    }
    struct group *group, *next_group;
    HASH_ITER (hh, groups, group, next_group) {
        roll_part_from(group, peer, FATE_NODE_LOST);
        free_if_over(group);
    }
}

size_t groups_count(uint32_t viewer) {
    size_t count = 0;
    for (const struct group *group = groups; group; group = group->hh.next)
        count += group->members && user_may_see(viewer, group->members->session->uid);
    return count;
}

void groups_close(void) {
    roll_forget_early(0);
}

const struct peer *membership_node_of(const struct membership *membership, uint32_t rank) {
    return rank < membership->group->size ? membership->group->known[rank].node : NULL;
}

const struct membership *membership_first_fellow(const struct membership *membership) {
    return membership->group->members;
}

void membership_doubt(struct membership *membership, const struct peer *peer) {
    if (membership->group)
        roll_part_from(membership->group, peer, FATE_UNKNOWN);
}

/* A member may have written the roster, but then it misleads only its own group. */
static void *revive(void *body) {
    static struct peer nowhere = {.state = PEER_LOST, .references = 1};
    struct group_record *record = body;
    bool is_sound = record->size <= MAX_RANKS && !find_group(record->key);
    int fd = is_sound ? store_take_memory(&record->tag, roster_size(record->size)) : -1;
    if (fd < 0)
        return NULL;
    struct group *group = create(record->key, record->size);
    group->record = record;
    group->fd = fd;
    group->roster = must(map_shared(fd, 0, roster_size(group->size)));
    group->has_death = atomic_load(&group->roster->first_death);
    for (uint32_t rank = 0; rank < group->size; rank++) {
        const struct member *member = &group->roster->members[rank];
        struct address address = member->who.node;
        struct peer *node = peer_find(&address);
        uint32_t fate = atomic_load(&member->fate);
        group->known[rank] = (struct known_member){peer_ref(node ?: &nowhere), FATE_LIVE, 0};
        if (fate != FATE_LIVE)
            roll_mark(group, rank, fate, member->progress);
        else if (!node)
            roll_mark(group, rank, FATE_NODE_LOST, 0);
    }
    return group;
}

void groups_restore(void) {
    store_revive(RECORD_GROUP, revive);
}

bool membership_restore(struct membership *membership, struct membership_record *record) {
    membership->record = record;
    membership->group = find_group(record->group);
    if (!can_hold_progress(membership->inbox) ||
        (membership->group ? record->rank >= membership->group->size : record->group) ||
        !store_read_annex(record, membership->name, MAX_NAME))
        return false;
    slot_ref(membership->inbox);
    if (membership->group)
        DL_APPEND(membership->group->members, membership);
    else
        start_waiting(membership);
    return true;
}

void groups_finish_restoring(void) {
    struct group *group, *next;
    HASH_ITER (hh, groups, group, next) {
        bool *seated = must(calloc(group->size, sizeof *seated));
        for (const struct membership *member = group->members; member; member = member->next)
            seated[member->record->rank] = true;
        for (uint32_t rank = 0; rank < group->size; rank++)
            if (group->known[rank].node->is_self && group->known[rank].fate == FATE_LIVE &&
                !seated[rank])
                roll_announce(group, rank, FATE_DIED, 0);
        free(seated);
        free_if_over(group);
    }
}

/* A roster may have been lost with the link, and its other ranks then write to the joiner's inbox.
 * So a join is not repeated here: its client is told to ask again, with a new one. */
void groups_resume(struct peer *peer) {
    struct membership *joiner, *next_joiner;
    HASH_ITER (hh, waiting, joiner, next_joiner) {
        if (joiner->rendezvous != peer)
            continue;
        stop_waiting(joiner);
        joiner->joined(joiner, fail(SLOTCOMM_ENODE, "the link to the rendezvous was renewed"),
                       peer);
    }
    struct group *group, *next;
    HASH_ITER (hh, groups, group, next) {
        roll_repeat(group, peer);
        if (peer->was_up)
            roll_call(group, peer);
        free_if_over(group);
    }
}

/* A node that has lost the rendezvous gets no roster, and would be waited for without end. */
void groups_call_roll(void) {
    uint64_t now = now_ns();
    for (struct group *group = groups; group; group = group->hh.next)
        if (group->roll_call_at && now >= group->roll_call_at) {
            group->roll_call_at = 0;
            roll_call(group, NULL);
        }
}

void group_answer_roll_call(struct peer *peer, const struct message *message) {
    const struct group *group = find_group(message->key);
    if (!group || !roll_counts_in(group, peer))
        stream_tell(
            peer, &(struct message){
                      .type = PEER_GONE, .key = message->key, .kind = FATE_UNKNOWN, .flag = true});
}
