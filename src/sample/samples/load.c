#include "sample/samples/load.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/perfdata/reader.h"
#include "events/generic.h"
#include "host/rank.h"
#include "sample/samples/index.h"

static struct tally_error *find_thread(struct sample_sums *sums, const struct sample *sample,
				       const struct epoch *epoch, uint32_t *thread)
{
	uint64_t key = epoch->name ? (uintptr_t)epoch->name : (uint32_t)sample->tid | 1ULL << 63;
	TRY_ALLOC(lookup_number(&sums->index->threads, key, epoch->life, thread));
	if (*thread < sums->threads.count)
		return NULL;
	const char *name = epoch->name;
	if (!name)
		name = sample->tid ? arena_printf(&sums->arena, ":%d", sample->tid) : "swapper";
	TRY_ALLOC(name && VEC_PUSH(&sums->arena, &sums->threads,
				   (struct thread){ sample->pid, sample->tid, name }));
	return NULL;
}

static bool is_idling(const struct sample *sample, const char *name)
{
	return !sample->pid || text_equal(name, "perftally") || text_equal(name, "perf") ||
	       text_equal(name, "simpleperf");
}

static struct tally_error *set_state(struct sample_sums *sums, const struct sample *sample,
				     struct thread_state *state)
{
	const struct history *history = &sums->index->history;
	struct state kernel = history_state(history, HISTORY_KERNEL, 0, sample->moment),
		     process = history_state(history, HISTORY_PROCESS, sample->pid, sample->moment),
		     thread = history_state(history, HISTORY_THREAD, sample->tid, sample->moment);
	*state = (struct thread_state){
		.pid = sample->pid,
		.tid = sample->tid,
		.first_moment =
			MAX(kernel.epoch.moment, MAX(process.epoch.moment, thread.epoch.moment)),
		.last_moment =
			MIN(kernel.last_moment, MIN(process.last_moment, thread.last_moment)),
		.user = process.epoch.space,
		.kernel = kernel.epoch.space,
		.set = true,
		.idling =
			sums->index->request.without_idling && is_idling(sample, thread.epoch.name),
		.left_out = sums->index->request.without_launcher && thread.epoch.name &&
			    is_launcher(thread.epoch.name),
	};
	TRY(find_thread(sums, sample, &thread.epoch, &state->thread));
	struct thread *found = &sums->threads.items[state->thread];
	found->command = found->command ?: process.epoch.command;
	found->process = process.epoch.life;
	return NULL;
}

/* It is that of @sample from take_sample() on, and so for listeners. */
static struct thread_state *state_of(const struct sample_sums *sums, const struct sample *sample)
{
	return &sums->index->states[(uint32_t)sample->tid % RECENT_THREADS];
}

static inline struct tally_error *extend_stack(struct sample_sums *sums, struct stack wanted,
					       uint32_t *found)
{
	struct sample_sums_index *index = sums->index;
	uint32_t *outermost =
		wanted.caller == NO_INDEX ? &index->outermost_stacks.items[wanted.place] : NULL;
	*found = outermost ? *outermost : lookup_find(&index->stacks, wanted.place, wanted.caller);
	if (*found != NO_INDEX)
		return NULL;
	*found = (uint32_t)sums->stacks.count;
	if (outermost)
		*outermost = *found;
	else
		TRY_ALLOC(lookup_set(&index->stacks, wanted.place, wanted.caller, *found));
	TRY_ALLOC(LARGE_PUSH(&sums->stacks, wanted) && LARGE_PUSH(&index->first_buckets, NO_INDEX));
	return NULL;
}

/* Of index->frames. Successive samples mostly share their outer part, which needs no look-up. */
static struct tally_error *find_stack(struct sample_sums *sums, uint32_t *found)
{
	struct sample_sums_index *index = sums->index;
	const struct frames *frames = &index->frames;
	uint32_t stack = NO_INDEX;
	for (size_t depth = 0; depth < frames->count; depth++) {
		struct stack wanted = { frames->places[frames->count - 1 - depth], stack };
		if (depth < index->last_depth && index->last_stack[depth].place == wanted.place) {
			stack = index->last_stack[depth].stack;
			continue;
		}
		TRY(extend_stack(sums, wanted, &stack));
		index->last_stack[depth].place = wanted.place;
		index->last_stack[depth].stack = stack;
		index->last_depth = depth + 1;
	}
	*found = stack;
	return NULL;
}

/* A bucket that is yet to be made gets the next index. */
static struct tally_error *find_bucket(struct sample_sums *sums, const struct bucket *like,
				       uint32_t *found)
{
	struct sample_sums_index *index = sums->index;
	bool mixed = index->request.mixed_threads;
	uint32_t *first = &index->first_buckets.items[like->stack];
	if (*first == NO_INDEX) {
		*found = *first = (uint32_t)sums->buckets.count;
		return NULL;
	}
	const struct bucket *usual = &sums->buckets.items[ *found = *first];
	if (usual->event == like->event && usual->cpu == like->cpu &&
	    (mixed || usual->thread == like->thread))
		return NULL;

	uint64_t key = (uint64_t)like->stack << 32 | (mixed ? 0 : like->thread);
	uint32_t subkey = like->event << 16 | (uint16_t)like->cpu;
	*found = lookup_find(&index->buckets, key, subkey);
	if (*found == NO_INDEX) {
		*found = (uint32_t)sums->buckets.count;
		TRY_ALLOC(lookup_set(&index->buckets, key, subkey, *found));
	}
	return NULL;
}

/* @bucket has one sample's worth. */
static struct tally_error *add_up(struct sample_sums *sums, const struct bucket *bucket,
				  bool has_callers)
{
	struct sample_sums_index *index = sums->index;
	struct event_total *total = &sums->totals[bucket->event];
	total->samples++;
	total->period += bucket->period;
	total->stacks += has_callers;
	if (has_callers && !index->frames.whole) {
		total->broken_stacks++;
		total->broken_period += bucket->period;
		TRY(frames_note_cut(sums, bucket->event));
	}

	uint32_t found;
	TRY(find_bucket(sums, bucket, &found));
	if (found == sums->buckets.count) {
		TRY_ALLOC(LARGE_PUSH(&sums->buckets, *bucket));
	} else {
		sums->buckets.items[found].samples++;
		sums->buckets.items[found].period += bucket->period;
	}
	sums->buckets.items[found].broken |= has_callers && !index->frames.whole;
	sums->buckets.items[found].squares += (double)bucket->period * (double)bucket->period;
	return NULL;
}

/* A sample that reads counters weighs, for each, what that has counted since its last. */
static struct tally_error *add_up_counts(struct sample_sums *sums, const struct sample *sample,
					 struct bucket bucket, bool has_callers)
{
	struct sample_sums_index *index = sums->index;
	bool by_thread = sums->recording.events.items[sample->event].attr.inherit;
	uint32_t tid = by_thread ? (uint32_t)sample->tid : 0;
	for (size_t i = 0; i < sample->count_count; i++) {
		const struct sample_count *count = &sample->counts[i];
		uint32_t counter;
		TRY_ALLOC(lookup_number(&index->counters, count->counter, tid, &counter));
		if (counter == index->counts.count)
			TRY_ALLOC(VEC_PUSH(&sums->arena, &index->counts, 0));
		uint64_t *last = &index->counts.items[counter];
		bucket.event = (uint32_t)count->event;
		bucket.period = count->value >= *last ? count->value - *last : count->value;
		*last = count->value;
		if (bucket.period && bucket.samples)
			TRY(add_up(sums, &bucket, has_callers));
	}
	return NULL;
}

static struct tally_error *add_sample(struct sample_sums *sums, const struct sample *sample)
{
	const struct sample_sums_request *request = &sums->index->request;
	bool has_callers = (request->stacks || sums->totals[sample->event].is_timed) &&
			   frames_are_recorded(&sums->recording.events.items[sample->event].attr);
	struct thread_state *state = state_of(sums, sample);
	if (!state->set || state->tid != sample->tid || state->pid != sample->pid ||
	    sample->moment < state->first_moment || sample->moment > state->last_moment)
		TRY(set_state(sums, sample, state));
	if (state->idling)
		return NULL;
	if (state->left_out) {
		sums->totals[sample->event].launcher_samples++;
		sums->totals[sample->event].launcher_period += sample->period;
		return NULL;
	}
	TRY(frames_of_sample(sums, state, sample, has_callers));
	struct bucket bucket = {
		.event = (uint32_t)sample->event,
		.thread = state->thread,
		.cpu = request->cpus && (uint32_t)sample->cpu < UINT16_MAX ? sample->cpu : -1,
		.samples = 1,
		.period = sample->period,
	};
	TRY(find_stack(sums, &bucket.stack));
	TRY(sample->count_count ? add_up_counts(sums, sample, bucket, has_callers)
				: add_up(sums, &bucket, has_callers));

	sums->samples++;
	return request->on_sample
		       ? request->on_sample(request->listener, sums, sample, bucket.stack)
		       : NULL;
}

static struct tally_error *add_timed(struct sample_sums *sums, struct sample sample)
{
	struct event_total *total = &sums->totals[sample.event];
	struct time_span span = time_span_of(&sample, total->part);
	uint64_t overlap = time_window_overlap(&sums->window, span);
	if (sums->window.spans.count && !overlap) {
		sums->outside_window++;
		return NULL;
	}
	if (sums->window.spans.count && total->part != WALL_PART_PARKED)
		sample.period = overlap;
	/* The waker's code need not have been there when the sleep began. */
	if (total->part == WALL_PART_WAKING)
		sample.moment = sample.time = span.to;
	total->inexact_period += sample.misc & WALL_MISC_EXACT ? 0 : sample.period;
	total->unplaced_period += sample.chain_length ? 0 : sample.period;
	return add_sample(sums, &sample);
}

static struct tally_error *take_sample(void *context, const struct sample *sample)
{
	struct sample_sums *sums = context;
	if (sums->totals[sample->event].is_timed)
		return add_timed(sums, *sample);
	if (!sums->window.spans.count ||
	    time_window_overlap(&sums->window, time_span_of(sample, WALL_PARTS)))
		return add_sample(sums, sample);
	/* What it has counted is no part of the next sample. */
	sums->outside_window++;
	return add_up_counts(sums, sample, (struct bucket){ 0 }, false);
}

static void find_timed_events(struct sample_sums *sums)
{
	for (size_t i = 0; i < sums->recording.events.count; i++) {
		struct event_total *total = &sums->totals[i];
		total->part = wall_part_named(sums->recording.events.items[i].name);
		total->is_timed = total->part != WALL_PARTS;
		/* Time is told thread by thread. */
		sums->index->request.mixed_threads &= !total->is_timed;
	}
}

/* A recording that was cut short has no names, but those of generic events follow from the attr. */
static void name_generic_events(struct recording *recording)
{
	VEC_EACH(event, &recording->events) {
		const struct generic_event *generic = NULL;
		if (event->unnamed && event->attr.type == PERF_TYPE_HARDWARE)
			generic = generic_by_config(SOURCE_CORE, (uint32_t)event->attr.config);
		else if (event->unnamed && event->attr.type == PERF_TYPE_SOFTWARE)
			generic = generic_by_config(SOURCE_SOFTWARE, event->attr.config);
		if (generic)
			event->name = generic->name;
	}
}

struct tally_error *sample_sums_load(struct sample_sums *sums, const char *path,
				     const struct sample_sums_request *request)
{
	struct recording *recording = &sums->recording;
	*sums = (struct sample_sums){ 0 };
	TRY(recording_open(recording, path));
	struct sample_sums_index *index = sums->index = calloc(1, sizeof(*index));
	TRY_ALLOC(index);
	index->request = *request;
	index->listing.arena = &sums->arena;
	index->request.search.listing = &index->listing;
	index->request.search.download = true;
	TRY(history_read(&index->history, recording));
	sums->lost = index->history.lost;
	sums->throttles = index->history.throttles;
	sums->has_shed = index->history.has_shed;
	index->machine = unwind_machine(recording->architecture);
	name_generic_events(recording);
	TRY_ALLOC(ARENA_NEW(&sums->arena, sums->totals, recording->events.count));
	find_timed_events(sums);
	if (request->window)
		TRY(time_window_read(&sums->window, recording, request->window));
	TRY(places_start(sums));
	TRY(recording_walk(recording,
			   &(struct record_visitor){ .sample = take_sample, .context = sums }));
	lookup_free(&index->stacks);
	lookup_free(&index->buckets);
	return NULL;
}

void sample_sums_free(struct sample_sums *sums)
{
	struct sample_sums_index *index = sums->index;
	if (index) {
		VEC_EACH(module, &sums->modules)
			module_free(*module);
		dictionary_free(&index->modules);
		history_free(&index->history);
		unwind_memo_free(&index->unwind_memo);
		struct lookup *lookups[] = { &index->functions, &index->places,	 &index->stacks,
					     &index->threads,	&index->buckets, &index->counters,
					     &index->cuts };
		for (size_t i = 0; i < COUNT_OF(lookups); i++)
			lookup_free(lookups[i]);
		free(index->outermost_stacks.items);
		free(index->first_buckets.items);
		free(index);
	}
	free(sums->places.items);
	free(sums->stacks.items);
	free(sums->buckets.items);
	recording_close(&sums->recording);
	arena_free(&sums->arena);
	*sums = (struct sample_sums){ 0 };
}

/* Nothing says which mode such an address is of. */
static const struct space *space_of(const struct sample_sums *sums, const struct sample *sample,
				    uint64_t address)
{
	const struct thread_state *state = state_of(sums, sample);
	return address >= sums->index->history.kernel_start && !space_find(state->user, address)
		       ? state->kernel
		       : state->user;
}

struct tally_error *sample_sums_place(struct sample_sums *sums, const struct sample *sample,
				      uint64_t address, uint32_t *place)
{
	return places_find(sums, space_of(sums, sample, address), address, place);
}

const char *sample_sums_mapped_path(struct sample_sums *sums, const struct sample *sample,
				    uint64_t address)
{
	const struct mapped *mapped = space_find(space_of(sums, sample, address), address);
	if (!mapped)
		return NULL;
	/* The kernel's own map has all of its addresses, and is named for where its code begins. */
	return text_after(mapped->path, KERNEL_PATH) ? KERNEL_PATH : mapped->path;
}
