/* The contenders of a comparison: every command, with every combination of parameters. */
#pragma once

#include "tools/bench/request.h"
#include "tools/bench/trials.h"

/* How a contender is run. */
struct entry {
	char *const **argv;	   /* for each phase */
	char *const *hooks[HOOKS]; /* or NULL */
};

struct lineup {
	struct entry *entries; /* for each contender */
	size_t phases;
	size_t shell_users;
	bool setups_differ; /* so each is done again before every turn */
};

/* Gives @trials their contenders, and takes its memory from them. */
FALLIBLE lineup_make(struct lineup *lineup, const struct bench_request *request,
		     struct trials *trials);

bool lineup_hooks_are_same(const struct lineup *lineup, enum hook hook, size_t a, size_t b);

/* @text with the parameters of @contender filled in, or NULL without memory. */
const char *lineup_fill_in(struct arena *arena, const struct trials *trials,
			   const struct contender *contender, const char *text);
