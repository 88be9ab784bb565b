#include "engine/usage.h"

#include <sys/param.h>

#include "host/sched.h"

#define MEBIBYTE (UINT64_C(1) << 20)

static struct reading peak_memory(const struct child *child)
{
	uint64_t peak = child->usage.peak_memory, ours = child->memory_before_exec;
	struct reading reading = reading_exact(peak);
	/* Below a megabyte, the kernel's figure is coarser than the difference. */
	if (ours > MEBIBYTE && peak < ours + MEBIBYTE / 4) {
		reading_demote(
			&reading, TALLY_ESTIMATED,
			(struct reason){ .cause = "the command used less memory than the process "
						  "that started it, so this is an upper bound" });
		reading.has_interval = true;
		reading.high = (double)peak;
	}
	return reading;
}

struct reading usage_reading(const struct child *child, enum usage_field field)
{
	const struct usage *usage = &child->usage;
	const uint64_t values[] = {
		[USAGE_WALL_TIME] = child->ended - child->started,
		[USAGE_USER_TIME] = usage->user_time,
		[USAGE_SYSTEM_TIME] = usage->system_time,
		[USAGE_CPU_TIME] = usage->user_time + usage->system_time,
		[USAGE_FAULTS] = usage->minor_faults + usage->major_faults,
		[USAGE_MINOR_FAULTS] = usage->minor_faults,
		[USAGE_MAJOR_FAULTS] = usage->major_faults,
		[USAGE_SWITCHES] = usage->switches,
	};
	return field == USAGE_PEAK_MEMORY ? peak_memory(child) : reading_exact(values[field]);
}

/*
 * Some time is always unseen: the start of the exec, each context switch, and the end of each
 * process, when its memory and files are given back. Each term is about twice the most measured.
 */
static uint64_t allowance(const struct usage *usage, uint64_t watched)
{
	/* Giving back takes the kernel no longer than getting did, and that was seen. */
	uint64_t by_kernel_time = 2 * MIN(usage->system_time, watched);
	/* But a process that no timer tick finds in the kernel has all its time called user time.
	 */
	uint64_t by_events = usage->switches * 25 * MICROSECOND +
			     (usage->minor_faults + usage->major_faults) * 4 * MICROSECOND +
			     usage->peak_memory / 4;
	return 3 * MILLISECOND + watched / 100 + MAX(by_kernel_time, by_events);
}

bool usage_shows_lost_counters(const struct usage *usage, uint64_t watched, bool suspected)
{
	uint64_t used = usage->user_time + usage->system_time;
	return (suspected && watched < used / 2) || used > watched + allowance(usage, watched);
}
