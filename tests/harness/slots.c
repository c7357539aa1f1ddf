#include "tests/harness/slots.h"

#include "tests/harness/data.h"
#include "tests/harness/rank.h"

#include <string.h>

slotcomm_slot *new_slot(size_t size) {
    slotcomm_slot *slot;
    OK(slotcomm_alloc(me.session, size, NULL, &slot));
    return slot;
}

slotcomm_slot *patterned_slot(size_t size, uint64_t seed) {
    slotcomm_slot *slot = new_slot(size);
    pattern_fill(slotcomm_slot_data(slot), size, seed);
    return slot;
}

slotcomm_slot *wrapped_slot(void *data, size_t size) {
    slotcomm_slot *slot;
    OK(slotcomm_wrap(me.session, data, size, &slot));
    return slot;
}

slotcomm_token token_of(slotcomm_slot *slot, slotcomm_access access) {
    slotcomm_token token;
    OK(slotcomm_promote(slot, access, &token));
    return token;
}

slotcomm_slot *imported(slotcomm_token token) {
    slotcomm_slot *slot;
    OK(slotcomm_import(me.session, &token, &slot));
    return slot;
}

slotcomm_slot *looked_up(uint64_t tag, uint64_t key) {
    slotcomm_slot *slot;
    OK(slotcomm_lookup(me.group, tag, key, &slot));
    return slot;
}

char *bytes_of(const slotcomm_slot *slot) {
    char *bytes = slotcomm_slot_data(slot);
    CHECK(bytes != NULL);
    return bytes;
}

slotcomm_token share_token(int owner, slotcomm_slot *slot, slotcomm_access access) {
    slotcomm_token token;
    if (me.rank != owner) {
        hear(owner, &token, sizeof token);
        return token;
    }
    token = token_of(slot, access);
    for (int rank = 0; rank < me.size; rank++)
        if (rank != owner)
            tell(rank, &token, sizeof token);
    return token;
}

slotcomm_slot *share_slot(int owner, slotcomm_slot *slot, slotcomm_access access) {
    slotcomm_token token = share_token(owner, slot, access);
    slotcomm_slot *handle = me.rank == owner ? slot : imported(token);
    meet();
    return handle;
}

slotcomm_slot *share(int owner, size_t size, slotcomm_access access) {
    return share_slot(owner, me.rank == owner ? new_slot(size) : NULL, access);
}

slotcomm_slot *share_pattern(int owner, size_t size, uint64_t seed, slotcomm_access access) {
    return share_slot(owner, me.rank == owner ? patterned_slot(size, seed) : NULL, access);
}

slotcomm_slot *exchange_new_slots(uint64_t tag, size_t size) {
    slotcomm_offer offer = {.key = me.rank, .slot = new_slot(size)};
    OK(slotcomm_exchange(me.group, tag, &offer, 1));
    return offer.slot;
}

int flushed(int result) {
    return result != 0 ? result : slotcomm_flush(me.session);
}

void write_word(slotcomm_slot *slot, size_t offset, uint64_t word) {
    OK(flushed(slotcomm_put(slot, offset, &word, sizeof word)));
}

uint64_t read_word(slotcomm_slot *slot, size_t offset) {
    uint64_t word = UINT64_MAX;
    OK(flushed(slotcomm_get(&word, slot, offset, sizeof word)));
    return word;
}

int try_write(slotcomm_slot *slot) {
    return flushed(slotcomm_put(slot, 0, "x", 1));
}

int try_read(slotcomm_slot *slot) {
    char byte;
    return flushed(slotcomm_get(&byte, slot, 0, 1));
}

uint64_t sent_count(slotcomm_slot *slot) {
    uint64_t count;
    OK(slotcomm_slot_counts(slot, &count, NULL));
    return count;
}

uint64_t received_count(slotcomm_slot *slot) {
    uint64_t count;
    OK(slotcomm_slot_counts(slot, NULL, &count));
    return count;
}

const slotcomm_cell *cell_of(const slotcomm_table *table, size_t row, const char *column) {
    CHECK(row < table->row_count);
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, column) == 0)
            return &table->cells[row * table->column_count + i];
    check_fail(HERE, "the table has no column %s", column);
}

uint64_t status_number(const char *column) {
    slotcomm_table *status;
    OK(slotcomm_inspect(me.session, "status", &status));
    uint64_t number = cell_of(status, 0, column)->number;
    slotcomm_table_free(status);
    return number;
}
