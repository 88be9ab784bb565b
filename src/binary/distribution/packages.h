/* Which of a distribution's packages has the debug symbols of a binary. */
#pragma once

#include "host/storage/storage.h"

/* Whether @path is in one of the folders that belong to the distribution. */
bool packages_may_hold(const char *path);

/*
 * These say what to install, as "install libc6-dbg". They give NULL if they cannot tell, or with
 * errno set to ENOMEM. The first asks the database of dpkg, pacman or rpm below @root, which may be
 * "". The second reads a binary's .note.package.
 */
const char *packages_advice(struct arena *arena, const char *root, const char *path);
const char *packages_advice_by_note(struct arena *arena, struct mapping note);
