/* The exports of hyperfine, for the scripts that read them. */
#pragma once

#include "tools/bench/result.h"

enum export_kind {
	EXPORT_JSON,
	EXPORT_CSV,
	EXPORT_MARKDOWN,
	EXPORT_KINDS
};

struct hyperfine_export {
	const struct bench_result *result; /* which has the times and peak memory */
	enum export_kind kind;
	const char *unit; /* for Markdown: "s", "ms", "µs" or NULL */
};

/* An output_composer for one of those. */
FALLIBLE hyperfine_compose(void *context, FILE *out);
