#include "tests/chaos/stripe.h"

#include <string.h>
#include <sys/uio.h>

bool stripe_claim(struct stripe *stripe, struct estate *estate) {
    uint32_t number = estate->stripes_claimed++;
    if (number >= STRIPES)
        return false;
    size_t size = estate->stripe_size;
    *stripe = (struct stripe){estate, stripe_offset(estate, number), size, .old = calloc(1, size),
                              .new = calloc(1, size)};
    REQUIRE(stripe->old && stripe->new);
    return true;
}

void stripe_free(struct stripe *stripe) {
    free(stripe->old);
    free(stripe->new);
    *stripe = (struct stripe){0};
}

void stripe_confirm(struct stripe *stripe, struct range range) {
    memcpy(stripe->old + range.offset, stripe->new + range.offset, range.size);
}

static bool is_standing(const struct estate *estate) {
    for (int number = 0; number < MOST_CLIENTS; number++)
        if (ledger->clients[number].pid == estate->pid)
            return !estate->retired;
    return false;
}

void stripe_check(const struct stripe *stripe) {
    static uint8_t seen[GUARD + LARGEST_STRIPE + GUARD];
    const struct estate *estate = stripe->estate;
    size_t size = GUARD + stripe->size + GUARD;
    if (!is_standing(estate))
        return;
    ssize_t copied =
        process_vm_readv(estate->pid, &(struct iovec){seen, size}, 1,
                         &(struct iovec){estate->data + stripe->offset - GUARD, size}, 1, 0);
    if (!is_standing(estate))
        return;
    REQUIRE(copied == (ssize_t)size);
    const uint8_t *hosts_memory = seen + GUARD;
    CHECK_BYTES(hosts_memory, stripe->old, stripe->size);
    CHECK(is_zero(seen, GUARD) && is_zero(hosts_memory + stripe->size, GUARD));
}

void stripe_settle(struct stripe *stripe, const uint8_t *found) {
    for (size_t i = 0; i < stripe->size; i++)
        if (found[i] != stripe->old[i] && found[i] != stripe->new[i])
            check_fail(HERE,
                       "after a failure, byte %zu is %#x, neither the old %#x nor the new %#x", i,
                       found[i], stripe->old[i], stripe->new[i]);
    for (const struct deed *deed = stripe->deeds; deed < stripe->deeds + MOST_DEEDS; deed++) {
        const uint8_t *signalled_bytes = found + deed->range.offset;
        if (deed->signal &&
            memcmp(found + deed->signal, stripe->old + deed->signal, sizeof(uint64_t)) != 0)
            CHECK_BYTES(signalled_bytes, stripe->new + deed->range.offset, deed->range.size);
    }
    memcpy(stripe->old, found, stripe->size);
    memcpy(stripe->new, found, stripe->size);
    stripe->in_doubt = false;
    ledger->doubts_settled++;
}
