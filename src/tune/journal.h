/*
 * Changes to the machine's settings. Each old value is written down before the change, and is put
 * back when the last perftally that uses the journal ends: by its guardian, or failing that, by the
 * next one to open it. The journal is on a tmpfs, so it goes at a reboot, as the changes do.
 */
#pragma once

#include "host/guardian.h"

/* A zeroed journal is closed. */
struct journal {
	int fd;
	struct guardian guardian;
};

/* Only root can. */
FALLIBLE journal_open(struct journal *journal);
void journal_close(struct journal *journal);

/* @path is a file of sysfs or procfs that holds one line. */
FALLIBLE journal_set(struct journal *journal, const char *path, const char *value);
