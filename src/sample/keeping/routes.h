/* The ways to a file that a process has mapped, which may have no name here, or none at all. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "binary/perfdata/recording.h"

struct route {
	int fd; /* or -1 */
	struct stat file;
	char path[PATH_MAX + 64];
	size_t root_length; /* of the path's start that is another process's root; or 0 */
	bool by_name;	    /* it is the path of the mapping */
};

/* A zeroed one can be freed. */
struct routes {
	struct lookup parents; /* by pid */
	bool blind;	       /* /proc is missing, or has other pids than ours */
};

void routes_start(struct routes *routes);
void routes_free(struct routes *routes);

/* A process that has ended probably had the same root as its parent. False without memory. */
bool routes_note_fork(struct routes *routes, const struct change *fork);

/* Opens the file with the build id of @map, or else with its inode. False if there is no way. */
bool routes_open(const struct routes *routes, const struct change *map, struct route *route);

/* The debug file for the binary at @found, if that is in another root and has it there. */
bool routes_open_debug_file(const struct route *found, struct build_id id, struct route *route);

static inline void route_close(struct route *route)
{
	release_descriptor(&route->fd);
}

bool routes_is_still_mapped(const struct routes *routes, const struct change *map);
