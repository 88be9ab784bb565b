#include "sample/record/wall.h"

#include <sys/param.h>

#include "binary/perfdata/reader.h"
#include "count/engine/attach.h"
#include "host/tasks.h"

/* Of the flags that every tracepoint's data has: in a hard or soft interrupt, or in an NMI. */
enum {
	TRACE_FLAGS_OFFSET = 2,
	TRACE_IN_INTERRUPT = 0x08 | 0x10 | 0x40,
};

#define LONGEST_SWITCH (200 * MICROSECOND)

/* Of the events that describe.c makes. */
struct wait_record {
	struct perf_event_header header;
	uint64_t id, ip;
	int32_t pid, tid;
	uint64_t time, period, chain_length, chain[LONGEST_CHAIN];
};

static void write_sample(void *state, const struct sample *sample)
{
	struct wall *wall = state;
	const struct written_event *events = wall->writer->preface->events.items;
	size_t bytes = sample->chain_length * sizeof(*sample->chain);
	struct wait_record *record = wall->record;
	record->header = (struct perf_event_header){ PERF_RECORD_SAMPLE, sample->misc,
						     offsetof(struct wait_record, chain) + bytes };
	size_t absent = sample->event > WALL_PART_WAKING && !wall->taps->sources->sees_wakings;
	record->id = events[wall->taps->sources->written + sample->event - absent].ids.items[0];
	record->ip = sample->ip;
	record->pid = sample->pid;
	record->tid = sample->tid;
	record->time = sample->time;
	record->period = sample->period;
	record->chain_length = sample->chain_length;
	memcpy(record->chain, sample->chain, bytes);
	writer_add_record(wall->writer, &record->header);
	for (size_t i = 0; i < sample->chain_length; i++)
		hits_add_address(wall->hits, sample->chain[i]);
}

static struct tally_error *add_events(struct wall *wall, struct recording *live)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	wall->first_event = live->events.count;
	VEC_EACH(source, &wall->taps->sources->of_waits) {
		struct written_event event = { source->attr };
		VEC_EACH(tap, &wall->taps->all)
			TRY_ALLOC(tap->source != source || VEC_PUSH(&scratch, &event.ids, tap->id));
		TRY(live_add_event(live, &event));
	}
	return NULL;
}

struct tally_error *wall_start(struct wall *wall, struct recording *live, struct unwinder *unwinder)
{
	const struct target *target = &wall->taps->request->target;
	struct misread misread = { 0 };
	int64_t clock_offset = host_clock_offset(&misread);
	TRY(misread_check(&misread, NULL));
	wall->is_on = true;
	/* Among many threads that switch all the time, a fair share would not empty the rings. */
	wall->precedence = host_begin_precedence();
	wall->keeper = (struct timekeeper){ unwinder,
					    write_sample,
					    wall,
					    target->kind == TARGET_CPUS || !target->no_inherit,
					    wall->taps->sources->sees_wakings,
					    clock_offset };
	wall->goroutines = (struct goroutines){ unwinder, write_sample, wall };
	TRY_ALLOC(wall->record = malloc(sizeof(*wall->record)));
	TRY(add_events(wall, live));
	if (target->kind == TARGET_COMMAND)
		return NULL;
	AUTO(arena_free) struct arena scratch = { 0 };
	task_vec threads = { 0 };
	TRY(attach_list_threads(target, &scratch, &threads));
	VEC_EACH(thread, &threads)
		TRY(timekeeper_adopt(&wall->keeper, *thread));
	return NULL;
}

void wall_free(struct wall *wall)
{
	host_end_precedence(&wall->precedence);
	timekeeper_free(&wall->keeper);
	goroutines_free(&wall->goroutines);
	lookup_free(&wall->tids);
	free(wall->record);
}

void wall_begin(struct wall *wall, uint64_t time)
{
	if (wall->taps->request->target.kind != TARGET_COMMAND)
		wall->keeper.start = time - (uint64_t)wall->keeper.clock_offset;
}

struct tally_error *wall_end(struct wall *wall)
{
	TRY(wall_tick(wall));
	wall->keeper.end = timekeeper_now(&wall->keeper);
	return NULL;
}

struct tally_error *wall_take_switch(struct wall *wall, struct cpu_ring *ring,
				     const struct perf_event_header *record)
{
	struct {
		struct task task;
		uint64_t time, cpu, id;
	} end;
	if (!wall->is_on || record->size < sizeof(*record) + sizeof(end))
		return NULL;
	memcpy(&end, (const char *)record + record->size - sizeof(end), sizeof(end));
	ring->last_switch = end.time;
	/* The scheduler's accounts change over as a switch begins, and its records come later. */
	if (end.time - ring->switching.time < LONGEST_SWITCH)
		end.time = ring->switching.time;
	return timekeeper_switch(&wall->keeper, end.task, end.time,
				 !(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ? THREAD_RUNNING
				 : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
					 ? THREAD_QUEUED
					 : THREAD_ASLEEP);
}

struct tally_error *wall_take_sample(struct wall *wall, struct cpu_ring *ring,
				     const struct sample *sample)
{
	const struct source *source =
		&wall->taps->sources->of_waits.items[sample->event - wall->first_event];
	bool is_glimpse = !(source->role & ROLE_WHOLE);
	uint32_t tid = 0;
	if (sample->raw && sample->raw_size >= source->tid_offset + sizeof(tid))
		memcpy(&tid, sample->raw + source->tid_offset, sizeof(tid));
	/* Tracepoints know threads by their ids outside all containers. */
	uint32_t known = lookup_find(&wall->tids, tid, 0);
	if (!(source->role & ROLE_WAKES)) {
		if (sample->raw && (!tid || tid != ring->switching.from)) {
			ring->switching.time = sample->time;
			ring->switching.from = tid;
		}
		if (source->role & ROLE_EVERYWHERE)
			return NULL;
		if (tid && sample->tid > 0 && tid != (uint32_t)sample->tid) {
			wall->in_container = true;
			TRY_ALLOC(lookup_set(&wall->tids, tid, 0, (size_t)sample->tid));
		}
		return timekeeper_leaving(&wall->keeper, sample, is_glimpse);
	}
	if (known == NO_INDEX && wall->in_container)
		return NULL;
	return tid ? timekeeper_waking(&wall->keeper, (pid_t)(known == NO_INDEX ? tid : known),
				       sample, is_glimpse,
				       sample->raw[TRACE_FLAGS_OFFSET] & TRACE_IN_INTERRUPT)
		   : NULL;
}

struct tally_error *wall_take_change(struct wall *wall, const struct cpu_ring *ring,
				     const struct change *change)
{
	if (!wall->is_on)
		return NULL;
	if (wall->taps->request->target.kind != TARGET_CPUS)
		TRY(goroutines_follow(&wall->goroutines, change));
	return change->kind == CHANGE_LOST
		       ? timekeeper_lose(&wall->keeper, ring->last_switch, change->time)
		       : timekeeper_change(&wall->keeper, change);
}

struct tally_error *wall_tick(struct wall *wall)
{
	uint64_t now = timekeeper_now(&wall->keeper);
	if (!wall->is_on || now < wall->next_tick || wall->keeper.end)
		return NULL;
	wall->next_tick = now + WALL_TICK / 2;
	TRY(goroutines_call_roll(&wall->goroutines, now));
	return timekeeper_tick(&wall->keeper);
}

struct tally_error *wall_finish(struct wall *wall, bool lost_at_end, struct record_outcome *outcome)
{
	struct timekeeper *keeper = &wall->keeper;
	if (!wall->is_on)
		return NULL;
	host_end_precedence(&wall->precedence);
	uint64_t sure_until = keeper->end;
	VEC_EACH(tap, &wall->taps->all)
		VEC_EACH(ring, &wall->taps->rings)
			if (tap->kind == TAP_TRACKER && tap->read.lost && ring->cpu == tap->cpu &&
			    !ring->is_spare)
				sure_until = MIN(sure_until, ring->last_switch);
	if (lost_at_end && sure_until < keeper->end)
		TRY(timekeeper_lose(keeper, sure_until, keeper->end));
	TRY(timekeeper_finish(keeper));
	memcpy(outcome->times, keeper->totals, sizeof(outcome->times));
	if (!keeper->unaccounted)
		return NULL;
	/* Readers know by this that the times are too low. */
	if (!outcome->lost)
		writer_add_change(wall->writer,
				  &(struct change){ CHANGE_LOST, .time = keeper->end, .lost = 1 });
	outcome->partial = true;
	return note_warning(outcome, NULL,
			    "records of switches are missing, so %.3g s of the threads' time is "
			    "counted as neither running nor waiting",
			    (double)keeper->unaccounted / SECOND);
}
