/* The user's copies of recorded binaries, by build id. Those unused for longest make room. */
#pragma once

#include "binary/perfdata/recording.h"
#include "host/storage/storage.h"

#define CACHE_LIMIT (UINT64_C(2) << 30)

/* Where the file would be, or NULL. @suffix tells kinds of file with the same id apart. */
FALLIBLE cache_path(struct arena *arena, struct build_id id, const char *suffix, const char **path);

/* Does nothing if the cache has as much already, so a stripped copy does not replace a full one. */
FALLIBLE cache_put(struct build_id id, const char *suffix, struct mapping content, uint64_t limit);
