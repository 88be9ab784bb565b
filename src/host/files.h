/* The kernel's small files: sysfs, procfs and tracefs. Failures set errno. */
#pragma once

#include <stdint.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/text.h"

enum {
	HOST_LINE_MAX = 4096, /* sysfs gives at most a page */
};

/* Every read of the machine's description comes through here, so that tests can replace it. */
int host_open(int folder, const char *path, int flags);

/*
 * A file that cannot be read is taken for one that this kernel lacks. That is wrong when it failed
 * for want of descriptors or memory, and would silently leave out a PMU, a scale or a thread. So
 * each read is given one of these, which keeps the first such failure; its owner checks it before
 * acting on what was read. NULL is for a caller that looks at errno, or has a safe way on.
 */
struct misread {
	int number; /* an errno, or 0 */
	char path[160];
};

/* After a failure on @path that came through none of the calls below. Keeps errno. */
void misread_note(struct misread *misread, const char *path);

/* The failure, if there was one, in place of @error or of NULL. */
FALLIBLE misread_check(const struct misread *misread, struct tally_error *error);

/* The start of a file, without its last newline. False if it cannot be read. */
PRINTF_LIKE(4, 5)
bool host_read(struct misread *misread, char *text, size_t size, const char *path_format, ...);
PRINTF_LIKE(3, 4)
bool host_read_number(struct misread *misread, int64_t *number, const char *path_format, ...);

/* A failure leaves @cpus empty. */
PRINTF_LIKE(3, 4)
bool host_read_cpus(struct misread *misread, struct cpus *cpus, const char *path_format, ...);

/* A whole file, terminated, or NULL. @length may be NULL. */
PRINTF_LIKE(4, 5)
char *host_read_all(struct misread *misread, struct arena *arena, size_t *length,
		    const char *path_format, ...);

PRINTF_LIKE(2, 3) bool host_exists(struct misread *misread, const char *path_format, ...);

/* Adds a folder's entries to @names, in natural order, without those that start with a dot. */
PRINTF_LIKE(4, 5)
bool host_list(struct misread *misread, struct arena *arena, string_vec *names,
	       const char *path_format, ...);

/* The same, below the open @folder; and only the entries that are folders. */
PRINTF_LIKE(3, 4)
bool host_read_number_at(int64_t *number, int folder, const char *path_format, ...);
PRINTF_LIKE(4, 5)
char *host_read_all_at(struct arena *arena, size_t *length, int folder, const char *path_format,
		       ...);
PRINTF_LIKE(5, 6)
bool host_list_folders(struct misread *misread, struct arena *arena, string_vec *names, int folder,
		       const char *path_format, ...);

/* The value on the line "@key: value" of @text, as in /proc/PID/status, or NULL. */
const char *host_field(const char *text, const char *key);

/*
 * A descriptor of tracefs, or -1. When it is mounted nowhere and we may, this is a mount that is
 * attached to no folder and goes with the descriptor.
 */
int host_tracefs(void);
