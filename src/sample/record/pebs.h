/* Which events write PEBS records. The kernel opens any, and the others then give no samples. */
#pragma once

#include "sample/record/source.h"

enum pebs_support {
	PEBS_UNKNOWN,
	PEBS_LACKING,
	PEBS_OFFERED,
	PEBS_NEEDED, /* it counts nothing without */
};

struct pebs_verdict {
	enum pebs_support support;
	const char *twin; /* of one that lacks it: the vendor's precise form of it, or NULL */
};

/* @source is on a core's PMU, of any vendor: only Intel's older ones have events that lack it. */
FALLIBLE pebs_judge(struct sources *sources, struct machine *machine, const struct source *source,
		    struct pebs_verdict *verdict);

/* If @source is instructions, makes it their precise twin, which counts the same. */
bool pebs_replace_instructions(struct source *source, const struct pebs_verdict *verdict);

/* Intel's unit mask and event number, or -1: sysfs does not tell those of generic cache events. */
int pebs_code_of(struct machine *machine, const struct source *source);

/* Whether it is the event of Intel's large cores that times loads. */
bool pebs_times_loads(const struct source *source);
