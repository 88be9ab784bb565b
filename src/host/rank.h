/* This process as one of many that mpirun or srun has started. No MPI is linked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum {
	RANKS_MAX = 1 << 24,
};

struct rank {
	const char *launcher; /* "mpich", "openmpi", "slurm" or "pmi"; NULL if this is no rank */
	unsigned index;
	unsigned size; /* of the job; 0 if the launcher does not say */
	bool leads_node;
};

/* Reads only the environment, unless that is of an interactive Slurm step. */
struct rank host_rank(void);

static inline bool rank_has_peers(const struct rank *rank)
{
	return rank->launcher && rank->size != 1;
}

/* What all ranks of one launch have in common, and other launches have not; or NULL. */
const char *host_launch_id(struct arena *arena, const struct rank *rank);

/* Whether a program, or a thread, of this name is a launcher or one of its daemons. */
bool is_launcher(const char *name);

/* The launcher that @argv starts, perhaps through a wrapper such as env; or NULL. */
const char *launcher_in(const char *const *argv);
