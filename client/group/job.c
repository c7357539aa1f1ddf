#include "client/group/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PRINT(field, ...) (snprintf(field, sizeof(field), __VA_ARGS__) < (int)sizeof(field))

static const char *variable(const char *name) {
    return environment(name) ?: "";
}

static bool agree(const char *a, const char *b) {
    return environment(a) && strcmp(variable(a), variable(b)) == 0;
}

static bool torchrun_is_on_one_node(void) {
    return agree("LOCAL_WORLD_SIZE", "WORLD_SIZE");
}

/* The job holds that port on its head. MASTER_ADDR may be spelled differently on each node. */
static bool describe_torchrun(const struct address *own, struct job *job) {
    (void)own;
    return environment("MASTER_PORT") && PRINT(job->head, "%s", variable("MASTER_ADDR")) &&
           PRINT(job->name, "torchrun-%.200s-%s", variable("TORCHELASTIC_RUN_ID"),
                 variable("MASTER_PORT"));
}

static bool open_mpi_is_on_one_node(void) {
    return agree("OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE");
}

/* From "ID;tcp://ADDRESS,ADDRESS:PORT;...", the address that is most like this node's. */
static bool choose_from_uri(const char *uri, const struct address *own, struct job *job) {
    const char *at = strstr(uri, "tcp://");
    int best = -1;
    for (at = at ? at + strlen("tcp:/") : ""; *at == '/' || *at == ','; at += strcspn(at, ",:")) {
        char host[INET_ADDRSTRLEN];
        struct address address;
        at++;
        if (!PRINT(host, "%.*s", (int)strcspn(at, ",:"), at) || address_lookup(host, &address))
            return false;
        int bits = (int)address_common_bits(&address, own);
        if (bits > best && PRINT(job->head, "%s", host))
            best = bits;
    }
    return best >= 0;
}

static bool describe_open_mpi(const struct address *own, struct job *job) {
    const char *space = variable("PMIX_NAMESPACE"), *uri = environment("OMPI_MCA_orte_hnp_uri");
    /* Up to version 4 the namespace holds only a 16-bit hash, so the job's random key is added. */
    if (uri)
        return PRINT(job->name, "mpirun-%s-%s", space,
                     variable("OMPI_MCA_orte_precondition_transports")) &&
               (choose_from_uri(uri, own, job) || open_mpi_is_on_one_node());
    const char *host = strchr(space, '-'), *pid = strrchr(space, '-'); /* TOOL-HOST-PID@JOB */
    return host != pid && PRINT(job->name, "%s", space) &&
           PRINT(job->head, "%.*s", (int)(pid - host - 1), host + 1);
}

static bool hydra_is_on_one_node(void) {
    return agree("MPI_LOCALNRANKS", "PMI_SIZE");
}

static FILE *open_proxys_command_line(void) {
    struct ucred proxy;
    char path[sizeof "/proc/2147483647/cmdline"];
    int pmi = environment("PMI_FD") ? (int)strtol(variable("PMI_FD"), NULL, 10) : -1;
    if (getsockopt(pmi, SOL_SOCKET, SO_PEERCRED, &proxy, &(socklen_t){sizeof proxy}) ||
        !PRINT(path, "/proc/%d/cmdline", proxy.pid))
        return NULL;
    return fopen(path, "re");
}

/* Hydra sets no variable that names the job, and asking over PMI would disturb a program that also
 * uses MPI. But its proxy's command line holds the HOST:PORT where mpirun listens. */
static bool describe_hydra(const struct address *own, struct job *job) {
    (void)own;
    FILE *words = open_proxys_command_line();
    char *word = NULL;
    size_t capacity = 0;
    bool found = false;
    while (words && !found && getdelim(&word, &capacity, '\0', words) > 0)
        found = strcmp(word, "--control-port") == 0;
    found = found && getdelim(&word, &capacity, '\0', words) > 0 && strchr(word, ':') &&
            PRINT(job->name, "mpirun-%s", word) &&
            PRINT(job->head, "%.*s", (int)(strrchr(word, ':') - word), word);
    free(word);
    if (words)
        (void)fclose(words);
    return found;
}

static bool slurm_is_on_one_node(void) {
    return strcmp(variable("SLURM_STEP_NUM_NODES"), "1") == 0;
}

/* The first host of a list such as "rack[2-3]n[07,09-12],login" is rack2n07. */
static bool first_host(const char *list, struct job *job) {
    size_t length = 0;
    bool in_brackets = false, skipping = false;
    for (; *list && (in_brackets || *list != ',') && length < sizeof job->head - 1; list++) {
        if (*list == '[' || *list == ']') {
            in_brackets = *list == '[';
            skipping = false;
        } else if (in_brackets && (*list == ',' || *list == '-')) {
            skipping = true;
        } else if (!skipping) {
            job->head[length++] = *list;
        }
    }
    job->head[length] = '\0';
    return length > 0;
}

static bool describe_slurm(const struct address *own, struct job *job) {
    (void)own;
    return environment("SLURM_JOB_ID") && first_host(variable("SLURM_STEP_NODELIST"), job) &&
           PRINT(job->name, "slurm-%s.%s", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
}

/* Innermost first: srun starts torchrun, and both mpiruns start their helpers with srun. A batch
 * script has Slurm's rank but no step, and is no rank of anything. */
static const struct launcher LAUNCHERS[] = {
    {"torchrun", "MASTER_ADDR", "RANK", "WORLD_SIZE", torchrun_is_on_one_node, describe_torchrun},
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     open_mpi_is_on_one_node, describe_open_mpi},
    {"MPICH's mpirun", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", hydra_is_on_one_node,
     describe_hydra},
    {"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm_is_on_one_node,
     describe_slurm},
};

const struct launcher *launcher_find(void) {
    for (size_t i = 0; i < COUNT_OF(LAUNCHERS); i++)
        if (environment(LAUNCHERS[i].mark) && environment(LAUNCHERS[i].rank))
            return &LAUNCHERS[i];
    return NULL;
}
