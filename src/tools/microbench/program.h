/* Where a micro-benchmark's program comes from: the compiler, a file, or this command itself. */
#pragma once

#include "tools/microbench/builtin.h"
#include "tools/microbench/launcher.h"

/* Takes a number of iterations. */
struct loop_program {
	const char *name; /* for people */
	string_vec command;
	struct reckoning reckoning;
	const char *doubt;	       /* as in struct microbench */
	uint64_t memory;	       /* if not 0, its second argument */
	const struct builtin *builtin; /* whose expectations hold for it, or NULL */
	bool is_foreign;	       /* perftally did not write it */
};

/* The commands of these three last as long as @launcher. */
FALLIBLE loop_program_build(struct launcher *launcher, const struct recipe *recipe,
			    struct loop_program *loop);
FALLIBLE loop_program_of_file(struct launcher *launcher, const char *name,
			      struct loop_program *loop);
/* It has no memory yet. */
FALLIBLE loop_program_of_builtin(struct launcher *launcher, const struct builtin *builtin,
				 struct loop_program *loop);

/* The usual size, by the caches of @cpu; TALLY_ERROR_UNSUPPORTED if they have none. */
FALLIBLE builtin_memory(const struct builtin *builtin, int cpu, uint64_t *bytes);

/* Is a built-in micro-benchmark's program. @argv starts with its name. */
FALLIBLE builtin_execute(int argc, char **argv, int *status);
