/* The code that each process has mapped as of the latest record, and its unwind tables. */
#pragma once

#include "binary/unwind/walk.h"
#include "sample/samples/space.h"

/* Gives a path by which the file of @map can be opened, or NULL. */
struct route_finder {
	const char *(*find)(void *context, const struct change *map);
	void *context;
};

/* A zeroed one with its .routes set is empty. It must not move. */
struct programs {
	struct route_finder routes;
	struct arena arena;
	struct space_maker maker;
	struct lookup space_numbers; /* by process id */
	struct lookup first_paths;   /* likewise */
	VEC(struct space *) spaces;
	struct dictionary paths, binaries;
	struct tally_error *missing_library; /* for want of which no table can be read; or NULL */
};

void programs_free(struct programs *programs);

/* Takes any change, in the order of time. */
FALLIBLE programs_follow(struct programs *programs, const struct change *change);

const struct space *programs_space(const struct programs *programs, int32_t pid);

/* Opens the binary, if need be, with the help of @tid, a thread that has @space. */
FALLIBLE programs_locate(struct programs *programs, const struct space *space, int32_t tid,
			 uint64_t address, struct code_site *site);
