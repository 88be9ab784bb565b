#include "engine/usage.h"

#include <sys/param.h>

#include "counters/account.h"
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

static struct reading usage_reading(const struct child *child, enum usage_field field)
{
	if (field == USAGE_PEAK_MEMORY)
		return peak_memory(child);
	struct reading reading =
		reading_exact(field == USAGE_WALL_TIME ? child->ended - child->started
						       : usage_value(&child->usage, field));
	account_mark_ticks(field, &reading);
	return reading;
}

/*
 * Some time is always unseen: the start of the exec, each context switch, and the end of each
 * process, when its memory and files are given back. Each term is about twice the most measured.
 */
static uint64_t allowance(const struct usage *usage, uint64_t watched)
{
	/* Giving back takes the kernel no longer than getting did, and that was seen. */
	uint64_t by_kernel_time = 2 * MIN(usage->system_time, watched);
	/* But a process that no tick finds in the kernel has all its time called user time. */
	uint64_t by_events = usage->switches * 25 * MICROSECOND +
			     (usage->minor_faults + usage->major_faults) * 4 * MICROSECOND +
			     usage->peak_memory / 4;
	return 3 * MILLISECOND + watched / 100 + MAX(by_kernel_time, by_events);
}

/*
 * Whether the command used clearly more CPU time than the @watched nanoseconds that its counters
 * saw. Nothing else shows that the kernel detached them from one of its processes.
 */
static bool shows_lost_counters(const struct usage *usage, uint64_t watched, bool suspected)
{
	uint64_t used = usage->user_time + usage->system_time;
	return (suspected && watched < used / 2) || used > watched + allowance(usage, watched);
}

static void check_counters(struct results *results, const struct event_list *events,
			   const struct child *child, bool privileged, bool by_thread)
{
	static const struct reason missed = {
		"some of the command's CPU time went unseen: in new threads, or in a set-user-ID "
		"or unreadable program",
		"without --per-thread, new threads are counted whole",
	};
	static const struct reason detached = {
		"some of the command's CPU time went unseen: the kernel detaches counters from a "
		"set-user-ID or unreadable program",
		"run perftally as the program's owner, as in 'sudo perftally stat -- COMMAND'",
	};
	struct reason shed = by_thread && !privileged ? missed : detached;
	uint64_t watched = 0;
	VEC_EACH(row, &results->rows)
		watched += (uint64_t)row->cpu_time.reading.value;
	if (!shows_lost_counters(&child->usage, watched, privileged))
		return;
	VEC_EACH(row, &results->rows) {
		reading_demote(&row->cpu_time.reading, TALLY_NOT_COUNTED, shed);
		for (size_t i = 0; i < events->events.count; i++)
			if (events->events.items[i].source != SOURCE_USAGE &&
			    !event_is_system_wide(&events->events.items[i]))
				reading_demote(&row->counts[i].reading, TALLY_PARTIAL, shed);
	}
}

void usage_fill(struct results *results, const struct experiment *experiment,
		const struct child *child, bool whole_life, bool privileged)
{
	const struct event_list *events = experiment->plan->events;
	const struct target *target = &experiment->target;
	whole_life &= !experiment->timing.delay && !experiment->timing.control;
	for (int field = whole_life ? USAGE_FIRST : USAGE_USER_TIME; field <= USAGE_LAST; field++)
		results->usage[field] =
			(struct result){ usage_reading(child, field), .applies = true };

	struct row *row = results->rows.items;
	for (size_t i = 0; i < events->events.count; i++) {
		const struct event *event = &events->events.items[i];
		if (event->source == SOURCE_USAGE)
			row->counts[i].reading = event->usage <= USAGE_SYSTEM_TIME
							 ? results->usage[event->usage].reading
							 : usage_reading(child, event->usage);
	}
	const struct group *first = experiment->plan->groups.items;
	bool has_clock = first && !(first->pmu && first->pmu->system_wide);
	if (has_clock && whole_life && !target->no_inherit && !target->cpus)
		check_counters(results, events, child, privileged, experiment->split.threads);
	if (experiment_can_use_accounts(experiment) && !reading_has_value(&row->cpu_time.reading))
		row->cpu_time.reading = usage_reading(child, USAGE_CPU_TIME);
}
