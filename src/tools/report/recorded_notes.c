/* What a reader must know of a recording before going by its shares. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/distribution/packages.h"
#include "binary/jit/runtime.h"
#include "binary/perfdata/notes.h"
#include "binary/symbols/remedy.h"
#include "host/sched.h"
#include "report/complaints.h"
#include "sample/samples/wall_time.h"
#include "tools/report/recorded.h"

enum {
	ENOUGH_SAMPLES = 100, /* with fewer, a share can be off by more than ten points */
	NAMELESS_SHOWN = 5,
	WORRYING_PERCENT = 5, /* of the samples: lost, broken or nameless */
};

static const double NEGLIGIBLE_PERCENT = 0.1;

static double percent(double part, uint64_t all)
{
	return 100 * part / (double)MAX(all, 1);
}

static void tell_of_losses(const struct recorded *recorded, struct report *report)
{
	const struct sample_sums *sums = &recorded->sums;
	if (sums->recording.damage)
		REPORT_WARN(report, NULL,
			    "the recording is damaged, with %" PRIu64 " whole sample%s: %s",
			    sums->samples, plural(sums->samples), sums->recording.damage);
	double lost =
		percent((double)sums->lost, sums->lost + sums->samples + sums->outside_window);
	if (sums->lost && recorded_has_waits(recorded))
		REPORT_WARN(report, "record with larger buffers (-m)",
			    "the kernel lost %" PRIu64
			    " record%s, and the time that they would have "
			    "told of is in no table",
			    sums->lost, plural(sums->lost));
	else if (sums->lost)
		REPORT_TELL(report, lost >= WORRYING_PERCENT, "record at a lower rate (-F)",
			    "the kernel lost %" PRIu64
			    " sample%s (%.3g%%), which no share includes",
			    sums->lost, plural(sums->lost), lost);
	if (sums->has_shed)
		report_warn(report, SHED_CAUSE, SHED_REMEDY);
	if (sums->throttles)
		REPORT_NOTE(
			report,
			"record at a lower rate (-F), or raise kernel.perf_event_max_sample_rate",
			"the kernel throttled sampling %" PRIu64
			" time%s, so the busiest moments have too few samples",
			sums->throttles, plural(sums->throttles));
}

static uint64_t time_spent(const struct sample_sums *sums, enum wall_part part)
{
	size_t event = sample_sums_wall_event(sums, part);
	return event == SIZE_MAX ? 0 : sums->totals[event].period;
}

static void tell_of_too_few(const struct recorded *recorded, struct report *report)
{
	static const char remedy[] = "record a longer run, or at a higher rate (-F)";
	const struct sample_sums *sums = &recorded->sums;
	if (!recorded->events.count)
		REPORT_WARN(report, sums->recording.damage || sums->samples ? NULL : remedy,
			    "the recording has no samples%s",
			    sums->samples ? " of the kind that was asked for" : "");
	VEC_EACH(event, &recorded->events) {
		const struct whole *whole = &recorded->wholes[*event];
		const char *name = recorded_event_name(recorded, *event);
		/* More samples of a kind of core that the work only touched would add nothing. */
		bool matters = recorded_busiest_kind(recorded, *event) == *event;
		/* Nor would those of a program that mostly sleeps. */
		matters &=
			time_spent(sums, WALL_PART_ASLEEP) <= time_spent(sums, WALL_PART_RUNNING);
		if (whole->is_timed)
			continue;
		if (whole->samples < ENOUGH_SAMPLES)
			REPORT_TELL(report, matters, matters ? remedy : NULL,
				    "too few samples to go by: %" PRIu64 " of %s", whole->samples,
				    name);
		else if (whole_effective_samples(whole) < ENOUGH_SAMPLES / 2.0)
			REPORT_TELL(report, matters, matters ? remedy : NULL,
				    "too few samples to go by: about %.0f of the %" PRIu64
				    " of %s carry most of the weight",
				    whole_effective_samples(whole), whole->samples, name);
	}
}

static bool has_jvm(const struct sample_sums *sums)
{
	VEC_EACH(module, &sums->modules)
		if (runtime_of_file(module_path(*module)) == RUNTIME_JVM)
			return true;
	return false;
}

/* For the commonest reason, if the user can do anything about it; or NULL. */
static const char *remedy_for_cuts(const struct recorded *recorded, struct report *report)
{
	const struct sample_sums *sums = &recorded->sums;
	const struct stack_cut *worst = NULL;
	VEC_EACH(cut, &sums->cuts)
		if (VEC_HAS(&recorded->events, cut->event) &&
		    (!worst || cut->samples > worst->samples))
			worst = cut;
	if (!worst)
		return NULL;
	bool has_copies = sums->recording.events.items[worst->event].attr.sample_type &
			  PERF_SAMPLE_STACK_USER;
	if (worst->end == STACK_UNTOLD)
		return "record with 'perftally record -g', which needs no frame pointers";
	if (worst->end != STACK_WITHOUT_TABLES && has_copies)
		return "record with 'perftally record -g', which follows stacks beyond their copy";
	if (worst->end == STACK_WITHOUT_TABLES && module_is_jit(worst->module))
		return has_jvm(sums) ? "start it as java -XX:+PreserveFramePointer" : NULL;
	/* Nobody rebuilds the system's binaries for a profile. */
	const char *path = module_path(worst->module);
	const struct image *image = module_image(worst->module);
	if (!image || *path != '/' || packages_may_hold(path))
		return NULL;
	const char *option = remedy_option_for_stacks(worst->end, image);
	return option ? report_printf(report, "build %s with %s", module_name(worst->module),
				      option)
		      : NULL;
}

static void tell_of_broken_stacks(const struct recorded *recorded, struct report *report)
{
	const struct sample_sums *sums = &recorded->sums;
	uint64_t stacks = 0, broken = 0;
	double weighed = 0;
	VEC_EACH(event, &recorded->events) {
		const struct event_total *total = &sums->totals[*event];
		if (total->is_timed)
			continue;
		stacks += total->stacks;
		broken += total->broken_stacks;
		weighed += percent((double)total->broken_period, total->period) *
			   (double)total->stacks;
	}
	if (!broken)
		return;
	double share = weighed / (double)stacks;
	bool worrying = share >= WORRYING_PERCENT;
	bool uneven = fabs(share - percent((double)broken, stacks)) > share / 100;
	REPORT_TELL(report, worrying, worrying ? remedy_for_cuts(recorded, report) : NULL,
		    "%.3g%% of the stacks are broken (%" PRIu64 " of %" PRIu64
		    "%s): they stop short of their thread's start, so callers' totals are too low",
		    share, broken, stacks, uneven ? ", weighed by period" : "");
}

/* A sample counts as its period over the mean of its event's, so these are no whole numbers. */
struct nameless {
	struct module *module;
	double samples; /* in its code without names */
	double calls;	/* out of that code, over all samples' stacks */
};

typedef VEC(struct nameless) nameless_vec;

static int most_first(const void *left, const void *right)
{
	const struct nameless *a = left, *b = right;
	return ORDER_OF(b->samples, a->samples)
		       ?: strcmp(module_path(a->module), module_path(b->module));
}

/* The modules with a module_problem() in which samples went without names, the most first. */
static struct tally_error *find_nameless(const struct recorded *recorded, struct arena *arena,
					 nameless_vec *modules)
{
	const struct sample_sums *sums = &recorded->sums;
	const struct whole *wholes = recorded->wholes;
	struct {
		double own, below;
	} * samples;
	AUTO(lookup_free) struct lookup known = { 0 };
	uint32_t *indexes; /* of each function's module, or NO_INDEX if it has a name */
	double *scales;
	TRY_ALLOC(ARENA_NEW(arena, indexes, sums->functions.count));
	for (size_t i = 0; i < sums->functions.count; i++) {
		const struct function *function = &sums->functions.items[i];
		indexes[i] = NO_INDEX;
		if (!module_lacks_names(function->module) || function->named)
			continue;
		TRY_ALLOC(lookup_number(&known, (uintptr_t)function->module, 0, &indexes[i]));
		if (indexes[i] == modules->count)
			TRY_ALLOC(VEC_PUSH(arena, modules, (struct nameless){ function->module }));
	}
	if (!modules->count)
		return NULL;
	TRY_ALLOC(ARENA_NEW(arena, samples, sums->stacks.count) &&
		  ARENA_NEW(arena, scales, sums->recording.events.count));
	VEC_EACH(event, &recorded->events)
		scales[*event] =
			(double)wholes[*event].samples / (double)(wholes[*event].period ?: 1);
	VEC_EACH(bucket, &sums->buckets)
		samples[bucket->stack].own += scales[bucket->event] * (double)bucket->period;
	for (size_t i = sums->stacks.count; i--;) {
		const struct stack *stack = &sums->stacks.items[i];
		uint32_t index = indexes[sums->places.items[stack->place].function];
		if (stack->caller != NO_INDEX)
			samples[stack->caller].below += samples[i].own + samples[i].below;
		if (index != NO_INDEX) {
			modules->items[index].samples += samples[i].own;
			modules->items[index].calls += samples[i].below;
		}
	}
	VEC_SORT(modules, most_first);
	return NULL;
}

static struct tally_error *tell_of_nameless(const struct recorded *recorded, struct report *report)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	nameless_vec modules = { 0 };
	uint64_t all = 0;
	double rest = 0;
	size_t told = 0, untold = 0;
	VEC_EACH(event, &recorded->events)
		all += recorded->wholes[*event].samples;
	TRY(find_nameless(recorded, &scratch, &modules));
	VEC_EACH(each, &modules) {
		const char *path = module_path(each->module);
		double share = percent(each->samples, all);
		if (told < NAMELESS_SHOWN && share >= NEGLIGIBLE_PERCENT) {
			const struct reason *problem = module_problem(each->module);
			REPORT_TELL(report, share >= WORRYING_PERCENT, problem->remedy,
				    "no names for %.3g%% of the samples, in %s: %s", share, path,
				    problem->cause);
			told++;
		} else if (told < NAMELESS_SHOWN && percent(each->calls, all) >= WORRYING_PERCENT) {
			const struct reason *problem = module_problem(each->module);
			REPORT_NOTE(report, problem->remedy, "no names for callers in %s: %s", path,
				    problem->cause);
			told++;
		} else {
			rest += each->samples;
			untold += each->samples > 0;
		}
	}
	if (percent(rest, all) >= NEGLIGIBLE_PERCENT)
		REPORT_NOTE(report, NULL, "no names for %.3g%% of the samples, in %zu%s module%s",
			    percent(rest, all), untold, told ? " more" : "", plural(untold));
	return NULL;
}

/* An interpreter without a map leaves no trace of its functions, so none seems to lack a name. */
static struct tally_error *tell_of_python(const struct recorded *recorded, struct report *report)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const struct sample_sums *sums = &recorded->sums;
	uint8_t *runtimes; /* of each function, and then the innermost of each stack */
	TRY_ALLOC(ARENA_NEW(&scratch, runtimes, sums->functions.count + sums->stacks.count + 1));
	uint8_t *of_stack = runtimes + sums->functions.count;
	for (size_t i = 0; i < sums->functions.count; i++) {
		enum runtime runtime =
			runtime_of_file(module_path(sums->functions.items[i].module));
		runtimes[i] = runtime >= RUNTIME_PYTHON ? runtime : RUNTIME_NONE;
	}
	bool has_map = false;
	for (size_t i = 0; i < sums->stacks.count; i++) {
		const struct stack *stack = &sums->stacks.items[i];
		uint32_t function = sums->places.items[stack->place].function;
		of_stack[i] = runtimes[function]
				      ?: stack->caller == NO_INDEX ? RUNTIME_NONE
								   : of_stack[stack->caller];
		has_map |= of_stack[i] == RUNTIME_PYTHON &&
			   module_is_jit(sums->functions.items[function].module);
	}
	uint64_t samples[RUNTIME_OLD_PYTHON + 1] = { 0 }, all = 0;
	VEC_EACH(bucket, &sums->buckets) {
		const struct event_total *total = &sums->totals[bucket->event];
		if (total->is_timed || !total->stacks)
			continue;
		samples[of_stack[bucket->stack]] += bucket->samples;
		all += bucket->samples;
	}
	for (enum runtime runtime = RUNTIME_PYTHON + has_map; runtime <= RUNTIME_OLD_PYTHON;
	     runtime++) {
		double share = percent((double)samples[runtime], all);
		if (share >= WORRYING_PERCENT && samples[runtime] >= ENOUGH_SAMPLES / 2)
			REPORT_WARN(report, runtime_advice(&report->arena, runtime, 0),
				    "%.3g%% of the samples are in Python, which did not name its "
				    "functions",
				    share);
	}
	return NULL;
}

void recorded_tell_of_lines(struct report *report, struct module *module)
{
	const struct reason *problem = module_line_problem(module);
	if (!problem)
		return;
	const char *text = report_printf(report, "no source lines in %s: %s", module_path(module),
					 problem->cause);
	VEC_EACH(note, &report->notes)
		if (text_equal(note->text, text))
			return;
	report_note(report, text, problem->remedy);
}

static void tell_of_launcher(const struct recorded *recorded, struct report *report)
{
	const struct sample_sums *sums = &recorded->sums;
	uint64_t samples = 0;
	for (size_t i = 0; i < sums->recording.events.count; i++)
		samples += sums->totals[i].launcher_samples;
	if (samples)
		REPORT_NOTE(report, NULL, "left out: %" PRIu64 " sample%s of the launcher", samples,
			    plural(samples));
}

static void tell_of_waits(const struct recorded *recorded, struct report *report)
{
	const struct sample_sums *sums = &recorded->sums;
	bool shows_waits = false,
	     sees_wakings = sample_sums_wall_event(sums, WALL_PART_WAKING) != SIZE_MAX;
	VEC_EACH(event, &recorded->events)
		shows_waits |= sums->totals[*event].is_timed;
	if (!shows_waits || !recorded_has_waits(recorded))
		return;
	if (!sees_wakings)
		report_note(
			report,
			"the wait for a CPU after a sleep is estimated from the scheduler's sums, "
			"and short waits may have the callers of similar ones",
			REMEDY_FOR_WAKINGS);
	const struct event_total *asleep =
		&sums->totals[sample_sums_wall_event(sums, WALL_PART_ASLEEP)];
	double unplaced = percent((double)asleep->unplaced_period, asleep->period),
	       cut = percent((double)asleep->broken_period, asleep->period) - unplaced;
	if (unplaced >= NEGLIGIBLE_PERCENT)
		REPORT_TELL(report, unplaced >= WORRYING_PERCENT,
			    sees_wakings ? NULL : REMEDY_FOR_WAKINGS,
			    "%.3g%% of the time asleep has no stack", unplaced);
	if (cut >= NEGLIGIBLE_PERCENT)
		REPORT_TELL(
			report, cut >= WORRYING_PERCENT, sees_wakings ? NULL : REMEDY_FOR_WAKINGS,
			"%.3g%% of the time asleep has stacks that stop short of their thread's "
			"start, so callers' totals are too low",
			cut);
	double borrowed = percent((double)asleep->inexact_period, asleep->period);
	if (sees_wakings && borrowed - cut >= WORRYING_PERCENT)
		REPORT_NOTE(report, NULL,
			    "for up to %.3g%% of the time asleep, the outer callers are those of "
			    "similar waits",
			    borrowed);
	size_t queued = sample_sums_wall_event(sums, WALL_PART_QUEUED);
	if (!sees_wakings && queued != SIZE_MAX &&
	    percent((double)sums->totals[queued].unplaced_period,
		    time_spent(sums, WALL_PART_QUEUED) + time_spent(sums, WALL_PART_RUNNING) +
			    asleep->period) >= WORRYING_PERCENT)
		REPORT_WARN(report, REMEDY_FOR_WAKINGS,
			    "%.3g%% of the time in the queue for a CPU has no stack",
			    percent((double)sums->totals[queued].unplaced_period,
				    sums->totals[queued].period));
}

static void tell_of_window(const struct time_window *window, struct report *report)
{
	uint64_t start = window->recorded.from;
	const char *spans = NULL;
	VEC_EACH(span, &window->spans)
		spans = report_printf(report, "%s%s%.3f to %.3f s", spans ?: "", spans ? ", " : "",
				      (double)(span->from - start) / SECOND,
				      (double)(span->to - start) / SECOND);
	if (spans)
		REPORT_NOTE(report, NULL, "this is only %s of the recording's %.3f s", spans,
			    (double)(window->recorded.to - start) / SECOND);
}

void recorded_notes(const struct recorded *recorded, struct report *report, bool named)
{
	size_t earlier = report->notes.count;
	tell_of_losses(recorded, report);
	tell_of_window(&recorded->sums.window, report);
	tell_of_launcher(recorded, report);
	tell_of_waits(recorded, report);
	tell_of_too_few(recorded, report);
	tell_of_broken_stacks(recorded, report);
	struct tally_error *error =
		tell_of_python(recorded, report) ?: tell_of_nameless(recorded, report);
	report->out_of_memory |= error != NULL;
	tally_error_free(error);
	for (size_t i = earlier; named && i < report->notes.count; i++) {
		struct note *note = &report->notes.items[i];
		note->text = report_printf(report, "%s: %s", recorded->name, note->text);
	}
}
