#include "sample/record/intake.h"

#include <sys/param.h>

#include "binary/perfdata/format.h"
#include "binary/perfdata/reader.h"
#include "host/sched.h"

enum {
	BETWEEN_FLUSHES = 256 << 10, /* bytes */
};

/* What is read from a process, as its outer frames are, is to be had only while it lives. */
#define BETWEEN_UNWINDINGS (20 * MILLISECOND)
#define BETWEEN_LOOKS (2 * MILLISECOND)

static const char *find_route(void *hits, const struct change *map)
{
	return hits_route(hits, map);
}

struct tally_error *intake_start(struct intake *intake)
{
	struct arena *arena = &intake->events.arena;
	TRY(live_open(&intake->events, intake->writer->preface));
	VEC_EACH(source, &intake->taps->sources->all)
		TRY_ALLOC(source->written == SIZE_MAX || VEC_PUSH(arena, &intake->sources, source));
	intake->wall = (struct wall){ intake->writer, intake->hits, intake->taps };
	if (intake->taps->request->sampling.wall)
		TRY(wall_start(&intake->wall, &intake->events, &intake->unwinder));
	/* The file tells of samples as they are once unwound. */
	for (size_t i = 0; i < intake->sources.count; i++)
		intake->events.events.items[i].attr = intake->sources.items[i]->attr;
	if (intake->outcome->stacks == STACKS_AUTO || intake->wall.is_on)
		TRY(unwinder_start(&intake->unwinder,
				   (struct route_finder){ find_route, intake->hits }));
	intake->backlog = (struct backlog){ intake->taps, &intake->events };
	return backlog_start(&intake->backlog);
}

void intake_free(struct intake *intake)
{
	backlog_free(&intake->backlog);
	wall_free(&intake->wall);
	unwinder_free(&intake->unwinder);
	sheds_free(&intake->sheds);
	recording_close(&intake->events);
}

/*
 * The sieve keeps the target's samples of an event that can only take whole CPUs. The target's
 * tracker tells of its threads' coming and going in the same ring, so the order there says whose a
 * sample is.
 */
static void sieve_follow(struct cpu_ring *ring, const struct perf_event_header *record)
{
	bool is_switch = record->type == PERF_RECORD_SWITCH;
	if (record->type == PERF_RECORD_EXIT ||
	    (is_switch && record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		ring->occupant = OCCUPANT_STRANGER;
	else if (is_switch ||
		 (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
		ring->occupant = OCCUPANT_TARGET;
	else if (record->type == PERF_RECORD_LOST)
		ring->occupant = OCCUPANT_UNTOLD;
}

static bool sieve_passes(const struct taps *taps, const struct cpu_ring *ring,
			 const struct sample *sample)
{
	if (ring->occupant != OCCUPANT_UNTOLD)
		return ring->occupant == OCCUPANT_TARGET;
	/* Until the next switch, only the threads that we attached to are known. */
	VEC_EACH(tap, &taps->all)
		if (tap->kind == TAP_TRACKER && tap->tid == sample->tid)
			return true;
	return false;
}

/* Replaces the record at hand too. */
static struct tally_error *unwind(struct intake *intake, struct sample *sample)
{
	const struct perf_event_attr *attr = &intake->events.events.items[sample->event].attr;
	return unwinder_takes(attr)
		       ? unwinder_rewrite(&intake->unwinder, attr, sample, &intake->record)
		       : NULL;
}

static struct tally_error *take_sample(void *context, const struct sample *given)
{
	struct intake *intake = context;
	struct sample unwound = *given, *sample = &unwound;
	if ((intake->is_withheld = sample->event >= intake->sources.count))
		return wall_take_sample(&intake->wall, intake->ring, sample);
	const struct source *source = intake->sources.items[sample->event];
	intake->is_withheld = intake->taps->sources->sieved && source_takes_whole_cpus(source) &&
			      !sieve_passes(intake->taps, intake->ring, sample);
	if (intake->is_withheld)
		return NULL;
	TRY(unwind(intake, sample));
	struct sampled_event *event = &intake->outcome->events.items[source->asked];
	intake->outcome->samples++;
	event->samples++;
	event->periods += sample->period;
	intake->first_time = MIN(intake->first_time ?: sample->time, sample->time);
	intake->last_time = MAX(intake->last_time, sample->time);

	hits_add_address(intake->hits, sample->ip);
	for (size_t i = 0; i < sample->chain_length; i++)
		hits_add_address(intake->hits, sample->chain[i]);
	for (size_t i = 0; i < sample->branch_count; i++) {
		hits_add_address(intake->hits, sample->branches[i].from);
		hits_add_address(intake->hits, sample->branches[i].to);
	}
	/* Its callers are not known until it is unwound. */
	if (sample->stack)
		hits_add_process(intake->hits, sample->pid);
	return NULL;
}

static struct tally_error *take_change(void *context, const struct change *change)
{
	struct intake *intake = context;
	TRY(wall_take_change(&intake->wall, intake->ring, change));
	TRY(hits_follow(intake->hits, change));
	TRY(unwinder_follow(&intake->unwinder, change));
	/* A child has its parent's maps, and no records of them. */
	if (change->kind == CHANGE_FORK && change->pid != change->parent_pid &&
	    intake->outcome->stacks == STACKS_DWARF)
		hits_add_process(intake->hits, change->parent_pid);
	intake->outcome->exits += change->kind == CHANGE_EXIT;
	intake->outcome->lost += change->lost;
	intake->outcome->throttles += change->kind == CHANGE_THROTTLE;
	intake->births += change->kind == CHANGE_FORK;
	enum exec_step step = change->kind == CHANGE_EXEC   ? STEP_EXECUTED
			      : change->kind == CHANGE_MAP  ? STEP_MAPPED
			      : change->kind == CHANGE_EXIT ? STEP_ENDED
							    : STEPS;
	/* What samples whole CPUs is on no thread, and cannot be taken off one. */
	if (step == STEPS || intake->taps->request->target.kind == TARGET_CPUS)
		return NULL;
	return sheds_note(&intake->sheds, change->tid, step, change->time);
}

struct tally_error *intake_pass(struct intake *intake, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return wall_take_switch(&intake->wall, intake->ring, record);
	if (intake->ring->is_spare && record->type != PERF_RECORD_SAMPLE)
		return NULL;
	intake->is_withheld = false;
	intake->record = record;
	TRY(live_visit(&intake->events, record,
		       &(struct record_visitor){ take_sample, take_change, intake }));
	if (!intake->is_withheld)
		writer_add_record(intake->writer, intake->record);
	return NULL;
}

struct tally_error *intake_take(struct intake *intake)
{
	TRY(backlog_take(&intake->backlog));
	unwinder_begin_round(&intake->unwinder);
	struct cpu_ring *ring = NULL;
	for (struct perf_event_header *record; (record = backlog_next(&intake->backlog, &ring));) {
		intake->ring = ring;
		sieve_follow(ring, record);
		TRY(intake_pass(intake, record));
		if ((intake->unflushed += record->size) >= BETWEEN_FLUSHES) {
			TRY(writer_flush(intake->writer));
			intake->unflushed = 0;
		}
	}
	intake->round_has_records |= !!ring;
	return hits_settle(intake->hits);
}

struct tally_error *intake_drain(struct intake *intake)
{
	TRY(intake_take(intake));
	sheds_judge(&intake->sheds);
	TRY(wall_tick(&intake->wall));
	/* The mark would promise that no older sample follows, as a long wait's does. */
	if (intake->round_has_records && !intake->wall.is_on)
		writer_add_mark(intake->writer, RECORD_FINISHED_ROUND);
	intake->round_has_records = false;
	intake->unflushed = 0;
	return writer_flush(intake->writer);
}

uint64_t intake_patience(const struct intake *intake)
{
	return intake->unwinder.wants_look		? BETWEEN_LOOKS
	       : intake->outcome->stacks == STACKS_AUTO ? BETWEEN_UNWINDINGS
							: SECOND;
}

struct tally_error *intake_conclude(const struct intake *intake)
{
	const struct tally_error *missing = intake->unwinder.programs.missing_library;
	return missing ? note_warning(intake->outcome, missing->remedy,
				      "stacks follow only frame pointers, since %s", missing->cause)
		       : NULL;
}
