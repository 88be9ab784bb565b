/* The cgroup hierarchy that perf_events uses: version 1's perf_event controller, or version 2. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

FALLIBLE cgroups_find_root(struct arena *arena, const char **root);

/* @name is relative to @root; "/" is the root itself. */
FALLIBLE cgroups_open(const char *root, const char *name, int *fd);

/* Adds the cgroups whose names @pattern, a regular expression, matches from their start. */
FALLIBLE cgroups_match(struct arena *arena, const char *root, const char *pattern,
		       string_vec *names);
