/* What a user can do about a binary that has no names or no lines, or in which stacks are cut. */
#pragma once

#include "binary/perfdata/chain.h"
#include "binary/symbols/image.h"
#include "binary/symbols/wanted.h"

enum lack {
	LACKS_NAMES,
	LACKS_LINES,
};

/* Slow, as it may search the lists of all installed packages. NULL without memory. */
const char *remedy_for_lack(enum lack lack, const struct wanted *wanted, const struct image *binary,
			    struct arena *arena);

/* The compiler's option for stacks that come to such an @end in @binary, or NULL if none helps. */
const char *remedy_option_for_stacks(enum stack_end end, const struct image *binary);
