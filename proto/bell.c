#include "proto/bell.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

void bell_wake(struct bell *bell) {
    /* One try only: if it fails, another ringer has moved the word on and does the waking. */
    uint32_t armed = atomic_load(&bell->word);
    if ((armed & 1) && atomic_compare_exchange_strong(&bell->word, &armed, armed + 1))
        syscall(SYS_futex, &bell->word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
