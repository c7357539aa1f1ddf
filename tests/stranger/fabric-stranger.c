/* fabric-stranger TARGET OWN: calls a fabric port without the cluster key, from an endpoint at the
 * second HOST:PORT. It fails if it is let in, and ends if an RDMA listener turns it away. */
#include "daemon/fabric/fabric.h"
#include "daemon/fabric/partner.h"
#include "proto/error.h"
#include "proto/frame.h"

#include <dlfcn.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>

enum { REJECTED_BY_LISTENER = 28 };

STAND_IN int rdma_ack_cm_event(struct rdma_cm_event *event) {
    if (event->event == RDMA_CM_EVENT_REJECTED && event->status == REJECTED_BY_LISTENER)
        _exit(EXIT_SUCCESS);
    return ((typeof(&rdma_ack_cm_event))dlsym(RTLD_NEXT, "rdma_ack_cm_event"))(event);
}

int main(int argc, char **argv) {
    struct address address, own;
    union socket_address name;
    uint64_t target;
    if (argc != 3 || address_resolve(argv[1], 0, &address) || address_resolve(argv[2], 0, &own))
        errx(EXIT_FAILURE, "give the HOST:PORT of a fabric endpoint, and then one's own");
    if (fabric_open(NULL, &own, NULL) ||
        fabric_add_peer((struct bytes){&name, address_to_socket(&address, &name)},
                        &(struct secret){0}, &target))
        errx(EXIT_FAILURE, "%s", error_sentence());
    int code;
    while ((code = fabric_send(target, bytes_of("a"), bytes_of("b"), NULL, NULL)) == FABRIC_BUSY)
        fabric_poll();
    errx(EXIT_FAILURE, "%s", code ? error_sentence() : "it was let in");
}
