/* Records for what was there before sampling began, of which the kernel tells nothing. */
#pragma once

#include "binary/perfdata/writer.h"
#include "sample/record/hits.h"
#include "sample/unwinding/unwinder.h"

/* The kernel's code and its modules'. *@hidden says that this user may not see where they are. */
FALLIBLE existing_kernel(struct writer *writer, struct hits *hits, bool *hidden);

/* The names of the target's threads, and their processes' maps: @with_data, not only of code. */
FALLIBLE existing_tasks(struct writer *writer, struct hits *hits, struct unwinder *unwinder,
			const struct target *target, bool with_data);
