/* What a sample holds beside its address: stacks, branches, data addresses and latencies. */
#pragma once

#include "sample/record/outcome.h"

/* Of every record, whatever its event. */
#define CONTENTS_OF_ALL (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* Turns defaults into choices. */
FALLIBLE contents_settle(struct sampling *sampling, struct record_outcome *outcome);

void contents_apply(const struct sampling *sampling, enum event_source source,
		    struct perf_event_attr *attr);

bool contents_copy_stacks(const struct sampling *sampling);
bool contents_need_branches(const struct sampling *sampling);
struct reason contents_no_branches(void);
