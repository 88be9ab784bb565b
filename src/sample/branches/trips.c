#include "sample/branches/trips.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/spread.h"

enum {
	AGES = 64,
	YOUNG_AGES_MIN = 3, /* the very first iterations are often slower than the rest */
	SIGHTINGS_MIN = 5,  /* stacks with what an estimate divides by */
	NEAR = 256,	    /* bytes from a nameless loop, within which its function goes on */
};

/* Sums over stacks, which are independent, as the branches within one are not. */
struct ratio {
	double above, below, above_squared, below_squared, product;
	uint64_t stacks; /* with something below */
};

/* A stay in the loop. */
struct visit {
	bool open, entered, away; /* entered: its start was seen; away: it is in a call */
	bool fills_stack;	  /* it began before the oldest branch */
	bool timing;
	uint64_t repeats, cycles; /* the latter since the last repeat */
};

struct observer {
	const struct sample_sums *sums;
	const struct branch_history *history;
	const struct circuit *circuit;
	bool *excursions; /* for each edge of unknown kind: it is a call or its return */

	struct visit visit;
	struct {
		bool seen;
		double repeats, ends, laps, cycles;
	} stack;

	struct trips *trips;
	struct ratio repeats, cycles;
	uint64_t shortest_whole;		  /* in repeats */
	uint64_t reach;				  /* the fewest repeats that have filled a stack */
	uint64_t aged[AGES + 1], older[AGES + 1]; /* samples after so many repeats, or more */
};

static void ratio_add(struct ratio *ratio, double above, double below)
{
	ratio->above += above;
	ratio->below += below;
	ratio->above_squared += above * above;
	ratio->below_squared += below * below;
	ratio->product += above * below;
	ratio->stacks += below > 0;
}

static struct reading estimate(double value, const char *cause)
{
	return (struct reading){ value, .coverage = 1, .reason = { cause },
				 .status = TALLY_ESTIMATED };
}

/* The interval is even about the value's logarithm, near enough, and so stays above 0. */
static struct reading ratio_reading(const struct ratio *ratio, const char *cause)
{
	double value = ratio->above / ratio->below, count = (double)ratio->stacks;
	struct reading reading = estimate(value, cause);
	if (ratio->stacks < SIGHTINGS_MIN || value <= 0)
		return reading;
	double squares = ratio->above_squared - 2 * value * ratio->product +
			 value * value * ratio->below_squared;
	double margin =
		student_975(count - 1) * sqrt(MAX(squares, 0) * count / (count - 1)) / ratio->above;
	double factor = margin + sqrt(1 + margin * margin);
	reading.low = value / factor;
	reading.high = value * factor;
	reading.has_interval = true;
	return reading;
}

static bool holds_address(const struct circuit *circuit, uint64_t address)
{
	return address >= circuit->start && address < circuit->end &&
	       (!circuit->holds || circuit->holds(circuit->loop, address));
}

static bool holds(const struct observer *observer, uint32_t index)
{
	const struct place *place = &observer->sums->places.items[index];
	return place->function == observer->circuit->function &&
	       holds_address(observer->circuit, place->address);
}

static uint64_t address_of(const struct observer *observer, uint32_t place)
{
	return observer->sums->places.items[place].address;
}

static void restart(struct observer *observer, struct visit visit)
{
	if (observer->visit.open)
		observer->trips->longest =
			MAX(observer->trips->longest, observer->visit.repeats + 1);
	observer->stack.seen |= visit.open;
	observer->visit = visit;
}

static void enter(struct observer *observer)
{
	restart(observer, (struct visit){ .open = true, .entered = true });
	observer->stack.ends++;
}

static void leave(struct observer *observer)
{
	const struct visit *visit = &observer->visit;
	if (visit->entered) {
		observer->trips->whole_visits++;
		observer->shortest_whole = MIN(observer->shortest_whole, visit->repeats);
	}
	observer->stack.ends++;
	restart(observer, (struct visit){ 0 });
}

static void repeat(struct observer *observer)
{
	struct visit *visit = &observer->visit;
	if (visit->timing && visit->cycles) {
		observer->stack.laps++;
		observer->stack.cycles += (double)visit->cycles;
	}
	observer->stack.repeats++;
	visit->repeats++;
	visit->cycles = 0;
	visit->timing = true;
}

/* The code from @start to @end ran without a taken branch. */
static void follow_run(struct observer *observer, uint32_t start, uint32_t end)
{
	const struct circuit *circuit = observer->circuit;
	if (observer->sums->places.items[start].function != circuit->function)
		return;
	bool inside = holds(observer, start);
	if (address_of(observer, start) < circuit->header &&
	    circuit->header <= address_of(observer, end)) {
		bool by_latch = holds_address(circuit, circuit->header - 1);
		if (inside && !by_latch)
			leave(observer);
		if (!inside || !by_latch)
			enter(observer);
		if (by_latch)
			repeat(observer);
		inside = true;
	}
	if (inside != holds(observer, end))
		(inside ? leave : enter)(observer);
}

/*
 * What an edge between the loop and @outside is to it: a jump, a call or a return; or unknown, if
 * it may be a way through cold code or the kernel.
 */
static enum transfer crossing_of(const struct observer *observer, uint32_t index, uint32_t outside)
{
	const struct circuit *circuit = observer->circuit;
	const struct edge *edge = &observer->history->edges.items[index];
	const struct place *place = &observer->sums->places.items[outside];
	bool named = place_is_named(observer->sums, place),
	     at_home = place->function == circuit->function,
	     near = place->address + NEAR >= circuit->start && place->address < circuit->end + NEAR;
	switch (edge->transfer) {
	case TRANSFER_CALL:
	case TRANSFER_INDIRECT_CALL:
		return TRANSFER_CALL;
	case TRANSFER_RETURN:
		return TRANSFER_RETURN;
	case TRANSFER_SYSTEM:
		return TRANSFER_UNKNOWN;
	case TRANSFER_UNKNOWN:
		if (observer->excursions[index])
			return outside == edge->to ? TRANSFER_CALL : TRANSFER_RETURN;
		return at_home && (named || near) ? TRANSFER_JUMP : TRANSFER_UNKNOWN;
	default:
		return at_home ? TRANSFER_JUMP : TRANSFER_UNKNOWN;
	}
}

static void follow_edge(struct observer *observer, uint32_t index)
{
	const struct edge *edge = &observer->history->edges.items[index];
	bool from = holds(observer, edge->from), to = holds(observer, edge->to);
	if (!from && !to)
		return;
	if (from && to && edge->transfer <= TRANSFER_INDIRECT_JUMP) {
		if (address_of(observer, edge->to) == observer->circuit->header)
			repeat(observer);
		return;
	}
	enum transfer crossing = crossing_of(observer, index, to ? edge->from : edge->to);
	if (to && (crossing == TRANSFER_JUMP || crossing == TRANSFER_CALL))
		enter(observer);
	else if (to ? crossing == TRANSFER_RETURN && observer->visit.away
		    : crossing == TRANSFER_CALL)
		observer->visit.away = !to;
	else if (!to && crossing != TRANSFER_UNKNOWN)
		leave(observer);
	else
		restart(observer, (struct visit){ .open = to });
}

/* How far into its visit the loop was when the sample fell in it. */
static void note_age(struct observer *observer, const struct trail *trail)
{
	const struct visit *visit = &observer->visit;
	if (!visit->open || visit->away || !holds(observer, trail->place))
		return;
	(visit->entered ? observer->aged : observer->older)[MIN(visit->repeats, AGES)]++;
	if (visit->fills_stack && trail->count == observer->history->depth)
		observer->reach = MIN(observer->reach, visit->repeats);
}

/* A hop counts only together with the run before it, so that both are seen equally often. */
static void follow_trail(struct observer *observer, const struct trail *trail)
{
	const struct edge *edges = observer->history->edges.items;
	memset(&observer->stack, 0, sizeof(observer->stack));
	for (const struct hop *hop = trail->hops; hop < trail->hops + trail->count; hop++) {
		if (!hop->follows) {
			restart(observer,
				(struct visit){ .open = holds(observer, edges[hop->edge].to),
						.fills_stack = hop == trail->hops });
			continue;
		}
		observer->visit.cycles += hop->cycles;
		observer->visit.timing &= hop->cycles != UINT16_MAX; /* where the count sticks */
		follow_run(observer, edges[hop[-1].edge].to, edges[hop->edge].from);
		follow_edge(observer, hop->edge);
	}
	note_age(observer, trail);
	restart(observer, (struct visit){ 0 });
	observer->trips->stacks += observer->stack.seen;
	ratio_add(&observer->repeats, observer->stack.repeats, observer->stack.ends / 2);
	ratio_add(&observer->cycles, observer->stack.cycles, observer->stack.laps);
}

static void find_excursions(struct observer *observer, const struct trail *trail)
{
	const struct edge *edges = observer->history->edges.items;
	const struct hop *out = NULL;
	for (const struct hop *hop = trail->hops; hop < trail->hops + trail->count; hop++) {
		const struct edge *edge = &edges[hop->edge];
		bool from = holds(observer, edge->from), to = holds(observer, edge->to);
		if (out && !from && to &&
		    may_return_to(address_of(observer, edges[out->edge].from),
				  address_of(observer, edge->to)))
			observer->excursions[out->edge] = observer->excursions[hop->edge] = true;
		out = to ? NULL : from ? hop : out;
	}
}

/* Only what was seen: starts may be missing because the recording began in the loop. */
static void bound_trips(struct trips *trips)
{
	trips->count = reading_exact(trips->longest);
	reading_demote(&trips->count, TALLY_PARTIAL,
		       (struct reason){ .cause = "too few stacks show the loop begin or end" });
	trips->basis = BASIS_BOUND;
}

/*
 * If every visit repeats at least R times, and N times on average, then R/N of the samples in the
 * loop fall in the first R repeats. Unlike a ratio of edges, this does not depend on how much time
 * goes by outside the loop, which decides how often a stack shows an exit.
 */
static bool count_by_age(const struct observer *observer, struct trips *trips)
{
	uint64_t limit = MIN(MIN(observer->reach, AGES), observer->shortest_whole + 1), young = 0,
		 all = 0;
	if (observer->reach == UINT32_MAX || limit <= YOUNG_AGES_MIN)
		return false;
	for (uint64_t age = 1; age <= AGES; age++) {
		young += age < limit ? observer->aged[age] : 0;
		all += observer->aged[age] + (age < limit ? 0 : observer->older[age]);
	}
	if (young < SIGHTINGS_MIN) {
		bound_trips(trips);
		return true;
	}
	double ages = (double)limit - 1, share = (double)young / (double)all;
	struct bounds bounds = proportion_bounds(share, (double)all);
	trips->count = estimate(1 + ages / share, "it is from the samples in the first iterations");
	trips->count.low = 1 + ages / bounds.high;
	trips->count.high = 1 + ages / bounds.low;
	trips->count.has_interval = true;
	trips->basis = BASIS_AGE;
	return true;
}

static void count_trips(const struct observer *observer, struct trips *trips)
{
	if (trips->whole_visits >= SIGHTINGS_MIN &&
	    observer->shortest_whole + 1 == trips->longest) {
		trips->count = estimate((double)trips->longest,
					"every visit that was seen whole was this long");
		trips->basis = BASIS_CONSTANT;
	} else if (count_by_age(observer, trips)) {
		return;
	} else if (observer->repeats.stacks >= SIGHTINGS_MIN) {
		struct reading first = reading_exact(1),
			       repeats = ratio_reading(
				       &observer->repeats,
				       "it is from repeats against entries and exits");
		trips->count = reading_sum(&repeats, &first);
		trips->basis = BASIS_RATIO;
	} else if (trips->longest) {
		bound_trips(trips);
	}
}

static struct reading unknown(const char *cause)
{
	return reading_missing(TALLY_NOT_COUNTED, (struct reason){ .cause = cause });
}

struct tally_error *trips_measure(const struct sample_sums *sums,
				  const struct branch_history *history,
				  const struct circuit *circuit, struct trips *trips)
{
	if (history->filter != FILTER_NONE) {
		struct reading none = unknown("the stacks are filtered");
		*trips = (struct trips){ .count = none, .cycles = none };
		return NULL;
	}
	*trips = (struct trips){
		.count = unknown("no stack shows the loop"),
		.cycles = unknown(history->timed ? "no stack holds a whole iteration"
						 : "the stacks have no cycles"),
	};
	AUTO_FREE bool *excursions = calloc(history->edges.count + 1, sizeof(*excursions));
	TRY_ALLOC(excursions);
	struct observer observer = {
		sums,
		history,
		circuit,
		excursions,
		.trips = trips,
		.shortest_whole = UINT32_MAX,
		.reach = UINT32_MAX,
	};
	VEC_EACH(trail, &history->trails)
		if (trail->functions & function_bit(circuit->function))
			find_excursions(&observer, trail);
	VEC_EACH(trail, &history->trails)
		if (trail->functions & function_bit(circuit->function))
			follow_trail(&observer, trail);
	count_trips(&observer, trips);
	trips->timed_iterations = (uint64_t)observer.cycles.below;
	if (trips->timed_iterations)
		trips->cycles = ratio_reading(&observer.cycles,
					      "it is from the iterations that fit in a stack");
	return NULL;
}
