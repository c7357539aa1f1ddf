/* Faults of the TCP connection that the fabric keeps between two daemons, while their link works.
 */
#include "tests/harness/pinning.h"

#include "proto/address.h"
#include <linux/filter.h>

/* An adapter, which pins, has no sockets. */
#define FABRIC_FAULT(name)                                                                         \
    static void name(void);                                                                        \
    IF_PINNING_OF(false, fabric_fault, name, name, .ranks_on = {1, 1}, .by_fabric = true,          \
                  .own_daemons = true, .needs_root = true)                                         \
    static void name(void)

static bool is_link_port(const union socket_address *end) {
    struct address address = address_from_socket(&end->any);
    struct address_text name = address_format(&address);
    return !strcmp(name.text, daemon_of(0)->address) || !strcmp(name.text, daemon_of(1)->address);
}

static bool is_fabric_connection(int fd) {
    union socket_address near = {0}, far = {0};
    return !getsockname(fd, &near.any, &(socklen_t){sizeof near}) &&
           !getpeername(fd, &far.any, &(socklen_t){sizeof far}) && near.any.sa_family == AF_INET &&
           !is_link_port(&near) && !is_link_port(&far);
}

static void tamper(int node, int option, const void *value, size_t size) {
    CHECK(process_set_sockets(daemon_of(node)->pid, is_fabric_connection, option, value, size));
}

/* Leaves daemon 1 stopped in the middle of a reply: its socket takes only a sliver at a time. */
static slotcomm_slot *interrupt_a_get(void) {
    size_t size = 64 * MIB;
    slotcomm_slot *far = share_pattern(1, size, 1, SLOTCOMM_READ);
    if (me.rank == 1)
        return NULL;
    slotcomm_slot *own = new_slot(size);
    tamper(1, SO_SNDBUF, &(int){1}, sizeof(int));
    OK(slotcomm_memcpy(own, 0, far, 0, size));
    EVENTUALLY(*(volatile char *)bytes_of(own));
    stop_daemon(1);
    return own;
}

FABRIC_FAULT(a_node_falls_silent_in_the_middle_of_a_get) {
    if (!interrupt_a_get())
        return;
    FAILS_SAYING(slotcomm_flush(me.session), SLOTCOMM_ENODE, daemon_of(1)->address);
    CHECK_EQUAL(status_number("peers"), 0);
    continue_daemon(1);
}

static void deafen(int node) {
    struct sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
    tamper(node, SO_ATTACH_FILTER, &(struct sock_fprog){1, &drop_all}, sizeof(struct sock_fprog));
}

FABRIC_FAULT(a_connection_that_falls_silent_is_given_up) {
    slotcomm_slot *far = share(1, MIB, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        deafen(1);
        FAILS_SAYING(try_write(far), SLOTCOMM_ENODE, daemon_of(1)->address);
    } else {
        FAILS(slotcomm_fence(me.group, 0), SLOTCOMM_ENODE);
    }
    meet();
    OK(try_write(share(1, MIB, SLOTCOMM_READ_WRITE)));
}
