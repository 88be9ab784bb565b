/*
 * The way to a file or folder that is to be written. A link on it is followed only if it is this
 * user's or root's. Each step starts from the open folder before it, so none can be swapped later.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
	FOREIGN_LINK = ENOLINK, /* the errno for another user's link */
};

struct place {
	int folder;		 /* or AT_FDCWD */
	char name[NAME_MAX + 1]; /* in it; there may be no such file yet */
	bool is_descriptor;	 /* it is a link in /proc, which only the kernel can follow */
};

static inline bool stat_is_same(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Failures set errno. @place can be freed either way. */
bool place_find(struct place *place, const char *path);
void place_free(struct place *place); /* keeps errno */

int place_open(const struct place *place, int flags, mode_t mode);
bool place_stat(const struct place *place, struct stat *file);
int place_own_descriptor(const struct place *place); /* 1 for /dev/stdout, say; or -1 */

/* Makes the folder at @path, and those above it, unless they are there. Failures set errno. */
bool place_make_folders(const char *path, mode_t mode);
int place_open_folder(const char *path);

/* Puts FOREIGN_LINK into words, if that is what error_system() was given. Returns @error. */
NEVER_NULL FALLIBLE place_explain(struct tally_error *error);
