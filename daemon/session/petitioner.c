#include "daemon/session/petitioner.h"

#include "daemon/memory/vigil.h"
#include "daemon/peer/stream.h"
#include "daemon/session/handle.h"

/* A peer that knows the session as a guest. */
struct host {
    struct peer *peer;
    UT_hash_handle hh;
};

struct petitioner {
    struct claimant claimant;
    struct session *session; /* NULL once that has ended */
    size_t references;
    struct host *hosts;
};

static void nudge(struct claimant *claimant) {
    struct session *session = CONTAINER_OF(claimant, struct petitioner, claimant)->session;
    if (session)
        session_nudge(session);
}

static void note_host(struct claimant *claimant, struct peer *peer) {
    struct petitioner *petitioner = CONTAINER_OF(claimant, struct petitioner, claimant);
    struct host *host;
    HASH_FIND_PTR(petitioner->hosts, &peer, host);
    if (!host) {
        host = NEW(struct host);
        host->peer = peer_ref(peer);
        HASH_ADD_PTR(petitioner->hosts, peer, host);
    }
}

struct petitioner *petitioner_create(struct session *session) {
    struct petitioner *petitioner = NEW(struct petitioner);
    *petitioner = (struct petitioner){
        {session->record->who.session, session->record->uid, .nudge = nudge, .hosted = note_host},
        session,
        1,
        NULL};
    claimant_list(&petitioner->claimant);
    return petitioner;
}

struct petitioner *petitioner_ref(struct petitioner *petitioner) {
    petitioner->references++;
    return petitioner;
}

static void tell_hosts_to_forget(const struct petitioner *petitioner, uint64_t pattern) {
    for (const struct host *host = petitioner->hosts; host; host = host->hh.next)
        stream_tell(host->peer, &(struct message){.type = PEER_FORGET,
                                                  .key = petitioner->claimant.session,
                                                  .slot = pattern});
}

void petitioner_unref(struct petitioner *petitioner) {
    struct host *host, *next;
    if (--petitioner->references)
        return;
    claimant_end(&petitioner->claimant);
    tell_hosts_to_forget(petitioner, 0);
    HASH_ITER (hh, petitioner->hosts, host, next) {
        HASH_DEL(petitioner->hosts, host);
        peer_unref(host->peer);
        free(host);
    }
    free(petitioner);
}

void petitioner_leave(struct petitioner *petitioner) {
    petitioner->session = NULL;
    petitioner_unref(petitioner);
}

void petitioner_sign(struct petitioner *petitioner, struct peer *peer, struct op *record) {
    struct op_preface *preface = (void *)(record + 1);
    preface->session = petitioner->claimant.session;
    preface->user = petitioner->claimant.uid;
    if (!op_is_petition(record))
        return;
    note_host(&petitioner->claimant, peer);
}

int petitioner_ask(struct session *session, const struct message *request) {
    const struct handle *handle = handle_find(session, request->handle);
    struct {
        struct op op;
        struct op_preface preface;
    } petition;
    const struct op *op = &petition.op;
    if (!handle || !handle->slot || request->data.size != sizeof petition)
        return fail(SLOTCOMM_EINVAL, "the petition is malformed, or its slot is not mapped");
    memcpy(&petition, request->data.data, sizeof petition);
    struct slot *slot = handle->slot;
    if ((op->kind != OP_LOCK && op->kind != OP_WATCH) || !op_is_aligned(op, slot_skew(slot)) ||
        op_check(op, slot->size, handle->writable) != OP_VALID)
        return fail(SLOTCOMM_EINVAL, "the petition does not fit the slot");
    if (handle->fate != FATE_LIVE && (op->kind != OP_LOCK || op->operation != LOCK_RELEASE))
        return fail(SLOTCOMM_ESTALE, "the handle is stale; get a new token from the owner");
    enum answer answer = claimant_petition(&session->petitioner->claimant, slot, op,
                                           (uint16_t)petition.preface.thread);
    session_reply(session, request->id, 0, &(struct message){.kind = answer}, -1);
    return 0;
}

int petitioner_rang(struct session *session, const struct message *request) {
    const struct handle *handle = handle_find(session, request->handle);
    if (handle && handle->slot)
        vigils_end(handle->slot);
    else
        session_ring(session);
    return 0;
}

int petitioner_forget(struct session *session, const struct message *request) {
    if (request->key)
        tell_hosts_to_forget(session->petitioner, request->key);
    return 0;
}
