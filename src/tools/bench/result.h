/* What a comparison has found. */
#pragma once

#include "report/report.h"
#include "tools/bench/verdict.h"

/* A zeroed one can be freed. */
struct bench_result {
	struct trials trials;
	const struct trials *references; /* the same, or the saved ones */
	struct summary *summaries;	 /* see bench_summary() */
	comparison_vec comparisons;	 /* by contender, then by metric */
	enum gate_result gate;		 /* the worst */
	bool cut_short;			 /* by an interrupt or a failure */
	struct report report;		 /* has only notes */
	struct contest *contest;	 /* private */
};

static inline struct summary *bench_summary(const struct bench_result *result, size_t contender,
					    size_t metric)
{
	return &result->summaries[contender * result->trials.metrics.count + metric];
}
