/* Short forms of library calls that must succeed, on this rank's session. */
#ifndef TESTS_HARNESS_SLOTS_H
#define TESTS_HARNESS_SLOTS_H

#include <slotcomm.h>

slotcomm_slot *new_slot(size_t size);
slotcomm_slot *patterned_slot(size_t size, uint64_t seed);
slotcomm_slot *wrapped_slot(void *data, size_t size);
slotcomm_token token_of(slotcomm_slot *slot, slotcomm_access access);
slotcomm_slot *imported(slotcomm_token token);
slotcomm_slot *looked_up(uint64_t tag, uint64_t key);
char *bytes_of(const slotcomm_slot *slot);

/* All ranks call these, and get the owner's token, or a handle for the owner's slot. Arguments
 * count only on the owner. Nobody returns from sharing before all have their handles. */
slotcomm_token share_token(int owner, slotcomm_slot *slot, slotcomm_access access);
slotcomm_slot *share_slot(int owner, slotcomm_slot *slot, slotcomm_access access);
slotcomm_slot *share(int owner, size_t size, slotcomm_access access);
slotcomm_slot *share_pattern(int owner, size_t size, uint64_t seed, slotcomm_access access);

/* Collective: every rank offers a new slot, which it is given, with its rank as the key. */
slotcomm_slot *exchange_new_slots(uint64_t tag, size_t size);

/* The result of starting a transfer if that is an error, else that of a flush. */
int flushed(int result);

/* These work through any handle, and flush. */
void write_word(slotcomm_slot *slot, size_t offset, uint64_t word);
uint64_t read_word(slotcomm_slot *slot, size_t offset);
int try_write(slotcomm_slot *slot);
int try_read(slotcomm_slot *slot);

uint64_t sent_count(slotcomm_slot *slot);
uint64_t received_count(slotcomm_slot *slot);

const slotcomm_cell *cell_of(const slotcomm_table *table, size_t row, const char *column);

/* A number in the status of this rank's daemon. */
uint64_t status_number(const char *column);

#endif
