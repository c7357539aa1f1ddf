/* Child processes. All of them die with their parent. */
#ifndef TESTS_HARNESS_PROGRAM_H
#define TESTS_HARNESS_PROGRAM_H

#include "tests/harness/check.h"

#include <stdio.h>
#include <sys/types.h>

enum { OUTPUT_SIZE = 16 << 10, SIGNALLED = 128 };

struct program {
    pid_t pid;
    FILE *output;
    int errors; /* a file in memory, so that nobody has to drain it */
};

struct outcome {
    int status; /* as a shell gives it: SIGNALLED + N after signal N */
    char output[OUTPUT_SIZE];
    char errors[OUTPUT_SIZE]; /* the end of them, if there are more */
};

#define START(...) program_start((const char *[]){__VA_ARGS__, NULL})
#define RUN(...) program_finish(START(__VA_ARGS__))

/* Runs a program that must exit with `status`, and gives its outcome. */
#define EXITS(status, ...) outcome_check(HERE, (check_begin(HERE), RUN(__VA_ARGS__)), status)

/* Checks that an outcome's `output` or `errors` contain the words. */
#define SAYS(outcome, stream, words) check_contains(HERE, #stream, (outcome).stream, words)

/* Puts the build's programs on PATH, and forgets any daemon or job that the environment names. */
void use_built_programs(void);

struct program program_start(const char *const arguments[]);
/* Returns twice, as fork does; the child's `pid` is 0. */
struct program program_fork(void);

/* The next line of its output without the newline, until the next call; empty at the end. */
const char *program_read_line(const struct program *program);

/* Waits until it has ended and nobody holds its output open. */
struct outcome program_finish(struct program program);

struct outcome outcome_check(struct place place, struct outcome outcome, int status);

pid_t process_fork(void);

int shell_status(int wait_status);

/* Waits for a child and gives its status as a shell would. */
int process_wait(pid_t child);

/* Runs a function in a forked child, and gives the child's status. */
int process_call(void (*function)(void *argument), void *argument);

/* Sends SIGSTOP to a child and waits until it has stopped. */
void process_stop(pid_t child);

/* The letter for the state of its main thread, such as S for asleep. */
char process_state(pid_t pid);

/* The lines of a file in /proc/PID that have the words, and the sum of the numbers after them. */
struct process_tally {
    int lines;
    uint64_t sum;
};
struct process_tally process_tally(pid_t pid, const char *name, const char *words);

/* How many descriptors it has open. */
int process_descriptors(pid_t pid);

/* Sets an option of SOL_SOCKET on those of its own sockets that are chosen, and counts them. */
int process_set_sockets(pid_t pid, bool (*is_chosen)(int fd), int option, const void *value,
                        size_t size);

/* Copies the end of a file into `text`, with a NUL. */
void read_tail(int file, char text[OUTPUT_SIZE]);

#endif
