/* kv-cache serve, and kv-cache fetch TOKEN [BATCHES]: a server of blocks, and its clients.
 *
 * Clients belong to no group. Each pushes orders into the server's channel, with a token for its
 * own memory. The server answers an order with one request, which puts the blocks there and ends in
 * a signal. It waits only in a libuv loop, so a slow or dead client holds up nobody. */
#include "must.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

enum { BLOCKS = 1024, BLOCK_SIZE = 16 << 10, BATCH = 4, IN_FLIGHT = 256, MOST_CLIENTS = 64 };
enum { SIGNALS_SIZE = IN_FLIGHT * sizeof(uint64_t), BATCH_SIZE = BATCH * BLOCK_SIZE };
enum { PATIENCE_MS = 200, EXIT_USAGE = 2 };

/* A client's memory is a signal for each place, and then the places, which hold a batch each. */
struct order {
    slotcomm_token memory;
    uint32_t place;
    uint32_t blocks[BATCH];
};

/* Known for as long as it has batches in flight. */
struct client {
    slotcomm_token token;
    slotcomm_slot *memory;
    size_t in_flight;
    bool failed;
    struct client *next;
};

static slotcomm_session *session;
static slotcomm_slot *cache;
static slotcomm_channel *orders;
static struct client *clients;
static size_t served, in_flight, most_in_flight;

static uint32_t word_of(uint32_t block, size_t i) {
    return block << 16 | (uint32_t)i;
}

static struct client *find_client(const slotcomm_token *token) {
    struct client *client = clients;
    slotcomm_slot *memory;
    while (client && memcmp(&client->token, token, sizeof *token) != 0)
        client = client->next;
    if (client || slotcomm_import(session, token, &memory) != 0)
        return client;
    if (!(client = malloc(sizeof *client)))
        err(EXIT_FAILURE, "cannot keep a client");
    *client = (struct client){*token, memory, .next = clients};
    return clients = client;
}

static void end_batch(struct client *client, int outcome) {
    if (outcome && !client->failed)
        warnx("dropping a client's batches: %s", slotcomm_last_error());
    client->failed |= outcome != 0;
    served += !outcome;
    in_flight--;
    if (--client->in_flight)
        return;
    struct client **link = &clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    (void)slotcomm_release(client->memory); /* its requests have told of any failure */
    free(client);
}

/* The library checks the order's numbers against both slots. */
static void start_batch(const struct order *order) {
    struct client *client = find_client(&order->memory);
    if (!client) /* it has gone since */
        return;
    slotcomm_piece pieces[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        pieces[i] =
            (slotcomm_piece){SIGNALS_SIZE + (size_t)order->place * BATCH_SIZE + i * BLOCK_SIZE,
                             (size_t)order->blocks[i] * BLOCK_SIZE, BLOCK_SIZE};
    slotcomm_signal done = {
        .slot = client->memory, .offset = order->place * sizeof(uint64_t), .value = 1};
    slotcomm_request *request;
    client->in_flight++;
    most_in_flight = ++in_flight > most_in_flight ? in_flight : most_in_flight;
    int refusal = slotcomm_submit_signal(client->memory, cache, pieces, BATCH, &done, &request);
    if (refusal)
        end_batch(client, refusal);
    else
        must(slotcomm_watch_request(&request, client));
}

/* It takes only so many at a time, so that finished batches get their turn. */
static void take_orders(int outcome) {
    const void *message;
    for (int i = 0; i < IN_FLIGHT && !outcome; i++) {
        struct order order;
        if ((outcome = slotcomm_try_peek(orders, &message, NULL)) || !message)
            break;
        memcpy(&order, message, sizeof order);
        must(slotcomm_pop(orders));
        start_batch(&order);
    }
    if (outcome == SLOTCOMM_ENODAEMON)
        must(outcome);
    if (outcome)
        warnx("going on without a client: %s", slotcomm_last_error());
    must(slotcomm_watch_channel(orders, orders));
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)poll, (void)status, (void)events;
    void *tag;
    int outcome = slotcomm_next_event(session, &tag);
    if (tag == orders)
        take_orders(outcome);
    else if (tag)
        end_batch(tag, outcome);
    else
        must(outcome);
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    uv_close(handle, NULL);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    uv_walk(handle->loop, close_handle, NULL);
}

static void serve(void) {
    must(slotcomm_alloc(session, BLOCKS * BLOCK_SIZE, NULL, &cache));
    uint32_t *words = slotcomm_slot_data(cache);
    for (uint32_t block = 0; block < BLOCKS; block++)
        for (size_t i = 0; i < BLOCK_SIZE / sizeof *words; i++)
            *words++ = word_of(block, i);

    slotcomm_channel_options options =
        SLOTCOMM_CHANNEL_OPTIONS(.message_size = sizeof(struct order), .fixed = true,
                                 .depth = IN_FLIGHT, .producers = MOST_CLIENTS);
    slotcomm_token token;
    char text[SLOTCOMM_TOKEN_TEXT_SIZE];
    int descriptor;
    must(slotcomm_channel_create(session, &options, &orders));
    must(slotcomm_promote(slotcomm_channel_slot(orders), SLOTCOMM_READ_WRITE, &token));
    must(slotcomm_token_to_text(&token, text));
    must(slotcomm_watch_channel(orders, orders));
    must(slotcomm_event_fd(session, &descriptor));

    uv_loop_t *loop = uv_default_loop();
    uv_poll_t poll;
    uv_signal_t interrupt, terminate;
    if (uv_poll_init(loop, &poll, descriptor) || uv_poll_start(&poll, UV_READABLE, on_readable) ||
        uv_signal_init(loop, &interrupt) || uv_signal_start(&interrupt, on_signal, SIGINT) ||
        uv_signal_init(loop, &terminate) || uv_signal_start(&terminate, on_signal, SIGTERM))
        errx(EXIT_FAILURE, "cannot set up the event loop");
    puts(text);
    fflush(stdout);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    printf("served %zu batches, up to %zu at once\n", served, most_in_flight);
}

static uint32_t block_of(uint64_t batch, size_t i) {
    return (uint32_t)((batch * 37 + i * 101) % BLOCKS);
}

/* The server may die while it holds no handle to our memory, so a long wait asks after it. */
static void await_batch(slotcomm_slot *memory, size_t place, slotcomm_slot *server) {
    slotcomm_condition done = {.slot = memory,
                               .offset = place * sizeof(uint64_t),
                               .comparison = SLOTCOMM_NE,
                               .reset = SLOTCOMM_CLEAR};
    int outcome;
    must(slotcomm_set_timeout(session, PATIENCE_MS));
    while ((outcome = slotcomm_await(&done, NULL)) == SLOTCOMM_ETIMEDOUT)
        must(slotcomm_slot_counts(server, NULL, NULL));
    must(outcome);
    must(slotcomm_set_timeout(session, 0));
}

static void check_batch(const uint32_t *words, uint64_t batch) {
    for (size_t i = 0; i < BATCH; i++)
        for (size_t word = 0; word < BLOCK_SIZE / sizeof *words; word++)
            if (*words++ != word_of(block_of(batch, i), word))
                errx(EXIT_FAILURE, "batch %" PRIu64 " is wrong", batch);
}

static void fetch(const char *text, uint64_t batches) {
    slotcomm_token token;
    slotcomm_slot *server, *memory;
    slotcomm_producer *producer;
    struct order order;
    must(slotcomm_token_from_text(text, &token));
    must(slotcomm_import(session, &token, &server));
    must(slotcomm_producer_open(server, &producer));
    must(slotcomm_alloc(session, SIGNALS_SIZE + IN_FLIGHT * BATCH_SIZE, NULL, &memory));
    must(slotcomm_promote(memory, SLOTCOMM_READ_WRITE, &order.memory));
    const char *places = (char *)slotcomm_slot_data(memory) + SIGNALS_SIZE;
    for (uint64_t ordered = 0, checked = 0; checked < batches; checked++) {
        for (; ordered < batches && ordered < checked + IN_FLIGHT; ordered++) {
            order.place = ordered % IN_FLIGHT;
            for (size_t i = 0; i < BATCH; i++)
                order.blocks[i] = block_of(ordered, i);
            must(slotcomm_push(producer, &order, sizeof order));
        }
        await_batch(memory, checked % IN_FLIGHT, server);
        check_batch((const void *)(places + checked % IN_FLIGHT * BATCH_SIZE), checked);
        if (checked == 0 && puts("the first batch has arrived") >= 0)
            fflush(stdout);
    }
    must(slotcomm_producer_close(producer));
    printf("fetched and checked %" PRIu64 " batches\n", batches);
}

int main(int argc, char **argv) {
    char *end = "";
    bool serves = argc == 2 && strcmp(argv[1], "serve") == 0;
    long long batches = argc == 4 ? strtoll(argv[3], &end, 10) : 2000;
    if (!serves && (argc < 3 || argc > 4 || strcmp(argv[1], "fetch") != 0 || *end || batches < 1)) {
        fputs("Usage: kv-cache serve\n       kv-cache fetch TOKEN [BATCHES]\n", stderr);
        return EXIT_USAGE;
    }
    must(slotcomm_connect(NULL, &session));
    if (serves)
        serve();
    else
        fetch(argv[2], (uint64_t)batches);
    slotcomm_close(session);
}
