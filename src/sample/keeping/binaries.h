/* The files that processes map as code. Each is taken hold of when it is first seen. */
#pragma once

#include "sample/keeping/holds.h"
#include "sample/keeping/routes.h"

struct seen_binary {
	struct recorded_file file;
	/* In the cache: its build id, or else its file's version. Empty if it is no ELF file. */
	struct build_id key;
	const char *route, *debug_route; /* paths that lead to it and its debug file; or NULL */
	bool unlabelled;		 /* its maps come without a build id */
	bool hit;

	uint64_t written, size;	    /* the date and the bytes of what .route leads to */
	struct seen_binary *latest; /* of the versions of an unlabelled one's inode */
	int32_t hopeless_pid;	    /* the last through which it was sought in vain */
	bool not_elf;
};

/* Zeroed but for the first three, it is ready. */
struct binaries {
	const struct routes *routes;
	struct holds *holds;
	bool takes_hold; /* otherwise only their build ids are of use */
	struct arena arena;
	struct dictionary all; /* each has a struct seen_binary */
};

void binaries_free(struct binaries *binaries);

/* For a @map that was made after the date @since, or has no time and is there now. */
FALLIBLE binaries_add_map(struct binaries *binaries, const struct change *map, uint64_t since,
			  struct seen_binary **binary);

/* Puts it in the cache. False after a failure, which the holds have been told. */
bool binaries_keep(struct binaries *binaries, const struct seen_binary *binary);
