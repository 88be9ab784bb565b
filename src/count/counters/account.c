#include "count/counters/account.h"

#include <sys/param.h>

/* How far a witness's own clock may be off: nanoseconds, and one part in so many. */
enum {
	DRIFT_FIXED = 20000,
	DRIFT_SHARE = 500,
	/* The same for the kernel's clock for events, beside ours. */
	LAG_FIXED = 200000,
	LAG_SHARE = 500,
};

static struct tally between(const struct tally *from, const struct tally *to, size_t member)
{
	return (struct tally){
		to[member].count - from[member].count,
		to[member].enabled - from[member].enabled,
		to[member].running - from[member].running,
	};
}

uint64_t account_lane_running(const struct bank *bank, const struct group *group,
			      const struct tally *from, const struct tally *to)
{
	uint64_t running = 0;
	for (size_t i = 0; i < group->lane_count; i++)
		running += between(from, to, bank->plan->groups.items[group->lane_first + i].first)
				   .running;
	return running;
}

/* They are among the groups of every pass, which come before all others. */
#define STEADY_GROUP_EACH(name, plan)                                                              \
	for (const struct group *name = (plan)->groups.items;                                      \
	     (plan)->has_steady_groups && (name) <= VEC_LAST(&(plan)->groups) &&                   \
	     (name)->pass == PASS_EVERY;                                                           \
	     (name)++)                                                                             \
		if ((name)->steady)

uint64_t account_steady_running(const struct bank *bank, const struct tally *from,
				const struct tally *to)
{
	uint64_t running = 0;
	STEADY_GROUP_EACH(group, bank->plan)
		running += between(from, to, group->first).running;
	return running;
}

static bool is_of_hybrid(const struct plan *plan, const struct group *group)
{
	return group->lane_count > 1 || (group->source == SOURCE_CORE && plan->has_steady_groups);
}

/*
 * A group's own clocks mislead both ways. A pinned group that loses its counters stops both, and a
 * group that is bound to one CPU, or one kind of core, stays enabled while the task is elsewhere.
 */
static uint64_t expected_time(const struct bank *bank, const struct group *group,
			      const struct tally *from, const struct tally *to)
{
	struct tally own = between(from, to, group->first);
	bool bound =
		is_of_hybrid(bank->plan, group) || (bank->site.pid != -1 && bank->site.cpu >= 0);
	if (group->source == SOURCE_CORE) {
		uint64_t watched = bank_watched_time(bank, from, to),
			 elsewhere = group->pass >= 0 ? account_steady_running(bank, from, to) : 0;
		return MAX(watched - MIN(elsewhere, watched), bound ? 0 : own.enabled);
	}
	return group->source == SOURCE_DEVICE && !bound ? own.enabled : own.running;
}

static bool ran_where_uncounted(const struct bank *bank, const struct group *group,
				const struct event *event, const struct tally *from,
				const struct tally *to)
{
	for (size_t i = 0; event->every_core && i < group->lane_count; i++) {
		const struct group *other = &bank->plan->groups.items[group->lane_first + i];
		if (!plan_code_on(event, other->pmu) && between(from, to, other->first).running)
			return true;
	}
	STEADY_GROUP_EACH(other, bank->plan)
		if (event->every_core && group->pass >= 0 && !plan_code_on(event, other->pmu) &&
		    between(from, to, other->first).running)
			return true;
	return false;
}

/* Whether @member is its event's first in the lane, which stands for the lane's time. */
static bool speaks_for_lane(const struct bank *bank, const struct group *group,
			    const struct member *member)
{
	for (const struct group *earlier = &bank->plan->groups.items[group->lane_first];
	     earlier < group; earlier++)
		if (bank_has(bank, earlier) && plan_group_has(bank->plan, earlier, member->index))
			return false;
	return true;
}

static bool counts_on_whole_lane(const struct bank *bank, const struct group *group,
				 const struct member *member)
{
	const struct group *lane = &bank->plan->groups.items[group->lane_first];
	for (size_t i = 0; group->lane_count > 1 && i < group->lane_count; i++)
		if (bank_has(bank, &lane[i]) &&
		    !plan_group_has(bank->plan, &lane[i], member->index))
			return false;
	return true;
}

/* Whether a steady group has spoken for all the time of @member's event, as if without gaps. */
static bool is_spoken_for(const struct bank *bank, const struct group *group,
			  const struct member *member)
{
	STEADY_GROUP_EACH(other, bank->plan)
		if (group->pass >= 0 && bank_has(bank, other) &&
		    plan_group_has(bank->plan, other, member->index))
			return true;
	return false;
}

bool account_clock_stopped(uint64_t seen, uint64_t passed)
{
	return seen + LAG_FIXED + passed / LAG_SHARE < passed;
}

/* A bank on a CPU of one kind has no group for the events that only other kinds count. */
static void add_missing_group(struct account *accounts, const struct bank *bank,
			      const struct group *group, const struct tally *from,
			      const struct tally *to)
{
	for (size_t i = group->first;
	     is_of_hybrid(bank->plan, group) && i < group->first + group->count; i++) {
		const struct member *member = &bank->plan->members.items[i];
		if (member->role == ROLE_ASKED && bank_wants(bank, member->event))
			accounts[member->index].missed_core |=
				ran_where_uncounted(bank, group, member->event, from, to);
	}
}

/*
 * Before Linux 6.2, the clock of a CPU's hardware events stands still during each turn, while the
 * witness's goes on. A group that stays on then has to vouch for itself.
 */
static bool stayed_through_turns(const struct bank *bank, const struct group *group,
				 struct tally own)
{
	return bank_turns_on_cpu(bank) && group->source == SOURCE_CORE &&
	       group->pass == PASS_EVERY && !bank->evicted && own.running &&
	       own.running == own.enabled;
}

void account_add_bank(struct account *accounts, const struct bank *bank, const struct tally *from,
		      const struct tally *to, uint64_t passed)
{
	VEC_EACH(group, &bank->plan->groups) {
		if (!bank_has(bank, group)) {
			add_missing_group(accounts, bank, group, from, to);
			continue;
		}
		uint64_t running = account_lane_running(bank, group, from, to);
		uint64_t expected = MAX(expected_time(bank, group, from, to), running);
		if (bank->clocks_drift && running &&
		    expected - running < DRIFT_FIXED + expected / DRIFT_SHARE)
			expected = running;
		bool stopped =
			bank->site.pid == -1 &&
			account_clock_stopped(group->source == SOURCE_CORE
						      ? expected
						      : between(from, to, group->first).enabled,
					      passed);
		if (stayed_through_turns(bank, group, between(from, to, group->first)))
			expected = running;
		bool short_of_time = running < expected,
		     on_purpose = bank->mode.all_passes && group->pass >= 0;
		for (size_t i = group->first; i < group->first + group->count; i++) {
			const struct member *member = &bank->plan->members.items[i];
			if (member->role != ROLE_ASKED || !bank_wants(bank, member->event))
				continue;
			/* Time that a pinned group lost is no sample of the run, nor is time that
			 * may have been lost on another kind of core. Neither is made up for. */
			bool sampled = on_purpose || (!group->pinned &&
						      counts_on_whole_lane(bank, group, member)),
			     scale = short_of_time && running && sampled;
			struct account *account = &accounts[member->index];
			uint64_t count =
				member->event->level ? to[i].count : between(from, to, i).count;
			account->present = true;
			account->raw += count;
			long double value = scale ? (long double)count * expected / running : count;
			account->value += value;
			account->steady += group->steady ? value : 0;
			account->scaled |= scale;
			account->lost |= short_of_time && !sampled;
			account->stopped |= stopped;
			account->unreadable |= bank->unreadable;
			account->starved |= short_of_time && !running;
			account->missed_core |=
				ran_where_uncounted(bank, group, member->event, from, to);
			account->unconfirmed |= member->code.unconfirmed;
			if (!speaks_for_lane(bank, group, member))
				continue;
			if (is_spoken_for(bank, group, member)) {
				account->running -= MIN(expected - running, account->running);
			} else {
				account->running += running;
				account->expected += stopped ? passed : expected;
			}
		}
	}
}

#define WHO_HOLDS "'perftally holders' shows who has the counters"

static const struct reason taken = { "others took its counter for a part of the run", WHO_HOLDS };

void account_finish(const struct account *account, const struct event *event,
		    struct reading *reading)
{
	if (account->lost)
		reading_demote(reading, TALLY_PARTIAL, taken);
	if (account->stopped)
		reading_demote(reading, account->running ? TALLY_PARTIAL : TALLY_NOT_COUNTED,
			       (struct reason){ .cause = "its counter stopped before the end, as "
							 "when a CPU goes offline" });
	if (account->unreadable)
		reading_demote(
			reading, account->raw ? TALLY_PARTIAL : TALLY_NOT_COUNTED,
			(struct reason){ .cause = "the kernel would not give all of its count" });
	if (account->missed_core)
		reading_demote(reading, account->raw ? TALLY_PARTIAL : TALLY_UNSUPPORTED,
			       (struct reason){
				       "the work ran also on a kind of core that has no such event",
				       "keep it on one kind with taskset, or name the PMU, as in "
				       "PMU/EVENT/" });
	if (account->unconfirmed && !account->raw && account->running)
		reading_demote(
			reading, TALLY_UNSUPPORTED,
			(struct reason){ "it read 0, as a code does that an Arm CPU lacks, and "
					 "sysfs cannot confirm this one",
					 "look the code up in the core's reference manual" });
	reading_scale(reading, event->scale);
}

struct reading account_reading(const struct account *account, const struct event *event)
{
	if (event_is_absent(event))
		return reading_missing(event->absence, event->why_absent);
	if (!account->present && !account->missed_core)
		return reading_missing(TALLY_NOT_COUNTED,
				       (struct reason){ .cause = "its turn never came" });
	if (account->expected && !account->running)
		return reading_missing(
			TALLY_NOT_COUNTED,
			(struct reason){ "others had the counters for the whole run", WHO_HOLDS });

	struct reading reading = reading_exact(account->value);
	if (account->expected)
		reading.coverage = (double)account->running / (double)account->expected;
	if (account->scaled) {
		reading.value = (uint64_t)(reading.value + 0.5L);
		reading_demote(&reading, TALLY_ESTIMATED,
			       (struct reason){ "it had a counter for only a part of the time, and "
						"is scaled up from that",
						WHO_HOLDS });
	}
	if (account->starved)
		reading_demote(&reading, TALLY_PARTIAL, taken);
	account_finish(account, event, &reading);
	return reading;
}

void account_mark_ticks(enum usage_field field, struct reading *reading)
{
	static const struct reason by_ticks = {
		"the kernel divides CPU time between the two modes by timer ticks"
	};
	if (account_is_by_ticks(field))
		reading_demote(reading, TALLY_ESTIMATED, by_ticks);
}
