/* The exports of hyperfine, for the scripts that read them. */
#pragma once

#include "tools/bench/result.h"

enum export_kind {
	EXPORT_JSON,
	EXPORT_CSV,
	EXPORT_MARKDOWN,
	EXPORT_KINDS
};

/* @result has the times and peak memory. @unit is for Markdown: "s", "ms", "µs" or NULL. */
FALLIBLE hyperfine_export(const struct bench_result *result, enum export_kind kind,
			  const char *unit, FILE *out);
