#include "process.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t process_fork(int death_signal) {
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, death_signal);
        if (getppid() != parent)
            _exit(EXIT_FAILURE);
    }
    return child;
}

/* Returns only if it fails, with errno set. */
static void become_program(const struct process_options *options) {
    setpgid(0, options->process_group);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        int source = options->streams[stream];
        if (source < 0)
            source = open("/dev/null", O_RDWR | O_CLOEXEC);
        dup2(source, stream);
    }
    sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
    execvp(options->arguments[0], options->arguments);
}

static pid_t refuse(const struct process_options *options, int error) {
    warnx("cannot start %s: %s", options->arguments[0], strerror(error));
    return error == ENOENT ? -EXIT_NOT_FOUND : -EXIT_CANNOT_RUN;
}

pid_t process_start(const struct process_options *options) {
    int failure[2]; /* carries errno from the child; a successful exec closes it */
    if (pipe2(failure, O_CLOEXEC) != 0)
        return refuse(options, errno);

    pid_t child = process_fork(options->death_signal);
    int error = child < 0 ? errno : 0;
    if (child == 0) {
        become_program(options);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) < 0 ? EXIT_CANNOT_RUN : EXIT_FAILURE);
    }
    close(failure[1]);
    if (read(failure[0], &error, sizeof error) > 0)
        waitpid(child, NULL, 0);
    close(failure[0]);
    return error ? refuse(options, error) : child;
}

int process_exit_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? EXIT_SIGNALLED + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

void process_report(const char *name, int wait_status) {
    if (WIFSIGNALED(wait_status))
        warnx("%s was killed by signal %d (%s)", name, WTERMSIG(wait_status),
              strsignal(WTERMSIG(wait_status)));
    else
        warnx("%s exited with status %d", name, WEXITSTATUS(wait_status));
}

static bool kill_children(DIR *processes) {
    bool found = false;
    rewinddir(processes);
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        /* waitpid knows only our own children, whose ids stay theirs until we reap them. */
        pid_t state = pid > 0 ? waitpid(pid, NULL, WNOHANG) : -1;
        if (state == 0 && kill(pid, SIGKILL) == 0)
            state = waitpid(pid, NULL, 0);
        found |= state > 0;
    }
    return found;
}

void process_kill_descendants(void) {
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    while (kill_children(processes))
        continue;
    closedir(processes);
}
