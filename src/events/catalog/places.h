/* Where catalogs are kept. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define CATALOG_VARIABLE "PERFTALLY_CATALOG"

/* The user's imports. *@path is NULL where there is no home, or the program is set-user-ID. */
FALLIBLE catalog_imports_path(struct arena *arena, const char **path);

/* Where the one that was built may be, the likeliest first. */
FALLIBLE catalog_built_paths(struct arena *arena, string_vec *paths);
