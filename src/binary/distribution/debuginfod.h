/* Files by build id, from the servers that DEBUGINFOD_URLS names and from the cache of those. */
#pragma once

#include "binary/perfdata/recording.h"

enum served {
	SERVED_DEBUG_FILE,
	SERVED_BINARY,
	SERVED_SOURCE,
};

bool debuginfod_is_wanted(void);

/*
 * *@path is the downloaded file, or NULL if no server is named or has it. @source is the absolute
 * path of a SERVED_SOURCE. Once failures have cost this process the timeout, only the cache is
 * asked.
 */
FALLIBLE debuginfod_fetch(enum served kind, struct build_id id, const char *source,
			  struct arena *arena, const char **path);
