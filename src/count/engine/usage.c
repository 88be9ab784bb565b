#include "count/engine/usage.h"

#include <sys/param.h>

#include "count/counters/account.h"
#include "host/sched.h"

#define LONGEST_STOLEN_TIME (20 * MILLISECOND)

static struct reading peak_memory(const struct child *child)
{
	uint64_t peak = child->usage.peak_memory, ours = child->memory_before_exec;
	struct reading reading = reading_exact(peak);
	if (ours && peak <= ours) {
		reading_demote(&reading, TALLY_ESTIMATED,
			       (struct reason){
				       .cause = "the command used no more memory than the process "
						"that started it, so this is an upper bound" });
		reading.has_interval = reading.only_approximate = true;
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
 * process. To give back its memory takes the kernel no longer than getting it did, which was seen.
 */
static uint64_t allowance(const struct usage *usage, uint64_t watched)
{
	uint64_t memory = (usage->minor_faults + usage->major_faults) * 4 * MICROSECOND +
			  usage->peak_memory / 4;
	return 3 * MILLISECOND + watched / 100 + usage->switches * 25 * MICROSECOND +
	       2 * MIN(MAX(usage->system_time, memory), watched);
}

/* A second line of defence: the tracker can miss a program that is interrupted as it sheds. */
static bool shows_shed_counters(const struct usage *usage, const struct tracker *tracker,
				uint64_t watched)
{
	uint64_t used = usage_value(usage, USAGE_CPU_TIME);
	return !tracker->maps &&
	       (used > watched + allowance(usage, watched) ||
		(watched < used / 2 && child_program_is_privileged(tracker->program)));
}

static void demote_counters(struct results *results, const struct event_list *events)
{
	VEC_EACH(row, &results->rows) {
		reading_demote(&row->cpu_time.reading, TALLY_NOT_COUNTED, reason_shed);
		for (size_t i = 0; i < events->events.count; i++)
			if (events->events.items[i].source != SOURCE_USAGE &&
			    !event_is_system_wide(&events->events.items[i]))
				reading_demote(&row->counts[i].reading, TALLY_PARTIAL, reason_shed);
	}
}

static uint64_t most_faults_counted(const struct results *results, const struct event_list *events)
{
	uint64_t most = 0;
	for (size_t i = 0; i < events->events.count; i++) {
		uint64_t sum = 0;
		VEC_EACH(row, &results->rows)
			sum += event_counts_faults(&events->events.items[i]) ? row->counts[i].raw
									     : 0;
		most = MAX(most, sum);
	}
	return most;
}

/*
 * A process that nobody can wait for is in nobody's accounts. Those have every minor fault that an
 * event counts, and one more for each exec, which copies its arguments. They lack the
 * faults that end in a signal, which are among the @any_faults, and time that went to an interrupt
 * or to a virtual machine's host. That has no bound, so it is no sign if all faults add up.
 */
static bool shows_hidden_processes(const struct usage *usage, const struct tracker *tracker,
				   struct tally counted, uint64_t any_faults)
{
	uint64_t used = usage_value(usage, USAGE_CPU_TIME),
		 due = counted.count + tracker->seen.execs;
	if (tracker->counts_kernel_faults && due == usage->minor_faults)
		return false;
	return (counted.count && due > usage->minor_faults) ||
	       (any_faults > usage_value(usage, USAGE_FAULTS) && counted.running > used) ||
	       counted.running > used + used / 4 + LONGEST_STOLEN_TIME;
}

/* What the accounts are worth. */
struct verdict {
	enum tally_status status;
	struct reason reason;
	bool only_if_exact;
};

static struct verdict judge_scope(const struct experiment *experiment, const struct child *child,
				  const struct tracker *tracker)
{
	const struct tree_history *seen = &tracker->seen;
	if (experiment->timing.delay || experiment->timing.control)
		return (struct verdict){
			TALLY_NOT_COUNTED,
			{ "it is known only of the command's whole life, and not of a part",
			  "count it without -D and --control" }
		};
	if (experiment->target.cpus)
		return (struct verdict){ TALLY_NOT_COUNTED,
					 { "it is known only of all CPUs together",
					   "count it without a choice of CPUs" } };
	if (experiment->target.no_inherit && !child->exec_error &&
	    (seen->threads || !tracker_saw_no_process(tracker)))
		return (struct verdict){
			TALLY_NOT_COUNTED,
			{ "it is known only of the command with all that it started",
			  "count it without --no-inherit" }
		};
	return (struct verdict){ TALLY_EXACT };
}

static struct verdict judge_whole(const struct child *child, const struct tracker *tracker,
				  bool hides, bool stopped)
{
	static const char remedy[] = "have the command wait for its children, with SIGCHLD at its "
				     "default";
	if (child->ignored_child_signal && !tracker_saw_no_process(tracker))
		return (struct verdict){
			TALLY_PARTIAL,
			{ "the command ignored SIGCHLD, or that could not be ruled out; "
			  "the kernel then keeps no accounts of its children",
			  remedy }
		};
	if (hides || tracker->unwaited.found)
		return (struct verdict){
			TALLY_PARTIAL,
			{ "the kernel's accounts leave out the children of a process that "
			  "ignores SIGCHLD, as one here did",
			  remedy }
		};
	if (tracker->seen.shed)
		return (struct verdict){
			TALLY_PARTIAL,
			{ "the kernel's accounts can lack processes, and those of a "
			  "set-user-ID or unreadable program cannot be checked",
			  reason_shed.remedy },
			.only_if_exact = true
		};
	if (stopped)
		return (struct verdict){
			TALLY_ESTIMATED,
			{ .cause =
				  "it includes what the command did while it was being stopped" }
		};
	return (struct verdict){ TALLY_EXACT };
}

static struct reading judged(const struct child *child, enum usage_field field,
			     struct verdict verdict)
{
	struct reading reading = usage_reading(child, field);
	if (field != USAGE_WALL_TIME && (!verdict.only_if_exact || reading.status == TALLY_EXACT))
		reading_demote(&reading, verdict.status, verdict.reason);
	reading.has_interval &= reading.status == TALLY_ESTIMATED;
	return reading;
}

void usage_fill(struct results *results, const struct experiment *experiment,
		const struct child *child, struct tracker *tracker, enum command_end end)
{
	static const struct reason undivided = {
		"it is known only of the whole command, and not of each row",
		"count it without a split",
	};
	const struct event_list *events = experiment->plan->events;
	bool stopped = end == END_STOPPED;
	struct tally counted = tracker_measure(tracker);
	if (!stopped && tracker_is_following(tracker) && tracker->mode.inherit &&
	    shows_shed_counters(&child->usage, tracker, counted.running)) {
		tracker->seen.shed = true;
		demote_counters(results, events);
	}
	uint64_t any_faults = tracker->counts_faults ? 0 : most_faults_counted(results, events);
	bool hides = end != END_LEFT_PROCESSES && !tracker_saw_no_process(tracker) &&
		     (shows_hidden_processes(&child->usage, tracker, counted, any_faults) ||
		      (!stopped && unwaited_exceed(&tracker->unwaited, &child->usage)));
	struct verdict verdict = judge_scope(experiment, child, tracker);
	if (verdict.status == TALLY_EXACT)
		verdict = judge_whole(child, tracker, hides, stopped);

	bool whole_life = !stopped && !experiment->timing.delay && !experiment->timing.control;
	for (int field = whole_life ? USAGE_FIRST : USAGE_USER_TIME; field <= USAGE_LAST; field++)
		results->usage[field] =
			(struct result){ judged(child, field, verdict), .applies = true };
	struct row *row = results->rows.items;
	/* Where nothing can be counted, a split has one row however many threads there were. */
	bool is_split = results->rows.count > 1 ||
			(experiment->split.threads && !tracker_is_following(tracker));
	for (size_t i = 0; i < events->events.count; i++) {
		const struct event *event = &events->events.items[i];
		if (event->source != SOURCE_USAGE)
			continue;
		row->counts[i].reading = event->usage <= USAGE_SYSTEM_TIME
						 ? results->usage[event->usage].reading
						 : judged(child, event->usage, verdict);
		if (is_split && event->usage != USAGE_WALL_TIME)
			reading_demote(&row->counts[i].reading, TALLY_NOT_COUNTED, undivided);
	}
	if (experiment_can_use_accounts(experiment) &&
	    row->cpu_time.reading.status >= TALLY_PARTIAL)
		row->cpu_time.reading = judged(child, USAGE_CPU_TIME, verdict);
}
