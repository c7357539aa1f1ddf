#include "tests/harness/program.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void use_built_programs(void) {
    static const char *const inherited[] = {"SLOTCOMM_SOCKET", "SLOTCOMM_GROUP", "SLOTCOMM_RANK",
                                            "SLOTCOMM_SIZE", "SLOTCOMM_RENDEZVOUS"};
    for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++)
        unsetenv(inherited[i]);
    char *path;
    REQUIRE(asprintf(&path, "%s:%s", PROGRAM_DIR, getenv("PATH") ?: "/usr/bin:/bin") > 0);
    setenv("PATH", path, true);
    free(path);
}

pid_t process_fork(void) {
    pid_t parent = getpid(), child = fork();
    REQUIRE(child >= 0);
    if (child == 0)
        REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
    return child;
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? SIGNALLED + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_wait(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    return shell_status(status);
}

int process_call(void (*function)(void *argument), void *argument) {
    pid_t child = process_fork();
    if (child == 0) {
        function(argument);
        _exit(EXIT_SUCCESS);
    }
    return process_wait(child);
}

void process_stop(pid_t child) {
    siginfo_t stopped;
    REQUIRE(kill(child, SIGSTOP) == 0 && waitid(P_PID, child, &stopped, WSTOPPED) == 0);
}

char process_state(pid_t pid) {
    char path[64], state;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    REQUIRE(file && fscanf(file, "%*s (%*[^)]) %c", &state) == 1);
    fclose(file);
    return state;
}

int process_descriptors(pid_t pid) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", pid);
    glob_t found;
    REQUIRE(glob(pattern, GLOB_NOSORT, NULL, &found) == 0);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

void read_tail(int file, char text[OUTPUT_SIZE]) {
    struct stat status;
    REQUIRE(fstat(file, &status) == 0);
    off_t start = status.st_size < OUTPUT_SIZE ? 0 : status.st_size - (OUTPUT_SIZE - 1);
    ssize_t length = pread(file, text, OUTPUT_SIZE - 1, start);
    REQUIRE(length >= 0);
    text[length] = '\0';
}

struct program program_fork(void) {
    int output[2], errors = memfd_create("errors", MFD_CLOEXEC);
    REQUIRE(errors >= 0 && fcntl(errors, F_SETFL, O_APPEND) == 0 && pipe2(output, O_CLOEXEC) == 0);
    pid_t pid = process_fork();
    if (pid == 0) {
        dup2(output[1], STDOUT_FILENO);
        dup2(errors, STDERR_FILENO);
        return (struct program){0};
    }
    close(output[1]);
    return (struct program){.pid = pid, .output = fdopen(output[0], "r"), .errors = errors};
}

struct program program_start(const char *const arguments[]) {
    struct program program = program_fork();
    if (program.pid)
        return program;
    execvp(arguments[0], (char *const *)arguments);
    warn("cannot start %s", arguments[0]);
    _exit(EXIT_FAILURE);
}

const char *program_read_line(const struct program *program) {
    static char line[1024];
    if (!fgets(line, sizeof line, program->output))
        return "";
    line[strcspn(line, "\n")] = '\0';
    return line;
}

struct outcome program_finish(struct program program) {
    struct outcome outcome = {0};
    REQUIRE(fread(outcome.output, 1, OUTPUT_SIZE, program.output) < OUTPUT_SIZE);
    outcome.status = process_wait(program.pid);
    read_tail(program.errors, outcome.errors);
    fclose(program.output);
    close(program.errors);
    return outcome;
}

struct outcome outcome_check(struct place place, struct outcome outcome, int status) {
    if (outcome.status != status)
        check_fail(place, "the program's status is %d, not %d. It said:\n%s", outcome.status,
                   status, outcome.errors);
    return outcome;
}

struct process_tally process_tally(pid_t pid, const char *name, const char *words) {
    char line[512];
    struct process_tally tally = {0};
    snprintf(line, sizeof line, "/proc/%d/%s", pid, name);
    FILE *file = fopen(line, "re");
    REQUIRE(file);
    while (fgets(line, sizeof line, file)) {
        const char *found = strstr(line, words);
        tally.lines += found != NULL;
        tally.sum += found ? strtoull(found + strlen(words), NULL, 10) : 0;
    }
    fclose(file);
    return tally;
}

int process_set_sockets(pid_t pid, bool (*is_chosen)(int fd), int option, const void *value,
                        size_t size) {
    enum { MOST_DESCRIPTORS = 256 };
    int process = pidfd_open(pid, 0), count = 0;
    for (int number = 0; number < MOST_DESCRIPTORS; number++) {
        int fd = pidfd_getfd(process, number, 0);
        if (fd < 0)
            continue;
        count += is_chosen(fd) && !setsockopt(fd, SOL_SOCKET, option, value, (socklen_t)size);
        close(fd);
    }
    close(process);
    return count;
}
