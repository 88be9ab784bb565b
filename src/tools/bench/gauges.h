/* What a comparison measures, and where each metric's values come from. */
#pragma once

#include "tools/bench/instruments.h"
#include "tools/bench/request.h"
#include "tools/bench/tap.h"
#include "tools/bench/trials.h"

struct gauge {
	enum {
		GAUGE_EVENT,
		GAUGE_FORMULA,
		GAUGE_FILE,
		GAUGE_OUTPUT,
	} kind;
	size_t index; /* of the event, or among the binding's metrics */
	size_t phase; /* 0, or a further run of the command with other arguments */
	const char *path;
	struct tap *tap;
	struct reading absence; /* has no value if it is known that there will be none */
};

/* Zeroed, they can be given events, or freed. */
struct gauges {
	struct instruments instruments;
	size_t asked_events; /* the rest are only for formulas */
	struct book book;
	struct binding binding;
	struct tree tree;
	VEC(struct gauge) all; /* for each metric */
};

FALLIBLE gauges_choose_events(struct gauges *gauges, const struct bench_request *request);

/* Then plans the counters, and gives @trials their metrics, which borrow texts from @gauges. */
FALLIBLE gauges_make(struct gauges *gauges, const struct bench_request *request,
		     struct trials *trials);
void gauges_free(struct gauges *gauges); /* before the trials, which have its memory */
