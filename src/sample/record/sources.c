#include "sample/record/sources.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "count/plan/rules.h"
#include "events/edit.h"
#include "sample/record/admission.h"
#include "sample/record/contents.h"
#include "sample/record/pace.h"
#include "sample/record/pebs.h"
#include "sample/record/seating.h"
#include "sample/record/wall_sources.h"

enum {
	INTEL_LOADS_LEADER = 0x8203,
	IBS_PRECISION = 2, /* it has no skid, whatever was asked for */
};

struct chooser {
	struct sources *sources;
	const struct record_request *request;
	struct record_outcome *outcome;
	struct sampling sampling; /* with the stacks settled */
	struct pace pace;
	bool narrowed;
};

void record_sources_free(struct sources *sources)
{
	survey_free(&sources->survey);
	event_list_free(&sources->events);
}

/* From Sapphire Rapids on, loads get their data source only in a group with another event. */
static struct tally_error *lead_loads(struct chooser *chooser, struct source *loads,
				      const struct source **leader)
{
	struct sources *sources = chooser->sources;
	if (!pebs_times_loads(loads) ||
	    !machine_find_alias(chooser->request->machine, loads->pmu, "mem-loads-aux"))
		return NULL;
	loads->group = loads->group ?: ++sources->events.groups;
	struct source made = { .name = "mem-loads-aux",
			       .attr = { .type = loads->attr.type,
					 .config = INTEL_LOADS_LEADER,
					 .exclude_user = loads->attr.exclude_user,
					 .exclude_kernel = loads->attr.exclude_kernel,
					 .exclude_hv = loads->attr.exclude_hv },
			       .pmu = loads->pmu,
			       .group = loads->group,
			       .asked = loads->asked,
			       .written = SIZE_MAX };
	TRY_ALLOC(VEC_PUSH(&sources->events.arena, &sources->all, made));
	*leader = VEC_LAST(&sources->all);
	return NULL;
}

static struct tally_error *add_source(struct chooser *chooser, const struct event *event,
				      const struct event_code *code)
{
	struct sources *sources = chooser->sources;
	struct arena *arena = &sources->events.arena;
	const char *name =
		event->codes.count > 1 ? event_name_on_pmu(arena, event, code->pmu) : event->name;
	struct source source = { .name = name,
				 .filter = event->filter,
				 .meaning = event->meaning,
				 .attr = event_attr(event, code),
				 .pmu = code->pmu,
				 .group = event->group,
				 .asked = chooser->outcome->events.count };
	TRY_ALLOC(source.name);
	if (rules_needs_slots(code))
		return cannot_sample(
			source.name,
			(struct reason){ "it is a share of slots, with no counter of its own",
					 "'perftally topdown' names an event to sample" });
	contents_apply(&chooser->sampling, event->source, &source.attr);
	pace_set(&chooser->pace, chooser->request->machine, event, &source);
	const struct source *leader = NULL;
	TRY(lead_loads(chooser, &source, &leader));
	if (source.pmu)
		TRY(admit_source(sources, chooser->request, &source, event->modifiers, leader));
	source.attr.pinned = !!(event->modifiers & MODIFIER_PINNED);
	source.attr.exclusive = !!(event->modifiers & MODIFIER_EXCLUSIVE);
	TRY_ALLOC(VEC_PUSH(arena, &sources->all, source));
	return NULL;
}

/* Narrows @event to what this user may see, or says why it cannot even be counted. */
static struct tally_error *survey_one(struct chooser *chooser, struct event *event)
{
	struct sources *sources = chooser->sources;
	struct event_list *list = &sources->events;
	unsigned modes = event->modifiers & MODIFIER_MODES;
	bool restricted = sources->survey.access.level != ACCESS_KERNEL;
	/* A clock counts alike in all modes, but samples by mode. IBS opens only for sampling. */
	if (event->usage == USAGE_CPU_TIME || event->source == SOURCE_DEVICE) {
		if (restricted && modes && event_counts_kernel(event))
			return may_not_sample(event->name, sources->survey.restriction);
		if (restricted && !modes) {
			event->modifiers |= MODIFIER_USER;
			event->asked_name = event->name;
			TRY_ALLOC(event->name = event_name_with(&list->arena, event->name, "u"));
		}
	} else {
		list->events.count = 0;
		TRY_ALLOC(VEC_PUSH(&list->arena, &list->events, *event));
		TRY(survey_events(&sources->survey, chooser->request->machine, list, false));
		*event = list->events.items[0];
	}
	if (event->source == SOURCE_CORE && sources->survey.no_pmu)
		event->why_absent.remedy = "sample cpu-clock, as is done here without -e";
	if (event->absence == TALLY_DENIED)
		return may_not_sample(event->name, event->why_absent);
	return event_is_absent(event) ? cannot_sample(event->name, event->why_absent) : NULL;
}

static struct tally_error *add_event(struct chooser *chooser, struct event event)
{
	struct record_outcome *outcome = chooser->outcome;
	const char *refusal = event.source == SOURCE_USAGE ? "it is no event, but a total"
			      : event.probe		   ? "probes can only be counted"
			      : event.modifiers & MODIFIER_READS_GROUP
				      ? "reading a group at each sample (S) is not offered"
				      : NULL;
	if (refusal)
		return cannot_sample(event.name,
				     (struct reason){ refusal, "count it with 'perftally stat'" });
	TRY(survey_one(chooser, &event));
	/* lead_loads() adds it where it is needed. */
	if (event.group && strstr(event.name, "mem-loads-aux"))
		return NULL;
	VEC_EACH(code, &event.codes)
		TRY(add_source(chooser, &event, code));

	chooser->narrowed |= event.asked_name != NULL;
	struct sampled_event sampled = { .name = arena_copy(&outcome->arena, event.name),
					 .precision = HIGHEST_PRECISION,
					 .coverage = 1,
					 .reach = 1 };
	TRY_ALLOC(sampled.name && VEC_PUSH(&outcome->arena, &outcome->events, sampled));
	return NULL;
}

static struct tally_error *add_named(struct chooser *chooser, const char *name)
{
	struct event_list *list = &chooser->sources->events;
	list->events.count = 0;
	TRY(event_list_parse(list, chooser->request->machine, name));
	return add_event(chooser, list->events.items[0]);
}

static struct tally_error *add_loads(struct chooser *chooser)
{
	struct machine *machine = chooser->request->machine;
	struct pmu *ibs;
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	VEC_EACH(core, cores) {
		if (!machine_find_alias(machine, *core, "mem-loads"))
			continue;
		const char *name = arena_printf(&chooser->sources->events.arena,
						"%s/mem-loads,ldlat=30/", (*core)->name);
		TRY_ALLOC(name);
		TRY(add_named(chooser, name));
	}
	if (chooser->sources->all.count)
		return NULL;
	TRY(machine_pmu(machine, "ibs_op", &ibs));
	/* By cycles, an operation that follows a stall would be picked too often. */
	if (ibs)
		return add_named(chooser, machine_find_format(machine, ibs, "cnt_ctl")
						  ? "ibs_op/cnt_ctl=1/"
						  : "ibs_op//");
	return cannot_sample(
		"loads",
		(struct reason){ "this machine has neither Intel's PEBS (mem-loads) nor AMD's IBS, "
				 "which few virtual machines are given",
				 "-e page-faults -d gives the addresses that fault" });
}

static struct tally_error *add_default(struct chooser *chooser)
{
	if (chooser->sampling.loads)
		return add_loads(chooser);
	struct tally_error *error = add_named(chooser, "cycles");
	/* No clock has branch records. */
	bool no_pmu = chooser->sources->survey.no_pmu;
	if (!error ||
	    (error->code != TALLY_ERROR_UNSUPPORTED && error->code != TALLY_ERROR_DENIED) ||
	    (contents_need_branches(&chooser->sampling) && !no_pmu))
		return error;
	struct tally_error *unsaid = note_choice(
		chooser->outcome, NULL, "%s, so cpu-clock is sampled in place of cycles",
		no_pmu ? "this machine has no hardware counters (no PMU)" : error->cause);
	tally_error_free(error);
	chooser->sources->all.count = 0;
	return unsaid ?: add_named(chooser, "cpu-clock");
}

/* Build ids in maps came with Linux 5.12, and the count of lost records with 6.0. */
static void choose_tracker(struct sources *sources, const struct sampling *sampling)
{
	struct perf_event_attr *tracker = &sources->tracker;
	*tracker = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = CONTENTS_OF_ALL,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       PERF_FORMAT_LOST,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		/* perf unwinds from where a file begins, which is before its code. */
		.mmap_data = sampling->addresses || sampling->stacks == STACKS_DWARF,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.context_switch = sources->sieved,
		.ksymbol = sources->in_kernel,
		.build_id = 1,
	};
	if (admit_attr(*tracker) != EINVAL)
		return;
	tracker->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	if (admit_attr(*tracker) == EINVAL)
		tracker->build_id = tracker->ksymbol = 0;
}

/* An event on several kinds of core is as precise as on the least precise. */
static void tell_outcome(struct record_outcome *outcome, const struct source *source)
{
	struct sampled_event *event = &outcome->events.items[source->asked];
	const struct perf_event_attr *attr = &source->attr;
	event->frequency = attr->freq ? attr->sample_freq : 0;
	event->period = attr->freq ? 0 : attr->sample_period;
	event->precision =
		MIN(event->precision, source_uses_ibs(source) ? IBS_PRECISION : attr->precise_ip);
}

static struct tally_error *settle(struct chooser *chooser)
{
	struct sources *sources = chooser->sources;
	bool has_branches = false;
	TRY(seat_sources(sources, chooser->request, chooser->outcome));
	VEC_EACH(source, &sources->all) {
		source->attr = source_attr(source);
		if (source->written != SIZE_MAX) {
			source->written = sources->written++;
			tell_outcome(chooser->outcome, source);
		}
		sources->stack_size = MAX(sources->stack_size, source->attr.sample_stack_user);
		sources->in_kernel |= !source->attr.exclude_kernel;
		sources->sieved |= source_takes_whole_cpus(source) &&
				   chooser->request->target.kind != TARGET_CPUS;
		has_branches |= source->attr.branch_sample_type != 0;
	}
	VEC_EACH(source, &sources->all)
		if (source->has_least_period && source->attr.precise_ip == HIGHEST_PRECISION)
			TRY(note_choice(
				chooser->outcome, "give a period with -c, or ask for pp",
				"at this precision, %s has at most one sample in 128 events, "
				"so stretches with few of them weigh too little",
				source->name));
	if (!sources->written)
		return cannot_sample("mem-loads-aux", (struct reason){ "it only leads mem-loads" });
	if (contents_need_branches(&chooser->sampling) && !has_branches)
		return cannot_sample(sources->all.items[0].name, contents_no_branches());

	choose_tracker(sources, &chooser->sampling);
	uint64_t identifier =
		sources->written > 1 || chooser->sampling.wall ? PERF_SAMPLE_IDENTIFIER : 0;
	sources->tracker.sample_type |= identifier;
	VEC_EACH(source, &sources->all) {
		source->attr.sample_type |= sources->tracker.sample_type;
		source->attr.sample_id_all = 1;
		source->attr.read_format = sources->tracker.read_format;
	}
	return NULL;
}

struct tally_error *record_sources_choose(struct sources *sources,
					  const struct record_request *request,
					  struct record_outcome *outcome)
{
	const struct survey *survey = &sources->survey;
	TRY(survey_start(&sources->survey));
	if (survey->access.level == ACCESS_NONE)
		return may_not_sample("anything", survey->restriction);
	struct chooser chooser = { sources, request, outcome, request->sampling };
	chooser.pace = (struct pace){ &chooser.sampling, pace_limit(&request->machine->misread) };
	if (chooser.sampling.wall && !chooser.sampling.stacks &&
	    !chooser.sampling.only_waits_have_stacks)
		chooser.sampling.stacks = STACKS_AUTO;
	TRY(contents_settle(&chooser.sampling, outcome));

	if (request->events && request->events->events.count) {
		sources->events.groups = request->events->groups;
		VEC_EACH(event, &request->events->events)
			TRY(add_event(&chooser, *event));
	} else {
		TRY(add_default(&chooser));
	}
	TRY(settle(&chooser));
	if (chooser.sampling.wall)
		TRY(wall_sources_choose(sources, request, outcome));
	if (!sources->sieved)
		outcome->first_frequency = pace_first_frequency(&chooser.pace, request, outcome);
	if (chooser.narrowed)
		TRY(note_choice(outcome, survey->restriction.remedy,
				"only user mode is sampled: %s", survey->restriction.cause));
	sources->rate_limit = chooser.pace.on_counters ? chooser.pace.limit : 0;
	if (chooser.pace.held_to)
		TRY(note_choice(outcome, NULL,
				"the frequency is held to %" PRIu64
				" Hz, since kernel.perf_event_max_sample_rate is %" PRIu64,
				chooser.pace.held_to, chooser.pace.limit));
	return NULL;
}
