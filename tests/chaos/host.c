/* A host owns its node's estate, reads its channel and replaces it now and then, under the feet of
 * its visitors. It also keeps a persistent slot under a name. It never waits for another client. */
#include "tests/chaos/estate.h"
#include "tests/harness/slots.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS_ON_AN_ESTATE = 300, STEPS_WITH_A_KEEPSAKE = 100, SEATS = 16 };

static const slotcomm_publish_options FOR_ALL =
    SLOTCOMM_PUBLISH_OPTIONS(.replace = true, .audience = SLOTCOMM_EVERYONE,
                             .access = SLOTCOMM_READ_WRITE);

static struct estate *estate;
static slotcomm_slot *slot;
static slotcomm_channel *channel;
static void *adopted;
static uint32_t letters_read[MOST_PRODUCERS];

static struct node_entry *own_node(void) {
    return &ledger->nodes[client.part.node];
}

/* A stripe is claimed before it is written, so the claims are read afterwards. */
static void check_unused_bytes(void) {
    for (size_t stripe = 0; stripe <= STRIPES; stripe++) {
        const uint8_t *start = estate->data + stripe_offset(estate, stripe);
        CHECK(is_zero(start - GUARD, GUARD));
        if (stripe < STRIPES && estate->stripe_size < LARGEST_STRIPE)
            CHECK(is_zero(start, estate->stripe_size) || stripe < estate->stripes_claimed);
    }
}

static void retire(void) {
    if (!estate)
        return;
    estate->retired = true;
    if (estate->data)
        check_unused_bytes();
    if (channel && one_in(3))
        TRY(slotcomm_revoke(slot, &estate->token));
    TRY(slotcomm_channel_free(channel));
    TRY(slotcomm_release(slot));
    if (adopted)
        munmap(adopted, stripe_offset(estate, STRIPES));
    estate = adopted = NULL;
    slot = NULL;
    channel = NULL;
}

/* The sizes give a slot that is never registered, small ones whose memory is soon used again, and
 * one whose transfers take several chunks. */
static int make_slot(void) {
    static const size_t STRIPE_SIZES[] = {512,      4 * KIB,   96 * KIB,      96 * KIB,
                                          96 * KIB, 256 * KIB, LARGEST_STRIPE};
    estate->stripe_size = STRIPE_SIZES[roll(COUNT_OF(STRIPE_SIZES))];
    size_t size = stripe_offset(estate, STRIPES);
    slotcomm_slot_options options = SLOTCOMM_SLOT_OPTIONS(.lazy = size > MIB);
    if (size > MIB || !one_in(4))
        return TRY(slotcomm_alloc(client.session, size, &options, &slot));
    adopted = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(adopted != MAP_FAILED);
    return TRY(slotcomm_adopt(client.session, adopted, size, &slot));
}

static int make_channel(void) {
    slotcomm_channel_options options =
        SLOTCOMM_CHANNEL_OPTIONS(.message_size = LARGEST_LETTER, .depth = 1, .producers = SEATS);
    memset(letters_read, 0, sizeof letters_read);
    return TRY(slotcomm_channel_create(client.session, &options, &channel))
               ?: TRY(slotcomm_promote(slotcomm_channel_slot(channel), SLOTCOMM_READ_WRITE,
                                       &estate->channel_token));
}

static int renew(void) {
    retire();
    uint32_t number = ++ledger->last_estate;
    char name[32];
    REQUIRE(number < COUNT_OF(ledger->estates));
    snprintf(name, sizeof name, ESTATE_NAME, number);
    estate = &ledger->estates[number];
    estate->pid = getpid();
    int code = make_slot();
    if (!code) {
        estate->data = (uint8_t *)bytes_of(slot);
        CHECK(is_zero(estate->data, COMMON_WORDS_SIZE));
        check_unused_bytes();
    }
    code = code ?: TRY(slotcomm_promote(slot, SLOTCOMM_READ_WRITE, &estate->token));
    code = code ?: TRY(slotcomm_publish(slot, name, &FOR_ALL));
    code = code ?: make_channel();
    if (code)
        retire();
    else
        own_node()->estate = number;
    return code;
}

static void check_letter(const struct letter *letter, size_t size) {
    CHECK(size >= sizeof *letter && letter->producer < MOST_PRODUCERS);
    CHECK_EQUAL(letter->number, letters_read[letter->producer]++);
    CHECK_PATTERN(letter + 1, size - sizeof *letter, letter->seed);
}

/* Only an empty channel reports a producer's death. */
static void read_channel(void) {
    uint32_t confirmed[MOST_PRODUCERS];
    for (size_t producer = 0; producer < MOST_PRODUCERS; producer++)
        confirmed[producer] = estate->pushes_confirmed[producer];
    const void *letter;
    size_t size;
    while (!TRY(slotcomm_try_peek(channel, &letter, &size)) && letter) {
        check_letter(letter, size);
        if (TRY(slotcomm_pop(channel)))
            return;
    }
    for (size_t producer = 0; producer < MOST_PRODUCERS && !client.lost; producer++)
        CHECK(letters_read[producer] >= confirmed[producer]);
}

/* Its first word is its serial, which is also the seed of the rest. */
static int replace_keepsake(void) {
    slotcomm_slot_options options = SLOTCOMM_SLOT_OPTIONS(.persistent = true);
    slotcomm_slot *keepsake;
    uint64_t era = own_node()->era, serial = ledger_serial();
    int code = TRY(slotcomm_alloc(client.session, KEEPSAKE_SIZE, &options, &keepsake));
    if (code)
        return code;
    memcpy(bytes_of(keepsake), &serial, sizeof serial);
    pattern_fill(bytes_of(keepsake) + sizeof serial, KEEPSAKE_SIZE - sizeof serial, serial);
    code = TRY(slotcomm_publish(keepsake, KEEPSAKE_NAME, &FOR_ALL));
    if (!code) {
        own_node()->keepsake = serial;
        own_node()->keepsake_era = era;
    }
    return TRY(slotcomm_release(keepsake)) ?: code;
}

/* In a calm, only when it is full: its end could free a visitor from a hang. */
static bool needs_renewal(void) {
    return !estate || estate->stripes_claimed > STRIPES ||
           estate->producers_claimed > MOST_PRODUCERS ||
           (!client.calm && one_in(STEPS_ON_AN_ESTATE));
}

static bool step(void) {
    if ((needs_renewal() && renew()) || (one_in(STEPS_WITH_A_KEEPSAKE) && replace_keepsake()))
        return false;
    read_channel();
    slotcomm_signal pulse = {.slot = slot, .offset = PULSE_WORD, .value = ++estate->pulse};
    return !TRY(slotcomm_raise(&pulse));
}

const struct role HOST = {"host", step, retire};
