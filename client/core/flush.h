/* Waiting for earlier transfers, and reporting those that failed. */
#pragma once

#include "client/core/slot.h"

enum flush_scope { FLUSH_ALL, FLUSH_SOURCES };

int flush_handle(slotcomm_slot *slot, enum flush_scope scope, uint64_t deadline);

/* Its two halves, and the first for the whole session. */
int flush_wait(slotcomm_slot *slot, enum flush_scope scope, uint64_t deadline);
int flush_report(slotcomm_slot *slot);
int flush_wait_for_all(slotcomm_session *session, enum flush_scope scope, uint64_t deadline);

/* Keeps the current error for the request, or if that is NULL for the next flush that covers
 * either slot. `near` may be NULL. */
void fail_later(slotcomm_request *request, slotcomm_slot *far, slotcomm_slot *near, int code);
void failures_free(slotcomm_session *session);
