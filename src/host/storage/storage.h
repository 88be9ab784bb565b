/* Files of perftally's own and of its user's, as opposed to the kernel's. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

struct mapping {
	const char *bytes;
	size_t size;
};

/* Failures set errno. An empty file has no bytes; what is not a regular file gives EINVAL. */
bool host_map(const char *path, struct mapping *mapping);
bool host_map_descriptor(int fd, struct mapping *mapping);
void host_unmap(struct mapping *mapping);

/*
 * For a path that a file gave us. Opens no device, FIFO, or file that the kernel makes up, since
 * opening or reading those can wait or have effects: they give EINVAL. A hollow file gives EFBIG.
 */
int host_open_regular(const char *path);
int host_open_regular_at(int folder, const char *path, int flags); /* 0 or O_NOFOLLOW */

/* Large and nearly all holes: it costs its maker nothing, and a reader hours. Rewinds @fd. */
bool host_is_hollow(int fd);

struct mapping host_vdso(void); /* this process's, which is not to be unmapped; or empty */

/* perftally's @name in the folder that the XDG @variable names, or in @usual at home; or NULL. */
const char *host_user_path(struct arena *arena, const char *variable, const char *usual,
			   const char *name);

/* The folder of the running program, or NULL; always NULL if it runs with borrowed privileges. */
const char *host_program_folder(struct arena *arena);

/* Makes the folder and those above it, waits for its lock, and gives the descriptor that has it. */
int host_lock_folder(const char *path);

/* Where all temporary files go: TMPDIR if that is an absolute path, and otherwise /tmp. */
const char *host_scratch_place(void);

/* A new file there that has no name, and goes with its descriptor; or -1. */
int host_scratch_file(void);

/*
 * Adds the remedy to an @error from making or filling something there. @piped is what came through
 * a pipe and would need no saving as a file, such as "input"; or NULL.
 */
NEVER_NULL FALLIBLE host_scratch_advise(struct tally_error *error, const char *piped);
