#include "daemon/peer/group.h"

#include "daemon/config.h"
#include "daemon/peer/stream.h"
#include <stdio.h>
#include <sys/mman.h>
#include <utlist.h>

/* The daemon's own view of a member, since clients can write the roster. */
struct known_member {
    struct peer *node;
    enum fate fate;
    uint64_t progress;
};

struct group {
    uint64_t key;
    uint32_t size;
    int fd;
    struct roster *roster; /* NULL if it could not be made */
    struct membership *members;
    struct known_member *hindmost;
    bool has_death;
    UT_hash_handle hh;
    struct known_member known[];
};

/* A notice from one node can overtake the roster from another. */
struct early_notice {
    struct early_notice *prev, *next;
    struct message message;
    uint64_t heard_at;
};

static struct group *groups;
static struct membership *waiting;
static struct early_notice *early_notices;

static struct membership *find_waiting(const struct token *token) {
    struct membership *membership;
    HASH_FIND(hh, waiting, token, sizeof *token, membership);
    return membership;
}

int membership_join(struct membership *membership, const struct message *request) {
    if (request->size > MAX_RANKS || request->rank >= request->size ||
        request->text.size > MAX_NAME || membership->inbox->size < sizeof(uint64_t) ||
        membership->inbox->record->kind != SLOT_INTERNAL || find_waiting(&request->token))
        return fail(SLOTCOMM_EINVAL, "the request to join is malformed");
    const struct address *place = &request->address;
    if (!address_is_set(place) || (!config.listen && address_is_loopback(place)))
        place = &store->address;
    else if (!config.listen)
        return fail(SLOTCOMM_ENODE,
                    "cannot meet at %s, because this node's daemon serves its own node only; start "
                    "it with --listen and --key-file",
                    address_format(place).text);
    membership->record = store_add(RECORD_MEMBERSHIP, membership);
    *membership->record = (struct membership_record){.session = store_number(membership->session),
                                                     .rank = (uint32_t)request->rank,
                                                     .handle = (uint32_t)request->handle};
    slot_ref(membership->inbox);
    membership->token = request->token;
    (void)snprintf(membership->name, sizeof membership->name, "%.*s", BYTES_AS_TEXT(request->text));
    membership->rendezvous = peer_at(place);
    HASH_ADD(hh, waiting, token, sizeof membership->token, membership);
    stream_tell(membership->rendezvous, &(struct message){.type = PEER_JOIN,
                                                          .token = request->token,
                                                          .user = membership->session->uid,
                                                          .text = request->text,
                                                          .rank = request->rank,
                                                          .size = request->size,
                                                          .who = membership->session->who,
                                                          .timeout = request->timeout});
    return 0;
}

static void stop_waiting(struct membership *membership) {
    HASH_DEL(waiting, membership);
    membership->rendezvous = NULL;
}

/* Among equals a death comes first, because it is the likelier cause of the others' going. */
static bool is_behind(const struct known_member *a, const struct known_member *b) {
    return a->progress < b->progress ||
           (a->progress == b->progress && a->fate != FATE_RELEASED && b->fate == FATE_RELEASED);
}

static void mark_gone(struct group *group, uint32_t rank, enum fate fate, uint64_t progress) {
    struct known_member *known = &group->known[rank];
    if (known->fate != FATE_LIVE || !group->roster)
        return;
    known->fate = fate;
    known->progress = group->roster->members[rank].progress = progress;
    /* Sequentially consistent: each of these stores publishes those before it. */
    atomic_store(&group->roster->members[rank].fate, fate);
    if (fate != FATE_RELEASED && !group->has_death) {
        group->has_death = true;
        atomic_store(&group->roster->first_death, rank + 1);
    }
    if (!group->hindmost || is_behind(known, group->hindmost)) {
        group->hindmost = known;
        atomic_store(&group->roster->hindmost, rank + 1);
    }
    for (struct membership *member = group->members; member; member = member->next)
        member->roster_changed(member);
}

static void announce_gone(struct group *group, uint32_t rank, enum fate fate, uint64_t progress) {
    struct message notice = {
        .type = PEER_GONE, .key = group->key, .rank = rank, .kind = fate, .offset = progress};
    uint64_t mark = store_new_id();
    for (struct known_member *known = group->known; known < group->known + group->size; known++)
        if (known->fate == FATE_LIVE && !known->node->is_self && known->node->mark != mark) {
            known->node->mark = mark;
            stream_tell(known->node, &notice);
        }
    mark_gone(group, rank, fate, progress);
}

static void free_if_empty(struct group *group) {
    if (group->members)
        return;
    for (uint32_t rank = 0; rank < group->size; rank++)
        peer_unref(group->known[rank].node);
    if (group->roster)
        munmap(group->roster, roster_size(group->size));
    if (group->fd >= 0)
        close(group->fd);
    HASH_DEL(groups, group);
    free(group);
}

void membership_withdraw(const struct membership *membership, enum fate fate) {
    if (membership->rendezvous)
        stream_tell(membership->rendezvous, &(struct message){.type = PEER_WITHDRAW,
                                                              .token = membership->token,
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
        announce_gone(group, membership->record->rank, fate,
                      atomic_load((_Atomic uint64_t *)membership->inbox->data));
        free_if_empty(group);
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
    return 0;
}

static void forget(struct early_notice *notice) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
    DL_DELETE(early_notices, notice);
    free(notice);
}

static void seat_local_member(struct group *group, uint32_t rank, const struct token *inbox,
                              int code) {
    struct membership *membership = find_waiting(inbox);
    if (!membership || code) /* it died or gave up while the roster was on its way */
        announce_gone(group, rank, FATE_DIED, 0);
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

void group_form(struct peer *peer, const struct message *message) {
    size_t size = message->data.size / sizeof(struct member);
    if (!size || size > MAX_RANKS || message->data.size % sizeof(struct member)) {
        peer_misbehaved(peer, "a malformed roster");
        return;
    }
    struct member *members =
        memcpy(must(malloc(message->data.size)), message->data.data, message->data.size);
    struct group *group = must(calloc(1, sizeof *group + size * sizeof *group->known));
    group->key = message->key;
    group->size = (uint32_t)size;
    HASH_ADD(hh, groups, key, sizeof group->key, group);
    for (uint32_t rank = 0; rank < size; rank++)
        group->known[rank] =
            (struct known_member){peer_ref(peer_at(&members[rank].who.node)), FATE_LIVE, 0};
    int code = share_roster(group, message->data);

    struct early_notice *notice, *next;
    DL_FOREACH_SAFE (early_notices, notice, next)
        if (notice->message.key == group->key) {
            group_hear_gone(peer, &notice->message);
            forget(notice);
        }
    for (uint32_t rank = 0; rank < size; rank++)
        if (group->known[rank].node->is_self)
            seat_local_member(group, rank, &members[rank].inbox, code);
    free(members);
    free_if_empty(group);
}

void group_refuse(struct peer *peer, const struct message *message) {
    struct membership *membership = find_waiting(&message->token);
    if (membership && membership->rendezvous == peer) {
        stop_waiting(membership);
        membership->joined(membership, message_error(message) ?: SLOTCOMM_EPROTOCOL, NULL);
    }
}

void group_hear_gone(struct peer *peer, const struct message *message) {
    (void)peer;
    struct group *group;
    HASH_FIND(hh, groups, &message->key, sizeof message->key, group);
    if (group) {
        if (message->rank < group->size)
            mark_gone(group, (uint32_t)message->rank,
                      message->kind == FATE_RELEASED ? FATE_RELEASED : FATE_DIED, message->offset);
        return;
    }
    /* A roster that takes this long comes from a peer that has been given up. */
    while (early_notices && now_ns() - early_notices->heard_at > 2 * PEER_TIMEOUT)
        forget(early_notices);
    if (waiting) {
        struct early_notice *notice = NEW(struct early_notice);
        notice->message = *message;
        notice->heard_at = now_ns();
        DL_APPEND(early_notices, notice);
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
    for (struct group *group = groups; group; group = group->hh.next)
        for (uint32_t rank = 0; rank < group->size; rank++)
            if (group->known[rank].node == peer)
                mark_gone(group, rank, FATE_NODE_LOST, 0);
}

size_t groups_count(uint32_t viewer) {
    size_t count = 0;
    for (const struct group *group = groups; group; group = group->hh.next)
        count += user_may_see(viewer, group->members->session->uid);
    return count;
}

void groups_close(void) {
    while (early_notices)
        forget(early_notices);
}
