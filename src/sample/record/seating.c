#include "sample/record/seating.h"

#include <errno.h>
#include <sys/param.h>

#include "count/counters/trial.h"
#include "sample/record/admission.h"

enum {
	SHARED_PRECISION = 2,	/* the highest that most counters have */
	TRIAL_PERIOD = 1 << 30, /* so that a trial takes no sample */
};

/* Sources that compete for the counters of one CPU, with a group's next to each other. */
struct party {
	struct source **members;
	size_t count;
	struct site site;
	int cpu;
};

static bool leads(const struct party *party, size_t i)
{
	unsigned group = party->members[i]->group;
	return !i || !group || group != party->members[i - 1]->group;
}

/* The group that begins at @first. */
static struct party group_at(const struct party *party, size_t first)
{
	struct party group = { party->members + first, 1, party->site, party->cpu };
	while (first + group.count < party->count && !leads(party, first + group.count))
		group.count++;
	return group;
}

static int open_member(const struct party *party, size_t i, int leader)
{
	const struct source *source = party->members[i];
	struct perf_event_attr attr = source_attr(source);
	attr.freq = 0;
	attr.sample_period = attr.sample_period ? TRIAL_PERIOD : 0;
	attr.disabled = leader < 0;
	attr.pinned &= leader < 0;
	attr.exclusive &= leader < 0;
	attr.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	struct site whole_cpu = { .pid = -1, .cpu = party->cpu };
	return host_perf_open(&attr, source_takes_whole_cpus(source) ? whole_cpu : party->site,
			      leader);
}

/* Twice, since a group that starts can take the counters of an earlier one. */
static struct tally_error *watch_groups(const struct party *party, const int *fds,
					enum trial_result *result)
{
	*result = TRIAL_RAN;
	for (int round = 0; round < 2; round++)
		for (size_t i = 0; i < party->count && *result == TRIAL_RAN; i++)
			if (leads(party, i))
				TRY(trial_watch(fds[i], group_at(party, i).count, result));
	return NULL;
}

/* Runs the party on this thread, in the groups that the recording will have. */
static struct tally_error *try_party(const struct party *party, enum trial_result *result)
{
	int fds[GROUP_MEMBERS_MAX], leader = -1, number = 0;
	size_t opened = 0;
	*result = TRIAL_REFUSED;
	if (party->count > COUNT_OF(fds))
		return NULL;
	for (; opened < party->count && !number; opened++) {
		fds[opened] = open_member(party, opened, leads(party, opened) ? -1 : leader);
		leader = leads(party, opened) ? fds[opened] : leader;
		number = fds[opened] < 0 ? errno : 0;
	}
	struct tally_error *error =
		number ? survey_shortage(number) : watch_groups(party, fds, result);
	group_close(fds, opened);
	return error;
}

static void make_least_precise(const struct party *party)
{
	for (size_t i = 0; i < party->count; i++)
		party->members[i]->attr.precise_ip = party->members[i]->least_precision;
}

/* For want of a trial. */
static void keep_to_shared_counters(const struct party *party)
{
	for (size_t i = 0; i < party->count && party->count > 1; i++) {
		struct source *source = party->members[i];
		source->attr.precise_ip =
			MAX(source->least_precision, MIN(source->most_precision, SHARED_PRECISION));
	}
}

static struct tally_error *raise_member(const struct party *party, struct source *source,
					unsigned ceiling, enum trial_result enough)
{
	unsigned before = source->attr.precise_ip;
	for (unsigned tried = MIN(ceiling, source->most_precision); tried > before; tried--) {
		enum trial_result result;
		source->attr.precise_ip = tried;
		TRY(try_party(party, &result));
		if (result <= enough)
			return NULL;
	}
	source->attr.precise_ip = before;
	return NULL;
}

/*
 * Those that asked for the most choose first. The others become precise before any of them takes
 * the highest level, which can cost another its only counter.
 */
static struct tally_error *raise_all(const struct party *party, unsigned ceiling,
				     enum trial_result enough)
{
	for (size_t i = 0; i < party->count; i++)
		if (party->members[i]->wants_most_precision)
			TRY(raise_member(party, party->members[i], ceiling, enough));
	for (unsigned level = SHARED_PRECISION; level <= ceiling; level++)
		for (size_t i = 0; i < party->count; i++)
			TRY(raise_member(party, party->members[i], level, enough));
	return NULL;
}

/* Whether the party would do better if none of it had been asked to be precise. */
static struct tally_error *blame_precision(const struct party *party, enum trial_result result,
					   const struct source **blamed)
{
	*blamed = NULL;
	for (size_t i = 0; i < party->count; i++) {
		struct source *source = party->members[i];
		if (source->attr.precise_ip && source->precision_is_asked) {
			*blamed = source;
			source->attr.precise_ip = 0;
		}
	}
	enum trial_result without = result;
	if (*blamed)
		TRY(try_party(party, &without));
	*blamed = without < result ? *blamed : NULL;
	make_least_precise(party);
	return NULL;
}

static const char choose_for_me[] = "leave out the p: the highest that fits is taken";

/* Events that must take turns keep off the counter that they would all want. */
static struct tally_error *seat_group_alone(const struct party *group)
{
	enum trial_result result;
	const struct source *blamed;
	TRY(try_party(group, &result));
	if (result != TRIAL_REFUSED)
		return raise_all(group, SHARED_PRECISION, result);
	TRY(blame_precision(group, result, &blamed));
	if (!blamed)
		return NULL;
	return cannot_sample(blamed->name,
			     (struct reason){ blamed->beside_ibs
						      ? "its precise samples come from IBS, which "
							"cannot be in a group with a counter"
						      : "at that precision, no counter is left for "
							"it in its group",
					      choose_for_me });
}

static struct tally_error *seat_party(const struct party *party, const struct source **blamed)
{
	enum trial_result result;
	TRY(try_party(party, &result));
	if (result == TRIAL_RAN)
		return NULL;
	/* The lowest precision can use any counter that a higher one can. */
	make_least_precise(party);
	TRY(try_party(party, &result));
	if (result == TRIAL_RAN)
		return raise_all(party, HIGHEST_PRECISION, TRIAL_RAN);
	if (!*blamed)
		TRY(blame_precision(party, result, blamed));
	for (size_t i = 0; i < party->count; i++) {
		struct party group = group_at(party, i);
		if (leads(party, i))
			TRY(seat_group_alone(&group));
	}
	return NULL;
}

/* Holders differ between CPUs. Each CPU that is tried can only lower the precisions further. */
static struct tally_error *seat_on_pmu(struct party *party, const struct pmu *core,
				       const struct cpus *wanted, const struct source **blamed)
{
	AUTO(tour_end) struct tour tour = { 0 };
	struct pmu part = *core;
	if (wanted)
		cpus_intersect(&part.cpus, wanted);
	int cpus[TOUR_SAMPLE_MAX] = { cpus_next(&part.cpus, 0) };
	size_t count = cpus_count(&part.cpus) ? MAX(tour_sample(&tour, &part, cpus), 1) : 0;
	/* A move to a busy CPU can take milliseconds, and one event is seldom in trouble. */
	count = party->count == 1 ? MIN(count, 1) : count;
	for (size_t visit = 0; visit < count; visit++) {
		party->cpu = cpus[visit];
		party->site = tour_visit(&tour, party->cpu);
		/* Nor can the command get there, unless it leaves this cpuset. */
		if (party->site.pid < 0 && access_try_whole_cpu(party->cpu)) {
			keep_to_shared_counters(party);
			continue;
		}
		TRY(seat_party(party, blamed));
		for (size_t i = 0; i < party->count; i++)
			party->members[i]->most_precision = party->members[i]->attr.precise_ip;
	}
	return NULL;
}

struct tally_error *seat_sources(struct sources *sources, const struct record_request *request,
				 struct record_outcome *outcome)
{
	const pmu_vec *cores;
	const struct source *blamed = NULL;
	TRY(machine_cores(request->machine, &cores));
	struct party party = { 0 };
	TRY_ALLOC(ARENA_NEW(&sources->events.arena, party.members, sources->all.count));
	VEC_EACH(core, cores) {
		bool any_precise = false;
		party.count = 0;
		VEC_EACH(source, &sources->all) {
			if (source->pmu != *core && !source_uses_ibs(source))
				continue;
			party.members[party.count++] = source;
			any_precise |= source->attr.precise_ip;
		}
		if (any_precise && !pmu_ignores_precision(*core))
			TRY(seat_on_pmu(&party, *core, request->target.cpus, &blamed));
	}
	if (!blamed)
		return NULL;
	return note_choice(
		outcome, choose_for_me,
		"%s has to take turns on a counter, for the precision that was asked for",
		blamed->name);
}
