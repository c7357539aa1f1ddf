/* Child processes that do not outlive their parent. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include <signal.h>

/* Exit statuses, as a shell gives them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* Like fork. The child gets `death_signal` when this process ends. */
pid_t process_fork(int death_signal);

struct process_options {
    char **arguments;
    int streams[3];      /* its stdin, stdout and stderr; -1 is /dev/null */
    pid_t process_group; /* 0 is a new one */
    const sigset_t *signal_mask;
    int death_signal;
};

/* Starts a program, looking for it on PATH. If it cannot, it says why and gives a negated exit
 * status. */
pid_t process_start(const struct process_options *options);

int process_exit_status(int wait_status);

/* Says on stderr how the process called `name` ended. */
void process_report(const char *name, int wait_status);

/* Kills and reaps all children. In a subreaper that takes in their children too. */
void process_kill_descendants(void);

#endif
