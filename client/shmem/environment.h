/* The specification's environment variables. */
#pragma once

#include <stddef.h>

/* Collective. */
size_t environment_heap_size(const char *call);

/* Prints what the variables ask for at the start. */
void environment_report(void);
