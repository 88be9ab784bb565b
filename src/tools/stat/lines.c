#include "tools/stat/lines.h"

#include <sys/param.h>

#include "tools/stat/ranks.h"

struct line_key {
	const struct row *row;
	const struct derivation *derivation; /* or NULL */
	double count;			     /* -1 for none */
	double thread_total;		     /* over the thread's CPUs */
	uint32_t event, cgroup_rank;
	bool generated;
};

static int compare_by(enum sort_key key, const struct line_key *a, const struct line_key *b)
{
	const struct subject *of_a = &a->row->subject, *of_b = &b->row->subject;
	switch (key) {
	case SORT_COUNT:
		return ORDER_OF(b->count, a->count);
	case SORT_COUNT_PER_THREAD:
		return ORDER_OF(b->thread_total, a->thread_total);
	case SORT_CPU:
		return of_a->place && of_b->place ? strverscmp(of_a->place, of_b->place) : 0;
	case SORT_PID:
		return ORDER_OF(of_a->pid, of_b->pid);
	case SORT_TID:
		return ORDER_OF(of_a->tid, of_b->tid);
	default:
		return strcmp(of_a->comm ?: "", of_b->comm ?: "");
	}
}

static int compare_events(const struct line_key *a, const struct line_key *b)
{
	return ORDER_OF(a->generated, b->generated) ?: ORDER_OF(a->event, b->event);
}

static int by_thread(const void *left, const void *right)
{
	return compare_events(left, right) ?: compare_by(SORT_TID, left, right);
}

/* As perf has it: event by event, but core by core, socket by socket and cgroup by cgroup. */
static int in_order(const void *left, const void *right, void *state)
{
	static const enum sort_key usual[] = { SORT_COUNT_PER_THREAD, SORT_TID, SORT_CPU,
					       SORT_END };
	const struct stat_result *stat = state;
	const enum sort_key *sort = stat->request->listing.sort;
	const struct line_key *a = left, *b = right;
	int order = 0;
	if (!sort[0] && stat->experiment.split.scope > SCOPE_CPU && !stat->experiment.split.threads)
		order = compare_by(SORT_CPU, a, b);
	if (!order && !sort[0] && stat->request->target.for_each_cgroup)
		order = ORDER_OF(a->cgroup_rank, b->cgroup_rank);
	order = order ?: compare_events(a, b);
	for (const enum sort_key *key = sort[0] ? sort : usual; !order && *key; key++)
		order = compare_by(*key, a, b);
	return order ?: ORDER_OF(a->row, b->row);
}

static void total_by_thread(struct line_key *keys, size_t count)
{
	qsort(keys, count, sizeof(*keys), by_thread);
	for (size_t first = 0, end = 0; first < count; first = end) {
		double total = 0;
		for (; end < count && by_thread(&keys[first], &keys[end]) == 0; end++)
			total += MAX(keys[end].count, 0);
		for (size_t i = first; i < end; i++)
			keys[i].thread_total = total;
	}
}

struct reading stat_reading(const struct stat_result *stat, const struct result *result,
			    const struct event *event)
{
	struct reading reading = result->reading;
	if (stat->request->listing.no_scale && reading.status == TALLY_ESTIMATED &&
	    reading.coverage < 1) {
		reading.value = (long double)result->raw * event->scale;
		reading_demote(&reading, TALLY_PARTIAL,
			       (struct reason){ .cause = "it had a counter for only a part of the "
							 "time, and is not scaled up" });
	}
	return reading;
}

static struct reading derive(const struct lines *lines, const struct line *line)
{
	const struct stat_result *stat = lines->stat;
	const struct derivation *derivation = line->derivation;
	struct derivation_inputs inputs = { lines->operands, stat->arrangement.plan.pass_of,
					    lines->results->usage[USAGE_WALL_TIME].reading,
					    line->row->cpu_time.reading };
	lines->operands[derivation->event] = line->result.reading;
	if (derivation_has_other(derivation))
		lines->operands[derivation->other] =
			stat_reading(stat, &line->row->counts[derivation->other],
				     &stat->events.events.items[derivation->other]);
	/* A count of a later pass goes with the CPU time of its own run. */
	if (stat->experiment.run_each_pass && line->event->source == SOURCE_CORE &&
	    line->result.expected)
		inputs.cpu_time = reading_exact(line->result.expected);
	return derivation_value(derivation, &inputs);
}

struct line stat_line(const struct lines *lines, size_t index)
{
	const struct line_key *key = &lines->keys[index];
	const struct event *event = &lines->stat->events.events.items[key->event];
	struct line line = { event,	      event->name,     key->row->counts[key->event],
			     key->derivation, .row = key->row, .generated = key->generated };
	line.result.reading = stat_reading(lines->stat, &line.result, event);
	if (!key->derivation)
		return line;
	line.derived = derive(lines, &line);
	if (key->generated) {
		line.name = key->derivation->name;
		line.result = (struct result){ line.derived, .running = line.result.running,
					       .expected = line.result.expected };
	}
	return line;
}

bool stat_shows_event(const struct stat_result *stat, const struct event *event)
{
	if (!event->optional || !event_is_absent(event) || event->source != SOURCE_CORE ||
	    stat_is_left_to_others(event->why_absent))
		return true;
	bool none_counted = !stat->arrangement.plan.has_witness && !stat->request->events.fixed;
	return none_counted &&
	       (text_equal(event->meaning, "cycles") || text_equal(event->meaning, "instructions"));
}

static void add_row(struct lines *lines, const struct row *row)
{
	const struct stat_result *stat = lines->stat;
	size_t count = stat->events.events.count;
	uint32_t rank = 0;
	const struct stat_listing *listing = &stat->request->listing;
	bool hides_zeros = listing->hides_zeros && !listing->only_metrics;
	/* Rows come cgroup by cgroup. */
	if (lines->count) {
		const struct line_key *last = &lines->keys[lines->count - 1];
		rank = last->cgroup_rank +
		       (row->subject.cgroup &&
			!text_equal(row->subject.cgroup, last->row->subject.cgroup));
	}

	/* Derivations come in the events' order, and the totals after them. */
	size_t next = 0;
	const struct derivation *derivations = stat->derivations.items;
	for (size_t i = 0; i < count || next < stat->derivations.count; i++) {
		const struct derivation *derivation = NULL;
		if (i >= count || (next < stat->derivations.count && derivations[next].event == i &&
				   derivations[next].kind != DERIVED_TOTAL))
			derivation = &derivations[next++];
		size_t index = derivation ? derivation->event : i;
		if (!row->counts[index].applies ||
		    !stat_shows_event(stat, &stat->events.events.items[index]))
			continue;
		if (derivation && derivation_has_other(derivation) &&
		    !row->counts[derivation->other].applies)
			derivation = NULL;
		if (i >= count && !derivation)
			continue;
		struct line_key *key = &lines->keys[lines->count];
		*key = (struct line_key){ row, derivation, .event = (uint32_t)index,
					  .cgroup_rank = rank, .generated = i >= count };
		struct reading shown = stat_line(lines, lines->count++).result.reading;
		key->count = reading_has_value(&shown) ? (double)shown.value : -1;
		/* A 0 that is not exact may stand for more. */
		lines->count -= hides_zeros && shown.status == TALLY_EXACT && !shown.value;
	}
}

static bool is_idle(const struct stat_result *stat, const struct row *row)
{
	bool idle = !reading_has_value(&row->cpu_time.reading);
	for (size_t i = 0; idle && i < stat->events.events.count; i++) {
		const struct result *count = &row->counts[i];
		idle = !count->applies || event_is_absent(&stat->events.events.items[i]) ||
		       (count->reading.status == TALLY_EXACT && !count->reading.value);
	}
	return idle;
}

struct tally_error *stat_lines(const struct stat_result *stat, const struct results *results,
			       struct arena *arena, struct lines *lines)
{
	const struct experiment *experiment = &stat->experiment;
	/* Most of a system's threads never run, and most threads use few of the CPUs. */
	bool hides_idle = experiment->split.threads &&
			  (experiment->split.scope != SCOPE_ALL ||
			   (experiment->target.kind == TARGET_TASKS &&
			    !experiment->target.pids.count && !experiment->target.tids.count));
	hides_idle |= stat->request->listing.hides_idle &&
		      (experiment->split.threads || experiment->split.scope != SCOPE_ALL);
	size_t width = stat->events.events.count;
	VEC_EACH(derivation, &stat->derivations)
		width += derivation->kind == DERIVED_TOTAL;
	*lines = (struct lines){ stat, results };
	TRY_ALLOC(ARENA_NEW(arena, lines->operands, stat->events.events.count) &&
		  ARENA_NEW(arena, lines->keys, results->rows.count * width));
	VEC_EACH(row, &results->rows)
		if (!hides_idle || !is_idle(stat, row))
			add_row(lines, row);
	if (experiment->split.threads)
		total_by_thread(lines->keys, lines->count);
	if (results->rows.count > 1)
		qsort_r(lines->keys, lines->count, sizeof(*lines->keys), in_order, (void *)stat);
	return NULL;
}

const char *stat_time_name(enum usage_field field)
{
	static const char names[][12] = { [USAGE_WALL_TIME] = "wall-time",
					  "user-time",
					  "system-time" };
	return names[field];
}
