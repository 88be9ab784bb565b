#include "tools/imports/outline.h"

#include <math.h>
#include <stdio.h>

#include "events/generic.h"

enum archive_clock archive_clock_of(const char *event)
{
	char name[32];
	event = text_after(event, "tool/") ?: event;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(event, ":/"), event);
	const struct generic_event *generic = generic_find(name);
	if (!generic || generic->usage < USAGE_WALL_TIME || generic->usage > USAGE_SYSTEM_TIME)
		return ARCHIVE_CLOCKS;
	return generic->usage - USAGE_WALL_TIME;
}

double *fact_in(struct circumstances *known, enum literal literal)
{
	double *const facts[LITERAL_COUNT] = {
		[LITERAL_SMT_ON] = &known->smt_on,
		[LITERAL_CORE_WIDE] = &known->core_wide,
		[LITERAL_SYSTEM_TSC_FREQ] = &known->system_tsc_freq,
		[LITERAL_HAS_PMEM] = &known->has_pmem,
		[LITERAL_SLOTS] = &known->slots,
		[LITERAL_NUM_CPUS] = &known->num_cpus,
		[LITERAL_NUM_CPUS_ONLINE] = &known->num_cpus_online,
		[LITERAL_NUM_CORES] = &known->num_cores,
		[LITERAL_NUM_DIES] = &known->num_dies,
		[LITERAL_NUM_PACKAGES] = &known->num_packages,
	};
	return facts[literal];
}

const char *fact_name(enum literal literal)
{
	return literal_name(literal) + 1;
}

struct circumstances facts_unknown(void)
{
	struct circumstances known = { 0 };
	for (enum literal literal = 0; literal < LITERAL_COUNT; literal++)
		*fact_in(&known, literal) = NAN;
	return known;
}
