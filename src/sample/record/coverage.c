#include "sample/record/coverage.h"

#include <sys/param.h>

/* Below this share of the target's time, clocks that start and stop apart say nothing. */
#define LEAST_PRESENCE 0.01

static bool samples_for(const struct tap *tap, size_t asked)
{
	return tap->source && tap->source->asked == asked && tap->source->written != SIZE_MAX;
}

static bool is_on(const struct sources *sources, size_t asked, int cpu)
{
	VEC_EACH(source, &sources->all)
		if (source->asked == asked && source_runs_on(source, cpu))
			return true;
	return false;
}

/* As cpu_atom/cycles/ does for cpu_core/cycles/. */
static bool another_stands_in(const struct sources *sources, size_t asked, int cpu)
{
	VEC_EACH(own, &sources->all) {
		if (own->asked != asked)
			continue;
		VEC_EACH(other, &sources->all)
			if (source_runs_on(other, cpu) &&
			    !is_on(sources, other->asked, cpus_next(&own->pmu->cpus, 0)))
				return true;
	}
	return false;
}

/* The target's time, which the trackers know for each CPU. */
struct whereabouts {
	uint64_t all, wanted;
	uint64_t with_event, unsampled; /* of the wanted */
};

static struct whereabouts locate(const struct taps *taps, size_t asked)
{
	const struct cpus *wanted = taps->request->target.cpus;
	struct whereabouts time = { 0 };
	VEC_EACH(tap, &taps->all) {
		if (tap->kind != TAP_TRACKER)
			continue;
		time.all += tap->read.running;
		if (wanted && !cpus_has(wanted, tap->cpu))
			continue;
		time.wanted += tap->read.running;
		if (is_on(taps->sources, asked, tap->cpu))
			time.with_event += tap->read.running;
		else if (!another_stands_in(taps->sources, asked, tap->cpu))
			time.unsampled += tap->read.running;
	}
	return time;
}

/* A thread's event is enabled on each CPU for all of its time, and runs on one at a time. */
static double coverage_of(const struct taps *taps, size_t asked, struct whereabouts time)
{
	uint64_t enabled = 0, running = 0, on_cpu = 0, longest = 0;
	const struct tap *last = NULL;
	VEC_EACH(tap, &taps->all)
		if (tap->unstarted && tap->source && tap->source->asked == asked)
			return 0;
	VEC_EACH(tap, &taps->all) {
		if (!samples_for(tap, asked))
			continue;
		if (!tap->source->pmu)
			return 1;
		bool same_thread = last && last->tid == tap->tid,
		     same_cpu = same_thread && last->cpu == tap->cpu;
		if (!same_cpu && (!same_thread || tap->tid < 0)) {
			enabled += longest;
			longest = 0;
		}
		on_cpu = (same_cpu ? on_cpu : 0) + tap->read.enabled;
		longest = MAX(longest, on_cpu);
		last = tap;
		running += tap->read.running;
	}
	double due = (double)(enabled + longest);
	if (last && last->tid > 0 && time.with_event < time.all) {
		double presence = (double)time.with_event / (double)time.all;
		due *= presence < LEAST_PRESENCE ? 0 : presence;
	}
	return (double)(running ? running + taps->switching : 0) < due ? (double)running / due : 1;
}

/* An idle CPU may take no samples of a clock. */
static bool periods_add_up(const struct tap *tap)
{
	const struct source *source = tap->source;
	const struct perf_event_attr *attr = &source->attr;
	if (source->pmu)
		return source->pmu->core && !source_takes_whole_cpus(source) &&
		       (tap->tid > 0 || attr->precise_ip);
	return tap->tid > 0 && attr->type == PERF_TYPE_SOFTWARE &&
	       attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* A clock counts in all modes, whichever it samples, and so does IBS. */
static bool counts_other_modes(const struct source *source)
{
	return (source->attr.exclude_kernel || source->attr.exclude_user) &&
	       (!source->pmu || source_uses_ibs(source));
}

void coverage_assess(const struct taps *taps, struct record_outcome *outcome)
{
	for (size_t asked = 0; asked < outcome->events.count; asked++) {
		struct sampled_event *event = &outcome->events.items[asked];
		struct whereabouts time = locate(taps, asked);
		event->coverage = coverage_of(taps, asked, time);
		event->reach = 1 - (double)time.unsampled / (double)MAX(time.wanted, 1);
		VEC_EACH(tap, &taps->all) {
			if (!samples_for(tap, asked) || !periods_add_up(tap))
				continue;
			event->total += tap->read.count;
			event->running += tap->read.running;
			event->total_has_other_modes |= counts_other_modes(tap->source);
		}
	}
}
