/* What a sleeping thread says about its wait, for `slotcomm waits`. */
#pragma once

#include "client/core/wait.h"

/* Gives NULL if the session's notes are all in use. */
struct wait_note *note_post(const struct wait *wait, uint64_t since);
/* NULL is ignored. */
void note_withdraw(struct wait_note *note);

/* For a party's `explain`. */
void note_name_call(struct wait_note *note, const char *call);
void note_add_rank(struct wait_note *note, int rank);
