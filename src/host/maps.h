/* Where processes and the kernel have their code. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct host_map {
	uint64_t start, length, offset, inode;
	uint32_t major, minor; /* of its file's device */
	bool executable;
	const char *name; /* a path, a name as "[vdso]", or ""; for a module its bare name */
};

typedef VEC(struct host_map) host_map_vec;

/* Both give none of what is gone or hidden. */
FALLIBLE host_list_maps(struct arena *arena, pid_t tid, host_map_vec *maps);
FALLIBLE host_list_modules(struct arena *arena, host_map_vec *modules);
