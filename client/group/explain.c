#include "client/group/explain.h"

#include "client/core/note.h"
#include "client/group/collective.h"
#include "client/group/link.h"

static void explain_round(const struct round *round, struct wait_note *note) {
    note_name_call(note, round->context == CONTEXT_TAGGED
                             ? "fence or exchange"
                             : collective_name(collective_shape(round->signature).kind));
    for (unsigned missing = round->started ? round->notes_missing : 0; missing;
         missing &= missing - 1)
        note_add_rank(
            note, round->group->schedule->stages[round->stage].take_from[__builtin_ctz(missing)]);
}

static void explain_steps(const slotcomm_group *group, struct wait_note *note) {
    for (const struct link *link = group->known_links; link; link = link->next)
        if (link->queue || link->offered || link->accepted || link->filling) {
            note_name_call(note, link->queue || link->offered ? "send" : "receive");
            note_add_rank(note, link->rank);
        }
    for (const struct step *take = group->posted; take; take = take->next) {
        note_name_call(note, take->rank == ANY_RANK ? "receive from any rank" : "receive");
        if (take->rank != ANY_RANK)
            note_add_rank(note, take->rank);
    }
}

/* It tells of all that the rank has under way, whichever of its threads asks. */
void group_explain_wait(struct party *party, const struct bell *bell, struct wait_note *note) {
    slotcomm_group *group = CONTAINER_OF(party, slotcomm_group, party);
    if (pthread_mutex_trylock(&group->lock))
        return;
    if (bell == party->bell || bell == group->board_bell) {
        note->seat = group->inbox->number;
        explain_steps(group, note);
        for (const struct round *round = group->rounds; round; round = round->next)
            if (round->busy)
                explain_round(round, note);
    }
    pthread_mutex_unlock(&group->lock);
}
