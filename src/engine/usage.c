#include "engine/usage.h"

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

bool usage_shows_lost_counters(const struct usage *usage, uint64_t watched, bool suspected)
{
	uint64_t used = usage->user_time + usage->system_time;
	if (suspected && watched < used / 2)
		return true;
	/*
	 * Some time is always unseen: the start of the exec, each context switch, and the end of
	 * each process, when its memory is given back. These allow a few times what that takes.
	 */
	uint64_t allowance = 3 * MILLISECOND + used / 100 + usage->switches * 40 * MICROSECOND +
			     (usage->minor_faults + usage->major_faults) * 4 * MICROSECOND +
			     usage->peak_memory / 4;
	return used > watched + allowance;
}
