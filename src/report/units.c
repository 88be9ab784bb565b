#include "report/units.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/text.h"

#define NEVER INFINITY

/* The last one that a value has reached is used. */
static const struct step {
	char of[6], name[9];
	float size;
	double from[3]; /* for each kind of scaling */
} steps[] = {
	{ "ns", "µs", 1e3F, { NEVER, NEVER, 1e4 } },
	{ "ns", "ms", 1e6F, { 0, 0, 1e7 } },
	{ "ns", "s", 1e9F, { NEVER, 1e9, 1e10 } },
	{ "bytes", "MiB", 0x1p20F, { 0, 0, 0 } },
	{ "/s", "K/s", 1e3F, { NEVER, 1e3, 1e4 } },
	{ "/s", "M/s", 1e6F, { NEVER, 1e6, 1e7 } },
	{ "/s", "G/s", 1e9F, { NEVER, 1e9, 1e10 } },
	{ "", "thousand", 1e3F, { NEVER, NEVER, 1e4 } },
	{ "", "million", 1e6F, { NEVER, NEVER, 1e7 } },
	{ "", "billion", 1e9F, { NEVER, NEVER, 1e10 } },
};

unsigned decimals_for(double number)
{
	unsigned decimals = 0;
	while (number && number > -100 && number < 100 && decimals < 9) {
		number *= 10;
		decimals++;
	}
	return decimals;
}

static struct unit_scale scale_of_step(const struct step *step, double typical)
{
	return (struct unit_scale){ step->name, step->size, decimals_for(typical / step->size) };
}

struct unit_scale scale_for(const char *unit, double typical, enum scaling scaling)
{
	double reached = isfinite(typical) && typical > 0 ? typical : 0;
	for (size_t i = COUNT_OF(steps); i--;)
		if (reached >= steps[i].from[scaling] && text_equal(unit, steps[i].of))
			return scale_of_step(&steps[i], typical);
	return (struct unit_scale){ unit, 1, *unit == '%' ? 1 : decimals_for(typical) };
}

struct unit_scale scale_called(const char *name, double typical)
{
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		if (text_equal(name, steps[i].name))
			return scale_of_step(&steps[i], typical);
	return (struct unit_scale){ name, 1, decimals_for(typical) };
}
