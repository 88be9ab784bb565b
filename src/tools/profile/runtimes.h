/* Has node, the JVM and Python name their code in the runs that are sampled. */
#pragma once

#include "tools/profile/folder.h"
#include "tools/profile/inquiry.h"
#include "tools/profile/leftovers.h"

/* Ours, with what does that added to their variables, for the command @argv, which runs @program.
 */
FALLIBLE runtimes_environment(struct arena *arena, const char *program, char *const *argv,
			      char *const **environment);

/* After a run with that, begun at the date @started: notes which runtimes ran, and their files. */
FALLIBLE runtimes_conclude(struct manifest *manifest, struct arena *arena,
			   struct leftovers *leftovers, const char *recording, char *const *argv,
			   uint64_t started);

void runtimes_explain(const struct manifest *manifest, struct report *report);

/* For a finding that has this @blame in @stacks: what its runtime has not told, and what helps.
 */
void runtimes_qualify(struct inquiry *inquiry, struct lead *lead, const struct stacks *stacks,
		      const struct blame *blame);
