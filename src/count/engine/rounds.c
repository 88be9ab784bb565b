#include "count/engine/rounds.h"

#include <sys/param.h>

#include "base/stats/spread.h"
#include "count/counters/account.h"
#include "host/sched.h"
#include "host/usage.h"

struct figure {
	struct spread values;	 /* of the rounds that have one */
	double coverage, margin; /* sums, as are the rest */
	uint64_t raw, running, expected;
};

/* Results as one array: the usage fields, then each row's CPU time and counts. */
static struct result *result_at(const struct results *results, size_t event_count, size_t index)
{
	if (index < USAGE_KEPT)
		return (struct result *)&results->usage[index];
	struct row *row = &results->rows.items[(index - USAGE_KEPT) / (event_count + 1)];
	size_t column = (index - USAGE_KEPT) % (event_count + 1);
	return column ? &row->counts[column - 1] : &row->cpu_time;
}

static size_t figure_count(const struct rounds *rounds)
{
	return USAGE_KEPT + rounds->mean.rows.count * (rounds->events->events.count + 1);
}

/* @worst is the first round with the worst status, of those with a value if there are any. */
static void add_to_figure(struct figure *figure, struct result *worst, const struct result *result)
{
	const struct reading *reading = &result->reading;
	if (!reading_has_value(reading))
		return;
	if (!figure->values.count || reading->status > worst->reading.status)
		*worst = *result;
	spread_add(&figure->values, reading->value);
	figure->coverage += reading->coverage;
	figure->margin += reading->has_interval ? (reading->high - reading->low) / 2 : 0;
	figure->raw += result->raw;
	figure->running += result->running;
	figure->expected += result->expected;
}

struct tally_error *rounds_add(struct rounds *rounds, const struct results *results)
{
	if (!rounds->count++) {
		rounds->mean = *results;
		return NULL;
	}
	if (results->rows.count != rounds->mean.rows.count)
		return error_new(TALLY_ERROR_INVALID, "the rows changed from one run to the next");
	bool second = !rounds->figures;
	TRY_ALLOC(!second || ARENA_NEW(rounds->arena, rounds->figures, figure_count(rounds)));
	for (size_t i = 0; i < figure_count(rounds); i++) {
		struct result *worst = result_at(&rounds->mean, rounds->events->events.count, i),
			      first = *worst;
		if (second)
			add_to_figure(&rounds->figures[i], worst, &first);
		add_to_figure(&rounds->figures[i], worst,
			      result_at(results, rounds->events->events.count, i));
	}
	return NULL;
}

/* The least by which two runs can differ in a figure. */
static double step_of(const struct rounds *rounds, size_t index)
{
	size_t column = (index - USAGE_KEPT) % (rounds->events->events.count + 1);
	const struct event *event =
		index >= USAGE_KEPT && column ? &rounds->events->events.items[column - 1] : NULL;
	enum usage_field field = event ? event->usage : index < USAGE_KEPT ? index : USAGE_NONE;
	if (account_is_by_ticks(field))
		return MIN((double)host_tick(),
			   (double)rounds->figures[USAGE_WALL_TIME].values.mean);
	return field == USAGE_PEAK_MEMORY ? PEAK_MEMORY_STEP : event ? event->scale : 1;
}

static void take_mean(const struct figure *figure, size_t rounds, double step, struct result *mean)
{
	struct reading *reading = &mean->reading;
	size_t counted = figure->values.count;
	if (!counted)
		return;
	reading->coverage = figure->coverage / (double)rounds;
	if (counted < rounds)
		reading_demote(
			reading, TALLY_ESTIMATED,
			(struct reason){ .cause = "it was counted in only some of the runs" });
	if (counted < 2)
		return;

	reading->value = figure->values.mean;
	mean->standard_error = spread_standard_error(&figure->values);
	mean->raw = figure->raw / counted;
	mean->running = figure->running / counted;
	mean->expected = figure->expected / counted;
	/* An estimate's error may be the same in every run, and then the spread does not show it.
	 */
	double margin = MAX(spread_margin_in_steps(&figure->values, step),
			    figure->margin / (double)counted);
	reading->has_interval = reading->status != TALLY_PARTIAL;
	reading->low = MAX((double)reading->value - margin, 0);
	reading->high = (double)reading->value + margin;
}

void rounds_finish(struct rounds *rounds)
{
	for (size_t i = 0; rounds->figures && i < figure_count(rounds); i++)
		take_mean(&rounds->figures[i], rounds->count, step_of(rounds, i),
			  result_at(&rounds->mean, rounds->events->events.count, i));
}
