#include "host/rank.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/text.h"
#include "host/identity.h"

/* Slurm numbers its batch, extern and interactive steps from here up. */
#define FIRST_SPECIAL_STEP 0xfffffff0

static bool number_in(const char *variable, uint64_t below, uint64_t *number)
{
	const char *text = getenv(variable);
	return text && text_to_u64(text, 10, number) && *number < below;
}

/* Where the launcher does not number the ranks of a node, only the job's first is sure to lead. */
static struct rank rank_from(const char *launcher, const char *index_variable,
			     const char *size_variable, const char *local_variable)
{
	uint64_t index, size, local;
	if (!number_in(index_variable, RANKS_MAX, &index))
		return (struct rank){ 0 };
	if (!number_in(size_variable, RANKS_MAX + 1, &size) || size <= index)
		size = 0;
	if (!number_in(local_variable, RANKS_MAX, &local))
		local = index;
	return (struct rank){ launcher, (unsigned)index, (unsigned)size, local == 0 };
}

/* Tasks inherit the variable from the shell of `srun --pty` that starts them, but no terminal. */
static bool is_interactive(void)
{
	AUTO_CLOSE int terminal =
		getenv("SLURM_PTY_PORT") ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1;
	return terminal >= 0;
}

/* A batch script has SLURM_PROCID too, but is no step of srun's. */
static bool is_task_of_srun(void)
{
	uint64_t step;
	bool has_step = getenv("SLURM_STEP_ID") || getenv("SLURM_STEPID");
	if (has_step ? !number_in("SLURM_STEP_ID", FIRST_SPECIAL_STEP, &step) &&
			       !number_in("SLURM_STEPID", FIRST_SPECIAL_STEP, &step)
		     : !getenv("SLURM_STEP_NUM_TASKS"))
		return false;
	return !is_interactive();
}

/* Within an allocation mpirun starts its daemons with srun, so Slurm's variables come last. */
struct rank host_rank(void)
{
	const char *off = getenv("PERFTALLY_NO_RANK");
	if (off && *off)
		return (struct rank){ 0 };
	if (getenv("OMPI_COMM_WORLD_RANK"))
		return rank_from("openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
				 "OMPI_COMM_WORLD_LOCAL_RANK");
	if (getenv("MPI_LOCALRANKID"))
		return rank_from("mpich", getenv("PMI_RANK") ? "PMI_RANK" : "PMI_ID", "PMI_SIZE",
				 "MPI_LOCALRANKID");
	struct rank pmi = rank_from("pmi", "PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK");
	struct rank task =
		rank_from("slurm", "SLURM_PROCID",
			  getenv("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS",
			  "SLURM_LOCALID");
	/* srun --mpi=pmi2 sets both. */
	bool same = task.launcher && getenv("SLURM_STEP_ID") && pmi.index == task.index &&
		    pmi.size == task.size;
	if (pmi.launcher && !same)
		return pmi;
	return task.launcher && is_task_of_srun() ? task : (struct rank){ 0 };
}

/* MPICH has no variable for it, but on every node its proxy is told the one address of mpirun. */
static const char *address_of_mpirun(struct arena *arena)
{
	static const char option[] = " --control-port ";
	struct ucred proxy = { getppid() };
	uint64_t fd;
	if (number_in("PMI_FD", INT32_MAX, &fd))
		getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, &proxy, &(socklen_t){ sizeof(proxy) });
	const char *address = strstr(host_command_of(NULL, arena, proxy.pid) ?: "", option);
	if (!address)
		return NULL;
	address += strlen(option);
	return arena_copy_n(arena, address, strcspn(address, " "));
}

const char *host_launch_id(struct arena *arena, const struct rank *rank)
{
	if (text_equal(rank->launcher, "mpich"))
		return address_of_mpirun(arena);
	if (text_equal(rank->launcher, "openmpi"))
		return getenv("PMIX_NAMESPACE") ?: getenv("OMPI_MCA_ess_base_jobid");
	const char *job = getenv("SLURM_JOB_ID"), *restarts = getenv("SLURM_RESTART_COUNT");
	if (!text_equal(rank->launcher, "slurm") || !job)
		return NULL;
	return arena_printf(arena, "%s.%s%s%s", job,
			    getenv("SLURM_STEP_ID") ?: getenv("SLURM_STEPID") ?: "",
			    restarts ? "+" : "", restarts ?: "");
}

bool is_launcher(const char *name)
{
	static const char names[][16] = { "mpirun",  "mpiexec", "hydra_pmi_proxy",
					  "orterun", "orted",	"prterun",
					  "prte",    "prted",	"srun" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		size_t length = strlen(names[i]);
		/* Debian has mpirun.mpich, mpiexec.hydra and mpirun.openmpi. */
		if (strncmp(name, names[i], length) == 0 &&
		    (!name[length] || text_equal(name + length, ".mpich") ||
		     text_equal(name + length, ".hydra") || text_after(name + length, ".openmp")))
			return true;
	}
	return false;
}

const char *launcher_in(const char *const *argv)
{
	bool wrapped = *argv && word_is_listed("env nice timeout taskset numactl time nohup stdbuf",
					       basename(*argv));
	for (size_t i = 0; argv[i] && (wrapped || !i); i++)
		if (is_launcher(basename(argv[i])))
			return basename(argv[i]);
	return NULL;
}
