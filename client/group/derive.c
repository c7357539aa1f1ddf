/* Groups that need no name from the user: by id, split from another, or shrunk from another. */
#include "client/group/collective.h"
#include "client/group/launcher.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* Both pass between ranks, and a different first byte keeps one from being taken for the other. */
enum { ID_MARK = 0x1d };
_Static_assert(sizeof(slotcomm_group_id) == sizeof(struct token), "an id has a token's layout");

static int invite(slotcomm_session *session, const char *name, int rank, int size,
                  const struct address *place, struct invitation *out) {
    /* The stand-in keeps the environment's rendezvous from being resolved. */
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.name = name, .rank = rank, .size = size, .rendezvous = "127.0.0.1");
    int code = size > 0
                   ? invitation_read(session, &options, out)
                   : fail(SLOTCOMM_EINVAL, "a group cannot have the size %d; pass 1 or more", size);
    out->rendezvous = *place;
    return code;
}

int slotcomm_make_group_id(slotcomm_session *session, slotcomm_group_id *out) {
    int code = out ? session_check(session) : fail_null("out");
    if (code)
        return code;
    struct token id = {.magic = {ID_MARK, 1}, .owner = session->who.node};
    if (getrandom(&id.secret, sizeof id.secret, 0) != sizeof id.secret)
        return fail_system("draw random bytes");
    memcpy(out, &id, sizeof id);
    return 0;
}

int slotcomm_join_by_id(slotcomm_session *session, const slotcomm_group_id *id, int rank, int size,
                        slotcomm_group **out) {
    struct token known;
    struct invitation invitation;
    char name[SLOTCOMM_TOKEN_TEXT_SIZE];
    if (!id || !out)
        return fail_null(out ? "id" : "out");
    *out = NULL;
    memcpy(&known, id, sizeof known);
    if (known.magic[0] != ID_MARK)
        return fail(
            SLOTCOMM_EINVAL,
            "the group id is malformed; pass on all bytes that slotcomm_make_group_id gave");
    token_to_text(&known, name);
    return session_check(session) ?: invite(session, name, rank, size, &known.owner, &invitation)
                                     ?: group_join(session, &invitation, NULL, out);
}

int slotcomm_locate(const slotcomm_group *group, int rank, slotcomm_location *out) {
    int code = out ? group_check(group) : fail_null("out");
    if (code || (code = group_check_rank(group, "rank", rank)))
        return code;
    *out = (slotcomm_location){group->schedule->node_of[rank], (int)member_of(group, rank)->who.pid,
                               atomic_load(&member_of(group, rank)->fate) == FATE_LIVE};
    return 0;
}

/* Joins a group whose name no other has: `first`'s inbox is unique, and so is `serial` with it. */
static int join_child(const struct parentage *parentage, int first, const char *how,
                      uint64_t serial, int rank, int size, uint64_t *deadline,
                      slotcomm_group **out) {
    const slotcomm_group *parent = parentage->parent;
    const struct member *host = member_of(parent, first);
    struct invitation invitation = {0};
    char name[MAX_NAME];
    (void)snprintf(name, sizeof name, "%s-%" PRIx64 "-%" PRIx64, how,
                   scramble_bytes(&host->inbox, sizeof host->inbox), serial);
    int code = invite(parent->session, name, rank, size, &host->who.node, &invitation);
    invitation.deadline = *deadline = *deadline ?: invitation.deadline;
    return code ?: group_join(parent->session, &invitation, parentage, out);
}

struct wish {
    int rank, colour, key;
    uint32_t padding;
    uint64_t serial;
};

static int by_wish(const void *left, const void *right) {
    const struct wish *a = left, *b = right;
    if (a->colour != b->colour)
        return a->colour < b->colour ? -1 : 1;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : a->rank - b->rank;
}

/* Its members are those of the parent that have the wishes' ranks. */
struct split {
    struct parentage parentage;
    const struct wish *wishes;
    int size;
};

static int find_gone(const struct split *split) {
    for (int i = 0; i < split->size; i++)
        if (atomic_load(&member_of(split->parentage.parent, split->wishes[i].rank)->fate) !=
            FATE_LIVE)
            return split->wishes[i].rank;
    return -1;
}

static bool has_lost_a_member(const struct parentage *parentage) {
    return atomic_load(&parentage->parent->party.roster->hindmost) &&
           find_gone(CONTAINER_OF(parentage, const struct split, parentage)) >= 0;
}

static int join_colour(slotcomm_group *group, struct wish *wishes, int colour,
                       slotcomm_group **out) {
    struct split split = {{group, has_lost_a_member, 0}, wishes, 0};
    int rank = 0;
    qsort(wishes, (size_t)group->size, sizeof *wishes, by_wish);
    while (split.wishes->colour != colour)
        split.wishes++;
    for (; split.wishes + split.size < wishes + group->size &&
           split.wishes[split.size].colour == colour;
         split.size++)
        if (split.wishes[split.size].rank == group->rank)
            rank = split.size;
    uint64_t deadline = 0;
    int code = join_child(&split.parentage, split.wishes->rank, "split", split.wishes->serial, rank,
                          split.size, &deadline, out);
    int gone = code ? find_gone(&split) : -1;
    return gone >= 0 ? blame_rank(group->session, group->party.roster, (uint32_t)gone) : code;
}

int slotcomm_split(slotcomm_group *group, int colour, int key, slotcomm_group **out) {
    struct round *round;
    int code = collective_begin(group, &(struct call_shape){.kind = CALL_SPLIT}, &round);
    if (code)
        return code;
    if (out)
        *out = NULL;
    struct wish wish = {group->rank, colour, key, 0,
                        atomic_fetch_add(&group->session->last_serial, 1)};
    code = collective_agree(round, out ? 0 : fail_null("out"), (struct bytes){&wish, sizeof wish});
    if (!code && colour >= 0)
        code = join_colour(group, (struct wish *)round->data.memory, colour, out);
    return round_release(round, code);
}

int slotcomm_split_by_node(slotcomm_group *group, slotcomm_group **out) {
    return group_check(group) ?: slotcomm_split(group, group->schedule->node, 0, out);
}

struct survivors {
    int first, rank, size;
    uint64_t digest;
};

static struct survivors count_survivors(const slotcomm_group *group) {
    struct survivors survivors = {.digest = group->shrinks};
    for (int rank = 0; rank < group->size; rank++) {
        if (rank != group->rank && atomic_load(&member_of(group, rank)->fate) != FATE_LIVE)
            continue;
        survivors.first = survivors.size++ ? survivors.first : rank;
        survivors.rank += rank < group->rank;
        survivors.digest = scramble(scramble(survivors.digest) + (uint64_t)rank);
    }
    return survivors;
}

static bool survivors_have_changed(const struct parentage *parentage) {
    return count_survivors(parentage->parent).digest != parentage->view;
}

/* The name stands for the set of survivors, so a group forms only among ranks that agree on it.
 * Every death reaches every node, and each then tries again under the next name. */
int slotcomm_shrink(slotcomm_group *group, slotcomm_group **out) {
    int code = out ? group_check(group) : fail_null("out");
    if (code)
        return code;
    *out = NULL;
    uint64_t deadline = 0;
    do {
        struct survivors survivors = count_survivors(group);
        struct parentage parentage = {group, survivors_have_changed, survivors.digest};
        code = join_child(&parentage, survivors.first, "shrink", survivors.digest, survivors.rank,
                          survivors.size, &deadline, out);
    } while ((code == SLOTCOMM_EDEAD || code == SLOTCOMM_ELEFT || code == SLOTCOMM_ENODE) &&
             now_ns() < deadline);
    group->shrinks += !code;
    return code;
}
