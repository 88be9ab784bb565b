/* Trials as `bench --save` writes them, and as `--baseline` reads them back. */
#pragma once

#include "report/report.h"
#include "tools/bench/verdict.h"

/* Adds what saved_load() needs, all for JSON. @trials must outlast @report. */
FALLIBLE saved_describe(struct report *report, const struct trials *trials);

/*
 * Reads @path into the memory of @ours, and matches its commands and metrics to theirs, or says why
 * it cannot.
 */
FALLIBLE saved_load(const char *path, struct trials *ours, const struct baseline **baseline);
