/*
 * The regular files that this run reads, and those that it is going to replace. None may be both,
 * under any of its names. Until claims_start() nothing is kept, so the library has no such state.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

struct place;

void claims_start(void); /* standard input is the first input */

void claim_input(const char *path); /* accepts NULL, and what is not there */
void claim_open_input(const struct stat *file);

enum claim_use {
	CLAIM_REPLACES,
	CLAIM_CAPTURES, /* likewise, with what a command writes, which a hook may look at */
	CLAIM_APPENDS,
	CLAIM_UPDATES, /* the file is read first, and meant to be replaced */
};

/*
 * Fails if another output has the same place. @name is borrowed until the release. @kind is
 * "report", say.
 */
FALLIBLE claim_output(const struct place *place, const char *name, const char *kind,
		      enum claim_use use);
void claim_release_output(const char *name);

/* Fails if an output is an input. For the moment before a command runs, so that none is wasted. */
FALLIBLE claims_check(void);

/*
 * Fails if an output would replace a file that a command or a hook names, and so may read, unless
 * that is plainly an earlier report.
 */
FALLIBLE claims_check_command(char *const *argv);
FALLIBLE claims_check_hook(char *const *argv);

/* The same two, for a @file that is about to be replaced and has no claim of its own. */
FALLIBLE claims_check_file(const struct stat *file, const char *name, const char *kind);
FALLIBLE claims_check_mention(char *const *argv, const struct stat *file, const char *name,
			      const char *kind);

bool host_same_file(const char *path, const char *other); /* a regular one; accepts NULL */
