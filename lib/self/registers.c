#include "lib/self/registers.h"

#include <sys/param.h>

#include "count/plan/rules.h"
#include "host/sched.h"

enum {
	RACE_ROUNDS = 5,
	RACE_READS = 4,
	TAKE_TRIES = 4,
};

static direct_page *leader_page(const struct thread_reader *reader, const struct group *group)
{
	return reader->pages[group->first];
}

/* It takes as long on every kind of core, so one measure of the overhead serves for all. */
ALWAYS_INLINE const struct group *find_active(const struct thread_reader *reader,
					      const struct group *lane)
{
	const struct group *active = NULL;
	LANE_EACH(group, lane)
		active = leader_page(reader, group)->index ? group : active;
	return active;
}

/* Only the leader's times are needed. It is read last, so that they show any loss up to then. */
ALWAYS_INLINE bool read_group_from(direct_source *source, const struct thread_reader *reader,
				   const struct group *group, struct tally *tallies,
				   struct direct_sample *leader)
{
	direct_page *const *pages = &reader->pages[group->first];
	direct_fence();
	for (size_t i = reader_state(reader, group)->direct; --i;) {
		struct direct_sample member;
		if (!direct_read(pages[i], source, reader->guard, NULL, &member))
			return false;
		tallies[i].count = member.count;
	}
	if (!direct_read(pages[0], source, reader->guard, direct_clock, leader))
		return false;
	tallies[0].count = leader->count;
	return true;
}

static bool read_group(const struct thread_reader *reader, const struct group *group,
		       struct tally *tallies, struct direct_sample *leader)
{
	return group->lane_count > 1
		       ? read_group_from(direct_guarded, reader, group, tallies, leader)
		       : read_group_from(direct_unguarded, reader, group, tallies, leader);
}

/* Right for all groups but the one that is on its counters. */
static void copy_pages(const struct thread_reader *reader, const struct group *lane,
		       struct tally *snapshot)
{
	LANE_EACH(group, lane) {
		size_t end = group->first + reader_state(reader, group)->direct;
		for (size_t i = group->first; i < end; i++)
			snapshot[i] = (struct tally){ (uint64_t)reader->pages[i]->offset,
						      reader->pages[i]->time_enabled,
						      reader->pages[i]->time_running };
	}
}

/*
 * In most guests the kernel does not tell how to turn the CPU's clock into its own. But a page is
 * written whenever the thread gets a CPU, so until the next time its age grows with that clock, at
 * a rate that can be measured. One read() tells the rest. False if the page is written meanwhile.
 */
static bool date_page(struct thread_reader *reader, const struct group *group, uint32_t sequence)
{
	struct tally tallies[GROUP_MEMBERS_MAX];
	direct_page *page = leader_page(reader, group);
	struct direct_instant now = direct_instant_now(host_now);
	if (!group_read(reader->bank.fds[group->first], group->count, tallies))
		return false;
	int64_t ticks = (int64_t)(now.ticks - reader->opened.ticks);
	struct page_date date = {
		sequence,
		now.ticks,
		tallies->enabled - page->time_enabled,
		ticks > 0 ? (double)(now.nanoseconds - reader->opened.nanoseconds) / (double)ticks
			  : 0,
	};
	if (!direct_is_unchanged(page, sequence))
		return false;
	reader_state(reader, group)->date = date;
	return true;
}

static bool ensure_date(struct thread_reader *reader, const struct group *group, uint32_t sequence)
{
	return leader_page(reader, group)->cap_user_time ||
	       reader_state(reader, group)->date.sequence == sequence ||
	       date_page(reader, group, sequence);
}

static uint64_t age_by_date(const struct page_date *date, uint64_t ticks)
{
	return date->age + (uint64_t)(int64_t)((double)(int64_t)(ticks - date->ticks) * date->tick);
}

/*
 * A pinned group that is displaced on another kind of core stays off until it is started again,
 * and its page does not show that. Time that the lane has newly missed does.
 */
static bool has_new_loss(struct thread_reader *reader, const struct group *active,
			 const struct tally *snapshot)
{
	const struct group *lane = &reader->plan->groups.items[active->lane_first];
	struct reader_group *state = reader_state(reader, lane);
	uint64_t missed = snapshot[active->first].enabled;
	LANE_EACH(group, lane)
		missed -= snapshot[group->first].running;
	if ((int64_t)(missed - state->missed) <= 0)
		return false;
	state->missed = missed + state->doubt;
	return true;
}

static bool take_once(struct thread_reader *reader, const struct group *lane,
		      const struct group *active, struct tally *snapshot, bool start)
{
	const struct reader_group *state = reader_state(reader, active);
	struct tally *tallies = &snapshot[active->first];
	direct_page *page = leader_page(reader, active);
	struct direct_sample sample;

	/* While this page stays as it is, the thread has not moved, and the others do too. */
	uint32_t sequence = direct_sequence(page);
	if (start && !ensure_date(reader, active, sequence))
		return false;
	if (lane->lane_count > 1)
		copy_pages(reader, lane, snapshot);
	if (!read_group(reader, active, tallies, &sample) || sample.sequence != sequence)
		return false;
	if (!sample.has_age) {
		if (!ensure_date(reader, active, sequence))
			return false;
		sample.age = age_by_date(&state->date, sample.ticks);
	}
	tallies->enabled = sample.enabled + sample.age + state->lost;
	tallies->running = sample.running + sample.age;
	return true;
}

const struct group *registers_take(struct thread_reader *reader, const struct group *lane,
				   struct tally *snapshot, bool start)
{
	for (int i = 0; i < TAKE_TRIES; i++) {
		const struct group *active = find_active(reader, lane);
		if (!active || !take_once(reader, lane, active, snapshot, start))
			continue;
		bool stranded = lane->pinned && lane->lane_count > 1 &&
				has_new_loss(reader, active, snapshot);
		return stranded ? NULL : active;
	}
	return NULL;
}

/* The two ways to all of a lane's counts, each into the lane's own part of a snapshot. */
static bool count_by_kernel(const struct thread_reader *reader, const struct group *lane,
			    struct tally *snapshot)
{
	LANE_EACH(group, lane)
		if (!group_read(reader->bank.fds[group->first], group->count,
				&snapshot[group->first]))
			return false;
	return true;
}

static bool count_directly(const struct thread_reader *reader, const struct group *lane,
			   struct tally *snapshot)
{
	for (int i = 0; i < TAKE_TRIES; i++) {
		const struct group *active = find_active(reader, lane);
		struct direct_sample sample;
		copy_pages(reader, lane, snapshot);
		if (active && read_group(reader, active, &snapshot[active->first], &sample))
			return true;
	}
	return false;
}

static uint64_t time_reads(const struct thread_reader *reader, const struct group *lane,
			   __typeof__(count_by_kernel) *count)
{
	uint64_t least = UINT64_MAX;
	for (int round = 0; round < RACE_ROUNDS; round++) {
		uint64_t start = host_now();
		for (int i = 0; i < RACE_READS; i++)
			count(reader, lane, reader->bank.now);
		uint64_t time = host_now() - start;
		least = MIN(least, time);
	}
	return least;
}

/*
 * A hypervisor traps the instruction, and may emulate it badly. The kernel's read() executes it
 * too, so the registers usually still win by the price of a system call.
 */
bool registers_win(const struct thread_reader *reader, const struct group *lane)
{
	struct tally *before = reader->trials[0], *direct = reader->trials[1],
		     *after = reader->bank.now;
	if (!count_by_kernel(reader, lane, before) || !count_directly(reader, lane, direct) ||
	    !count_by_kernel(reader, lane, after))
		return false;
	LANE_EACH(group, lane) {
		size_t end = group->first + reader_state(reader, group)->direct;
		for (size_t i = group->first; i < end; i++)
			if (direct[i].count < before[i].count || direct[i].count > after[i].count)
				return false;
	}
	return time_reads(reader, lane, count_directly) <=
	       time_reads(reader, lane, count_by_kernel);
}

void registers_unmap(struct thread_reader *reader, const struct group *lane)
{
	LANE_EACH(group, lane)
		for (size_t *mapped = &reader_state(reader, group)->direct; *mapped;)
			direct_unmap(reader->pages[group->first + --*mapped]);
}

/* The register of top-down metrics holds packed fractions, and read() clears it and slots. */
static bool has_plain_registers(const struct thread_reader *reader, const struct group *group)
{
	for (size_t i = group->first; i < group->first + group->count; i++) {
		const struct event_code *code = &reader->plan->members.items[i].code;
		if (rules_is_slots(code) || rules_needs_slots(code))
			return false;
	}
	return group->source == SOURCE_CORE;
}

/* A leader is needed for its times. An anchor comes after the members that were asked for. */
static bool map_group(struct thread_reader *reader, const struct group *group)
{
	size_t *mapped = &reader_state(reader, group)->direct, end = group->first + group->count;
	for (size_t i = group->first;
	     i < end && (i == group->first || reader->plan->members.items[i].role == ROLE_ASKED);
	     i++, ++*mapped)
		if (!(reader->pages[i] = direct_map(reader->bank.fds[i])))
			return false;
	return true;
}

bool registers_map(struct thread_reader *reader, const struct group *lane)
{
	bool mapped = lane->lane_count == reader->setup->machine.cores.count &&
		      (lane->lane_count == 1 || reader->guard);
	LANE_EACH(group, lane)
		mapped = mapped && has_plain_registers(reader, group);
	LANE_EACH(group, lane)
		mapped = mapped && map_group(reader, group);
	if (!mapped)
		registers_unmap(reader, lane);
	return mapped;
}
