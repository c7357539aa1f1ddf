/* Small numbers for the process's threads, reused when a thread ends. They let each thread have
 * counts and lanes of its own, and so need no locked instructions. */
#pragma once

#include "proto/basics.h"

/* Reached without a call, which is most of the cost of a small put. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

enum { THREAD_SEATS = 8 };

/* The thread's number if it has one and that is below THREAD_SEATS, else 0. */
extern THREAD_LOCAL unsigned thread_seat;

/* Counts from 1; 0 if there are too many threads. */
unsigned thread_number(void);
