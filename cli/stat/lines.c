/* Results as lines: which there are, what is derived for each, and their order. */
#include <ctype.h>
#include <sys/param.h>

#include "cli/stat/stat.h"

enum {
	TITLE_MAX = 72,
};

struct tally_error *stat_parse_sort(struct stat_job *job, const char *list)
{
	static const char names[SORT_KEYS][17] = { "",	  "count", "count_per_thread", "cpu", "pid",
						   "tid", "comm" };
	char *rest = arena_copy(&job->arena, list);
	TRY_ALLOC(rest);
	memset(job->sort, 0, sizeof(job->sort));
	size_t count = 0;
	for (char *word; (word = strsep(&rest, ",")); count++) {
		enum sort_key key = SORT_COUNT;
		while (key < SORT_KEYS && !text_equal_any_case(word, names[key]))
			key++;
		if (key == SORT_KEYS || count + 1 == SORT_KEYS)
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "cannot sort by '%.40s'", word),
				"name each of count, count_per_thread, cpu, pid, tid and comm at "
				"most once");
		job->sort[count] = key;
	}
	return NULL;
}

struct line_key {
	const struct row *row;
	const struct derivation *derivation; /* or NULL */
	double count;			     /* -1 for none */
	double thread_total;		     /* over the thread's CPUs */
	uint32_t event, cgroup_rank;
	bool generated;
};

static int compare_places(const struct subject *a, const struct subject *b)
{
	return a->place && b->place ? strverscmp(a->place, b->place) : 0;
}

static int compare_by(enum sort_key key, const struct line_key *a, const struct line_key *b)
{
	const struct subject *of_a = &a->row->subject, *of_b = &b->row->subject;
	switch (key) {
	case SORT_COUNT:
		return ORDER_OF(b->count, a->count);
	case SORT_COUNT_PER_THREAD:
		return ORDER_OF(b->thread_total, a->thread_total);
	case SORT_CPU:
		return compare_places(of_a, of_b);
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
	const struct stat_job *job = state;
	const struct line_key *a = left, *b = right;
	int order = 0;
	if (!job->sort[0] && job->experiment.split.scope > SCOPE_CPU &&
	    !job->experiment.split.threads)
		order = compare_by(SORT_CPU, a, b);
	if (!order && !job->sort[0] && job->for_each_cgroup)
		order = ORDER_OF(a->cgroup_rank, b->cgroup_rank);
	order = order ?: compare_events(a, b);
	for (const enum sort_key *key = job->sort[0] ? job->sort : usual; !order && *key; key++)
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

struct reading stat_reading(const struct stat_job *job, const struct result *result,
			    const struct event *event)
{
	struct reading reading = result->reading;
	if (job->no_scale && reading.status == TALLY_ESTIMATED && reading.coverage < 1) {
		reading.value = (long double)result->raw * event->scale;
		reading_demote(&reading, TALLY_PARTIAL,
			       (struct reason){ .cause = "it had a counter for only a part of the "
							 "time, and is not scaled up" });
	}
	return reading;
}

static struct reading derive(const struct lines *lines, const struct line *line)
{
	const struct stat_job *job = lines->job;
	const struct derivation *derivation = line->derivation;
	struct derivation_inputs inputs = { lines->operands, job->arrangement.plan.pass_of,
					    lines->results->usage[USAGE_WALL_TIME].reading,
					    line->row->cpu_time.reading };
	lines->operands[derivation->event] = line->result.reading;
	if (derivation_has_other(derivation))
		lines->operands[derivation->other] =
			stat_reading(job, &line->row->counts[derivation->other],
				     &job->events.events.items[derivation->other]);
	/* A count of a later pass goes with the CPU time of its own run. */
	if (job->experiment.run_each_pass && line->event->source == SOURCE_CORE &&
	    line->result.expected)
		inputs.cpu_time = reading_exact(line->result.expected);
	return derivation_value(derivation, &inputs);
}

struct line stat_line(const struct lines *lines, size_t index)
{
	const struct line_key *key = &lines->keys[index];
	const struct event *event = &lines->job->events.events.items[key->event];
	struct line line = { &key->row->subject,	   event,	    event->name,
			     key->row->counts[key->event], key->derivation, .row = key->row,
			     .generated = key->generated };
	line.result.reading = stat_reading(lines->job, &line.result, event);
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

static void add_row(struct lines *lines, const struct row *row)
{
	const struct stat_job *job = lines->job;
	size_t count = job->events.events.count;
	uint32_t rank = 0;
	/* merge needs every count. */
	bool hides_zeros = job->hides_zeros && !job->only_metrics && !job->delivery.in_folder;
	/* Rows come cgroup by cgroup. */
	if (lines->count) {
		const struct line_key *last = &lines->keys[lines->count - 1];
		rank = last->cgroup_rank +
		       (row->subject.cgroup &&
			!text_equal(row->subject.cgroup, last->row->subject.cgroup));
	}

	/* Derivations come in the events' order, and the totals after them. */
	size_t next = 0;
	const struct derivation *derivations = job->derivations.items;
	for (size_t i = 0; i < count || next < job->derivations.count; i++) {
		const struct derivation *derivation = NULL;
		if (i >= count || (next < job->derivations.count && derivations[next].event == i &&
				   derivations[next].kind != DERIVED_TOTAL))
			derivation = &derivations[next++];
		size_t index = derivation ? derivation->event : i;
		if (!row->counts[index].applies ||
		    !stat_shows_event(job, &job->events.events.items[index]))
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

static bool is_idle(const struct stat_job *job, const struct row *row)
{
	bool idle = !reading_has_value(&row->cpu_time.reading);
	for (size_t i = 0; idle && i < job->events.events.count; i++) {
		const struct result *count = &row->counts[i];
		idle = !count->applies || event_is_absent(&job->events.events.items[i]) ||
		       (count->reading.status == TALLY_EXACT && !count->reading.value);
	}
	return idle;
}

struct tally_error *stat_lines(const struct stat_job *job, const struct results *results,
			       struct arena *arena, struct lines *lines)
{
	const struct experiment *experiment = &job->experiment;
	/* Most of a system's threads never run, and most threads use few of the CPUs. */
	bool hides_idle = experiment->split.threads &&
			  (experiment->split.scope != SCOPE_ALL ||
			   (experiment->target.kind == TARGET_TASKS &&
			    !experiment->target.pids.count && !experiment->target.tids.count));
	hides_idle |= job->presenter->hides_idle &&
		      (experiment->split.threads || experiment->split.scope != SCOPE_ALL);
	size_t width = job->events.events.count;
	VEC_EACH(derivation, &job->derivations)
		width += derivation->kind == DERIVED_TOTAL;
	*lines = (struct lines){ job, results };
	TRY_ALLOC(ARENA_NEW(arena, lines->operands, job->events.events.count) &&
		  ARENA_NEW(arena, lines->keys, results->rows.count * width));
	VEC_EACH(row, &results->rows)
		if (!hides_idle || !is_idle(job, row))
			add_row(lines, row);
	if (experiment->split.threads)
		total_by_thread(lines->keys, lines->count);
	if (results->rows.count > 1)
		qsort_r(lines->keys, lines->count, sizeof(*lines->keys), in_order, (void *)job);
	return NULL;
}

static const char *quote_command(struct report *report, char *const *argv)
{
	const char *text = "";
	for (; *argv && strlen(text) <= TITLE_MAX; argv++) {
		bool plain = **argv;
		for (const char *at = *argv; plain && *at; at++)
			plain = isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at) ||
				*at & 0x80;
		const char *quote = plain ? "" : strchr(*argv, '\'') ? "\"" : "'";
		text = report_printf(report, "%s%s%s%.*s%s", text, *text ? " " : "", quote,
				     TITLE_MAX + 1, *argv, quote);
	}
	return text;
}

const char *stat_describe_target(const struct stat_job *job, struct report *report)
{
	const char *text = job->experiment.target.kind == TARGET_COMMAND
				   ? quote_command(report, job->experiment.argv)
			   : job->app	     ? report_printf(report, "app %s", job->app)
			   : job->typed_pids ? report_printf(report, "process %s", job->typed_pids)
			   : job->typed_tids ? report_printf(report, "thread %s", job->typed_tids)
			   : job->typed_cpus ? report_printf(report, "CPU %s", job->typed_cpus)
					     : "the whole system";
	return report_keep(report, text_shorten(&report->arena, text, TITLE_MAX));
}
