#include "sample/record/outcome.h"

#include <inttypes.h>
#include <sys/param.h>

#include "host/sched.h"

enum {
	ENOUGH_SAMPLES = 100, /* with fewer, a share can be off by more than ten points */
	LEAST_DUE = 30,	      /* samples: a third of these is more than a thread's last period */
	SKIPPED_ONE_IN = 20,  /* fewer are usual in a virtual machine */
};

#define LEAST_RUNNING (20 * MILLISECOND)
#define ENOUGH_COVERAGE 0.95
#define ENOUGH_OF_TOTAL 0.67

void record_outcome_free(struct record_outcome *outcome)
{
	arena_free(&outcome->arena);
}

struct tally_error *outcome_note(struct record_outcome *outcome, bool warning, const char *remedy,
				 const char *format, ...)
{
	struct arena *arena = &outcome->arena;
	va_list arguments;
	va_start(arguments, format);
	struct reason reason = { arena_vprintf(arena, format, arguments),
				 remedy ? arena_copy(arena, remedy) : NULL };
	va_end(arguments);
	TRY_ALLOC(reason.cause && (reason.remedy || !remedy));
	TRY_ALLOC(warning ? VEC_PUSH(arena, &outcome->warnings, reason)
			  : VEC_PUSH(arena, &outcome->choices, reason));
	return NULL;
}

static const char *remedy_for(const struct record_request *request, const char *with_only_rate,
			      const char *with_all)
{
	return request->offers_only_rate ? with_only_rate : with_all;
}

static struct tally_error *note_too_few(struct record_outcome *outcome,
					const struct record_request *request)
{
	const char *remedy =
		outcome->events.items[0].period > 1
			? remedy_for(request, "give it more work",
				     "give it more work, or sample more often with a lower -c")
		: outcome->events.items[0].period ? NULL
		: request->target.kind == TARGET_COMMAND
			? "give the command more work, or record a loop that repeats it"
			: "record for longer, while there is work";
	/* What mostly waits has few samples, and needs none. */
	if (outcome->times[WALL_PART_ASLEEP] > outcome->times[WALL_PART_RUNNING])
		return NULL;
	if (!outcome->samples)
		return note_warning(outcome, remedy, "too few samples: there are none");
	/* Where every event is a sample, few are still all. */
	if (outcome->samples >= ENOUGH_SAMPLES || !remedy)
		return NULL;
	return note_warning(outcome, remedy,
			    "too few samples: shares of only %" PRIu64 " are mostly chance",
			    outcome->samples);
}

/* The samples that the event's count calls for. */
static double samples_due(const struct sampled_event *event)
{
	if (event->period)
		return (double)event->total / (double)event->period;
	return MIN((double)event->total,
		   (double)event->running / SECOND * (double)event->frequency);
}

/* Each thread begins a period of its own, and what is left of its last is never sampled. */
static struct tally_error *note_unsampled(struct record_outcome *outcome,
					  const struct record_request *request,
					  const struct sampled_event *event)
{
	double due = samples_due(event);
	if (outcome->lost || outcome->throttles || due < LEAST_DUE ||
	    (double)event->periods >= ENOUGH_OF_TOTAL * (double)event->total)
		return NULL;
	/* The rest may all be the other mode's, unless threads' last half periods can come to it.
	 */
	if (event->total_has_other_modes &&
	    (double)outcome->exits / 2 < (1 - ENOUGH_OF_TOTAL) * due)
		return NULL;
	if (event->precision && !event->samples && !event->total_has_other_modes) {
		return note_warning(outcome, "sample it without a p, or with a lower -c",
				    "%s counted %" PRIu64 " and gave no sample, as when this CPU "
				    "writes no precise records for it",
				    event->name, event->total);
	}
	/* The kernel takes a while to find the period for a frequency. */
	if (event->frequency && event->running < LEAST_RUNNING)
		return NULL;
	return note_warning(outcome,
			    remedy_for(request, "sample more often with -F",
				       "sample more often with -F or -c, or whole CPUs with -a"),
			    "the samples stand for only %.0f%% of %s, as when threads and "
			    "processes end before their first sample",
			    100 * (double)event->periods / (double)event->total, event->name);
}

static struct tally_error *note_gaps(struct record_outcome *outcome,
				     const struct record_request *request,
				     const struct sampled_event *event)
{
	size_t before = outcome->warnings.count;
	TRY(note_unsampled(outcome, request, event));
	if (event->coverage < ENOUGH_COVERAGE)
		TRY(note_warning(
			outcome,
			"sample fewer events; 'perftally holders' shows who else uses counters",
			"%s had a counter for only %.0f%% of the time", event->name,
			100 * event->coverage));
	if (event->reach < ENOUGH_COVERAGE)
		TRY(note_warning(
			outcome, "keep the work on one kind of core, with taskset",
			"%.0f%% of the time was spent on a kind of core on which %s is not "
			"sampled",
			100 * (1 - event->reach), event->name));
	outcome->partial |= outcome->warnings.count > before;
	return NULL;
}

struct tally_error *note_shortfalls(struct record_outcome *outcome,
				    const struct record_request *request)
{
	outcome->partial |= outcome->lost || outcome->throttles;
	/* Most records are then of switches, which come at the program's own rate. */
	if (outcome->lost && request->sampling.wall)
		TRY(note_warning(outcome, remedy_for(request, NULL, "enlarge the buffers with -m"),
				 "%" PRIu64 " record%s came faster than they could be read, and "
				 "were lost",
				 outcome->lost, plural(outcome->lost)));
	else if (outcome->lost)
		TRY(note_warning(
			outcome,
			remedy_for(
				request, "sample less often with -F",
				"sample less often with -F or -c, or enlarge the buffers with -m"),
			"%" PRIu64 " record%s (%.1f%%) came faster than they could be "
			"written, and were lost",
			outcome->lost, plural(outcome->lost),
			100.0 * (double)outcome->lost /
				(double)(outcome->lost + outcome->samples)));
	if (outcome->skipped > outcome->samples / SKIPPED_ONE_IN)
		TRY(note_choice(outcome, NULL,
				"the kernel skipped %" PRIu64 " samples, as when a hypervisor "
				"holds its timer back",
				outcome->skipped));
	if (outcome->throttles)
		TRY(note_warning(
			outcome,
			remedy_for(request, "sample less often with -F",
				   "sample less often with -F or -c"),
			"the kernel throttled sampling %" PRIu64 " time%s, as it went over "
			"kernel.perf_event_max_sample_rate; the busiest stretches have too "
			"few samples",
			outcome->throttles, plural(outcome->throttles)));
	VEC_EACH(event, &outcome->events)
		TRY(note_gaps(outcome, request, event));
	return note_too_few(outcome, request);
}
