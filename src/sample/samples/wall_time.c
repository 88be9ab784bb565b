#include "sample/samples/wall_time.h"

#include <sys/param.h>

#include "base/text.h"
#include "sample/samples/index.h"

#define STATES_PATH "[scheduler]"

struct runner {
	uint64_t running, sampled;
	uint32_t thread;
};

struct merger {
	struct sample_sums *sums;
	struct arena arena;
	uint32_t event, states[WALL_PART_WAKING];
	bool *shares_running; /* for each event */
	VEC(struct runner) runners;
	struct lookup runner_numbers; /* by tid */
};

static void merger_free(struct merger *merger)
{
	arena_free(&merger->arena);
	lookup_free(&merger->runner_numbers);
}

bool event_is_of_waits(const char *name)
{
	return name && (wall_part_named(name) != WALL_PARTS || text_equal(name, WALL_TIME));
}

size_t sample_sums_wall_event(const struct sample_sums *sums, enum wall_part part)
{
	for (size_t i = 0; i < sums->recording.events.count; i++)
		if (sums->totals[i].is_timed && sums->totals[i].part == part)
			return i;
	return SIZE_MAX;
}

const char *sample_sums_missing_time(const struct sample_sums *sums)
{
	return sums->lost	? "the kernel lost records of switches"
	       : sums->has_shed ? "a program could not be recorded"
				: NULL;
}

static const struct module *module_of(const struct sample_sums *sums, uint32_t stack)
{
	const struct place *place = &sums->places.items[sums->stacks.items[stack].place];
	return sums->functions.items[place->function].module;
}

/* NO_INDEX if @stack has no frame of user mode. */
static uint32_t user_part(const struct sample_sums *sums, uint32_t stack)
{
	while (stack != NO_INDEX && (module_is_kernel(module_of(sums, stack)) ||
				     sums->stacks.items[stack].place == NOWHERE))
		stack = sums->stacks.items[stack].caller;
	return stack;
}

static bool is_system_library(const struct module *module)
{
	static const char starts[][12] = { "libc.so",	"libc-",   "libpthread", "ld-",
					   "libstdc++", "libc++",  "libgomp",	 "libomp",
					   "[vdso]",	"libasan", "libtsan" };
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (text_after(module_name(module), starts[i]))
			return true;
	return false;
}

uint32_t sample_sums_credited_stack(const struct sample_sums *sums, const struct bucket *bucket)
{
	const struct event_total *total = &sums->totals[bucket->event];
	uint32_t stack = bucket->stack;
	bool is_wall_time = total->part == WALL_PARTS;
	if (!total->is_timed ||
	    (is_wall_time && !text_equal(module_path(module_of(sums, stack)), STATES_PATH)))
		return stack;
	uint32_t inner = user_part(sums, is_wall_time ? sums->stacks.items[stack].caller : stack),
		 outer = inner;
	while (outer != NO_INDEX && is_system_library(module_of(sums, outer)))
		outer = sums->stacks.items[outer].caller;
	return outer != NO_INDEX ? outer : inner != NO_INDEX ? inner : stack;
}

void sample_sums_credit_callers(struct sample_sums *sums, size_t event)
{
	VEC_EACH(bucket, &sums->buckets)
		if (bucket->event == event)
			bucket->stack = sample_sums_credited_stack(sums, bucket);
}

/* The states are the functions of a module that only the recording describes. */
static struct tally_error *add_states(struct merger *merger)
{
	static const char names[][12] = { "[asleep]", "[queued]", "[running]" };
	struct sample_sums *sums = merger->sums;
	struct recorded_file *file;
	TRY(recording_file(&sums->recording, STATES_PATH, &file));
	file->symbols.count = 0;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		TRY_ALLOC(VEC_PUSH(&sums->recording.arena, &file->symbols,
				   (struct recorded_symbol){ i + 1, 1, names[i] }));
	struct mapped mapped = { file->path, .module = NO_INDEX };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		TRY(places_in_module(sums, &mapped, i + 1, &merger->states[i]));
	return NULL;
}

static struct tally_error *add_event(struct merger *merger)
{
	struct sample_sums *sums = merger->sums;
	struct event_total *totals;
	size_t count = merger->event = (uint32_t)sums->recording.events.count;
	struct recorded_event event = { { .type = PERF_TYPE_SOFTWARE, .config1 = WALL_PARTS + 1 },
					WALL_TIME };
	TRY_ALLOC(ARENA_NEW(&sums->arena, totals, count + 1) &&
		  VEC_PUSH(&sums->recording.arena, &sums->recording.events, event));
	sums->totals = memcpy(totals, sums->totals, count * sizeof(*totals));
	totals[count] = (struct event_total){ .is_timed = true, .part = WALL_PARTS };
	return NULL;
}

/* The first event, on all kinds of core, if it goes by time. */
static struct tally_error *choose_events(struct merger *merger)
{
	const struct recorded_event *events = merger->sums->recording.events.items;
	const char *terms = strchr(events->name, '/');
	TRY_ALLOC(ARENA_NEW(&merger->arena, merger->shares_running, merger->event));
	if (!recorded_event_is_clock(events) && !strstr(events->name, "cycles"))
		return NULL;
	for (size_t i = 0; i < merger->event; i++)
		merger->shares_running[i] =
			!merger->sums->totals[i].is_timed &&
			(!i || (terms && text_equal(terms, strchr(events[i].name, '/'))));
	return NULL;
}

static struct runner *runner_of(struct merger *merger, const struct bucket *bucket)
{
	uint32_t tid = (uint32_t)merger->sums->threads.items[bucket->thread].tid, number;
	if (!lookup_number(&merger->runner_numbers, tid, 0, &number) ||
	    (number == merger->runners.count &&
	     !VEC_PUSH(&merger->arena, &merger->runners,
		       (struct runner){ .thread = bucket->thread })))
		return NULL;
	return &merger->runners.items[number];
}

static struct tally_error *add_bucket(struct merger *merger, struct bucket bucket)
{
	struct event_total *total = &merger->sums->totals[bucket.event = merger->event];
	total->samples += bucket.samples;
	total->stacks += bucket.samples;
	total->period += bucket.period;
	TRY_ALLOC(!bucket.period || LARGE_PUSH(&merger->sums->buckets, bucket));
	return NULL;
}

static struct tally_error *add_state(struct merger *merger, struct bucket bucket,
				     enum wall_part part, uint32_t caller)
{
	struct sample_sums *sums = merger->sums;
	bucket.stack = (uint32_t)sums->stacks.count;
	bucket.squares = 0;
	TRY_ALLOC(LARGE_PUSH(&sums->stacks, (struct stack){ merger->states[part], caller }));
	return add_bucket(merger, bucket);
}

/* A clock that leaves out the kernel knows how much it has seen. The rest is not spread over it. */
static uint64_t time_of_samples(const struct merger *merger, const struct runner *runner)
{
	const struct recorded_event *first = merger->sums->recording.events.items;
	return !runner->sampled || (recorded_event_is_clock(first) && first->attr.exclude_kernel)
		       ? MIN(runner->sampled, runner->running)
		       : runner->running;
}

static struct tally_error *merge(struct merger *merger, struct bucket bucket)
{
	const struct event_total *total = &merger->sums->totals[bucket.event];
	if (total->is_timed && total->part < WALL_PART_RUNNING)
		return add_state(merger, bucket, total->part,
				 user_part(merger->sums, bucket.stack));
	if (!merger->shares_running[bucket.event] || !bucket.period)
		return NULL;
	const struct runner *runner = runner_of(merger, &bucket);
	TRY_ALLOC(runner);
	long double scale = (long double)time_of_samples(merger, runner) / runner->sampled;
	bucket.period = (uint64_t)(bucket.period * scale);
	bucket.squares *= (double)(scale * scale);
	return add_bucket(merger, bucket);
}

struct tally_error *sample_sums_add_wall_time(struct sample_sums *sums)
{
	AUTO(merger_free) struct merger merger = { sums };
	size_t running = sample_sums_wall_event(sums, WALL_PART_RUNNING);
	TRY(add_states(&merger));
	TRY(add_event(&merger));
	TRY(choose_events(&merger));
	VEC_EACH(bucket, &sums->buckets) {
		struct runner *runner = runner_of(&merger, bucket);
		TRY_ALLOC(runner);
		runner->running += bucket->event == running ? bucket->period : 0;
		if (merger.shares_running[bucket->event])
			runner->sampled = time_after(runner->sampled, bucket->period);
	}
	for (size_t i = 0, count = sums->buckets.count; i < count; i++)
		TRY(merge(&merger, sums->buckets.items[i]));
	VEC_EACH(runner, &merger.runners)
		TRY(add_state(
			&merger,
			(struct bucket){
				.thread = runner->thread,
				.cpu = -1,
				.samples = runner->running > time_of_samples(&merger, runner),
				.period = runner->running - time_of_samples(&merger, runner) },
			WALL_PART_RUNNING, NO_INDEX));
	return NULL;
}
