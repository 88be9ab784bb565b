#include "lib/self/reader.h"

#include <errno.h>
#include <sys/param.h>

#include "host/processes.h"
#include "host/sched.h"
#include "lib/self/later.h"
#include "lib/self/registers.h"

enum {
	USAGE_FIELDS = USAGE_SWITCHES + 1, /* they follow the bank's tallies in a snapshot */
	LATEST_PID = 1U << USAGE_NONE, /* has the place of that field, and its bit in .accounts */
	USUAL_COPY_COST = 4000,	       /* in instructions */
};

static bool counts_copies(const struct member *member)
{
	return member->role == ROLE_ASKED && member->event->source == SOURCE_CORE &&
	       event_counts_kernel(member->event);
}

static bool is_witness(const struct thread_reader *reader, const struct group *group)
{
	return reader->plan->has_witness && group == reader->plan->groups.items;
}

static bool starts_lane(const struct thread_reader *reader, const struct group *group)
{
	return group == &reader->plan->groups.items[group->lane_first];
}

static bool is_read(const struct thread_reader *reader, const struct group *group)
{
	return !is_witness(reader, group) &&
	       (reader->pass == PASS_EVERY || reader->pass == MAX(group->pass, 0));
}

/* A time that comes from the CPU's clock can be a little off one that the kernel gives. */
static uint64_t forward(uint64_t from, uint64_t to)
{
	return (int64_t)(to - from) > 0 ? to - from : 0;
}

static uint64_t witness_time(const struct thread_reader *reader)
{
	struct tally witness = { 0 };
	if (reader->plan->has_witness)
		group_read_singly(reader->bank.fds, 1, &witness);
	return witness.enabled;
}

static bool read_by_kernel(const struct thread_reader *reader, const struct group *group,
			   struct tally *tallies)
{
	int leader = reader->bank.fds[group->first];
	return reader->bank.mode.inherit ? later_threads_read(leader, group->count, tallies)
					 : group_read(leader, group->count, tallies);
}

/*
 * Compares the clocks of a lane's groups with the witness's. That runs in every pass, so they fall
 * behind it without any loss.
 */
static void align_with_witness(struct thread_reader *reader, const struct group *lane)
{
	struct reader_group *first = reader_state(reader, lane);
	uint64_t watched = witness_time(reader), running = 0, excess = 0;
	LANE_EACH(group, lane) {
		struct tally tallies[GROUP_MEMBERS_MAX];
		if (!read_by_kernel(reader, group, tallies))
			continue;
		__atomic_store_n(&reader_state(reader, group)->lost, watched - tallies->enabled,
				 __ATOMIC_SEQ_CST);
		running += tallies->running;
		/* Older kernels write a page a moment after they have stopped its group's clock. */
		if (first->direct)
			excess += forward(tallies->running,
					  reader->pages[group->first]->time_running);
	}
	if (lane->lane_count == 1)
		return;
	first->doubt = witness_time(reader) - watched + excess;
	first->missed = watched + first->doubt - running;
}

/* Whether a lane's status rests on its clocks alone, with no reading of the witness. */
static bool needs_alignment(const struct thread_reader *reader, const struct group *lane)
{
	return reader->witnessed ? reader_state(reader, lane)->direct : lane->pinned;
}

/*
 * A displaced pinned group cannot be read until it is started again, which hides the loss. So that
 * is noted first, for the threads that read meanwhile, and its length once it can be known.
 */
static bool revive(struct thread_reader *reader, const struct group *group, struct tally *tallies)
{
	uint64_t *lost = &reader_state(reader, group)->lost, least = *lost + 1;
	__atomic_store_n(lost, least, __ATOMIC_SEQ_CST);
	host_perf_switch(reader->bank.fds[group->first], true);
	uint64_t watched = witness_time(reader);
	if (!read_by_kernel(reader, group, tallies))
		return false;
	if (!reader->witnessed && (int64_t)(watched - tallies->enabled - least) > 0)
		__atomic_store_n(lost, watched - tallies->enabled, __ATOMIC_SEQ_CST);
	const struct group *lane = &reader->plan->groups.items[group->lane_first];
	if (reader->witnessed && needs_alignment(reader, lane))
		align_with_witness(reader, lane);
	return true;
}

static void take_group(struct thread_reader *reader, const struct group *group,
		       struct tally *snapshot)
{
	struct tally *tallies = &snapshot[group->first];
	struct reader_group *state = reader_state(reader, group);
	bool read =
		read_by_kernel(reader, group, tallies) ||
		(group->pinned && owner_is_caller(reader->owner) && revive(reader, group, tallies));
	if (read && !__atomic_load_n(&reader->bank.unstarted, __ATOMIC_RELAXED))
		tallies->enabled += __atomic_load_n(&state->lost, __ATOMIC_SEQ_CST);
	else
		*tallies = (struct tally){ READER_UNREAD, witness_time(reader) };
}

/* Gives the group that is on its counters, or NULL if the kernel must be asked. */
static const struct group *take_directly(struct thread_reader *reader, const struct group *lane,
					 struct tally *snapshot, bool start)
{
	if (!reader_state(reader, lane)->direct || !owner_is_surely_caller(reader->owner) ||
	    reader->bank.unstarted)
		return NULL;
	return registers_take(reader, lane, snapshot, start);
}

static void take_accounts(const struct thread_reader *reader, struct tally *snapshot)
{
	struct tally *fields = &snapshot[snapshot_size(reader->plan)];
	bool own = owner_is_caller(reader->owner);
	struct usage usage = { 0 };
	if (own && reader->accounts & ~(LATEST_PID | 1U << USAGE_WALL_TIME | 1U << USAGE_CPU_TIME))
		usage = host_thread_usage();
	if (reader->accounts & LATEST_PID) {
		UNCANCELLABLE;
		fields[USAGE_NONE].count = (uint64_t)host_latest_pid(NULL);
	}
	for (enum usage_field field = USAGE_WALL_TIME; field <= USAGE_SWITCHES; field++)
		if (reader->accounts & 1U << field)
			fields[field].count = field == USAGE_WALL_TIME ? host_now()
					      : !own		       ? READER_UNREAD
					      : field == USAGE_CPU_TIME
						      ? host_cpu_time()
						      : usage_value(&usage, field);
}

/* In place of a reading of the witness, a direct read gives the bound on it that is safe. */
void reader_take_start(struct thread_reader *reader, struct tally *snapshot)
{
	const struct plan *plan = reader->plan;
	const struct group *direct = NULL;
	uint64_t doubt = 0;
	if (reader->accounts)
		take_accounts(reader, snapshot);
	for (size_t i = plan->groups.count; i--;) {
		const struct group *lane = &plan->groups.items[i];
		if (!starts_lane(reader, lane) || !is_read(reader, lane))
			continue;
		doubt = reader->groups[i].doubt;
		if ((direct = take_directly(reader, lane, snapshot, true)))
			continue;
		/* The same order at both ends costs each kind of core the same. */
		LANE_EACH(group, lane)
			take_group(reader, group, snapshot);
	}
	if (reader->witnessed)
		snapshot[plan->members.count].enabled =
			direct ? snapshot[direct->first].enabled + doubt : witness_time(reader);
}

void reader_take_end(struct thread_reader *reader, struct tally *snapshot)
{
	bool wants_witness = reader->witnessed;
	VEC_EACH(lane, &reader->plan->groups) {
		if (!starts_lane(reader, lane) || !is_read(reader, lane))
			continue;
		const struct group *direct = take_directly(reader, lane, snapshot, false);
		if (wants_witness)
			snapshot->enabled =
				direct ? snapshot[direct->first].enabled : witness_time(reader);
		wants_witness = false;
		if (direct)
			continue;
		LANE_EACH(group, lane)
			take_group(reader, group, snapshot);
	}
	if (reader->accounts)
		take_accounts(reader, snapshot);
}

uint64_t reader_marks(const struct group *group, const struct member *member)
{
	/* A hardware event is often wanted in user mode. Of the others, that is just a part. */
	bool narrowed = member->event->asked_name && group->source != SOURCE_CORE;
	return SPAN_PRESENT | (group->pinned ? SPAN_PINNED : 0) | (narrowed ? SPAN_NARROWED : 0) |
	       (member->code.unconfirmed ? SPAN_UNCONFIRMED : 0);
}

static void measure_group(const struct thread_reader *reader, const struct group *group,
			  const struct tally *start, struct desk *desk)
{
	const struct tally *from = &start[group->first], *to = &desk->now[group->first];
	bool unread = from->count == READER_UNREAD || to->count == READER_UNREAD;
	uint64_t running = forward(from->running, to->running),
		 missed = forward(from->enabled - from->running, to->enabled - to->running);
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = &reader->plan->members.items[group->first + i];
		if (member->role != ROLE_ASKED)
			continue;
		struct span *span = &desk->spans[member->index];
		const struct account *account = &desk->accounts[member->index];
		if (unread || span->marks & SPAN_UNREADABLE)
			*span = (struct span){ .expected = forward(from->enabled, to->enabled) + 1,
					       .marks = SPAN_UNREADABLE };
		else if (reader->witnessed && group->source == SOURCE_CORE)
			*span = (struct span){ account->raw, account->running, account->expected,
					       .marks = account->missed_core ? SPAN_MISSED_CORE
									     : 0 };
		else
			*span = span_sum(*span, (struct span){ to[i].count - from[i].count, running,
							       running + missed });
		span->marks |= reader_marks(group, member);
	}
}

static void measure_accounts(const struct thread_reader *reader, const struct tally *start,
			     struct desk *desk)
{
	const struct plan *plan = reader->plan;
	for (size_t i = 0; i < plan->events->events.count; i++) {
		const struct event *event = &plan->events->events.items[i];
		if (event->source != SOURCE_USAGE || event_is_absent(event))
			continue;
		size_t field = snapshot_size(plan) + event->usage;
		uint64_t from = start[field].count, to = desk->now[field].count;
		desk->spans[i] =
			from == READER_UNREAD || to == READER_UNREAD
				? (struct span){ .marks = SPAN_PRESENT | SPAN_ELSEWHERE }
				: (struct span){ forward(from, to), .marks = SPAN_PRESENT };
		desk->spans[i].marks |= account_is_by_ticks(event->usage) ? SPAN_BY_TICKS : 0;
	}
}

/* The library starts no threads, so it cannot measure what the copies cost, and take that off. */
static void mark_copies(const struct thread_reader *reader, const struct tally *start,
			struct desk *desk)
{
	const struct plan *plan = reader->plan;
	size_t field = snapshot_size(plan) + USAGE_NONE;
	uint64_t copies = plan->members.count * host_most_births((pid_t)start[field].count,
								 (pid_t)desk->now[field].count);
	VEC_EACH(member, &plan->members) {
		if (!counts_copies(member))
			continue;
		struct span *span = &desk->spans[member->index];
		if (span->marks &&
		    (double)copies * USUAL_COPY_COST > (double)span->count * NEGLIGIBLE_SHARE)
			span->marks |= SPAN_WITH_COPIES;
	}
}

void reader_measure(const struct thread_reader *reader, const struct tally *start,
		    struct desk *desk)
{
	size_t count = reader->plan->events->events.count;
	memset(desk->spans, 0, count * sizeof(*desk->spans));
	if (reader->witnessed) {
		memset(desk->accounts, 0, count * sizeof(*desk->accounts));
		account_add_bank(desk->accounts, &reader->bank, start, desk->now, 0);
	}
	VEC_EACH(group, &reader->plan->groups)
		if (is_read(reader, group))
			measure_group(reader, group, start, desk);
	if (reader->accounts && reader->pass <= 0)
		measure_accounts(reader, start, desk);
	if (reader->accounts & LATEST_PID)
		mark_copies(reader, start, desk);
}

/*
 * With later threads, whatever takes no hardware counter stays on from the rehearsal, when there is
 * no such thread yet to miss the switch. So does the witness, which shows any that miss another.
 */
static void switch_pass(struct thread_reader *reader, int pass, bool on)
{
	reader->bank.mode.pass = pass;
	if (on || !reader->bank.mode.inherit) {
		bank_switch(&reader->bank, on);
		return;
	}
	VEC_EACH(group, &reader->plan->groups)
		if (group->source == SOURCE_CORE && group_is_in_pass(group, pass))
			host_perf_switch(reader->bank.fds[group->first], false);
}

static void switch_passes(void *context)
{
	struct thread_reader *reader = context;
	for (int pass = 0; (size_t)pass < reader->plan->passes; pass++)
		if (reader->pass == PASS_EVERY || reader->pass == pass)
			switch_pass(reader, pass, reader->on);
}

static void align_lanes(struct thread_reader *reader)
{
	VEC_EACH(lane, &reader->plan->groups)
		if (starts_lane(reader, lane) && is_read(reader, lane) &&
		    needs_alignment(reader, lane))
			align_with_witness(reader, lane);
}

void reader_switch(struct thread_reader *reader, bool on)
{
	if (on == reader->on || !owner_is_in_process(reader->owner))
		return;
	reader->on = on;
	if (reader->bank.mode.inherit && reader->plan->has_witness)
		later_threads_switch(reader->plan, switch_passes, reader);
	else
		switch_passes(reader);
	if (on)
		align_lanes(reader);
}

void reader_rehearse(struct thread_reader *reader, void (*trial)(void *context, int pass),
		     void *context)
{
	/* The first trial warms the caches. Each reads all passes, if they rotate. */
	size_t passes = reader->plan->passes, trials = passes > 4 ? 3 : 8;
	int usual = reader->pass;
	reader->on = true;
	for (int pass = 0; (size_t)pass < passes; pass++) {
		reader->pass = usual == PASS_EVERY ? PASS_EVERY : pass;
		switch_pass(reader, pass, true);
		align_lanes(reader);
		for (size_t i = 0; i < trials; i++)
			trial(context, pass);
		switch_pass(reader, pass, false);
	}
	reader->on = false;
	reader->pass = usual;
}

static void choose_way(struct thread_reader *reader, const struct group *lane)
{
	if (!registers_map(reader, lane))
		return;
	switch_pass(reader, MAX(lane->pass, 0), true);
	if (!registers_win(reader, lane))
		registers_unmap(reader, lane);
	switch_pass(reader, MAX(lane->pass, 0), false);
}

struct tally_error *reader_open(struct thread_reader *reader, const struct setup *setup)
{
	const struct plan *plan = &setup->arrangement.plan;
	bool inherit = setup->flags & TALLY_LATER_THREADS;
	*reader = (struct thread_reader){ .setup = setup,
					  .plan = plan,
					  .pass = setup_rotates(setup) ? PASS_EVERY : 0 };
	TRY_ALLOC(ARENA_NEW(&reader->arena, reader->pages, plan->members.count) &&
		  ARENA_NEW(&reader->arena, reader->groups, plan->groups.count));
	TRY(owner_new(&reader->owner));
	struct tally_error *error = bank_open(&reader->bank, &reader->arena, plan, SITE_SELF,
					      (struct bank_mode){ .inherit = inherit,
								  .threads_only = inherit,
								  .all_passes = true });
	if (error && inherit && error->system_error == EINVAL)
		return error_advise(error, "counting later threads needs Linux 5.13");
	TRY(error);

	VEC_EACH(event, &plan->events->events)
		if (event->source == SOURCE_USAGE && !event_is_absent(event))
			reader->accounts |= 1U << event->usage;
	VEC_EACH(member, &plan->members)
		if (inherit && counts_copies(member))
			reader->accounts |= LATEST_PID;
	/* A group's copies fail, or miss a switch, one by one, and nothing shows it in the sum. */
	VEC_EACH(group, &plan->groups)
		reader->witnessed |=
			group->source == SOURCE_CORE && (group->lane_count > 1 || inherit);
	/*
	 * The pages leave out later threads. And under rotation most reads would find no register,
	 * so that their cost could not be known.
	 */
	if (inherit || setup_rotates(setup) || setup->flags & TALLY_NO_DIRECT_READS)
		return NULL;
	reader->guard = direct_guard_of_caller();
	reader->opened = direct_instant_now(host_now);
	TRY_ALLOC((reader->trials[0] = reader_new_snapshot(reader)) &&
		  (reader->trials[1] = reader_new_snapshot(reader)));
	VEC_EACH(lane, &plan->groups)
		if (starts_lane(reader, lane))
			choose_way(reader, lane);
	return NULL;
}

void reader_close(struct thread_reader *reader)
{
	if (reader->owner && owner_is_in_process(reader->owner)) {
		/* A forked child's descriptors keep the events alive, and would keep the hardware.
		 */
		reader_switch(reader, false);
		VEC_EACH(lane, &reader->plan->groups)
			if (starts_lane(reader, lane))
				registers_unmap(reader, lane);
	}
	bank_close(&reader->bank);
	owner_free(reader->owner);
	arena_free(&reader->arena);
	*reader = (struct thread_reader){ 0 };
}

struct tally *reader_new_snapshot(struct thread_reader *reader)
{
	return arena_array(&reader->arena, snapshot_size(reader->plan) + USAGE_FIELDS,
			   sizeof(struct tally));
}

struct tally_error *reader_new_desk(struct thread_reader *reader, struct desk *desk)
{
	size_t count = reader->plan->events->events.count;
	TRY_ALLOC((desk->now = reader_new_snapshot(reader)) &&
		  ARENA_NEW(&reader->arena, desk->spans, count) &&
		  ARENA_NEW(&reader->arena, desk->accounts, count));
	return NULL;
}

bool reader_is_direct(const struct thread_reader *reader)
{
	VEC_EACH(group, &reader->plan->groups)
		if (group->source == SOURCE_CORE && !reader_state(reader, group)->direct)
			return false;
	return reader->plan->has_witness;
}
