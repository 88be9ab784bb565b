#include "record/sources.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "events/edit.h"
#include "host/files.h"
#include "host/perf.h"
#include "record/contents.h"
#include "record/notes.h"

enum {
	/* Primes, so as not to keep step with a timer of the program's. */
	USUAL_FREQUENCY = 2999,
	DWARF_FREQUENCY = 997,
	FIRST_FREQUENCY = 19997,
	FIRST_DWARF_FREQUENCY = 4999,

	HIGHEST_PRECISION = 3,
	INTEL_EVENT_AND_MASK = 0xffff,
	INTEL_LOADS = 0x01cd,
	INTEL_LOADS_LEADER = 0x8203,
};

struct chooser {
	struct sources *sources;
	const struct record_request *request;
	struct record_outcome *outcome;
	struct sampling sampling; /* with the stacks settled */
	uint64_t highest_frequency;
	bool narrowed, slowed;
};

void record_sources_free(struct sources *sources)
{
	survey_free(&sources->survey);
	event_list_free(&sources->events);
}

static struct tally_error *cannot_sample(const char *name, struct reason why)
{
	struct tally_error *error =
		error_new(TALLY_ERROR_UNSUPPORTED, "cannot sample %.200s: %s", name, why.cause);
	return why.remedy ? error_advise(error, "%s", why.remedy) : error;
}

/* Gives 0 or an errno. @leader may be NULL. */
static int try_attr(struct perf_event_attr attr, const struct pmu *pmu, const struct source *leader)
{
	struct site site = SITE_SELF;
	if (pmu && pmu->system_wide)
		site = (struct site){ .pid = -1, .cpu = cpus_next(&pmu->cpus, 0) };
	struct perf_event_attr first = leader ? leader->attr : attr;
	first.disabled = 1;
	int fd = host_perf_open(&first, site, -1),
	    member = leader && fd >= 0 ? host_perf_open(&attr, site, fd) : -1,
	    number = fd < 0 || (leader && member < 0) ? errno : 0;
	host_perf_close(member);
	host_perf_close(fd);
	return number;
}

/* Finds the wish that the kernel refuses, by leaving out one after the other. */
static struct tally_error *explain_refusal(struct chooser *chooser, const struct source *source,
					   const struct source *leader, int number)
{
	struct survey *survey = &chooser->sources->survey;
	struct perf_event_attr attr = source->attr;
	struct reason why = { 0 };
	TRY(survey_shortage(number));
	if (number == EACCES) {
		TRY(access_explain(&survey->arena, number,
				   source->pmu && source->pmu->system_wide ? 0 : 1,
				   "sampling it in this way", &why));
		return cannot_sample(source->name, why);
	}
	attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	attr.branch_sample_type = 0;
	if (source->attr.branch_sample_type && !try_attr(attr, source->pmu, leader))
		return cannot_sample(source->name, contents_no_branches());
	attr.precise_ip = 0;
	if (source->attr.precise_ip && !try_attr(attr, source->pmu, leader))
		return cannot_sample(
			source->name,
			(struct reason){ "this CPU does not offer that precision for it",
					 "leave out the p: the highest that works is taken" });
	attr.sample_period = attr.freq = 0;
	if (!try_attr(attr, source->pmu, leader))
		why = (struct reason){
			"it can be counted, but its PMU takes no samples at this rate",
			"count it with 'perftally stat', or sample cpu-clock"
		};
	else
		TRY_ALLOC(why.cause = arena_printf(&survey->arena, "the kernel refuses it (%s)",
						   strerror(number)));
	return cannot_sample(source->name, why);
}

static bool samples_loads(const struct source *source)
{
	return source->pmu && text_after(source->pmu->name, "cpu") &&
	       source->attr.type != PERF_TYPE_HARDWARE && source->attr.type != PERF_TYPE_HW_CACHE &&
	       (source->attr.config & INTEL_EVENT_AND_MASK) == INTEL_LOADS;
}

/* Takes the highest precision that opens, and the branches' types where the kernel has them. */
static struct tally_error *fit(struct chooser *chooser, struct source *source, unsigned modifiers,
			       const struct source *leader)
{
	struct perf_event_attr *attr = &source->attr;
	/* Arm's driver accepts any precision, and has none. */
	bool may_be_precise = source->pmu->core && !pmu_is_arm_core(source->pmu);
	int asked = __builtin_popcount(modifiers & MODIFIER_PRECISE), number = 0,
	    lowest = asked ?: samples_loads(source) && chooser->sampling.latencies,
	    highest = asked || !may_be_precise ? lowest : HIGHEST_PRECISION;
	uint64_t branches = attr->branch_sample_type;
	for (int precision = highest; precision >= lowest; precision--) {
		attr->precise_ip = (unsigned)precision;
		if (chooser->sampling.branches) {
			attr->branch_sample_type = branches | PERF_SAMPLE_BRANCH_TYPE_SAVE;
			if (!try_attr(*attr, source->pmu, leader))
				return NULL;
			attr->branch_sample_type = branches;
		}
		if (!(number = try_attr(*attr, source->pmu, leader)))
			return NULL;
	}
	return explain_refusal(chooser, source, leader, number);
}

static void set_pace(struct chooser *chooser, const struct event *event,
		     struct perf_event_attr *attr)
{
	const struct sampling *sampling = &chooser->sampling;
	bool own = event->period || event->frequency,
	     is_rare = event->source == SOURCE_TRACEPOINT || event->source == SOURCE_BREAKPOINT;
	uint64_t period = own ? event->period : sampling->period,
		 frequency = own ? event->frequency : sampling->frequency;
	if (period || (is_rare && !frequency)) {
		/* With the period in each sample, the kernel would sample every software event. */
		attr->sample_period = period ?: 1;
		attr->sample_type |= attr->sample_period == 1 ? PERF_SAMPLE_PERIOD : 0;
		return;
	}
	uint64_t wanted = frequency
				  ?: sampling->stacks == STACKS_DWARF ? DWARF_FREQUENCY
								      : USUAL_FREQUENCY;
	chooser->slowed |= wanted > chooser->highest_frequency && wanted != FREQUENCY_HIGHEST;
	attr->freq = 1;
	attr->sample_freq = MIN(wanted, chooser->highest_frequency);
	attr->sample_type |= PERF_SAMPLE_PERIOD;
}

/* From Sapphire Rapids on, loads get their data source only in a group with another event. */
static struct tally_error *lead_loads(struct chooser *chooser, struct source *loads,
				      struct pmu *pmu, const struct source **leader)
{
	struct sources *sources = chooser->sources;
	if (!samples_loads(loads) ||
	    !machine_find_alias(chooser->request->machine, pmu, "mem-loads-aux"))
		return NULL;
	loads->group = loads->group ?: ++sources->events.groups;
	struct source made = { .name = "mem-loads-aux",
			       .attr = { .type = loads->attr.type,
					 .config = INTEL_LOADS_LEADER,
					 .exclude_user = loads->attr.exclude_user,
					 .exclude_kernel = loads->attr.exclude_kernel,
					 .exclude_hv = loads->attr.exclude_hv },
			       .pmu = pmu,
			       .group = loads->group,
			       .written = SIZE_MAX };
	TRY_ALLOC(VEC_PUSH(&sources->events.arena, &sources->all, made));
	*leader = VEC_LAST(&sources->all);
	return NULL;
}

static struct tally_error *add_source(struct chooser *chooser, const struct event *event,
				      const struct event_code *code)
{
	struct sources *sources = chooser->sources;
	struct source source = { .name = event->codes.count > 1
						 ? event_name_on_pmu(&sources->events.arena, event,
								     code->pmu)
						 : event->name,
				 .filter = event->filter,
				 .attr = event_attr(event, code),
				 .pmu = code->pmu,
				 .group = event->group,
				 .asked = chooser->outcome->events.count };
	TRY_ALLOC(source.name);
	contents_apply(&chooser->sampling, event->source, &source.attr);
	set_pace(chooser, event, &source.attr);
	const struct source *leader = NULL;
	TRY(lead_loads(chooser, &source, code->pmu, &leader));
	TRY(source.pmu ? fit(chooser, &source, event->modifiers, leader) : NULL);
	source.attr.pinned = !!(event->modifiers & MODIFIER_PINNED);
	source.attr.exclusive = !!(event->modifiers & MODIFIER_EXCLUSIVE);
	TRY_ALLOC(VEC_PUSH(&sources->events.arena, &sources->all, source));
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
			return cannot_sample(event->name, sources->survey.restriction);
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
	const struct perf_event_attr *attr = &VEC_LAST(&chooser->sources->all)->attr;
	struct sampled_event sampled = { .name = arena_copy(&outcome->arena, event.name),
					 .frequency = attr->freq ? attr->sample_freq : 0,
					 .period = attr->freq ? 0 : attr->sample_period,
					 .precision = attr->precise_ip,
					 .coverage = 1 };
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
	if (ibs)
		return add_named(chooser, "ibs_op//");
	return cannot_sample(
		"loads",
		(struct reason){ "this machine has neither Intel's mem-loads nor AMD's IBS",
				 "-e page-faults -d gives the addresses that fault" });
}

static struct tally_error *add_default(struct chooser *chooser)
{
	if (chooser->sampling.loads)
		return add_loads(chooser);
	struct tally_error *error = add_named(chooser, "cycles");
	/* No clock has branch records. */
	bool no_pmu = chooser->sources->survey.no_pmu;
	if (!error || error->code != TALLY_ERROR_UNSUPPORTED ||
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
		.ksymbol = sources->in_kernel,
		.build_id = 1,
	};
	if (try_attr(*tracker, NULL, NULL) != EINVAL)
		return;
	tracker->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	if (try_attr(*tracker, NULL, NULL) == EINVAL)
		tracker->build_id = tracker->ksymbol = 0;
}

static struct tally_error *settle(struct chooser *chooser)
{
	struct sources *sources = chooser->sources;
	bool has_branches = false;
	VEC_EACH(source, &sources->all) {
		if (source->written != SIZE_MAX)
			source->written = sources->written++;
		sources->in_kernel |= !source->attr.exclude_kernel;
		has_branches |= source->attr.branch_sample_type != 0;
	}
	if (!sources->written)
		return cannot_sample("mem-loads-aux", (struct reason){ "it only leads mem-loads" });
	if (contents_need_branches(&chooser->sampling) && !has_branches)
		return cannot_sample(sources->all.items[0].name, contents_no_branches());

	choose_tracker(sources, &chooser->sampling);
	uint64_t identifier = sources->written > 1 ? PERF_SAMPLE_IDENTIFIER : 0;
	sources->tracker.sample_type |= identifier;
	VEC_EACH(source, &sources->all) {
		source->attr.sample_type |= sources->tracker.sample_type;
		source->attr.sample_id_all = 1;
		source->attr.read_format = sources->tracker.read_format;
	}
	return NULL;
}

/* A short command would get next to no samples at the usual rate. */
static uint64_t first_frequency(const struct chooser *chooser)
{
	const struct record_request *request = chooser->request;
	const struct sampling *sampling = &chooser->sampling;
	/* Branches and latencies are added up as they come, so those of the start would prevail. */
	if (sampling->one_rate || sampling->branches || sampling->latencies)
		return 0;
	bool dwarf = sampling->stacks == STACKS_DWARF;
	uint64_t usual = dwarf ? DWARF_FREQUENCY : USUAL_FREQUENCY,
		 first = MIN(dwarf ? FIRST_DWARF_FREQUENCY : FIRST_FREQUENCY,
			     chooser->highest_frequency / 2);
	VEC_EACH(event, &chooser->outcome->events)
		if (event->frequency != usual)
			return 0;
	return request->target.kind == TARGET_COMMAND && !request->sampling.frequency &&
			       first >= 2 * usual
		       ? first
		       : 0;
}

struct tally_error *record_sources_choose(struct sources *sources,
					  const struct record_request *request, const char *program,
					  struct record_outcome *outcome)
{
	const struct survey *survey = &sources->survey;
	TRY(survey_start(&sources->survey));
	if (survey->access.level == ACCESS_NONE)
		return cannot_sample("anything", survey->restriction);
	int64_t limit;
	if (!host_read_number(&limit, "/proc/sys/kernel/perf_event_max_sample_rate"))
		limit = FIRST_FREQUENCY;
	struct chooser chooser = { sources, request, outcome, request->sampling, (uint64_t)limit };
	TRY(contents_settle(&chooser.sampling, program, outcome));

	if (request->events && request->events->events.count) {
		sources->events.groups = request->events->groups;
		VEC_EACH(event, &request->events->events)
			TRY(add_event(&chooser, *event));
	} else {
		TRY(add_default(&chooser));
	}
	TRY(settle(&chooser));
	outcome->first_frequency = first_frequency(&chooser);
	if (chooser.narrowed)
		TRY(note_choice(outcome, survey->restriction.remedy,
				"only user mode is sampled: %s", survey->restriction.cause));
	if (chooser.slowed)
		TRY(note_choice(outcome, NULL,
				"the frequency is held to %" PRId64
				" Hz, which is kernel.perf_event_max_sample_rate",
				limit));
	return NULL;
}
