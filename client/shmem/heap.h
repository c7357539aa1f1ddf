/* The allocator of the symmetric heap. */
#pragma once

void heap_create(const char *call);
void heap_free(void);
