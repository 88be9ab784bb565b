#include "sample/record/intake.h"

#include <sys/param.h>

#include "binary/perfdata/format.h"
#include "binary/perfdata/reader.h"

struct tally_error *intake_start(struct intake *intake)
{
	struct arena *arena = &intake->events.arena;
	TRY(live_open(&intake->events, intake->writer->preface));
	TRY_ALLOC(intake->record = malloc(UINT16_MAX));
	VEC_EACH(source, &intake->taps->sources->all)
		TRY_ALLOC(source->written == SIZE_MAX || VEC_PUSH(arena, &intake->sources, source));
	return NULL;
}

void intake_free(struct intake *intake)
{
	free(intake->record);
	sheds_free(&intake->sheds);
	recording_close(&intake->events);
}

/* The kernel gives each sample all the room that was asked for, however little stack is in use. */
static void trim_stack(struct perf_event_header *record, const struct sample *sample)
{
	uint8_t *start = (uint8_t *)record, *stack = start + (sample->stack - start);
	uint64_t room, kept = roundup(MAX(sample->stack_size, 1), sizeof(uint64_t));
	memcpy(&room, stack - sizeof(room), sizeof(room));
	memcpy(stack - sizeof(kept), &kept, sizeof(kept));
	memmove(stack + kept, stack + room, (size_t)(start + record->size - (stack + room)));
	record->size -= room - kept;
}

/*
 * The sieve keeps the target's samples of an event that can only take whole CPUs. The target's
 * tracker tells of its threads' coming and going in the same ring, so the order there says whose a
 * sample is. This gives false for a record that only the sieve has a use for.
 */
static bool sieve_follow(struct cpu_ring *ring, const struct perf_event_header *record)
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
	return !is_switch;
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

static struct tally_error *take_sample(void *context, const struct sample *sample)
{
	struct intake *intake = context;
	const struct source *source = intake->sources.items[sample->event];
	intake->is_strangers = intake->taps->sources->sieved && source_takes_whole_cpus(source) &&
			       !sieve_passes(intake->taps, intake->ring, sample);
	if (intake->is_strangers)
		return NULL;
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
	if (sample->stack) {
		/* Its callers are not known until it is unwound. */
		hits_add_process(intake->hits, sample->pid);
		trim_stack(intake->record, sample);
	}
	return NULL;
}

static struct tally_error *take_change(void *context, const struct change *change)
{
	struct intake *intake = context;
	if (change->kind == CHANGE_MAP && change->executable)
		hits_add_map(intake->hits, change, false);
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

struct tally_error *intake_drain(struct intake *intake)
{
	const struct record_visitor visitor = { take_sample, take_change, intake };
	bool any = false;
	VEC_EACH(cpu, &intake->taps->rings) {
		intake->ring = cpu;
		size_t taken = 0;
		/* A ring that fills as fast as it is emptied must not starve the others. */
		while (taken < cpu->ring.size &&
		       ring_next(&cpu->ring, intake->record, UINT16_MAX)) {
			/* Room for the record just taken, and for one that may not have fitted. */
			intake->was_full |= ring_is_full(&cpu->ring, 2 * (size_t)UINT16_MAX);
			taken += intake->record->size;
			if (!sieve_follow(cpu, intake->record))
				continue;
			intake->is_strangers = false;
			TRY(live_visit(&intake->events, intake->record, &visitor));
			if (!intake->is_strangers)
				writer_add_record(intake->writer, intake->record);
		}
		any |= taken;
		if (taken > cpu->ring.size / 4)
			TRY(writer_flush(intake->writer));
	}
	sheds_judge(&intake->sheds);
	if (any)
		writer_add_mark(intake->writer, RECORD_FINISHED_ROUND);
	return writer_flush(intake->writer);
}
