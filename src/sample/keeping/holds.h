/* Files that a recorder holds on to, since their names may soon lead elsewhere, or nowhere. */
#pragma once

#include <sys/stat.h>

#include "binary/perfdata/recording.h"
#include "host/storage/storage.h"

struct mount_id {
	uint64_t device, number;
};

/* A zeroed one holds nothing. */
struct holds {
	struct arena arena;
	int_vec descriptors;
	uint64_t descriptor_limit;
	struct mount_id lasting[3];
	uint64_t bytes_copied;

	/* What was to go to the cache. */
	size_t failures;
	struct tally_error *first_failure;
	uint64_t bytes_stored;
};

void holds_start(struct holds *holds);
void holds_free(struct holds *holds);

/* Whether enough descriptors are left if @fd stays open. More is given up for a @precious one. */
bool holds_can_spare(const struct holds *holds, int fd, bool precious);

/*
 * Whether to have a copy of the file at @fd rather than a descriptor: that would keep a command
 * from unmounting what it has mounted, and is no help if a new file is written over.
 */
bool holds_should_copy(const struct holds *holds, int fd, const struct stat *file);

/* Makes @fd that of a copy in memory, if one can be had. */
void holds_copy(struct holds *holds, int fd, const struct stat *file);

/* Takes over *@fd until the end. False without memory. */
bool holds_adopt(struct holds *holds, int *fd);

/* Puts the file in the cache. False after a failure, which holds_fail() has been told. */
bool holds_store(struct holds *holds, int fd, struct build_id key, const char *suffix);
bool holds_store_bytes(struct holds *holds, struct mapping content, struct build_id key,
		       const char *suffix);
void holds_fail(struct holds *holds, struct tally_error *error);
