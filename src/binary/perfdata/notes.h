/*
 * What perftally knows of a process beyond the kernel's records. perf has no record for that, and
 * fails on unknown ones. So a note is a mapping of data at an address that no process has, and
 * its text is in the place of the path. It is written later than the time that it tells of, so that
 * time is in the place of the offset, and the record has none.
 */
#pragma once

#include <limits.h>

#include "binary/perfdata/recording.h"

/* What CHANGE_SHED means to a user. */
#define SHED_CAUSE                                                                                 \
	"a set-user-ID or unreadable program was executed, and the kernel lets nobody else "       \
	"sample it"
#define SHED_REMEDY "run perftally as the program's owner, as with sudo"

static inline bool change_is_note(const struct change *change)
{
	return change->kind >= CHANGE_COMMAND;
}

/* The mapping that stands for @note. Its name is @text. */
struct change note_as_map(const struct change *note, char text[PATH_MAX]);

/* Turns a mapping back into the note that it stands for, if any. */
void note_from_map(struct change *change);
