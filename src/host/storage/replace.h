/* Giving a file new contents so that a failure leaves the old ones. Failures set errno. */
#pragma once

#include <stdbool.h>

#include "host/storage/place.h"

#define DRAFT_PREFIX ".perftally-" /* of a new file, for the moment before it takes its place */

/* Writes all of @content. It may be called more than once, each time with an empty file. */
typedef bool content_writer(int fd, void *content);

/* By trying: permissions do not tell that /dev/fd, say, takes no new files. */
bool replace_is_possible(const struct place *place);

/* The new file takes after the old one. With @for_all it is ours, and all can read it. */
bool replace_file(const struct place *place, bool for_all, content_writer *writer, void *content);

/* Some files can be written but not replaced: another user's, or a mount point. */
static inline bool is_irreplaceable(int number)
{
	return number == EACCES || number == EPERM || number == EBUSY || number == EROFS;
}

/* For those: copies the whole of the file @source over the old contents, once there is room. */
bool overwrite_file(const struct place *place, int source);
