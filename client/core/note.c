#include "client/core/note.h"

void note_name_call(struct wait_note *note, const char *call) {
    size_t length = strnlen(call, sizeof note->call - 1);
    *(char *)mempcpy(note->call, call, length) = '\0';
}

void note_add_rank(struct wait_note *note, int rank) {
    for (size_t i = 0; i < MIN(note->awaited_count, COUNT_OF(note->awaited)); i++)
        if (note->awaited[i] == rank)
            return;
    if (note->awaited_count < COUNT_OF(note->awaited))
        note->awaited[note->awaited_count] = (uint16_t)rank;
    note->awaited_count++;
}

/* The party lock keeps the group from being left meanwhile. If it is taken, the note says less. */
static void ask_party(const struct wait *wait, struct wait_note *note) {
    slotcomm_session *session = wait->session;
    if (!wait->bell || pthread_mutex_trylock(&session->party_lock))
        return;
    for (struct party *party = session->parties; party; party = party->next)
        party->explain(party, wait->bell, note);
    pthread_mutex_unlock(&session->party_lock);
}

struct wait_note *note_post(const struct wait *wait, uint64_t since) {
    struct wait_note *notes = wait->session->page->notes;
    for (struct wait_note *note = notes; note < notes + WAIT_NOTES; note++) {
        if (atomic_exchange(&note->taken, true))
            continue;
        note->seat = note->awaited_count = 0;
        note_name_call(note, wait->what);
        ask_party(wait, note);
        atomic_store(&note->since, since);
        return note;
    }
    return NULL;
}

void note_withdraw(struct wait_note *note) {
    if (!note)
        return;
    atomic_store(&note->since, 0);
    atomic_store(&note->taken, false);
}
