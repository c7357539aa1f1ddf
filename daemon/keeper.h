/* systemd's descriptor store, which keeps copies of descriptors from one run of the daemon to the
 * next. Each is known by a tag, which its record holds. Without that store, nothing is kept. */
#pragma once

#include "proto/basics.h"

enum { KEEPER_STORE_TAG = 1 };

/* Finds what the last run left. */
void keeper_open(void);
bool keeper_is_there(void);
size_t keeper_count(void);
size_t keeper_capacity(void);

/* Sets the tag, unless it is set already or the descriptor cannot be kept. */
void keeper_keep(int fd, uint64_t *tag);
/* Clears the tag. A tag of 0 is ignored. */
void keeper_drop(uint64_t *tag);

/* Gives a descriptor that the last run left; or clears the tag and gives -1. */
int keeper_take(uint64_t *tag);
/* Drops those that nobody has taken. */
void keeper_sweep(void);
