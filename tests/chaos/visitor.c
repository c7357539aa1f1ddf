/* A visitor goes from host to host. At each it works on its own stripe, and then on what all
 * visitors share there: a sum, a lock, the channel, the pulse and the keepsake. */
#include "tests/chaos/batch.h"

#include <string.h>

enum { BATCHES_IN_A_VISIT = 4, MOST_PUSHES = 4 };

static struct visit {
    struct estate *estate;
    struct stripe stripe;
    slotcomm_slot *slot, *channel;
    slotcomm_producer *producer;
    struct letter letter; /* the next one */
    uint64_t sound_in;
} visits[NODES];

static void close_producer(struct visit *visit) {
    TRY(slotcomm_producer_close(visit->producer));
    visit->producer = NULL;
}

static void release_handles(struct visit *visit) {
    close_producer(visit);
    TRY(slotcomm_release(visit->channel));
    TRY(slotcomm_release(visit->slot));
    visit->channel = visit->slot = NULL;
}

static int open_by_name(int node, const char *name, slotcomm_slot **out) {
    slotcomm_open_options options = SLOTCOMM_OPEN_OPTIONS(.whose = SLOTCOMM_OF_ANYONE);
    char path[96];
    snprintf(path, sizeof path, "%s/%s", ledger->nodes[node].address, name);
    return TRY_OR(slotcomm_open(client.session, path, &options, out), SLOTCOMM_ENOENT);
}

/* It stays with an estate until an error drives it away, so that releases meet its operations. */
static int arrive(struct visit *visit, int node) {
    if (visit->slot)
        return 0;
    uint32_t number = ledger->nodes[node].estate;
    if (visit->estate != &ledger->estates[number])
        stripe_free(&visit->stripe);
    visit->estate = &ledger->estates[number];
    if (!number || (!visit->stripe.estate && !stripe_claim(&visit->stripe, visit->estate)))
        return SLOTCOMM_ESTALE;
    char name[32];
    snprintf(name, sizeof name, ESTATE_NAME, number);
    return one_in(2) ? open_by_name(node, name, &visit->slot)
                     : TRY(slotcomm_import(client.session, &visit->estate->token, &visit->slot));
}

static int add_to_sum(const struct visit *visit) {
    struct estate *estate = visit->estate;
    uint64_t confirmed_before = estate->adds_confirmed, old;
    estate->adds_begun++;
    int code =
        TRY(slotcomm_atomic(visit->slot, SUM_WORD, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, 1, &old));
    if (!code) {
        CHECK(old >= confirmed_before && old < estate->adds_begun);
        estate->adds_confirmed++;
    }
    return code;
}

/* Two holders at once would count on from the same ticket. */
static int take_ticket(const struct visit *visit) {
    slotcomm_slot *slot = visit->slot;
    size_t place = (visit->estate - ledger->estates) % 2 ? LOCK_WORD : SLOTCOMM_WHOLE_SLOT;
    uint64_t ticket;
    bool at_once = one_in(2);
    int code = at_once ? TRY(slotcomm_lock_and_get(slot, place, SLOTCOMM_EXCLUSIVE, NULL, &ticket,
                                                   TICKET_WORD, sizeof ticket))
                       : TRY(slotcomm_lock(slot, place, SLOTCOMM_EXCLUSIVE, NULL));
    if (code)
        return code;
    if (!at_once)
        code = TRY(
            slotcomm_atomic(slot, TICKET_WORD, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_LOAD, 0, &ticket));
    code = code ?: TRY(slotcomm_put(slot, TICKET_WORD, &(uint64_t){ticket + 1}, sizeof ticket));
    code = TRY(slotcomm_unlock(slot, place)) ?: code;
    if (!code && ticket < MOST_TICKETS) {
        uint64_t bit = UINT64_C(1) << ticket % 64;
        CHECK(!(atomic_fetch_or(&visit->estate->tickets_taken[ticket / 64], bit) & bit));
    }
    return code;
}

static int open_producer(struct visit *visit) {
    struct estate *estate = visit->estate;
    int code = visit->channel
                   ? 0
                   : TRY(slotcomm_import(client.session, &estate->channel_token, &visit->channel));
    if (code || visit->producer)
        return code;
    visit->letter = (struct letter){.producer = estate->producers_claimed++};
    if (visit->letter.producer >= MOST_PRODUCERS)
        return SLOTCOMM_ESTALE;
    return TRY(slotcomm_producer_open(visit->channel, &visit->producer));
}

static int push_letter(struct visit *visit) {
    static struct letter message[LARGEST_LETTER / sizeof(struct letter)];
    size_t size = size_up_to(&client.random, sizeof message - sizeof *message);
    visit->letter.seed = roll(UINT64_MAX);
    message[0] = visit->letter;
    pattern_fill(message + 1, size, visit->letter.seed);
    int code = TRY(slotcomm_push(visit->producer, message, sizeof *message + size));
    visit->letter.number += !code;
    return code;
}

/* A producer is kept for as long as it takes messages, even after a flush has failed. */
static int push_letters(struct visit *visit) {
    int code = open_producer(visit);
    if (code)
        return code;
    for (uint64_t left = 1 + roll(MOST_PUSHES); left && !code; left--)
        code = push_letter(visit);
    int outcome = TRY(slotcomm_flush_slot(visit->channel));
    if (code)
        close_producer(visit);
    else if (!outcome)
        visit->estate->pushes_confirmed[visit->letter.producer] = visit->letter.number;
    return code ?: outcome;
}

static int await_pulse(const struct visit *visit) {
    slotcomm_condition next = {.slot = visit->slot,
                               .offset = PULSE_WORD,
                               .comparison = SLOTCOMM_GT,
                               .value = visit->estate->pulse};
    slotcomm_finding finding;
    int code = TRY(slotcomm_await(&next, &finding));
    if (!code)
        CHECK(finding.value > next.value && finding.value <= visit->estate->pulse);
    return code;
}

/* Once published, it must be there until its daemon's state is lost, and never be an older one. */
static int read_keepsake(int node) {
    static uint64_t words[KEEPSAKE_SIZE / sizeof(uint64_t)];
    const struct node_entry *entry = &ledger->nodes[node];
    uint64_t era = entry->keepsake_era, published = entry->keepsake;
    slotcomm_slot *keepsake;
    int code = open_by_name(node, KEEPSAKE_NAME, &keepsake);
    if (code == SLOTCOMM_ENOENT)
        CHECK(!published || era != entry->era || era % 2);
    if (code)
        return code == SLOTCOMM_ENOENT ? 0 : code;
    code = TRY(slotcomm_get(words, keepsake, 0, sizeof words));
    code = TRY(slotcomm_release(keepsake)) ?: code;
    if (!code) {
        CHECK(words[0] >= published || era != entry->era || era % 2);
        CHECK_PATTERN(words + 1, sizeof words - sizeof *words, words[0]);
    }
    return code;
}

static int pay_visit(struct visit *visit, int node) {
    int code = arrive(visit, node);
    for (int i = 0; i < BATCHES_IN_A_VISIT && !code; i++)
        code = batch_run(&visit->stripe, visit->slot);
    code = code ?: add_to_sum(visit);
    code = code ?: take_ticket(visit);
    code = code ?: push_letters(visit);
    if (!code && one_in(4))
        code = await_pulse(visit);
    /* Handles are promised to outlast an unknown outcome. */
    if (code && code != SLOTCOMM_EUNKNOWN)
        release_handles(visit);
    return code || !one_in(4) ? code : read_keepsake(node);
}

static bool step(void) {
    int node = (int)roll(NODES);
    if (!pay_visit(&visits[node], node))
        visits[node].sound_in = client.calm;
    for (node = 0; node < NODES; node++)
        if (visits[node].sound_in != client.calm)
            return false;
    return true;
}

/* What the session started may still land after its end, so its stripes are given up too. */
static void end(void) {
    for (struct visit *visit = visits; visit < visits + NODES; visit++) {
        release_handles(visit);
        stripe_free(&visit->stripe);
    }
    batches_end();
}

const struct role VISITOR = {"visitor", step, end};
