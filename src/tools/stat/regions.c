#include "tools/stat/regions.h"

#include "base/memstream.h"
#include "lib/regions/summary.h"

struct pass {
	struct store store; /* of its run in this round, or zeroed */
	index_vec events;
	const char *names;
};

struct region_runs {
	struct stat_result *stat;
	VEC(struct pass) passes;
	size_t runs, rounds;
};

static void drop_round(struct region_runs *regions)
{
	VEC_EACH(pass, &regions->passes)
		store_free(&pass->store);
}

/* A name as the survey left it says in which modes to count. One from name= says nothing. */
static const char *spell(struct arena *arena, const struct event *event)
{
	struct modifier_letters letters = event_scope_letters(event->modifiers);
	if (event->spelling && *letters.text)
		return event_name_with(arena, event->spelling, letters.text + 1);
	return event->spelling ?: event->name;
}

static struct tally_error *name_events(struct stat_result *stat, struct pass *pass)
{
	const struct event *events = stat->events.events.items;
	AUTO(memstream_free) struct memstream text = { 0 };
	TRY_ALLOC(memstream_open(&text));
	VEC_EACH(index, &pass->events) {
		bool first = index == pass->events.items, last = index == VEC_LAST(&pass->events);
		unsigned group = events[*index].group;
		const char *name = spell(&stat->arena, &events[*index]);
		TRY_ALLOC(name);
		fprintf(text.stream, "%s%s%s%s", first ? "" : ",",
			group && (first || events[index[-1]].group != group) ? "{" : "", name,
			group && (last || events[index[1]].group != group) ? "}" : "");
	}
	TRY_ALLOC(memstream_text(&text) && (pass->names = arena_copy(&stat->arena, text.bytes)));
	return NULL;
}

static struct tally_error *divide_events(struct region_runs *regions)
{
	struct stat_result *stat = regions->stat;
	const struct plan *plan = &stat->arrangement.plan;
	size_t count = stat->experiment.run_each_pass ? plan->passes : 1;
	for (int number = 0; (size_t)number < count; number++) {
		struct pass pass = { 0 };
		for (size_t i = 0; i < stat->events.events.count; i++)
			if (!event_is_absent(&stat->events.events.items[i]) &&
			    plan_counts_in(plan, count > 1 ? number : PASS_EVERY, i))
				TRY_ALLOC(VEC_PUSH(&stat->arena, &pass.events, i));
		TRY(name_events(stat, &pass));
		TRY_ALLOC(VEC_PUSH(&stat->arena, &regions->passes, pass));
	}
	return NULL;
}

static struct tally_error *keep_round(struct region_runs *regions)
{
	VEC_EACH(pass, &regions->passes)
		if (pass->store.header)
			TRY(summary_add(regions->stat->regions, &pass->store, pass->events.items));
	regions->rounds += regions->passes.items->store.header != NULL;
	drop_round(regions);
	return NULL;
}

/* Each run has a new store, and the commands of --pre and --post have none. */
static struct tally_error *around_run(void *listener, bool starting)
{
	struct region_runs *regions = listener;
	if (!starting) {
		unsetenv(STORE_VARIABLE);
		return NULL;
	}
	struct pass *pass = &regions->passes.items[regions->runs++ % regions->passes.count];
	const struct arrangement *arrangement = &regions->stat->arrangement;
	if (pass == regions->passes.items)
		TRY(keep_round(regions));
	TRY(store_create(&pass->store, pass->names, pass->events.count,
			 arrangement->pinned				       ? TALLY_PIN
			 : regions->stat->request->method.pinning == PIN_NEVER ? TALLY_NO_PIN
									       : 0));
	TRY_ALLOC(setenv(STORE_VARIABLE, pass->store.address, true) == 0);
	return NULL;
}

static struct tally_error *conclude(struct region_runs *regions, bool failed)
{
	struct stat_result *stat = regions->stat;
	struct summary *summary = stat->regions;
	stat->outcome.results.rows.count = 0; /* they have no events */
	/* As without regions, a round that failed is reported only if there is no other. */
	if (stat->outcome.runs && (!failed || !regions->rounds))
		TRY(keep_round(regions));
	stat->outcome.rounds = regions->rounds;

	if (stat->outcome.interrupted_by)
		summary->cut_short.cause = "the run was interrupted";
	else if (stat->outcome.remarks & REMARK_LEFT_PROCESSES)
		summary->cut_short = (struct reason){
			"the command left processes running, which may yet enter regions",
			"--wait-descendants counts until they have ended",
		};
	return NULL;
}

struct tally_error *stat_run_regions(struct stat_result *stat)
{
	AUTO(drop_round) struct region_runs regions = { stat };
	AUTO(plan_free) struct plan no_plan = { 0 };
	const struct event_list no_events = { 0 };
	struct outcome *outcome = &stat->outcome;
	TRY_ALLOC(ARENA_NEW(&stat->arena, stat->regions, 1));
	TRY(summary_start(stat->regions, &stat->arrangement.plan, stat->experiment.split.threads));
	TRY(divide_events(&regions));
	/* The program leaves a rotation to the kernel, which does not rotate pinned counters. */
	if (regions.passes.count < stat->arrangement.plan.passes &&
	    stat->request->method.pinning != PIN_ALWAYS)
		stat->arrangement.pinned = false;
	TRY(plan_build(&no_plan, &no_events, &(struct plan_layout){ 0 }));

	struct experiment runs = stat->experiment;
	runs.plan = &no_plan;
	runs.rounds *= regions.passes.count;
	runs.split.threads = runs.run_each_pass = false;
	runs.around_run = around_run;
	runs.listener = &regions;
	struct tally_error *error = experiment_run(&runs, stat->supervisor, outcome);
	return error_first(error,
			   conclude(&regions, error || outcome->interrupted_by ||
						      (outcome->failures && !runs.ignore_failure)));
}
