#include "tools/export/watch.h"

#include <errno.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "count/counters/arrange.h"
#include "count/counters/survey.h"
#include "host/cgroups.h"
#include "host/sched.h"

enum {
	SPARE_DESCRIPTORS = 128, /* for the file, for trials and for BPF */
	/* A turn interrupts every CPU, so there are far fewer than for a command. */
	TURNS_IN_ROUND = 16, /* for each pass */
	FEWEST_TURNS_IN_ROUND = 3,
	SLICE_IN_TURNS = 200,
	/* Rounds to wait for counters that others have, before making a new plan. */
	FIRST_PATIENCE = 4,
	MOST_PATIENCE = 256,
};

/* All that depends on which CPUs are online and which counters are free. */
struct deployment {
	struct machine machine;
	struct event_list events;
	struct survey survey;
	struct arrangement arrangement;
	struct cpus cpus;
	struct cpus no_news; /* these, and the CPUs that are not wanted */
	struct monitor_setup setup;
	struct hotplug hotplug;
};

static void withdraw(struct watch *watch)
{
	struct deployment *deployment = TAKE(watch->deployment);
	watch->turn_at = NEVER;
	roster_stand_down(&watch->roster);
	VEC_EACH(cpu, &watch->cpus)
		cpu->missed = true;
	if (!deployment)
		return;
	hotplug_free(&deployment->hotplug);
	monitor_close(TAKE(watch->monitor));
	arrangement_free(&deployment->arrangement);
	survey_free(&deployment->survey);
	event_list_free(&deployment->events);
	machine_free(&deployment->machine);
	free(deployment);
}

void watch_free(struct watch *watch)
{
	withdraw(watch);
	roster_free(&watch->roster);
	arena_free(&watch->arena);
}

static struct tally_error *check_event(const struct watch *watch, const struct event *event)
{
	if (event->source == SOURCE_USAGE)
		return error_new(TALLY_ERROR_INVALID, "%.200s is known only of a command",
				 event->name);
	if (event->probe)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "%.200s would be a lasting change to the kernel",
					      event->name),
				    "make the probe yourself, and give its tracepoint's name");
	VEC_EACH(other, &watch->events)
		if (text_equal(other->name, event->name))
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "two events are called '%.200s', so their "
						      "series would be one",
						      event->name),
					    "leave one out, or rename it with the term name=");
	return NULL;
}

static struct tally_error *note_events(struct watch *watch, const struct event_list *list)
{
	VEC_EACH(event, &list->events) {
		TRY(check_event(watch, event));
		struct watched_event kept = { arena_copy(&watch->arena, event->name),
					      arena_copy(&watch->arena, event->unit),
					      event->level };
		TRY_ALLOC(kept.name && kept.unit && VEC_PUSH(&watch->arena, &watch->events, kept));
	}
	watch->roster.event_count = watch->events.count;
	return NULL;
}

/* The totals go by an event's place in the list. */
static struct tally_error *confirm_events(const struct watch *watch, const struct event_list *list)
{
	bool same = list->events.count == watch->events.count;
	for (size_t i = 0; same && i < list->events.count; i++)
		same = text_equal(list->events.items[i].name, watch->events.items[i].name);
	return same ? NULL
		    : error_advise(error_new(TALLY_ERROR_SYSTEM,
					     "the events' names no longer mean what they did"),
				   "restart perftally export");
}

static struct tally_error *choose_cpus(struct deployment *deployment, const struct cpus *wanted)
{
	deployment->cpus = *machine_online(&deployment->machine);
	if (wanted)
		cpus_intersect(&deployment->cpus, wanted);
	deployment->no_news = deployment->cpus;
	for (int cpu = 0; wanted && cpu < CPU_LIMIT; cpu++)
		if (!cpus_has(wanted, cpu))
			cpus_add(&deployment->no_news, cpu);
	return cpus_count(&deployment->cpus)
		       ? NULL
		       : error_new(TALLY_ERROR_INVALID, "none of the chosen CPUs is online");
}

static struct tally_error *make_plan(struct watch *watch, struct deployment *deployment)
{
	const struct watch_request *request = watch->request;
	struct event_list *events = &deployment->events;
	struct survey *survey = &deployment->survey;
	VEC_EACH(list, &request->events)
		TRY(event_list_parse(events, &deployment->machine, *list));
	TRY(watch->events.count ? confirm_events(watch, events) : note_events(watch, events));
	TRY(survey_start(survey));
	if (survey->access.level != ACCESS_KERNEL) {
		struct reason reason = survey->restriction;
		if (survey->access.level == ACCESS_USER)
			TRY(access_explain(&survey->arena, EACCES, 0, "counting whole CPUs",
					   &reason));
		return error_advise(error_new(TALLY_ERROR_DENIED, "%s", reason.cause), "%s",
				    reason.remedy);
	}
	TRY(survey_events(survey, &deployment->machine, events, false));
	return arrange(&deployment->arrangement, &deployment->machine, events,
		       (struct arrange_options){ request->pinned ? PIN_ALWAYS : PIN_NEVER,
						 .rotates_above = 1,
						 .ration = (unsigned)request->ration });
}

/* Cgroups must not take the descriptor that the file needs. */
static size_t cgroups_that_fit(const struct watch *watch, const struct deployment *deployment)
{
	size_t cpus = (size_t)cpus_count(&deployment->cpus);
	size_t each = cpus * deployment->arrangement.plan.members.count + 1;
	size_t taken = SPARE_DESCRIPTORS + each + 2 * cpus + deployment->survey.keepers.count;
	size_t most = watch->supervisor->files.rlim_max;
	return most > taken ? (most - taken) / each : 0;
}

static void plan_turn(struct watch *watch, uint64_t turn_cost)
{
	const struct monitor_setup *setup = &watch->deployment->setup;
	uint64_t share = watch->request->interval / setup->experiment.plan->passes;
	uint64_t slice = MIN(MAX(share / TURNS_IN_ROUND, turn_cost * SLICE_IN_TURNS),
			     share / FEWEST_TURNS_IN_ROUND);
	/* Random lengths keep the turns out of step with what runs by the clock. */
	watch->turn_at =
		host_now() + (uint64_t)((double)slice * (0.5 + random_share(&watch->random)));
}

static struct tally_error *deploy(struct watch *watch)
{
	struct deployment *deployment = watch->deployment = calloc(1, sizeof(*deployment));
	TRY_ALLOC(deployment);
	TRY(choose_cpus(deployment, watch->request->cpus));
	TRY(make_plan(watch, deployment));

	const struct plan *plan = &deployment->arrangement.plan;
	struct monitor_setup *setup = &deployment->setup;
	*setup = (struct monitor_setup){
		{ .plan = plan,
		  .machine = &deployment->machine,
		  .target = { TARGET_CPUS, .cpus = &deployment->cpus },
		  .timing.interval = watch->request->interval },
		.supervisor = watch->supervisor,
	};
	if (plan->passes > 1)
		TRY(interference_measure(&deployment->machine.arena, plan, NULL,
					 &setup->interference));
	TRY(monitor_open(setup, NULL, &watch->monitor));
	deployment->hotplug = (struct hotplug){ &watch->monitor->meter };
	hotplug_expect_any(&deployment->hotplug, &deployment->no_news);
	CPU_EACH(cpu, &deployment->cpus) {
		TRY(hotplug_watch(&deployment->hotplug, cpu));
		while (watch->cpus.count <= (size_t)cpu) {
			struct totals totals = { 0 };
			TRY_ALLOC(ARENA_NEW(&watch->arena, totals.events, watch->events.count) &&
				  VEC_PUSH(&watch->arena, &watch->cpus, totals));
		}
	}
	watch->roster.limit =
		MIN(watch->request->most_cgroups, cgroups_that_fit(watch, deployment));
	return NULL;
}

static void begin_counting(struct watch *watch)
{
	struct deployment *deployment = watch->deployment;
	struct tally_error *error = roster_open_successors(&watch->roster, &deployment->setup);
	meter_switch(&watch->monitor->meter, true);
	watch->round_began = host_now();
	roster_hand_over(&watch->roster);
	if (deployment->setup.interference)
		plan_turn(watch, 0);
	if (error)
		watch->request->complain(error);
}

static void tell_if_full(struct watch *watch)
{
	const struct roster *roster = &watch->roster;
	if (!roster->left_out || watch->was_full)
		return;
	watch->was_full = true;
	watch->request->complain(error_advise(
		error_new(TALLY_ERROR_LIMIT, "only %zu of the %zu cgroups that match are counted",
			  roster->limit, roster->limit + roster->left_out),
		"%s",
		roster->limit < watch->request->most_cgroups
			? "raise the hard limit on open files, or count fewer events"
			: "raise --max-cgroups, or choose fewer"));
}

struct tally_error *watch_start(struct watch *watch, const struct watch_request *request,
				const struct supervisor *supervisor)
{
	*watch = (struct watch){ .request = request,
				 .supervisor = supervisor,
				 .roster.wildcards = &request->cgroups,
				 .turn_at = NEVER,
				 .random = host_now(),
				 .patience = FIRST_PATIENCE };
	TRY(deploy(watch));
	if (request->cgroups.count)
		TRY(cgroups_find_root(&watch->arena, &watch->roster.root));
	TRY(roster_scan(&watch->roster));
	tell_if_full(watch);
	begin_counting(watch);
	return NULL;
}

/* All at once, or the monitors' different passes would compete for the counters. */
struct tally_error *watch_turn(struct watch *watch)
{
	uint64_t began = host_now();
	TRY(rotor_turn(watch->monitor->rotor));
	ROSTER_EACH(entry, &watch->roster)
		if (entry->monitor)
			TRY(rotor_turn(entry->monitor->rotor));
	watch->deployment->setup.pass = watch->monitor->meter.pass;
	plan_turn(watch, host_now() - began);
	return NULL;
}

void watch_complain_once(const struct watch *watch, struct tally_error *error, bool *failed_before)
{
	bool told = *failed_before;
	*failed_before = error;
	if (error && !told)
		watch->request->complain(error);
	else
		tally_error_free(error);
}

static struct tally_error *read_monitors(struct watch *watch, bool *replugged)
{
	TRY(monitor_read(watch->monitor));
	ROSTER_EACH(entry, &watch->roster)
		if (entry->monitor)
			TRY(monitor_read(entry->monitor));

	struct hotplug_news news;
	*replugged = hotplug_look(&watch->deployment->hotplug, &news);
	ROSTER_EACH(entry, &watch->roster)
		if (*replugged && entry->monitor)
			hotplug_flag(&entry->monitor->meter, &news);
	/* A new CPU takes nothing from the rows of the others. */
	news.any_new = false;
	hotplug_flag(&watch->monitor->meter, &news);
	VEC_EACH(metered, &watch->monitor->meter.banks)
		*replugged |= metered->flaws[PERIOD_INTERVAL] & FLAW_OFFLINE;
	return NULL;
}

static struct tally_error *add_up_cpus(struct watch *watch, bool *starved)
{
	struct deployment *deployment = watch->deployment;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct results results;
	TRY(monitor_end_round(watch->monitor, &scratch, &results));
	VEC_EACH(cpu, &watch->cpus)
		cpu->shown = false;
	VEC_EACH(row, &results.rows) {
		totals_add_round(&watch->cpus.items[row->subject.cpu], &deployment->events, row);
		for (size_t i = 0; i < watch->events.count; i++)
			*starved |= row->counts[i].applies &&
				    deployment->events.events.items[i].source == SOURCE_CORE &&
				    row->counts[i].reading.status == TALLY_NOT_COUNTED;
	}
	return NULL;
}

/* A new plan may fit what others have left. It costs a partial round, so it is tried ever less. */
static bool has_lost_patience(struct watch *watch, bool starved)
{
	if (!starved) {
		watch->starved_rounds = 0;
		watch->patience = FIRST_PATIENCE;
	} else if (++watch->starved_rounds == watch->patience) {
		watch->starved_rounds = 0;
		watch->patience = MIN(2 * watch->patience, MOST_PATIENCE);
		return true;
	}
	return false;
}

static void redeploy(struct watch *watch)
{
	bool told = !watch->deployment;
	withdraw(watch);
	struct tally_error *error = deploy(watch);
	if (!error) {
		watch->replans++;
		begin_counting(watch);
		return;
	}
	withdraw(watch);
	error = error_reword(error, "nothing is counted for now: %s", error->cause);
	watch_complain_once(watch, error, &told);
}

static struct tally_error *take_round(struct watch *watch, bool *outdated)
{
	bool starved = false;
	if (watch->deployment) {
		TRY(read_monitors(watch, outdated));
		TRY(add_up_cpus(watch, &starved));
	} else {
		*outdated = true;
		VEC_EACH(cpu, &watch->cpus)
			if (cpu->shown)
				totals_lose_round(cpu, watch->events.count);
	}
	*outdated |= has_lost_patience(watch, starved);
	return roster_end_round(&watch->roster);
}

struct tally_error *watch_end_round(struct watch *watch, bool last)
{
	/* First: a cgroup's last read comes after its end, and a successor's start before it. */
	watch_complain_once(watch, roster_scan(&watch->roster), &watch->scan_failed);
	tell_if_full(watch);
	struct tally_error *unopened =
		watch->deployment && !last
			? roster_open_successors(&watch->roster, &watch->deployment->setup)
			: NULL;
	uint64_t now = host_now();
	watch->round_length = now - watch->round_began;
	watch->round_began = now;
	watch->rounds++;

	bool outdated = false;
	struct tally_error *error = take_round(watch, &outdated);
	roster_hand_over(&watch->roster);
	if (unopened && !outdated)
		watch->request->complain(TAKE(unopened));
	tally_error_free(unopened);
	if (!error && outdated && !last)
		redeploy(watch);
	return error;
}
