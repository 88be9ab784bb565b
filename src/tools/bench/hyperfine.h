/* The exports of hyperfine, for the scripts that read them. */
#pragma once

#include <stdio.h>

#include "tools/bench/verdict.h"

enum export_kind {
	EXPORT_JSON,
	EXPORT_CSV,
	EXPORT_MARKDOWN,
	EXPORT_KINDS
};

/* @trials have wall, user and system time and peak memory. @unit is for Markdown: "s", "ms", "µs"
 * or NULL. */
FALLIBLE hyperfine_export(const struct trials *trials, enum export_kind kind, const char *unit,
			  FILE *out);
