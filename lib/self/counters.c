/* The library's sets of counters. A value is a sum of spans, so a pause costs only a read. */
#include <sys/param.h>

#include "lib/self/shortcut.h"

#define KNOWN_FLAGS ((uint64_t)TALLY_NO_DIRECT_READS * 2 - 1)
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define NOINLINE __attribute__((noinline))

enum {
	READ_TRIES = 3, /* of a direct read that the thread moves in the middle of */
};

/* What our own code adds to one event's count, between the snapshots of two calls. */
struct costs {
	uint64_t span;	     /* a resume and a pause */
	uint64_t first_read; /* a resume and a read */
	uint64_t next_read;  /* two reads */
};

struct tally_counters {
	struct shortcut shortcut;
	struct thread_reader reader;
	size_t size;
	bool counting, looping;
	bool overrun;	     /* its last pass has counted on after the loop, as the others cannot */
	bool forked;	     /* a child has opened a span, and would take the counts for its own */
	struct tally *start; /* of the open span */
	struct span *sums;   /* of the closed ones */
	struct costs *costs;
	struct desk own, visitors;
	uint64_t *trial[2];
	struct setup setup;
};

static uint64_t cost(const struct tally_counters *counters, uint64_t measured)
{
	return counters->setup.flags & TALLY_SUBTRACT_OVERHEAD && measured != TALLY_NO_VALUE
		       ? measured
		       : 0;
}

static void clear(struct tally_counters *counters)
{
	for (size_t i = 0; i < counters->size; i++)
		counters->sums[i] = (struct span){ 0 };
	counters->overrun = false;
}

/* The part that needs no snapshot, and so can stay out of the span. False if there is none. */
static bool prepare_shortcut(struct tally_counters *counters)
{
	struct shortcut *shortcut = &counters->shortcut;
	bool whole = shortcut->lane && !counters->forked;
	for (size_t i = 0; whole && i < counters->size; i++) {
		const struct span *sum = &counters->sums[i];
		whole = !sum->marks || span_is_whole(sum);
		shortcut->zeros[i] =
			sum->overhead + cost(counters, counters->costs[i].first_read) - sum->count;
	}
	return whole;
}

static void open_span(struct tally_counters *counters)
{
	reader_switch(&counters->reader, true);
	counters->forked = !owner_is_in_process(counters->reader.owner);
	bool has_shortcut = prepare_shortcut(counters);
	counters->counting = true;
	reader_take_start(&counters->reader, counters->start);
	if (has_shortcut)
		shortcut_open(&counters->shortcut, &counters->reader, counters->start);
}

static void close_span(struct tally_counters *counters)
{
	reader_measure(&counters->reader, counters->start, &counters->own);
	for (size_t i = 0; i < counters->size; i++) {
		span_charge(&counters->own.spans[i], cost(counters, counters->costs[i].span));
		counters->sums[i] = span_sum(counters->sums[i], counters->own.spans[i]);
	}
	counters->counting = false;
	shortcut_close(&counters->shortcut);
}

/* False if there is no such pass. */
static bool turn_to(struct thread_reader *reader, int pass)
{
	if (reader->pass == PASS_EVERY || (size_t)pass >= reader->plan->passes)
		return pass == 0;
	if (pass != reader->pass)
		reader_switch(reader, false);
	reader->pass = pass;
	return true;
}

enum order {
	START,
	RESUME,
	PAUSE,
	STOP,
	NEXT_PASS,
};

/* All orders go through here, so that all have the same cost before and after their snapshots. */
NOINLINE static int obey(struct tally_counters *counters, enum order order)
{
	if (!counters)
		return false;
	struct thread_reader *reader = &counters->reader;
	if (counters->counting) {
		reader_take_end(reader, counters->own.now);
		close_span(counters);
	}
	if (order == NEXT_PASS) {
		bool first = !counters->looping;
		counters->looping = first || turn_to(reader, MAX(reader->pass, 0) + 1);
		order = first ? START : counters->looping ? RESUME : STOP;
	} else if (order == START || order == STOP) {
		counters->looping = false;
	}
	counters->overrun |= order == RESUME && !counters->looping && reader->pass > 0;

	if (order == START) {
		clear(counters);
		turn_to(reader, 0);
	}
	if (order == STOP)
		reader_switch(reader, false);
	else if (order != PAUSE)
		open_span(counters);
	return counters->looping;
}

void tally_counters_start(struct tally_counters *counters)
{
	obey(counters, START);
}

void tally_counters_resume(struct tally_counters *counters)
{
	obey(counters, RESUME);
}

void tally_counters_pause(struct tally_counters *counters)
{
	obey(counters, PAUSE);
}

void tally_counters_stop(struct tally_counters *counters)
{
	obey(counters, STOP);
}

int tally_counters_next_pass(struct tally_counters *counters)
{
	return obey(counters, NEXT_PASS);
}

static uint64_t whole_number(const struct reading *reading)
{
	return reading_has_value(reading) ? (uint64_t)(reading->value + 0.5L) : TALLY_NO_VALUE;
}

static struct tally_value describe(const struct tally_counters *counters, size_t index,
				   const struct reading *reading)
{
	const struct event *event = &counters->setup.events.events.items[index];
	bool narrowed = event->asked_name && !event_is_absent(event);
	struct reason reason = narrowed && reading->status == TALLY_EXACT
				       ? counters->setup.survey.restriction
				       : reading->reason;
	uint64_t overhead = counters->costs[index].next_read;
	return (struct tally_value){
		event->name,
		event->unit,
		whole_number(reading),
		overhead == TALLY_NO_VALUE ? 0 : overhead,
		reading->coverage,
		reading->status,
		narrowed,
		reason.cause,
		reason.remedy,
	};
}

/* Fills @values, or else @details, whose items have @size bytes. */
static enum tally_status read_at(struct tally_counters *counters, struct desk *desk,
				 uint64_t *values, char *details, size_t size)
{
	if (counters->counting) {
		reader_take_end(&counters->reader, desk->now);
		reader_measure(&counters->reader, counters->start, desk);
	}
	enum tally_status worst = TALLY_EXACT;
	for (size_t i = 0; i < counters->size; i++) {
		const struct event *event = &counters->setup.events.events.items[i];
		struct span sum = counters->sums[i];
		if (counters->counting) {
			span_charge(&desk->spans[i], cost(counters, counters->costs[i].first_read));
			sum = span_sum(sum, desk->spans[i]);
		}
		sum.marks |= counters->forked ? SPAN_FORKED : 0;
		bool behind = counters->overrun &&
			      !plan_counts_in(counters->reader.plan, counters->reader.pass, i);
		if (values && !behind && span_is_whole(&sum) && event->scale == 1) {
			values[i] = sum.count - sum.overhead;
			continue;
		}
		struct reading reading = span_reading(&sum, event);
		if (behind)
			reading_demote(&reading, TALLY_PARTIAL,
				       (struct reason){ "it was resumed after the passes, when "
							"only the last has counters",
							"start the loop again" });
		worst = MAX(worst, reading.status);
		if (values) {
			values[i] = whole_number(&reading);
			continue;
		}
		struct tally_value detail = describe(counters, i, &reading);
		memset(details + i * size, 0, size);
		memcpy(details + i * size, &detail, MIN(size, sizeof(detail)));
	}
	return worst;
}

/* The counted thread never waits: other threads share a desk of their own. */
NOINLINE static enum tally_status read_in_full(struct tally_counters *counters, uint64_t *values,
					       void *details, size_t size)
{
	struct owner *owner = counters->reader.owner;
	if (owner_is_caller(owner))
		return read_at(counters, &counters->own, values, details, size);
	pthread_mutex_lock(&owner->visitors);
	enum tally_status status = read_at(counters, &counters->visitors, values, details, size);
	pthread_mutex_unlock(&owner->visitors);
	return status;
}

NOINLINE static enum tally_status read_by_kernel(struct tally_counters *counters, uint64_t *values)
{
	return shortcut_read_by_kernel(&counters->shortcut, values)
		       ? TALLY_EXACT
		       : read_in_full(counters, values, NULL, 0);
}

NOINLINE static enum tally_status read_on_many_kinds(struct tally_counters *counters,
						     uint64_t *values)
{
	const struct shortcut *shortcut = &counters->shortcut;
	for (int i = 0; i < READ_TRIES; i++)
		if (shortcut_read_on_any_kind(shortcut, shortcut->kind_count, values))
			return TALLY_EXACT;
	return read_in_full(counters, values, NULL, 0);
}

/* The usual hybrid, for which the loops over kinds unroll. */
NOINLINE static enum tally_status read_on_two_kinds(struct tally_counters *counters,
						    uint64_t *values)
{
	return LIKELY(shortcut_read_on_any_kind(&counters->shortcut, 2, values))
		       ? TALLY_EXACT
		       : read_on_many_kinds(counters, values);
}

NOINLINE static enum tally_status read_on_one_kind(struct tally_counters *counters,
						   uint64_t *values)
{
	return LIKELY(shortcut_read_on_one_kind(&counters->shortcut, values))
		       ? TALLY_EXACT
		       : read_in_full(counters, values, NULL, 0);
}

enum tally_status tally_counters_read(struct tally_counters *counters, uint64_t *values)
{
	if (!counters || !values)
		return TALLY_NOT_COUNTED;
	const struct shortcut *shortcut = &counters->shortcut;
	if (!LIKELY(owner_is_surely_caller(counters->reader.owner)))
		return read_by_kernel(counters, values);
	if (shortcut->on_one_kind)
		return read_on_one_kind(counters, values);
	if (!shortcut->on_any_kind)
		return read_by_kernel(counters, values);
	return shortcut->kind_count == 2 ? read_on_two_kinds(counters, values)
					 : read_on_many_kinds(counters, values);
}

enum tally_status tally_counters_read_n(struct tally_counters *counters, uint64_t *values,
					size_t count)
{
	if (LIKELY(counters && count >= counters->size))
		return tally_counters_read(counters, values);
	for (size_t i = 0; values && i < count; i++)
		values[i] = TALLY_NO_VALUE;
	return TALLY_NOT_COUNTED;
}

enum tally_status tally_counters_explain(struct tally_counters *counters,
					 struct tally_value *values, size_t size)
{
	return counters && values ? read_in_full(counters, NULL, values, size) : TALLY_NOT_COUNTED;
}

static void keep_least(uint64_t *least, uint64_t from, uint64_t to)
{
	if (to != TALLY_NO_VALUE && to >= from)
		*least = MIN(*least, to - from);
}

/* Makes the calls as a program would. Interrupts and cold caches only add, so the least is right.
 */
static void try_costs(void *context, int pass)
{
	struct tally_counters *counters = context;
	uint64_t *first = counters->trial[0], *second = counters->trial[1];
	clear(counters);
	tally_counters_resume(counters);
	tally_counters_read(counters, first);
	tally_counters_read(counters, second);
	tally_counters_pause(counters);
	for (size_t i = 0; i < counters->size; i++) {
		if (!plan_counts_in(counters->reader.plan, pass, i))
			continue;
		keep_least(&counters->costs[i].first_read, 0, first[i]);
		keep_least(&counters->costs[i].next_read, first[i], second[i]);
	}
	clear(counters);
	tally_counters_resume(counters);
	tally_counters_pause(counters);
	for (size_t i = 0; i < counters->size; i++)
		if (plan_counts_in(counters->reader.plan, pass, i) &&
		    span_is_covered(&counters->sums[i]))
			keep_least(&counters->costs[i].span, 0, counters->sums[i].count);
}

static void calibrate(struct tally_counters *counters)
{
	uint64_t flags = counters->setup.flags;
	for (size_t i = 0; i < counters->size; i++)
		counters->costs[i] =
			(struct costs){ TALLY_NO_VALUE, TALLY_NO_VALUE, TALLY_NO_VALUE };
	counters->setup.flags &= ~(uint64_t)TALLY_SUBTRACT_OVERHEAD;
	reader_rehearse(&counters->reader, try_costs, counters);
	counters->setup.flags = flags;
	clear(counters);
}

static struct tally_error *prepare(struct tally_counters *counters, const char *events,
				   uint64_t flags)
{
	struct thread_reader *reader = &counters->reader;
	struct arena *arena = &reader->arena;
	TRY(setup_make(&counters->setup, events, flags, false));
	TRY(reader_open(reader, &counters->setup));
	size_t size = counters->size = counters->setup.events.events.count;
	TRY(reader_new_desk(reader, &counters->own));
	TRY(reader_new_desk(reader, &counters->visitors));
	TRY_ALLOC((counters->start = reader_new_snapshot(reader)) &&
		  ARENA_NEW(arena, counters->sums, size) &&
		  ARENA_NEW(arena, counters->costs, size) &&
		  ARENA_NEW(arena, counters->trial[0], size) &&
		  ARENA_NEW(arena, counters->trial[1], size));
	TRY(shortcut_prepare(&counters->shortcut, reader));
	calibrate(counters);
	return NULL;
}

static struct tally_error *check_options(const struct tally_options *options)
{
	if (options->size < offsetof(struct tally_options, flags) + sizeof(options->flags))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "the options have no valid size"),
			"set .size to sizeof(struct tally_options)");
	bool unknown = options->flags & ~KNOWN_FLAGS;
	for (size_t i = sizeof(*options); i < options->size; i++)
		unknown |= ((const char *)options)[i] != 0;
	if (unknown)
		return error_new(TALLY_ERROR_UNSUPPORTED,
				 "an option is set that libperftally " PERFTALLY_VERSION
				 " does not have");
	if (options->flags & TALLY_PIN && options->flags & TALLY_NO_PIN)
		return error_new(TALLY_ERROR_INVALID,
				 "TALLY_PIN and TALLY_NO_PIN cannot go together");
	return NULL;
}

struct tally_error *tally_counters_open_with(const char *events,
					     const struct tally_options *options,
					     struct tally_counters **out)
{
	UNCANCELLABLE;
	if (!events || !out)
		return error_new(TALLY_ERROR_INVALID, "%s is NULL",
				 out ? "the list of events" : "the place for the counters");
	if (options)
		TRY(check_options(options));
	uint64_t flags = options ? options->flags : 0;
	struct tally_counters *counters = calloc(1, sizeof(*counters));
	TRY_ALLOC(counters);
	struct tally_error *error = prepare(counters, events, flags);
	if (error) {
		tally_counters_close(counters);
		return error;
	}
	*out = counters;
	if (!(flags & TALLY_STOPPED))
		obey(counters, START);
	return NULL;
}

struct tally_error *tally_counters_open(const char *events, struct tally_counters **out)
{
	return tally_counters_open_with(events, NULL, out);
}

void tally_counters_close(struct tally_counters *counters)
{
	UNCANCELLABLE;
	if (!counters)
		return;
	reader_close(&counters->reader);
	setup_free(&counters->setup);
	free(counters);
}

int tally_api_version(void)
{
	return TALLY_API_VERSION;
}

size_t tally_counters_size(const struct tally_counters *counters)
{
	return counters ? counters->size : 0;
}

size_t tally_counters_passes(const struct tally_counters *counters)
{
	return counters ? counters->reader.plan->passes : 0;
}

int tally_counters_are_direct(const struct tally_counters *counters)
{
	return counters && reader_is_direct(&counters->reader);
}
