/* Trials as `bench --save` writes them, and as `--baseline` reads them back. */
#pragma once

#include "report/report.h"
#include "tools/bench/verdict.h"

/* Adds the fields and tables, all for JSON, that saved_load() needs. @trials must outlast @report.
 */
FALLIBLE saved_describe(struct report *report, const struct trials *trials);

/* A zeroed one can be freed. */
struct saved {
	struct trials trials;
	struct baseline baseline;
};

/* Reads @path, and matches its commands and metrics to those of @ours, or says why it cannot. */
FALLIBLE saved_load(struct saved *saved, const char *path, const struct trials *ours);
void saved_free(struct saved *saved);
