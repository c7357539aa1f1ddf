#include "daemon/fabric/partner.h"

#include "daemon/log.h"
#include <sodium.h>
#include <stdlib.h>
#include <utlist.h>

static struct partner *partners;

void partner_add(struct address address, const struct secret *pass) {
    struct partner *partner = NEW(struct partner);
    partner->address = address;
    partner->pass = *pass;
    DL_APPEND(partners, partner);
}

void partner_remove(struct partner *partner) {
    DL_DELETE(partners, partner);
    free(partner);
}

struct partner *partner_at(struct address address) {
    struct partner *partner = partners;
    while (partner && !address_equal(&partner->address, &address))
        partner = partner->next;
    return partner;
}

const struct partner *partner_calling(const struct sockaddr *source, uint16_t port,
                                      const struct secret *pass) {
    struct address claim = address_from_socket(source);
    address_set_port(&claim, port);
    bool has_pass = !sodium_is_zero(pass->bytes, sizeof *pass);
    for (const struct partner *partner = partners; partner; partner = partner->next)
        if (sodium_memcmp(&partner->pass, pass, sizeof *pass) == 0 &&
            (has_pass || address_equal(&partner->address, &claim)))
            return partner;
    return NULL;
}
