/* The daemon stands in for librdmacm's rdma_connect() and rdma_get_cm_event(). A device honours
 * memory keys only on a connection, so whoever is turned away here can guess none. */
#include "daemon/fabric/rdma_call.h"

#include "daemon/fabric/partner.h"
#include <dlfcn.h>
#include <errno.h>
#include <rdma/rdma_cma.h>

#define REAL(function) ((typeof(&(function)))dlsym(RTLD_NEXT, #function))

/* All that InfiniBand lets a caller say. The provider uses only the first 25 bytes. */
struct __attribute__((packed)) call_request {
    uint8_t size_and_versions[5];
    uint16_t port; /* of the caller's own endpoint */
    uint8_t rest[33];
    struct secret pass;
};

static bool watched;

void rdma_calls_watch(bool watch) {
    watched = watch;
}

static struct call_request request_in(const struct rdma_conn_param *call) {
    struct call_request request = {0};
    if (call->private_data)
        memcpy(&request, call->private_data, MIN(call->private_data_len, sizeof request));
    return request;
}

STAND_IN int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param) {
    const struct partner *callee =
        watched ? partner_at(address_from_socket(rdma_get_peer_addr(id))) : NULL;
    if (!callee)
        return REAL(rdma_connect)(id, conn_param);
    struct call_request request = request_in(conn_param);
    struct rdma_conn_param call = *conn_param;
    request.pass = callee->pass;
    call.private_data = &request;
    call.private_data_len = sizeof request;
    return REAL(rdma_connect)(id, &call);
}

static bool is_strangers_call(const struct rdma_cm_event *event) {
    if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
        return false;
    struct call_request request = request_in(&event->param.conn);
    return !partner_calling(rdma_get_peer_addr(event->id), request.port, &request.pass);
}

/* One stranger is turned away at a time, so that a flood of them cannot keep the loop here. */
STAND_IN int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event) {
    static typeof(&rdma_get_cm_event) _Atomic real; /* the provider polls with this */
    if (!real)
        real = REAL(rdma_get_cm_event);
    int status = real(channel, event);
    if (status || !watched || !is_strangers_call(*event))
        return status;
    struct rdma_cm_id *stranger = (*event)->id;
    rdma_reject(stranger, NULL, 0);
    rdma_ack_cm_event(*event);
    rdma_destroy_id(stranger);
    errno = EAGAIN;
    return -1;
}
