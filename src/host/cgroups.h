/* The cgroup hierarchy that perf_events uses: version 1's perf_event controller, or version 2. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

FALLIBLE cgroups_find_root(struct arena *arena, const char **root);

/* @name is relative to @root; "/" is the root itself. */
FALLIBLE cgroups_open(const char *root, const char *name, int *fd);

/* Adds the cgroups whose names @pattern, a regular expression, matches from their start. */
FALLIBLE cgroups_match(struct arena *arena, const char *root, const char *pattern,
		       string_vec *names);

/*
 * Adds the paths, as "/a/b", that @wildcards match. As in the shell, none matches a slash or a
 * first dot; a backslash is itself. Only the folders on the way are read, so a path that ends in a
 * plain name may not exist.
 */
FALLIBLE cgroups_expand(struct arena *arena, const char *root, const char *wildcards,
			string_vec *paths);

/* Tells a cgroup from an earlier one of its name. *@id is 0 if there is none now. */
FALLIBLE cgroups_identify(const char *root, const char *name, uint64_t *id);
