#include "daemon/fabric/endpoint.h"

#include "daemon/fabric/connection.h"
#include "daemon/fabric/rdma_call.h"
#include "daemon/log.h"
#include "proto/error.h"
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <string.h>

enum { MAX_FABRIC_NAME = 128, COMPLETION_QUEUE_SIZE = 4096 };

struct endpoint endpoint;
static uint8_t own_name[MAX_FABRIC_NAME];
static size_t own_name_size;
static bool is_sockets, loses_notices;

#define CLOSE(object) ((object) ? (void)fi_close(&(object)->fid) : (void)0, (object) = NULL)

static int open_completions(void) {
    struct fi_cq_attr attributes = {
        .size = COMPLETION_QUEUE_SIZE, .format = FI_CQ_FORMAT_DATA, .wait_obj = FI_WAIT_FD};
    if (fi_cq_open(endpoint.domain, &attributes, &endpoint.completions, NULL) == 0 &&
        fi_control(&endpoint.completions->fid, FI_GETWAIT, &endpoint.wait_fd) == 0)
        return 0;
    CLOSE(endpoint.completions);
    attributes.wait_obj = FI_WAIT_NONE;
    endpoint.wait_fd = -1;
    return fi_cq_open(endpoint.domain, &attributes, &endpoint.completions, NULL);
}

static int open_objects(const struct provider *provider, struct fi_info *info) {
    struct fi_av_attr peers = {.type = FI_AV_TABLE};
    endpoint.info = must(fi_dupinfo(info));
    is_sockets = provider->sockets != SOCKETS_NONE;
    loses_notices = provider->loses_notices;
    connections_watch(provider->sockets);
    rdma_calls_watch(provider->uses_rdma_cm);
    own_name_size = sizeof own_name;
    int status = fi_fabric(info->fabric_attr, &endpoint.fabric, NULL);
    status = status ?: fi_domain(endpoint.fabric, info, &endpoint.domain, NULL);
    status = status ?: fi_av_open(endpoint.domain, &peers, &endpoint.peers, NULL);
    status = status ?: open_completions();
    status = status ?: fi_endpoint(endpoint.domain, info, &endpoint.ep, NULL);
    status = status ?: fi_ep_bind(endpoint.ep, &endpoint.peers->fid, 0);
    status = status ?: fi_ep_bind(endpoint.ep, &endpoint.completions->fid, FI_TRANSMIT | FI_RECV);
    status = status ?: fi_enable(endpoint.ep);
    status = status ?: fi_getname(&endpoint.ep->fid, own_name, &own_name_size);
    if (!status)
        return 0;
    int code = fail(SLOTCOMM_ESYSTEM, "libfabric cannot open the provider %s: %s; %s",
                    provider->name, fi_strerror(-status),
                    status == -FI_EADDRINUSE ? "give a free --fabric-port" : "try --provider tcp");
    return status == -FI_ENOMEM ? fail_for_memory_lock(code) : code;
}

/* Regions that are bound to the endpoint must go before it, and all others after it. */
static void release_buffers(void) {
    if (endpoint.info && !(endpoint.info->domain_attr->mr_mode & FI_MR_ENDPOINT))
        CLOSE(endpoint.ep);
}

static int open_or_undo(const struct provider *provider, struct fi_info *info) {
    int code = open_objects(provider, info) ?: messages_open();
    if (code) {
        release_buffers();
        fabric_close();
    }
    return code;
}

int fabric_open(const char *provider, const struct address *address,
                void (*on_message)(const uint8_t *data, size_t size)) {
    messages_deliver_to(on_message);
    int code = provider_choose(provider, address, open_or_undo);
    if (!code)
        progress_start();
    return code;
}

void fabric_stop(void) {
    progress_stop();
    release_buffers();
}

void fabric_close(void) {
    messages_close();
    CLOSE(endpoint.ep);
    CLOSE(endpoint.completions);
    CLOSE(endpoint.peers);
    CLOSE(endpoint.domain);
    CLOSE(endpoint.fabric);
    fi_freeinfo(endpoint.info);
    endpoint.info = NULL;
}

const char *fabric_provider(void) {
    return endpoint.info ? endpoint.info->fabric_attr->prov_name : "";
}

bool fabric_is_sockets(void) {
    return is_sockets;
}

bool fabric_gives_notice(void) {
    const struct fi_info *info = endpoint.info;
    return info && !loses_notices && info->domain_attr->cq_data_size >= sizeof(uint32_t) &&
           (info->tx_attr->msg_order & (FI_ORDER_WAW | FI_ORDER_RMA_WAW));
}

struct bytes fabric_name(void) {
    return (struct bytes){own_name, own_name_size};
}

int fabric_add_peer(struct bytes name, const struct secret *pass, uint64_t *out) {
    _Alignas(8) uint8_t aligned[MAX_FABRIC_NAME] = {0};
    if (name.size != own_name_size)
        return fail(SLOTCOMM_EPROTOCOL, "its fabric address is of another family; listen on IPv4 "
                                        "everywhere or on IPv6 everywhere");
    memcpy(aligned, name.data, name.size);
    int inserted = fi_av_insert(endpoint.peers, aligned, 1, out, 0, NULL);
    if (inserted != 1)
        return fail_fabric("add the peer's address", inserted ?: -FI_EINVAL);
    partner_add(fabric_peer_address(*out), pass);
    return 0;
}

struct address fabric_peer_address(uint64_t peer) {
    union socket_address found = {0};
    size_t size = sizeof found;
    uint32_t format = endpoint.info->addr_format;
    if ((format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6) ||
        fi_av_lookup(endpoint.peers, peer, &found, &size))
        return (struct address){0};
    return address_from_socket(&found.any);
}

/* A read of no entries leaves the completions for fabric_poll. */
static void progress_quietly(void) {
    fi_cq_read(endpoint.completions, NULL, 0);
}

void fabric_remove_peer(uint64_t peer) {
    struct partner *partner = partner_at(fabric_peer_address(peer));
    if (partner) {
        connections_break(partner, progress_quietly);
        partner_remove(partner);
    }
    fi_av_remove(endpoint.peers, &peer, 1, 0);
    (void)progress_posted(0); /* the cancelled operations must be collected */
}

int fabric_transfer(const struct fabric_transfer *transfer, struct fabric_post *post) {
    void *descriptor = region_descriptor(transfer->region);
    struct iovec local = {transfer->memory, transfer->size};
    struct fi_rma_iov remote = {transfer->remote.base + transfer->offset, transfer->size,
                                transfer->remote.key};
    struct fi_msg_rma message = {.msg_iov = &local,
                                 .desc = &descriptor,
                                 .iov_count = 1,
                                 .addr = transfer->peer,
                                 .rma_iov = &remote,
                                 .rma_iov_count = 1,
                                 .context = post,
                                 .data = transfer->notice};
    uint64_t write_flags =
        FI_COMPLETION | FI_DELIVERY_COMPLETE | (transfer->notice ? FI_REMOTE_CQ_DATA : 0);
    return progress_posted(transfer->writes ? fi_writemsg(endpoint.ep, &message, write_flags)
                                            : fi_readmsg(endpoint.ep, &message, FI_COMPLETION));
}
