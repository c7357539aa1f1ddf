/* The client processes, as the director sees them. One that is killed is started again. */
#ifndef TESTS_CHAOS_CAST_H
#define TESTS_CHAOS_CAST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A host and a visitor on each node, a visitor who is another user, and the members. */
void cast_choose(int members, uint64_t seed);
int cast_size(void);

/* False if the client is not running. */
bool cast_signal(int number, int signal);

/* Takes note if the child was a client, and fails unless it was meant to end in that way. */
void cast_reap(pid_t child, int status);
/* Starts those who are missing, or after a dismissal ends those who cannot know of it. */
void cast_tend(void);

bool cast_is_sound(void);
bool cast_is_gone(void);
void cast_print(void);

#endif
