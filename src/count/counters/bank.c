#include "count/counters/bank.h"

#include <errno.h>

#include "count/counters/survey.h"

enum {
	OPEN_TRIES = 50,
};

static bool belongs(const struct bank *bank, const struct group *group)
{
	struct site site = bank->site;
	if (!bank->mode.all_passes && !group_is_in_pass(group, bank->mode.pass))
		return false;
	if (bank->mode.devices_only != (group->pmu && group->pmu->system_wide))
		return false;
	if (bank->mode.unlimited_only)
		return source_is_unlimited(group->source) &&
		       bank->plan->members.items[group->first].role != ROLE_WITNESS;
	if (bank->mode.devices_only)
		return VEC_HAS(bank->mode.devices, group->pmu);
	return group->source != SOURCE_CORE || site.cpu < 0 ||
	       cpus_has(&group->pmu->cpus, site.cpu);
}

bool bank_wants(const struct bank *bank, const struct event *event)
{
	return !(bank->mode.limited_only && source_is_unlimited(event->source)) &&
	       (!event->cpus || bank->site.cpu < 0 || cpus_has(event->cpus, bank->site.cpu)) &&
	       (!event->cgroup || text_equal(event->cgroup, bank->mode.cgroup ?: ""));
}

static struct tally_error *explain(const struct bank *bank, const struct group *group, int number)
{
	TRY(survey_shortage(number));
	const char *name = bank->plan->members.items[group->first].event->name;
	return error_system(number, "cannot open %s%s", name,
			    group->count > 1 ? " with its group" : "");
}

/*
 * A running thread can trade its events with a child that it has just started. The leader is then
 * no longer on that thread, and the kernel refuses the next member. So it does
 * when the thread has just ended, which the next try shows.
 */
static int open_on_running(const struct member *members, size_t count, struct site site,
			   struct group_mode mode, int *fds)
{
	int number, tries = site.pid > 0 && !site.cgroup && count > 1 ? OPEN_TRIES : 1;
	do
		number = group_open(members, count, site, mode, fds);
	while ((number == EINVAL || number == ENODEV) && --tries);
	return number;
}

struct tally_error *bank_prepare(struct bank *bank, struct arena *arena, const struct plan *plan,
				 struct site site, struct bank_mode mode)
{
	*bank = (struct bank){ .plan = plan, .site = site, .mode = mode };
	TRY_ALLOC(ARENA_NEW(arena, bank->now, snapshot_size(plan)) &&
		  ARENA_NEW(arena, bank->fds, plan->members.count));
	memset(bank->fds, -1, plan->members.count * sizeof(*bank->fds));
	return site.cgroup ? bank_prepare_pauses(bank, arena) : NULL;
}

struct tally_error *bank_open_prepared(struct bank *bank)
{
	const struct plan *plan = bank->plan;
	struct site site = bank->site;
	struct bank_mode mode = bank->mode;

	/* Two clocks drift apart with every context switch. With one, a lost nanosecond shows. */
	bool two_clocks = plan->has_witness && site.pid >= 0 && !host_perf_has_one_context();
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
			.reports_exits = mode.reports_exits,
			.threads_only = mode.threads_only,
		};
		int *fds = &bank->fds[group->first];
		int number =
			members->role == ROLE_WITNESS && two_clocks && site.cpu < 0
				? group_open_witness(members + 1, site, group_mode, fds)
				: open_on_running(members, group->count, site, group_mode, fds);
		if (number) {
			bank_close(bank);
			return explain(bank, group, number);
		}
	}
	return NULL;
}

struct tally_error *bank_open(struct bank *bank, struct arena *arena, const struct plan *plan,
			      struct site site, struct bank_mode mode)
{
	return bank_prepare(bank, arena, plan, site, mode) ?: bank_open_prepared(bank);
}

void bank_close(struct bank *bank)
{
	/* Backwards, so that each leader goes after its members. */
	for (size_t i = bank->fds ? bank->plan->members.count : 0; i--;) {
		host_perf_close(bank->fds[i]);
		bank->fds[i] = bank->fds[i] == BANK_ABSENT ? BANK_ABSENT : BANK_CLOSED;
	}
}

static void switch_group(struct bank *bank, const struct group *group, bool on)
{
	bool failed = host_perf_switch(bank->fds[group->first], on);
	bank->stuck |= failed && group->pass == PASS_EVERY;
	if (failed && on)
		__atomic_store_n(&bank->unstarted, true, __ATOMIC_RELAXED);
}

static void switch_pass(struct bank *bank, int pass, bool on)
{
	VEC_EACH(group, &bank->plan->groups)
		if (group->pass == pass && bank_has(bank, group))
			switch_group(bank, group, on);
}

static bool read_tallies(struct bank *bank, const struct group *group)
{
	const int *fds = &bank->fds[group->first];
	struct tally *tallies = &bank->now[group->first];
	if (!bank_has(bank, group) ||
	    (!bank->mode.reports_exits && group_read(fds[0], group->count, tallies)))
		return true;
	if (!bank->mode.reports_exits && bank->site.pid != -1 && !bank->site.cgroup)
		return false;
	bool read = group_read_singly(fds, group->count, tallies);
	bank->dissolved |= read && !bank->mode.reports_exits;
	return read;
}

static bool read_group(struct bank *bank, const struct group *group)
{
	bool read = read_tallies(bank, group);
	if (read && bank->skipped && bank_has(bank, group))
		for (size_t i = group->first; i < group->first + group->count; i++)
			bank->now[i] = tally_less(bank->now[i], bank->skipped[i]);
	bank->evicted |= !read && group->pass == PASS_EVERY;
	return read;
}

void bank_switch(struct bank *bank, bool on)
{
	/* Starting a pinned group wipes out the only sign that it has lost its counters. */
	VEC_EACH(group, &bank->plan->groups)
		if (on && bank_turns_on_cpu(bank) && group->pinned && group->pass == PASS_EVERY)
			read_group(bank, group);

	if (on && bank->site.cgroup)
		bank_pause(bank);

	/* The witness starts last and stops first, so it never sees time that the others do not. */
	size_t count = bank->plan->groups.count;
	for (size_t i = 0; i < count; i++) {
		const struct group *group = &bank->plan->groups.items[on ? count - 1 - i : i];
		if (group_is_in_pass(group, bank->mode.pass) && bank_has(bank, group))
			switch_group(bank, group, on);
	}
	/* The first event of a cgroup can be given all the time since the cgroup last had one. */
	if (on && bank->site.cgroup)
		bank_resume(bank);
}

void bank_turn(struct bank *bank, int pass)
{
	int previous = bank->mode.pass;
	switch_pass(bank, previous, false);
	switch_pass(bank, pass, true);
	bank->mode.pass = pass;
	VEC_EACH(group, &bank->plan->groups)
		if (group->source == SOURCE_CORE && group_is_in_pass(group, previous))
			read_group(bank, group);
}

void bank_read_pass(struct bank *bank)
{
	VEC_EACH(group, &bank->plan->groups)
		if (group->pass == bank->mode.pass)
			read_group(bank, group);
}

void bank_read(struct bank *bank)
{
	const struct plan *plan = bank->plan;
	if (bank->paused)
		return;
	bank->unreadable = bank->stuck;
	VEC_EACH(group, &plan->groups) {
		if (read_group(bank, group))
			continue;
		/* Starting it again is the only way out of the kernel's error state. */
		if (group->pinned && group_is_in_pass(group, bank->mode.pass))
			host_perf_switch(bank->fds[group->first], true);
		bank->unreadable |= !read_group(bank, group) &&
				    (group->source != SOURCE_CORE || !group->pinned);
	}
	struct tally *again = &bank->now[plan->members.count];
	if (!plan->has_witness || !bank_has_own_clock(bank) ||
	    !group_read_singly(bank->fds, 1, again))
		*again = bank->now[0];
	else if (bank->skipped)
		*again = tally_less(*again, bank->skipped[0]);
}

struct tally_error *bank_prepare_pauses(struct bank *bank, struct arena *arena)
{
	/* The second half keeps the snapshot while bank_resume() takes another. */
	TRY_ALLOC(ARENA_NEW(arena, bank->skipped, 2 * snapshot_size(bank->plan)));
	bank->paused = true;
	return NULL;
}

void bank_pause(struct bank *bank)
{
	bank_read(bank);
	bank->stuck |= bank->unreadable;
	bank->paused = true;
}

void bank_resume(struct bank *bank)
{
	size_t size = snapshot_size(bank->plan), last = size - 1;
	struct tally *held = memcpy(bank->skipped + size, bank->now, size * sizeof(*held));
	bank->paused = false;
	bank_read(bank);
	bank->stuck |= bank->unreadable;
	/* The witness's clock goes on from its second reading, after that of every group. */
	bank->now[0].enabled = bank->now[last].enabled;
	bank->now[0].running = bank->now[last].running;
	for (size_t i = 0; i < last; i++)
		tally_add(&bank->skipped[i], tally_less(bank->now[i], held[i]));
	memcpy(bank->now, held, last * sizeof(*held));
	bank->now[last] = held[0];
}

uint64_t bank_watched_time(const struct bank *bank, const struct tally *from,
			   const struct tally *to)
{
	/* Bound to a CPU, a task's event stays enabled while the task runs elsewhere. */
	const struct tally *first = &from[bank->plan->members.count];
	uint64_t start = bank->site.cpu < 0 ? first->enabled : first->running;
	uint64_t end = bank->site.cpu < 0 ? to->enabled : to->running;
	return bank_has_own_clock(bank) && end > start ? end - start : 0;
}

/* Before Linux 6.2 the hardware context needs one of its own. */
struct tally_error *bank_keep_originals(const struct plan *plan, pid_t tid, int guards[BANK_GUARDS])
{
	memset(guards, -1, BANK_GUARDS * sizeof(*guards));
	for (size_t i = 0; i < (plan->has_witness ? 2 : 1); i++) {
		struct member member = i ? plan->members.items[1] : plan_witness();
		int number = group_open(&member, 1, (struct site){ tid, -1 },
					(struct group_mode){ 0 }, &guards[i]);
		if (number) {
			group_close(guards, BANK_GUARDS);
			return survey_shortage(number)
				       ?: error_system(number, "cannot open an event on thread %d",
						       tid);
		}
	}
	return NULL;
}
