/*
 * What a profile's folder says. Only its files are read, so it may come from another machine, and a
 * profile that has just been made gives the same findings as it will later.
 */
#pragma once

#include "tools/profile/inquiry.h"

struct diagnosis {
	const char *folder;
	const char *command;  /* for people */
	const char *launcher; /* of a job's ranks, if the command ran one; or NULL */
	bool is_damaged;      /* as a warning says */
	struct saved_profile saved;
	lead_vec leads; /* the most promising first */
};

/*
 * All of it is in @arena. It fails if @folder holds no profile at all, or one of a newer format.
 * A damaged file is left out, and named in .saved.damage.
 */
FALLIBLE diagnosis_make(struct diagnosis *made, struct arena *arena, const char *folder);

/* Of damaged files, and of runs that may not show the command's usual work. */
void diagnosis_warn(const struct diagnosis *diagnosis, struct report *report);

/* The same, with the steps that were not done and how far the findings can be trusted. */
void diagnosis_explain(const struct diagnosis *diagnosis, struct report *report);
