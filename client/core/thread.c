#include "client/core/thread.h"

#include <pthread.h>

enum { MAX_THREADS = 1 << 16 };

THREAD_LOCAL unsigned thread_seat;
static THREAD_LOCAL unsigned number;

/* Taking and returning are sequentially consistent, which hands a number's counts and lanes from
 * one thread to the next. No lock, so that a fork cannot catch one held. */
static _Atomic bool taken[MAX_THREADS];
static pthread_key_t farewell;

static void give_back(void *flag) {
    number = thread_seat = 0;
    atomic_store((_Atomic bool *)flag, false);
}

static void create_key(void) {
    pthread_key_create(&farewell, give_back);
}

unsigned thread_number(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (likely(number))
        return number;
    pthread_once(&once, create_key);
    for (unsigned candidate = 1; !number && candidate < MAX_THREADS; candidate++)
        if (!atomic_exchange(&taken[candidate], true)) {
            number = candidate;
            thread_seat = number < THREAD_SEATS ? number : 0;
            pthread_setspecific(farewell, (void *)&taken[number]);
        }
    return number;
}
