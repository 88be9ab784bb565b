/* What a user can do about a binary that has no names or no lines. */
#pragma once

#include "binary/symbols/image.h"
#include "binary/symbols/wanted.h"

enum lack {
	LACKS_NAMES,
	LACKS_LINES,
};

/* Slow, as it may search the lists of all installed packages. NULL without memory. */
const char *remedy_for_lack(enum lack lack, const struct wanted *wanted, const struct image *binary,
			    struct arena *arena);
