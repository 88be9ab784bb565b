/* Changes to the user's own catalog. Each is made whole or not at all, and one at a time. */
#pragma once

#include "events/catalog/collection.h"

/* Puts @added over the earlier imports, in place of one from the same source. */
FALLIBLE imports_add(struct collection *added, const char **path);

/* @what is the name of a model or the path of a source. Their names are added to @removed. */
FALLIBLE imports_remove(struct arena *arena, const char *what, string_vec *removed);

/* Works on a damaged file too. */
FALLIBLE imports_remove_all(bool *had_any);
