/*
 * perftally stat --regions: the program counts itself, and we plan, run it and report. We open no
 * counter on it, which would take one from it.
 */
#include "cli/stat/stat.h"
#include "lib/regions/summary.h"
#include "lib/self/setup.h"

struct pass {
	struct store store; /* of its run in this round, or zeroed */
	index_vec events;
	const char *names;
};

struct stat_regions {
	struct stat_job *job;
	struct summary summary;
	struct event_list no_events;
	struct plan no_plan;
	VEC(struct pass) passes;
	size_t runs, rounds;
};

static void drop_round(struct stat_regions *regions)
{
	VEC_EACH(pass, &regions->passes)
		store_free(&pass->store);
}

void stat_regions_free(struct stat_regions *regions)
{
	if (!regions)
		return;
	drop_round(regions);
	summary_free(&regions->summary);
	plan_free(&regions->no_plan);
}

static struct tally_error *show(struct stat_job *job, const struct results *results, bool final)
{
	(void)results;
	(void) final;
	stat_add_heading(job);
	if (job->delivery.format == FORMAT_JSON)
		TRY(stat_describe_machine(job, &job->report));
	return delivery_send(&job->delivery, &job->report);
}

static const struct presenter regions_presenter = { show, STDERR_FILENO, .has_notes = true };

static struct tally_error *check_options(const struct stat_job *job)
{
	const struct experiment *experiment = &job->experiment;
	const struct timing *timing = &experiment->timing;
	bool filtered = false;
	VEC_EACH(event, &job->events.events)
		filtered |= event->filter != NULL;
	const struct {
		bool given;
		const char *options;
	} conflicts[] = {
		{ experiment->target.kind != TARGET_COMMAND, "-p, -t, -a, -C or a cgroup" },
		{ experiment->target.no_inherit || job->no_events, "-i or -n" },
		{ experiment->split.scope != SCOPE_ALL, "rows for CPUs or groups of them" },
		{ timing->interval || timing->delay || timing->control, "-I, -D or --control" },
		{ job->presenter != &report_presenter, "perf's layouts; use --format" },
		{ stat_has_metrics(job) || job->only_metrics, "metrics or formulas" },
		{ filtered || job->simulate, "--filter or --simulate" },
		{ job->no_scale || job->verbose || job->sort[0] || experiment->keep_wall_times,
		  "--no-scale, -v, --sort or --table" },
	};
	for (size_t i = 0; i < COUNT_OF(conflicts); i++)
		if (conflicts[i].given)
			return usage_error(&stat_command, "--regions cannot go with %s",
					   conflicts[i].options);
	return NULL;
}

struct tally_error *stat_regions_settle(struct stat_job *job)
{
	TRY(check_options(job));
	TRY_ALLOC(ARENA_NEW(&job->arena, job->regions, 1));
	job->regions->job = job;
	job->presenter = &regions_presenter;
	if (!job->events.events.count)
		TRY(stat_add_optional_events(job, REGION_DEFAULT_EVENTS));
	setup_rule_out_foreign(&job->events, false);
	VEC_EACH(event, &job->events.events)
		event->probe = NULL;
	return NULL;
}

/* A name as the survey left it says in which modes to count. One from name= says nothing. */
static const char *spell(struct arena *arena, const struct event *event)
{
	struct modifier_letters letters = event_scope_letters(event->modifiers);
	if (event->spelling && *letters.text)
		return event_name_with(arena, event->spelling, letters.text + 1);
	return event->spelling ?: event->name;
}

static struct tally_error *name_events(struct stat_job *job, struct pass *pass)
{
	const struct event *events = job->events.events.items;
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *stream = open_memstream(&text, &length);
	TRY_ALLOC(stream);
	VEC_EACH(index, &pass->events) {
		bool first = index == pass->events.items, last = index == VEC_LAST(&pass->events);
		unsigned group = events[*index].group;
		fprintf(stream, "%s%s%s%s", first ? "" : ",",
			group && (first || events[index[-1]].group != group) ? "{" : "",
			spell(&job->arena, &events[*index]) ?: "",
			group && (last || events[index[1]].group != group) ? "}" : "");
	}
	TRY_ALLOC(fclose(stream) == 0 && (pass->names = arena_copy(&job->arena, text)));
	return NULL;
}

static struct tally_error *divide_events(struct stat_regions *regions)
{
	struct stat_job *job = regions->job;
	const struct plan *plan = &job->arrangement.plan;
	size_t count = job->experiment.run_each_pass ? plan->passes : 1;
	for (int number = 0; (size_t)number < count; number++) {
		struct pass pass = { 0 };
		for (size_t i = 0; i < job->events.events.count; i++)
			if (!event_is_absent(&job->events.events.items[i]) &&
			    plan_counts_in(plan, count > 1 ? number : PASS_EVERY, i))
				TRY_ALLOC(VEC_PUSH(&job->arena, &pass.events, i));
		TRY(name_events(job, &pass));
		TRY_ALLOC(VEC_PUSH(&job->arena, &regions->passes, pass));
	}
	return NULL;
}

static struct tally_error *keep_round(struct stat_regions *regions)
{
	VEC_EACH(pass, &regions->passes)
		if (pass->store.header)
			TRY(summary_add(&regions->summary, &pass->store, pass->events.items));
	regions->rounds += regions->passes.items->store.header != NULL;
	drop_round(regions);
	return NULL;
}

/* Each run has a new store, and the commands of --pre and --post have none. */
static struct tally_error *around_run(void *listener, bool starting)
{
	struct stat_regions *regions = listener;
	if (!starting) {
		unsetenv(STORE_VARIABLE);
		return NULL;
	}
	struct pass *pass = &regions->passes.items[regions->runs++ % regions->passes.count];
	const struct arrangement *arrangement = &regions->job->arrangement;
	if (pass == regions->passes.items)
		TRY(keep_round(regions));
	TRY(store_create(&pass->store, pass->names, pass->events.count,
			 arrangement->pinned		      ? TALLY_PIN
			 : regions->job->pinning == PIN_NEVER ? TALLY_NO_PIN
							      : 0));
	TRY_ALLOC(setenv(STORE_VARIABLE, pass->store.address, true) == 0);
	return NULL;
}

static struct tally_error *conclude(struct stat_regions *regions, bool failed)
{
	struct stat_job *job = regions->job;
	struct summary *summary = &regions->summary;
	/* As without regions, a round that failed is reported only if there is no other. */
	if (job->outcome.runs && (!failed || !regions->rounds))
		TRY(keep_round(regions));
	job->outcome.rounds = regions->rounds;
	job->outcome.results.rows.count = 0;

	if (job->outcome.interrupted_by)
		summary->cut_short.cause = "the run was interrupted";
	else if (job->outcome.remarks & REMARK_LEFT_PROCESSES)
		summary->cut_short = (struct reason){
			"the command left processes running, which may yet enter regions",
			"--wait-descendants counts until they have ended",
		};
	if (!summary->root.children && !summary->remarks.count)
		report_warn(&job->report, "the command entered no region",
			    "mark some with tally_region_begin() and tally_region_end(), and link "
			    "libperftally");
	return summary_report(summary, &job->report);
}

struct tally_error *stat_regions_run(struct stat_job *job, const struct supervisor *supervisor)
{
	struct stat_regions *regions = job->regions;
	struct outcome *outcome = &job->outcome;
	TRY(summary_start(&regions->summary, &job->arrangement.plan,
			  job->experiment.split.threads));
	TRY(divide_events(regions));
	/* The program leaves a rotation to the kernel, which does not rotate pinned counters. */
	if (regions->passes.count < job->arrangement.plan.passes && job->pinning != PIN_ALWAYS)
		job->arrangement.pinned = false;
	TRY(plan_build(&regions->no_plan, &regions->no_events, &(struct plan_layout){ 0 }));

	struct experiment runs = job->experiment;
	runs.plan = &regions->no_plan;
	runs.rounds *= regions->passes.count;
	runs.split.threads = runs.run_each_pass = false;
	runs.around_run = around_run;
	runs.listener = regions;
	struct tally_error *error = experiment_run(&runs, supervisor, outcome);
	return error_first(error,
			   conclude(regions, error || outcome->interrupted_by ||
						     (outcome->failures && !runs.ignore_failure)));
}

bool stat_regions_are_exact(const struct stat_regions *regions)
{
	return !regions || (regions->summary.root.children && !regions->summary.inexact);
}
