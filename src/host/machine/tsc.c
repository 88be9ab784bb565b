#include "host/machine/tsc.h"

#include <math.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "host/perf/direct.h"
#include "host/sched.h"

#ifdef __x86_64__

/* To the nearest megahertz, in a tenth of a millisecond. */
static double measure_tsc_frequency(void)
{
	struct direct_instant start = direct_instant_now(host_raw_now), end;
	do
		end = direct_instant_now(host_raw_now);
	while (end.nanoseconds - start.nanoseconds < 100000);
	uint64_t passed = end.nanoseconds - start.nanoseconds,
		 megahertz = (1000 * (end.ticks - start.ticks) + passed / 2) / passed;
	return 1e6 * (double)megahertz;
}
#endif

double host_tsc_frequency(void)
{
#ifdef __x86_64__
	unsigned divisor, factor, crystal, unused;
	if (__get_cpuid(0x15, &divisor, &factor, &crystal, &unused) && divisor && factor && crystal)
		return (double)crystal * factor / divisor;
	return measure_tsc_frequency();
#else
	return NAN;
#endif
}
