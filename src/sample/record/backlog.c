#include "sample/record/backlog.h"

#include <sys/param.h>

#include "binary/perfdata/reader.h"
#include "host/tasks.h"

enum {
	LEAST_ROOM = 1 << 20,
	MOST_WAITING = 128 << 20, /* beyond it the rings fill up, and the kernel counts the loss */
};

/* The first record that is left in a ring. */
struct front {
	uint64_t time;
	struct cpu_ring *ring;
	size_t size, left; /* of the record, and of all that is to be taken from the ring */
};

/* Of the record that is @skipped bytes into the ring. Gives its size, or 0 if there is none. */
static size_t peek_time(const struct backlog *backlog, const struct ring *ring, size_t skipped,
			uint64_t *time)
{
	const size_t word = sizeof(uint64_t);
	size_t id = backlog->taps->sources->tracker.sample_type & PERF_SAMPLE_IDENTIFIER ? word : 0;
	struct perf_event_header header;
	if (!ring_peek(ring, skipped, &header, sizeof(header)) || header.size < sizeof(header))
		return 0;
	/* After a sample's header, address and thread; before the CPU at the end of the others. */
	size_t at = header.type == PERF_RECORD_SAMPLE ? 3 * word + id : header.size - 2 * word - id;
	*time = 0;
	ring_peek(ring, skipped + at, time, sizeof(*time));
	return header.size;
}

/*
 * A time that has passed. Whatever led to a record of that time or before was written before it,
 * and so will be found by a second look at the rings.
 */
static uint64_t find_horizon(struct backlog *backlog)
{
	uint64_t horizon = 0, time;
	VEC_EACH(cpu, &backlog->taps->rings) {
		/* Room for one that may not have fitted, and for what comes meanwhile. */
		backlog->was_full |=
			!cpu->is_spare && ring_is_full(&cpu->ring, 2 * (size_t)UINT16_MAX);
		for (size_t at = 0, size; (size = peek_time(backlog, &cpu->ring, at, &time));
		     at += size)
			horizon = MAX(horizon, time);
	}
	return horizon;
}

static bool advance(const struct backlog *backlog, struct front *front, uint64_t horizon)
{
	front->size = peek_time(backlog, &front->ring->ring, 0, &front->time);
	return front->size && front->size <= front->left && front->time <= horizon;
}

/* The fronts are a heap, with the earliest first. */
static void sink(struct front *fronts, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && fronts[child + 1].time < fronts[child].time;
		if (fronts[at].time <= fronts[child].time)
			return;
		struct front later = fronts[at];
		fronts[at] = fronts[child];
		fronts[child] = later;
	}
}

static struct tally_error *find_stack(void *found, const struct sample *sample)
{
	*(struct sample *)found = *sample;
	return NULL;
}

/* The kernel gives each sample all the room that was asked for, however little stack is in use. */
static void copy_record(struct backlog *backlog, const struct perf_event_header *record,
			struct perf_event_header *copy)
{
	struct sample sample;
	sample.stack = NULL;
	if (backlog->taps->sources->stack_size)
		tally_error_free(live_visit(backlog->events, record,
					    &(struct record_visitor){ find_stack, NULL, &sample }));
	if (!sample.stack) {
		memcpy(copy, record, record->size);
		return;
	}
	const uint8_t *from = (const uint8_t *)record;
	uint8_t *to = (uint8_t *)copy;
	size_t start = (size_t)(sample.stack - from);
	uint64_t room, kept = roundup(MAX(sample.stack_size, 1), sizeof(uint64_t));
	memcpy(&room, from + start - sizeof(room), sizeof(room));
	memcpy(to, from, start + kept);
	memcpy(to + start - sizeof(kept), &kept, sizeof(kept));
	memcpy(to + start + kept, from + start + room, record->size - start - room);
	copy->size -= room - kept;
}

static bool move_front(struct backlog *backlog, struct front *front)
{
	struct arrivals *waiting = &backlog->waiting;
	if (waiting->capacity - waiting->size < sizeof(struct arrival) + front->size) {
		size_t capacity = MAX(2 * waiting->capacity, LEAST_ROOM);
		uint8_t *bytes = realloc(waiting->bytes, capacity);
		if (!bytes)
			return false;
		*waiting = (struct arrivals){ bytes, waiting->size, capacity };
	}
	struct arrival *arrival = (struct arrival *)(waiting->bytes + waiting->size);
	struct perf_event_header *copy = (struct perf_event_header *)(arrival + 1);
	struct ring *ring = &front->ring->ring;
	arrival->ring = front->ring;
	copy_record(backlog, ring_view(ring, front->size, backlog->scratch), copy);
	waiting->size += sizeof(*arrival) + copy->size;
	backlog->was_full |= !front->ring->is_spare && ring_is_full(ring, 2 * (size_t)UINT16_MAX);
	ring_drop(ring, front->size);
	front->left -= front->size;
	return true;
}

static void gather(struct backlog *backlog)
{
	struct front *fronts = backlog->fronts;
	uint64_t horizon = find_horizon(backlog);
	size_t count = 0;
	VEC_EACH(cpu, &backlog->taps->rings) {
		fronts[count] = (struct front){ .ring = cpu, .left = cpu->ring.size };
		count += advance(backlog, &fronts[count], horizon);
	}
	for (size_t i = count / 2; i--;)
		sink(fronts, count, i);
	while (count && !(backlog->out_of_memory |= !move_front(backlog, fronts))) {
		if (!advance(backlog, fronts, horizon))
			fronts[0] = fronts[--count];
		sink(fronts, count, 0);
	}
}

static void relieve_rings(void *state)
{
	struct backlog *backlog = state;
	pthread_mutex_lock(&backlog->lock);
	if (backlog->waiting.size < MOST_WAITING)
		gather(backlog);
	pthread_mutex_unlock(&backlog->lock);
}

struct tally_error *backlog_start(struct backlog *backlog)
{
	struct taps *taps = backlog->taps;
	pthread_mutex_init(&backlog->lock, NULL);
	TRY_ALLOC(backlog->scratch = malloc(UINT16_MAX));
	TRY_ALLOC(backlog->fronts = calloc(taps->rings.count, sizeof(*backlog->fronts)));
	/* A ring holds few copied stacks: fewer than come while a large binary is read. */
	backlog->relay = (struct relay){ taps->bell, relieve_rings, backlog };
	if (taps->sources->stack_size)
		relay_start(&backlog->relay);
	return NULL;
}

void backlog_stop(struct backlog *backlog)
{
	relay_stop(&backlog->relay);
}

void backlog_free(struct backlog *backlog)
{
	backlog_stop(backlog);
	free(backlog->taken.bytes);
	free(backlog->waiting.bytes);
	free(backlog->fronts);
	free(backlog->scratch);
}

int backlog_bell(const struct backlog *backlog)
{
	return backlog->relay.runs ? backlog->relay.done : backlog->taps->bell;
}

struct tally_error *backlog_take(struct backlog *backlog)
{
	if (backlog->relay.runs)
		relay_silence(&backlog->relay);
	else
		host_bell_silence(backlog->taps->bell);
	struct arrivals spent = { backlog->taken.bytes, 0, backlog->taken.capacity };
	pthread_mutex_lock(&backlog->lock);
	gather(backlog);
	backlog->taken = backlog->waiting;
	backlog->waiting = spent;
	bool whole = !backlog->out_of_memory;
	pthread_mutex_unlock(&backlog->lock);
	backlog->next = 0;
	TRY_ALLOC(whole);
	return NULL;
}

struct perf_event_header *backlog_next(struct backlog *backlog, struct cpu_ring **ring)
{
	if (backlog->next == backlog->taken.size)
		return NULL;
	struct arrival *arrival = (struct arrival *)(backlog->taken.bytes + backlog->next);
	struct perf_event_header *record = (struct perf_event_header *)(arrival + 1);
	*ring = arrival->ring;
	backlog->next += sizeof(*arrival) + record->size;
	return record;
}
