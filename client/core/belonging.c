#include "client/core/belonging.h"

#include <stdlib.h>
#include <utlist.h>

void belonging_add(slotcomm_session *session, struct belonging *belonging) {
    pthread_mutex_lock(&session->lock);
    DL_APPEND(session->belongings, belonging);
    pthread_mutex_unlock(&session->lock);
}

void belonging_discard(slotcomm_session *session, struct belonging *belonging) {
    pthread_mutex_lock(&session->lock);
    DL_DELETE(session->belongings, belonging);
    pthread_mutex_unlock(&session->lock);
    belonging->discard(belonging);
}

void belongings_discard(slotcomm_session *session) {
    while (session->belongings)
        belonging_discard(session, session->belongings);
}

void belonging_free(struct belonging *belonging) {
    free(belonging);
}
