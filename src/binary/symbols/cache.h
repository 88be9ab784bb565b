/* The user's copies of recorded binaries, by build id or another key. The least used make room. */
#pragma once

#include "binary/perfdata/recording.h"
#include "host/storage/storage.h"

#define CACHE_LIMIT (UINT64_C(2) << 30)

/* Suffixes. A binary has none. */
#define CACHE_DEBUG_FILE ".debug"
#define CACHE_JIT_MAP ".map"
#define CACHE_JITDUMP ".dump"

/* Where the file would be, or NULL. @suffix tells kinds of file with the same id apart. */
FALLIBLE cache_path(struct arena *arena, struct build_id id, const char *suffix, const char **path);
bool cache_has(struct build_id id, const char *suffix);

/* Does nothing if the cache has as much already, so a stripped copy does not replace a full one. */
FALLIBLE cache_put(struct build_id id, const char *suffix, struct mapping content, uint64_t limit);

/* Its two halves, for many files. The first adds to *@added, which may not pass @limit. */
FALLIBLE cache_add(struct build_id id, const char *suffix, struct mapping content, uint64_t limit,
		   uint64_t *added);
FALLIBLE cache_trim(uint64_t limit);
