#include "daemon/peer/roll.h"

#include "daemon/peer/stream.h"
#include <utlist.h>

struct early_notice {
    struct early_notice *prev, *next;
    struct peer *peer;
    struct message message;
    uint64_t heard_at;
};

static struct early_notice *early_notices;

/* Among equals a death comes first, because it is the likelier cause of the others' going. */
static bool is_behind(const struct known_member *a, const struct known_member *b) {
    return a->progress < b->progress ||
           (a->progress == b->progress && a->fate != FATE_RELEASED && b->fate == FATE_RELEASED);
}

void roll_mark(struct group *group, uint32_t rank, enum fate fate, uint64_t progress) {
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

static void mark_node(struct group *group, const struct peer *node, enum fate fate) {
    for (uint32_t rank = 0; rank < group->size; rank++)
        if (group->known[rank].node == node)
            roll_mark(group, rank, fate, 0);
}

static bool is_live_afar(const struct known_member *known, const struct peer *node) {
    return known->fate == FATE_LIVE && !known->node->is_self && (!node || known->node == node);
}

bool roll_counts_in(const struct group *group, const struct peer *node) {
    for (uint32_t rank = 0; rank < group->size; rank++)
        if (is_live_afar(&group->known[rank], node))
            return true;
    return false;
}

/* Once to each other node with a live rank, or only to `node`. */
static void tell(const struct group *group, const struct peer *node, struct message message) {
    uint64_t mark = store_new_id();
    message.key = group->key;
    for (const struct known_member *known = group->known; known < group->known + group->size;
         known++)
        if (is_live_afar(known, node) && known->node->mark != mark) {
            known->node->mark = mark;
            stream_tell(known->node, &message);
        }
}

/* If the rank is not on this node, it stands for all ranks of its node. */
static struct message notice_of(uint32_t rank, enum fate fate, uint64_t progress) {
    return (struct message){.type = PEER_GONE, .rank = rank, .kind = fate, .offset = progress};
}

void roll_announce(struct group *group, uint32_t rank, enum fate fate, uint64_t progress) {
    tell(group, NULL, notice_of(rank, fate, progress));
    roll_mark(group, rank, fate, progress);
}

void roll_part_from(struct group *group, const struct peer *node, enum fate fate) {
    for (uint32_t rank = 0; rank < group->size && group->roster; rank++)
        if (is_live_afar(&group->known[rank], node)) {
            tell(group, NULL, notice_of(rank, fate, 0));
            mark_node(group, group->known[rank].node, fate);
        }
}

void roll_hear(struct group *group, const struct peer *peer, const struct message *notice) {
    if (notice->rank >= group->size || !roll_counts_in(group, peer))
        return;
    const struct peer *node = group->known[notice->rank].node;
    enum fate fate = notice->kind == FATE_UNKNOWN ? FATE_UNKNOWN : FATE_NODE_LOST;
    if (notice->flag)
        roll_part_from(group, peer, FATE_UNKNOWN);
    else if (node->is_self) /* the peer has told the others itself */
        mark_node(group, peer, fate);
    else if (node != peer)
        roll_part_from(group, node, fate);
    else
        roll_mark(group, (uint32_t)notice->rank,
                  notice->kind == FATE_RELEASED || notice->kind == FATE_UNKNOWN
                      ? (enum fate)notice->kind
                      : FATE_DIED,
                  notice->offset);
}

void roll_keep_early(struct peer *peer, const struct message *notice) {
    struct early_notice *early = NEW(struct early_notice);
    *early =
        (struct early_notice){.peer = peer_ref(peer), .message = *notice, .heard_at = now_ns()};
    DL_APPEND(early_notices, early);
}

static void forget(struct early_notice *early) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
    DL_DELETE(early_notices, early);
    peer_unref(early->peer);
    free(early);
}

void roll_hear_early(struct group *group) {
    struct early_notice *early, *next;
    DL_FOREACH_SAFE (early_notices, early, next)
        if (early->message.key == group->key) {
            roll_hear(group, early->peer, &early->message);
            forget(early);
        }
}

void roll_forget_early(uint64_t age) {
    while (early_notices && now_ns() - early_notices->heard_at >= age)
        forget(early_notices);
}

/* A rank leaves only once its letters have arrived. Those of one that died may have been lost with
 * the first notice, so this one claims no progress for it. */
void roll_repeat(const struct group *group, struct peer *peer) {
    if (!roll_counts_in(group, peer))
        return;
    for (uint32_t rank = 0; rank < group->size; rank++) {
        const struct known_member *known = &group->known[rank];
        bool given_up = known->fate == FATE_NODE_LOST || known->fate == FATE_UNKNOWN;
        struct message notice =
            notice_of(rank, known->fate, known->fate == FATE_RELEASED ? known->progress : 0);
        notice.key = group->key;
        if (known->node->is_self ? known->fate != FATE_LIVE : given_up)
            stream_tell(peer, &notice);
    }
}

bool roll_is_owed(const struct group *group) {
    for (const struct known_member *known = group->known; known < group->known + group->size;
         known++)
        if (is_live_afar(known, NULL) && (known->node->puts_by || known->node->resuming))
            return true;
    return false;
}

void roll_call(const struct group *group, const struct peer *node) {
    tell(group, node, (struct message){.type = PEER_ROLL_CALL});
}
