/* A watch's totals in Prometheus's text format. docs/export.md lists the series. */
#pragma once

#include <stdio.h>

#include "tools/export/inventory.h"

struct textfile {
	const struct watch *watch;
	const struct inventory *inventory;
	uint64_t start_date, date;
	uint64_t write_failures;
	bool running; /* another file is to follow */
	/* Gauges in the place of counters: those of separate runs would rise and fall. */
	bool one_round;
};

/* An output_composer for a struct textfile. */
FALLIBLE textfile_compose(void *context, FILE *out);
