/* libfabric's objects, which the files of this folder share. */
#pragma once

#include "daemon/fabric/fabric.h"
#include "daemon/fabric/provider.h"
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

struct endpoint {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *peers;
    struct fid_cq *completions;
    struct fid_ep *ep;
    int wait_fd; /* -1 if the provider must be polled */
};

extern struct endpoint endpoint;

void *region_descriptor(const struct region *region);
/* For the daemon's own buffers, which no peer may reach. */
int region_open_private(void *memory, size_t size, struct region **out);
/* Adds the memory-lock limit to the current error, if it may be the cause. */
int fail_for_memory_lock(int otherwise);

/* Turns what a posting call gave into 0, FABRIC_BUSY or an error. */
int progress_posted(ssize_t status);
void progress_start(void);
void progress_stop(void);

void messages_deliver_to(void (*on_message)(const uint8_t *data, size_t size));
int messages_open(void);
void messages_close(void);
/* Takes a completion if it is that of a receive. */
bool messages_received(void *context, size_t size);
