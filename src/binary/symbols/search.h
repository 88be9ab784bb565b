/* Finds the binary that was recorded, and its debug files. */
#pragma once

#include <sys/stat.h>

#include "binary/symbols/image.h"
#include "binary/symbols/wanted.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* The error's cause is a problem as module_problem() gives them. */
FALLIBLE search_binary(const struct wanted *wanted, struct image *image);

/* These leave the image closed if there is none. */
FALLIBLE search_vmlinux(const struct wanted *wanted, struct image *image);
FALLIBLE search_debug_file(const struct wanted *wanted, const struct image *binary,
			   struct image *debug);
/* The same from debuginfod, if that is wanted. A server that fails is an error. */
FALLIBLE search_servers(const struct wanted *wanted, const struct image *binary,
			struct image *debug);
/* The file that dwz made of what @debug has in common with others; from debuginfod too. */
FALLIBLE search_shared_file(const struct wanted *wanted, const struct image *debug,
			    const char *name, struct build_id id, struct image *shared);

/* Whether @file, which is at @path, is another than the one that a mapping with @number has. */
bool binary_is_another_file(const char *path, const struct stat *file, struct file_number number);

/*
 * For a binary without a build id: whether the file at its path is another than the one with
 * @number, or has changed since it was mapped, @age nanoseconds before the recording ended.
 */
bool binary_is_outdated(const struct module_search *search, const struct recording *recording,
			const char *path, struct file_number number, uint64_t age);

/* As far as the names of the host and the kernel tell; true if the recording has neither. */
bool recorded_on_this_host(const struct recording *recording);
bool recorded_on_this_release(const struct recording *recording);
bool recorded_in_this_boot(const struct recording *recording); /* and as its date tells */
