#include "sample/waits/stalls.h"

#include <sys/param.h>

#include "sample/waits/roll_calls.h"

enum {
	LONGEST_CHAIN = 256, /* of threads that wait for each other */
	LATEST_EXITS = 64,   /* among which a join's is sought */
	MOST_STAND_INS = 16,
	MOST_CPUS = 4096,
	LEAST_POLLS = 3,
	MOST_UNTOLD = 64,     /* waits without stacks that are passed over */
	LEAST_ROLL_CALLS = 2, /* during a process's stalls, for its goroutines to be blamed */
	MOST_CROWDED = 10,    /* against the time for which the same sleep was a stall */

	/* In nanoseconds, from the cause to the end of a sleep. */
	WAKING_DELAY = 200000,
	LONG_WAKING_DELAY = 1000000, /* of a CPU that has long been idle */
	EXIT_DELAY = 20000000,	     /* the kernel first takes the process apart */
};

#define USUAL_WIDTH 0.05 /* of the time at work: so long must a number of CPUs have been in use */

enum edge_kind {
	BIRTH,
	DEATH,
	WAIT_ENDS,
	WAIT_BEGINS,
};

struct edge {
	uint64_t time;
	uint32_t subject; /* a life or a wait */
	enum edge_kind kind;
};

/* How many threads are in each state. */
struct census {
	int alive, asleep, queued;
};

struct stall {
	uint64_t start, end;
	const struct span *sleep; /* that it is due to */
	double part;		  /* of that time which is one */
};

/* A stretch of time with summed waits, in which only the threads' totals are known. */
struct blur {
	uint64_t until;
	double length, running, queued;
	double debt; /* by how much the stretch before was overfull */
	VEC(struct stall) suspects;
};

struct sweep {
	struct arena arena;
	struct timetable *timetable;
	VEC(struct edge) edges;
	VEC(uint32_t) exits;
	uint32_t first, busiest[MOST_STAND_INS]; /* lives, or NO_INDEX */

	/* For each wait: its time as the cause of a stall, and with only ready threads beside it.
	 */
	uint64_t *stalled, *crowded;
	VEC(struct stall) of_go; /* the stalls in Go's threads, which have no part in those */
	struct blur blur;
	int width; /* how many CPUs the program may use */
};

static void sweep_free(struct sweep *sweep)
{
	free(sweep->edges.items);
	free(sweep->of_go.items);
	arena_free(&sweep->arena);
}

static int by_time(const void *a, const void *b)
{
	const struct edge *x = a, *y = b;
	return ORDER_OF(x->time, y->time) ?: ORDER_OF(x->kind, y->kind)
				     ?: ORDER_OF(x->subject, y->subject);
}

static struct tally_error *list_edges(struct sweep *sweep)
{
	const struct timetable *timetable = sweep->timetable;
	for (uint32_t i = 0; i < timetable->lives.count; i++) {
		const struct life *life = &timetable->lives.items[i];
		TRY_ALLOC(LARGE_PUSH(&sweep->edges, (struct edge){ life->born, i, BIRTH }) &&
			  LARGE_PUSH(&sweep->edges, (struct edge){ life->ended, i, DEATH }));
	}
	for (uint32_t i = 0; i < timetable->waits.count; i++) {
		const struct span *wait = &timetable->waits.items[i];
		TRY_ALLOC(LARGE_PUSH(&sweep->edges, (struct edge){ wait->start, i, WAIT_BEGINS }) &&
			  LARGE_PUSH(&sweep->edges, (struct edge){ wait->end, i, WAIT_ENDS }));
	}
	VEC_SORT(&sweep->edges, by_time);
	return NULL;
}

/* Gives the time until the next edge. */
static uint64_t cross(struct sweep *sweep, const struct edge *edge, struct census *census)
{
	int step = edge->kind == BIRTH || edge->kind == WAIT_BEGINS ? 1 : -1;
	if (edge->kind == BIRTH || edge->kind == DEATH)
		census->alive += step;
	else if (sweep->timetable->waits.items[edge->subject].queued)
		census->queued += step;
	else
		census->asleep += step;
	if (edge->kind == WAIT_BEGINS && sweep->timetable->waits.items[edge->subject].summed)
		sweep->blur.until = edge->time + WALL_WINDOW;
	return edge < VEC_LAST(&sweep->edges) ? edge[1].time - edge->time : 0;
}

static int running_of(struct census census)
{
	return census.alive - census.asleep - census.queued;
}

/* The program's affinity and its cgroup are not in the recording. */
static struct tally_error *find_width(struct sweep *sweep)
{
	struct census census = { 0 };
	double *times, working = 0, wider = 0;
	TRY_ALLOC(ARENA_NEW(&sweep->arena, times, MOST_CPUS + 1));
	VEC_EACH(edge, &sweep->edges) {
		double length = (double)cross(sweep, edge, &census);
		if (running_of(census) > 0 && edge->time >= sweep->blur.until) {
			times[MIN(running_of(census), MOST_CPUS)] += length;
			working += length;
		}
	}
	for (sweep->width = MOST_CPUS; sweep->width > 1; sweep->width--)
		if ((wider += times[sweep->width]) > USUAL_WIDTH * working)
			break;
	sweep->blur.until = 0;
	return NULL;
}

/* Whatever ends such a sleep is no thread, though its interrupt may have fallen on one. */
static bool ends_by_itself(enum wait_kind kind)
{
	return kind == WAIT_TIMER || kind == WAIT_DISK || kind == WAIT_SYNC;
}

/* A thread's events end before it wakes those that wait for its end. */
static uint32_t awaited_exit(const struct sweep *sweep, const struct span *sleep)
{
	const struct life *lives = sweep->timetable->lives.items, *sleeper = &lives[sleep->life];
	enum wait_kind kind = meaning_of(sweep->timetable, sleep)->kind;
	bool is_plain = kind == WAIT_JOIN || kind == WAIT_CHILD;
	for (size_t back = 1; back <= MIN(sweep->exits.count, LATEST_EXITS); back++) {
		uint32_t index = sweep->exits.items[sweep->exits.count - back];
		const struct life *life = &lives[index];
		bool is_child = life->pid == life->tid && life->parent != NO_INDEX &&
				lives[life->parent].pid == sleeper->pid;
		if (life->ended < sleep->start ||
		    (!is_plain && sleep->end - life->ended > EXIT_DELAY))
			break;
		if (life == sleeper)
			continue;
		if (is_child ? kind != WAIT_JOIN : life->pid == sleeper->pid && kind != WAIT_CHILD)
			return index;
	}
	return NO_INDEX;
}

static bool runs_at(const struct timetable *timetable, uint32_t life, uint64_t time)
{
	const struct span *wait = timetable_next_wait(timetable, life, time);
	return time < timetable->lives.items[life].ended && (!wait || wait->start > time);
}

static struct tally_error *infer_wakers(struct sweep *sweep)
{
	struct timetable *timetable = sweep->timetable;
	uint32_t started = NO_INDEX;
	const struct span *stopped = NULL;
	VEC_EACH(edge, &sweep->edges) {
		if (edge->kind == DEATH && timetable->lives.items[edge->subject].exited)
			TRY_ALLOC(VEC_PUSH(&sweep->arena, &sweep->exits, edge->subject));
		if (edge->kind == BIRTH || edge->kind == DEATH)
			continue;
		struct span *wait = &timetable->waits.items[edge->subject];
		if (edge->kind == WAIT_BEGINS) {
			stopped = wait->queued ? stopped : wait;
			continue;
		}
		if (ends_by_itself(meaning_of(timetable, wait)->kind)) {
			wait->waker = NO_INDEX;
		} else if (!wait->queued && wait->waker == NO_INDEX) {
			wait->waker = awaited_exit(sweep, wait);
			if (wait->waker != NO_INDEX || timetable->has_wakers)
				continue;
			if (started != NO_INDEX && started != wait->life &&
			    runs_at(timetable, started, wait->end))
				wait->waker = started;
			else if (stopped && stopped->life != wait->life &&
				 wait->end - stopped->start <
					 MAX(WAKING_DELAY,
					     MIN(span_length(wait) / 10, LONG_WAKING_DELAY)))
				wait->waker = stopped->life;
		}
		started = runs_at(timetable, wait->life, wait->end) ? wait->life : started;
	}
	return NULL;
}

/* Without root, most short sleeps have no stack. */
static bool tells_nothing(const struct timetable *timetable, const struct span *wait)
{
	const struct meaning *meaning = meaning_of(timetable, wait);
	return wait->queued || (!meaning->owner && meaning->kind == WAIT_UNKNOWN);
}

/* The nearest wait in the direction of @step that tells something, from @wait itself on; or NULL.
 */
static struct span *telling_wait(const struct timetable *timetable, struct span *wait, int step)
{
	const struct life *life = &timetable->lives.items[wait->life];
	size_t index = (size_t)(wait - timetable->waits.items) - life->first_wait;
	for (int i = 0; i < MOST_UNTOLD && index < life->wait_count; i++, index += (size_t)step) {
		wait = &timetable->waits.items[life->first_wait + index];
		if (!tells_nothing(timetable, wait))
			return wait;
	}
	return NULL;
}

/* A parent that sleeps again and again, and stops as soon as a child has ended, polled for that. */
static void find_poll(const struct timetable *timetable, uint32_t index)
{
	const struct life *child = &timetable->lives.items[index];
	struct span *last = timetable_next_wait(timetable, child->parent, child->ended);
	if (!last)
		return;
	struct span *after = span_after(&timetable->waits, last),
		    *model = telling_wait(timetable, last, -1), *first = last,
		    *earliest =
			    &timetable->waits.items[timetable->lives.items[last->life].first_wait];
	after = after ? telling_wait(timetable, after, 1) : NULL;
	if (!model || model->waker != NO_INDEX ||
	    meaning_of(timetable, model)->kind != WAIT_TIMER ||
	    (after && after->bucket == model->bucket && after->waker == NO_INDEX))
		return;
	size_t count = 1;
	for (; first > earliest && first[-1].end > child->born &&
	       (first[-1].bucket == model->bucket || tells_nothing(timetable, first - 1));
	     first--)
		count += !first[-1].queued;
	for (; count >= LEAST_POLLS && first <= last && first->start < child->ended; first++)
		first->waker = first->queued ? NO_INDEX : index;
}

static void choose_leaders(struct sweep *sweep)
{
	const struct life *lives = sweep->timetable->lives.items;
	uint32_t *busiest = sweep->busiest;
	memset(busiest, 0xff, sizeof(sweep->busiest));
	sweep->first = NO_INDEX;
	for (uint32_t i = 0; i < sweep->timetable->lives.count; i++) {
		if (lives[i].pid == lives[i].tid &&
		    (sweep->first == NO_INDEX || lives[i].born < lives[sweep->first].born))
			sweep->first = i;
		for (uint32_t rank = 0, life = i; rank < MOST_STAND_INS && life != NO_INDEX;
		     rank++) {
			uint32_t other = busiest[rank];
			if (other == NO_INDEX ||
			    life_cpu_time(&lives[life]) > life_cpu_time(&lives[other])) {
				busiest[rank] = life;
				life = other;
			}
		}
	}
}

/* Who keeps a thread from going on. */
struct cause {
	const struct span *sleep; /* NULL if it has not been born, has ended, or waits for a CPU */
	bool endless;		  /* the recording ends first */
	bool is_exit;		  /* the kernel is at work, taking a process apart */
};

static struct cause follow(const struct timetable *timetable, uint32_t life, uint64_t time)
{
	const struct life *lives = timetable->lives.items;
	struct cause cause = { 0 };
	uint32_t mark = life;
	for (int links = 0; life != NO_INDEX && links < LONGEST_CHAIN; links++) {
		if (lives[life].born > time) {
			life = lives[life].parent;
			continue;
		}
		if (lives[life].ended <= time)
			return (struct cause){ .is_exit = cause.sleep };
		const struct span *wait = timetable_next_wait(timetable, life, time);
		if (!wait || wait->start > time || wait->queued)
			return (struct cause){ 0 };
		if (lives[life].go_process != NO_INDEX)
			return (struct cause){
				cause.sleep && meaning_of(timetable, cause.sleep)->in_users_code
					? cause.sleep
					: wait
			};
		if (!cause.sleep || meaning_of(timetable, wait)->in_users_code ||
		    !meaning_of(timetable, cause.sleep)->in_users_code)
			cause.sleep = wait;
		cause.endless = !lives[life].exited && wait->end == lives[life].ended;
		life = wait->waker;
		if (life == NO_INDEX)
			return cause;
		/* Summed waits can seem to be for each other. */
		if (life == mark)
			break;
		mark = links & (links + 1) ? mark : life;
	}
	return (struct cause){ 0 };
}

/* A server's first thread may sleep for ever, and any may end early. The busiest then stand in. */
static struct cause find_cause(const struct sweep *sweep, uint64_t time)
{
	const struct timetable *timetable = sweep->timetable;
	struct cause best = { 0 };
	for (int rank = -1; rank < MOST_STAND_INS; rank++) {
		uint32_t index = rank < 0 ? sweep->first : sweep->busiest[rank];
		const struct life *life = index == NO_INDEX ? NULL : &timetable->lives.items[index];
		if (!life || life->born > time || life->ended <= time)
			continue;
		struct cause cause = follow(timetable, index, time);
		if (!cause.endless)
			return cause;
		best = best.sleep ? best : cause;
	}
	return best;
}

/* For a time in which some thread is always ready, with the mean numbers of threads in it. */
static void add_work(const struct sweep *sweep, double length, double running, double queued,
		     struct time_split *split)
{
	double served = MIN(running / MAX(MIN(running + queued, sweep->width), 1), 1);
	split->working += length * served;
	split->queued += length * (1 - served);
}

static uint32_t go_process_of(const struct sweep *sweep, const struct span *sleep)
{
	return sweep->timetable->lives.items[sleep->life].go_process;
}

static double length_of(const struct stall *stall)
{
	return (double)(stall->end - stall->start) * stall->part;
}

static struct tally_error *add_stall(struct sweep *sweep, struct stall stall)
{
	if (go_process_of(sweep, stall.sleep) != NO_INDEX)
		TRY_ALLOC(LARGE_PUSH(&sweep->of_go, stall));
	else
		sweep->stalled[stall.sleep - sweep->timetable->waits.items] +=
			(uint64_t)length_of(&stall);
	return NULL;
}

/* Its stalls are at least what remains if no two threads were ever ready at once. */
static struct tally_error *close_blur(struct sweep *sweep, struct time_split *split)
{
	struct blur *blur = &sweep->blur;
	double spare = blur->length - blur->running - blur->queued, suspected = 0;
	VEC_EACH(suspect, &blur->suspects)
		suspected += length_of(suspect);
	double idle = MAX(spare - blur->debt, 0), busy = blur->length - idle;
	VEC_EACH(suspect, &blur->suspects) {
		suspect->part = MIN(idle / suspected, 1);
		TRY(add_stall(sweep, *suspect));
	}
	split->working += MAX(idle - suspected, 0);
	if (busy > 0)
		add_work(sweep, busy, blur->running / busy, blur->queued / busy, split);
	blur->debt = MIN(MAX(blur->debt - spare, 0), WALL_WINDOW);
	blur->length = blur->running = blur->queued = 0;
	blur->suspects.count = 0;
	return NULL;
}

static struct tally_error *add_blurred(struct sweep *sweep, uint64_t time, uint64_t length,
				       struct census census, struct time_split *split)
{
	struct blur *blur = &sweep->blur;
	const struct span *sleep = find_cause(sweep, time).sleep;
	blur->length += (double)length;
	blur->running += (double)length * running_of(census);
	blur->queued += (double)length * census.queued;
	if (sleep && (go_process_of(sweep, sleep) == NO_INDEX || census.asleep == census.alive))
		TRY_ALLOC(VEC_PUSH(&sweep->arena, &blur->suspects,
				   (struct stall){ time, time + length, sleep, 1 }));
	if (blur->length >= 2 * WALL_WINDOW || time + length >= blur->until)
		TRY(close_blur(sweep, split));
	return NULL;
}

static struct tally_error *add_idle(struct sweep *sweep, uint64_t time, uint64_t length,
				    struct census census, struct time_split *split)
{
	struct cause cause = find_cause(sweep, time);
	if (cause.sleep && !census.queued)
		return add_stall(sweep, (struct stall){ time, time + length, cause.sleep, 1 });
	if (cause.sleep)
		sweep->crowded[cause.sleep - sweep->timetable->waits.items] += length;
	else if (census.queued)
		split->queued += (double)length;
	else
		*(cause.is_exit ? &split->working : &split->stalled) += (double)length;
	return NULL;
}

static struct tally_error *split_time(struct sweep *sweep, struct time_split *split)
{
	struct census census = { 0 };
	VEC_EACH(edge, &sweep->edges) {
		uint64_t length = cross(sweep, edge, &census);
		if (!length || census.alive <= 0)
			continue;
		if (edge->time < sweep->blur.until)
			TRY(add_blurred(sweep, edge->time, length, census, split));
		else if (running_of(census) > 0)
			add_work(sweep, (double)length, running_of(census), census.queued, split);
		else
			TRY(add_idle(sweep, edge->time, length, census, split));
	}
	return close_blur(sweep, split);
}

/* Shares out the stalls of a Go process among the suspects of the roll calls that fell in them. */
static struct tally_error *blame_goroutines(struct sweep *sweep, uint32_t process,
					    uint64_t *weights)
{
	AUTO(roll_call_free) struct roll_call call = { sweep->timetable, process };
	VEC(struct sleeper) votes = { 0 };
	double stalled = 0, all_votes = 0;
	size_t calls = 0;
	TRY(roll_call_next(&call));
	VEC_EACH(stall, &sweep->of_go) {
		if (go_process_of(sweep, stall->sleep) != process)
			continue;
		stalled += length_of(stall);
		while (call.interval && call.time < stall->end) {
			roll_call_keep_suspects(&call);
			if (call.time >= stall->start && call.sleepers.count) {
				double weight = (double)call.interval * stall->part;
				calls++;
				all_votes += weight;
				VEC_EACH(suspect, &call.sleepers)
					TRY_ALLOC(VEC_PUSH(
						&sweep->arena, &votes,
						(struct sleeper){ suspect->bucket,
								  suspect->count * weight }));
			}
			TRY(roll_call_next(&call));
		}
	}
	if (calls >= LEAST_ROLL_CALLS && all_votes > 0) {
		VEC_EACH(vote, &votes)
			weights[vote->bucket] += (uint64_t)(stalled * vote->count / all_votes);
		return NULL;
	}
	VEC_EACH(stall, &sweep->of_go)
		if (go_process_of(sweep, stall->sleep) == process)
			weights[stall->sleep->bucket] += (uint64_t)length_of(stall);
	return NULL;
}

struct tally_error *stalls_find(struct timetable *timetable, uint64_t *weights,
				struct time_split *split)
{
	AUTO(sweep_free) struct sweep sweep = { .timetable = timetable };
	*split = (struct time_split){ 0 };
	TRY_ALLOC(ARENA_NEW(&sweep.arena, sweep.stalled, timetable->waits.count + 1) &&
		  ARENA_NEW(&sweep.arena, sweep.crowded, timetable->waits.count + 1));
	TRY(list_edges(&sweep));
	TRY(find_width(&sweep));
	TRY(infer_wakers(&sweep));
	for (size_t i = sweep.exits.count; i--;)
		if (timetable->lives.items[sweep.exits.items[i]].parent != NO_INDEX)
			find_poll(timetable, sweep.exits.items[i]);
	choose_leaders(&sweep);
	TRY(split_time(&sweep, split));
	/*
	 * If the others ran out of work during a sleep, a quiet machine would only have had them do
	 * so sooner. If they never did, the sleep may be a poll for them.
	 */
	for (size_t i = 0; i < timetable->waits.count; i++) {
		uint64_t crowded = sweep.crowded[i] / MOST_CROWDED < sweep.stalled[i]
					   ? sweep.crowded[i]
					   : 0,
			 stalled = sweep.stalled[i] + crowded;
		weights[timetable->waits.items[i].bucket] += stalled;
		split->stalled += (double)stalled;
		split->queued += (double)(sweep.crowded[i] - crowded);
	}
	VEC_EACH(stall, &sweep.of_go)
		split->stalled += length_of(stall);
	for (uint32_t i = 0; sweep.of_go.count && i < timetable->lives.count; i++)
		if (timetable->lives.items[i].go_process == i)
			TRY(blame_goroutines(&sweep, i, weights));
	return NULL;
}
