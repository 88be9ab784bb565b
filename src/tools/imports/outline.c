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

const char *fact_name(enum literal literal)
{
	return literal_name(literal) + 1;
}

struct circumstances facts_unknown(void)
{
	struct circumstances known = { 0 };
	for (enum literal literal = 0; literal < LITERAL_COUNT; literal++)
		known.facts[literal] = NAN;
	return known;
}
