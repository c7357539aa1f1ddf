#include "ranks.h"

#include "process.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void set_number(const char *variable, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(variable, text, true);
}

static pid_t start_rank(int rank, const struct job *job, const struct nodes *nodes) {
    set_number("SLOTCOMM_RANK", rank);
    if (nodes->count > 0) /* neighbouring ranks share a node */
        setenv("SLOTCOMM_SOCKET", nodes->all[rank * nodes->count / job->rank_count].socket, true);
    return process_start(&(struct process_options){
        .arguments = job->program,
        .streams = {rank == 0 ? STDIN_FILENO : -1, STDOUT_FILENO, STDERR_FILENO},
        .process_group = job->process_group,
        .signal_mask = &job->signal_mask,
        .death_signal = SIGKILL,
    });
}

int ranks_start(struct ranks *ranks, const struct job *job, const struct nodes *nodes) {
    ranks->pids = calloc(job->rank_count, sizeof *ranks->pids);
    if (!ranks->pids) {
        warn("cannot start the ranks");
        return EXIT_FAILURE;
    }
    setenv("SLOTCOMM_GROUP", job->name, true);
    set_number("SLOTCOMM_SIZE", job->rank_count);
    if (nodes->rendezvous)
        setenv("SLOTCOMM_RENDEZVOUS", nodes->rendezvous, true);
    else
        unsetenv("SLOTCOMM_RENDEZVOUS");

    while (ranks->started < job->rank_count) {
        pid_t pid = start_rank(ranks->started, job, nodes);
        if (pid < 0)
            return -pid;
        ranks->pids[ranks->started++] = pid;
        ranks->running++;
    }
    return EXIT_SUCCESS;
}

int ranks_note_end(struct ranks *ranks, pid_t child) {
    for (int rank = 0; rank < ranks->started; rank++) {
        if (ranks->pids[rank] == child) {
            ranks->pids[rank] = 0;
            ranks->running--;
            return rank;
        }
    }
    return -1;
}

void ranks_signal(const struct ranks *ranks, int signal) {
    for (int rank = 0; rank < ranks->started; rank++)
        if (ranks->pids[rank] != 0)
            kill(ranks->pids[rank], signal);
}

void ranks_free(struct ranks *ranks) {
    free(ranks->pids);
}
