/* Joining with only a launcher's variables. tests/system/launchers runs the real launchers. */
#include "tests/harness.h"

#include <string.h>

/* Sets NAME=VALUE pairs, in which @ stands for the rank, and joins. */
static int join_under(const char *variables) {
    char *copy = strdup(variables), *rest = copy;
    for (char *at = copy; (at = strstr(at, "=@"));)
        *++at = (char)('0' + me.rank);
    clearenv();
    for (char *pair; (pair = strsep(&rest, " "));) {
        const char *name = strsep(&pair, "=");
        setenv(name, pair, true);
    }
    free(copy);
    return slotcomm_join(me.session, NULL, &me.group);
}

static void check_job(const char *name, const char *variables) {
    slotcomm_table *groups;
    OK(join_under(variables));
    CHECK_EQUAL(slotcomm_rank(me.group), me.rank);
    CHECK_EQUAL(slotcomm_size(me.group), 2);
    OK(slotcomm_inspect(me.session, "groups", &groups));
    CHECK_TEXT(cell_of(groups, 0, "name")->text, name);
    slotcomm_table_free(groups);
    meet();
    leave_group();
    meet();
}

#define SLURM "SLURM_JOB_ID=7 SLURM_STEP_ID=1 SLURM_PROCID=@ SLURM_STEP_NUM_TASKS=2 "
#define OPEN_MPI                                                                                   \
    "OMPI_COMM_WORLD_RANK=@ OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2 PMIX_NAMESPACE="

SCENARIO(launcher, a_job_on_one_node_meets_at_its_daemon, .ranks = 2, .own_daemons = true,
         .unjoined = true) {
    check_job("slurm-7.1", SLURM "SLURM_STEP_NUM_NODES=1 SLURM_STEP_NODELIST=elsewhere");
    check_job("prterun-a-b-9@1", SLURM OPEN_MPI "prterun-a-b-9@1");
    check_job("mpirun-5-k", OPEN_MPI "5 OMPI_MCA_orte_precondition_transports=k "
                                     "OMPI_MCA_orte_hnp_uri=4.0;tcp://127.0.0.1,127.0.0.2:9");
    check_job("torchrun-id-29500",
              SLURM "RANK=@ WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 MASTER_ADDR=elsewhere "
                    "MASTER_PORT=29500 TORCHELASTIC_RUN_ID=id");
    check_job("mine", SLURM "SLURM_STEP_NUM_NODES=1 SLOTCOMM_GROUP=mine");
    /* The head is 127.0.3.7, which stands for this node as every loopback address does. */
    check_job("slurm-7.1",
              SLURM "SLURM_STEP_NUM_NODES=2 SLURM_STEP_NODELIST=127.0.[3-4].[7,9-12],b");
}

SCENARIO(launcher, what_is_no_job_is_not_taken_for_one, .unjoined = true) {
    OK(join_under("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 RANK=3 WORLD_SIZE=8"));
    CHECK_EQUAL(slotcomm_size(me.group), 1);
    leave_group();
    FAILS_SAYING(join_under("PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=2"), SLOTCOMM_EINVAL,
                 "SLOTCOMM_GROUP");
    FAILS_SAYING(join_under("MASTER_ADDR=a RANK=first WORLD_SIZE=2"), SLOTCOMM_EINVAL, "RANK");
}
