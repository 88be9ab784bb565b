#include "counters/bank.h"

#include <errno.h>

#include "counters/survey.h"

static bool belongs(const struct bank *bank, const struct group *group)
{
	struct site site = bank->site;
	if (!bank->mode.all_passes && !group_is_in_pass(group, bank->mode.pass))
		return false;
	if (group->pmu && group->pmu->system_wide)
		return site.pid == -1 && cpus_has(&group->pmu->cpus, site.cpu);
	if (bank->mode.devices_only)
		return false;
	return group->source != SOURCE_CORE || site.cpu < 0 ||
	       cpus_has(&group->pmu->cpus, site.cpu);
}

static struct tally_error *explain(const struct bank *bank, const struct group *group, int number)
{
	TRY(survey_shortage(number));
	const char *name = bank->plan->members.items[group->first].event->name;
	return error_system(number, "cannot open %s%s", name,
			    group->count > 1 ? " with its group" : "");
}

struct tally_error *bank_open(struct bank *bank, struct arena *arena, const struct plan *plan,
			      struct site site, struct bank_mode mode)
{
	*bank = (struct bank){ .plan = plan, .site = site, .mode = mode };
	TRY_ALLOC(ARENA_NEW(arena, bank->now, snapshot_size(plan)) &&
		  ARENA_NEW(arena, bank->fds, plan->members.count));
	memset(bank->fds, -1, plan->members.count * sizeof(*bank->fds));

	/* Two clocks drift apart with every context switch. With one, a lost nanosecond shows. */
	bool two_clocks =
		plan->has_witness && site.pid >= 0 && !site.cgroup && !host_perf_has_one_context();
	bank->clocks_drift = two_clocks && site.cpu >= 0;
	VEC_EACH(group, &plan->groups) {
		if (!belongs(bank, group))
			continue;
		const struct member *members = &plan->members.items[group->first];

		struct group_mode group_mode = {
			.inherit = mode.inherit,
			.on_exec = mode.on_exec && group_is_in_pass(group, mode.pass),
			.pinned = group->pinned,
			.exclusive = group->exclusive,
		};
		int *fds = &bank->fds[group->first];
		int number = members->role == ROLE_WITNESS && two_clocks && site.cpu < 0
				     ? group_open_witness(members + 1, site, group_mode, fds)
				     : group_open(members, group->count, site, group_mode, fds);
		if (number) {
			bank_close(bank);
			return explain(bank, group, number);
		}
	}
	return NULL;
}

void bank_close(struct bank *bank)
{
	if (bank->fds)
		group_close(bank->fds, bank->plan->members.count);
}

static void switch_pass(const struct bank *bank, int pass, bool on)
{
	VEC_EACH(group, &bank->plan->groups)
		if (group->pass == pass && bank_has(bank, group))
			host_perf_switch(bank->fds[group->first], on);
}

void bank_switch(struct bank *bank, bool on)
{
	/* The witness starts last and stops first, so it never sees time that the others do not. */
	size_t count = bank->plan->groups.count;
	for (size_t i = 0; i < count; i++) {
		const struct group *group = &bank->plan->groups.items[on ? count - 1 - i : i];
		if (group_is_in_pass(group, bank->mode.pass) && bank_has(bank, group))
			host_perf_switch(bank->fds[group->first], on);
	}
}

static bool read_group(struct bank *bank, const struct group *group)
{
	return !bank_has(bank, group) ||
	       group_read(bank->fds[group->first], group->count, &bank->now[group->first]);
}

void bank_turn(struct bank *bank, int pass)
{
	int previous = bank->mode.pass;
	switch_pass(bank, previous, false);
	switch_pass(bank, pass, true);
	bank->mode.pass = pass;
	VEC_EACH(group, &bank->plan->groups)
		if (group->pass == previous)
			read_group(bank, group);
}

void bank_read(struct bank *bank)
{
	const struct plan *plan = bank->plan;
	VEC_EACH(group, &plan->groups) {
		/* Starting it again is the only way out of the kernel's error state. */
		if (!read_group(bank, group) && group->pinned &&
		    group_is_in_pass(group, bank->mode.pass)) {
			host_perf_switch(bank->fds[group->first], true);
			read_group(bank, group);
		}
	}
	struct tally *again = &bank->now[plan->members.count];
	if (plan->members.count &&
	    (!plan->has_witness || bank->fds[0] < 0 || !group_read(bank->fds[0], 1, again)))
		*again = bank->now[0];
}

uint64_t bank_watched_time(const struct bank *bank, const struct tally *from,
			   const struct tally *to)
{
	/* Bound to a CPU, a task's event stays enabled while the task runs elsewhere. */
	const struct tally *first = &from[bank->plan->members.count];
	uint64_t start = bank->site.cpu < 0 ? first->enabled : first->running;
	uint64_t end = bank->site.cpu < 0 ? to->enabled : to->running;
	return !bank->mode.devices_only && end > start ? end - start : 0;
}
