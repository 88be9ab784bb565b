/*
 * simpleperf's dialect of `stat`, over the same engine. All that it does otherwise than perf is
 * here: --per-core is per CPU, --cpu is for the events after it, intervals are running totals,
 * counts are not scaled, and the report goes to standard output.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "cli/compat/perf_sheet.h"
#include "count/counters/census.h"
#include "count/counters/survey.h"
#include "events/arm.h"
#include "host/sched.h"
#include "report/escape.h"

/* The other options mean what stat's do. */
enum {
	OPTION_CPU = OPTION_AFTER_STAT,
	OPTION_CSV,
	OPTION_INTERVAL,
	OPTION_ONLY_VALUES,
	OPTION_GROUP,
	OPTION_KPROBE,
	OPTION_UPROBE,
	OPTION_NO_INHERIT,
	OPTION_NEW_THREADS,
	OPTION_VERBOSE,
};

static const struct option_spec options[] = {
	{ 'a', NULL, NULL, "count everything, on all CPUs" },
	{ OPTION_APP, "app", "PACKAGE", "count an Android app, once it runs" },
	{ 'p', NULL, "LIST", "count running processes, by id or by a pattern of their name" },
	{ 't', NULL, "LIST", "count running threads" },
	{ 'e', NULL, "EVENTS", "count these" },
	{ OPTION_GROUP, "group", "EVENTS", "count these at the same time" },
	{ OPTION_CPU, "cpu", "LIST", "count the events that follow on these CPUs only" },
	{ OPTION_KPROBE, "kprobe", "PROBES",
	  "define kprobes:NAME, as in p:NAME FUNCTION or r:NAME FUNCTION" },
	{ OPTION_UPROBE, "uprobe", "PROBES",
	  "define uprobes:NAME, as in p:NAME FILE:0xOFFSET or r:NAME FILE:FUNCTION" },
	{ OPTION_FILTER, "tp-filter", "FILTER",
	  "count the tracepoint before it only where FILTER holds" },
	{ OPTION_NO_INHERIT, "no-inherit", NULL,
	  "leave out the threads and processes that are started" },
	{ OPTION_NEW_THREADS, "monitor-new-thread", NULL,
	  "with --per-thread, count new threads in spite of --no-inherit" },
	{ OPTION_DURATION, "duration", "SECONDS", "stop after this time" },
	{ OPTION_INTERVAL, "interval", "MS", "show the totals this often" },
	{ OPTION_ONLY_VALUES, "interval-only-values", NULL,
	  "show each interval's share, and not the totals" },
	{ OPTION_PER_SCOPE + SCOPE_CPU, "per-core", NULL, "a row for each CPU" },
	{ OPTION_PER_THREAD, "per-thread", NULL, "a row for each thread" },
	{ OPTION_SORT, "sort", "KEYS",
	  "order rows by count, count_per_thread, cpu, pid, tid, comm" },
	{ OPTION_PRINT_HW_COUNTER, "print-hw-counter", NULL,
	  "show how many counters are free on each CPU" },
	{ OPTION_DEVFREQ, "use-devfreq-counters", NULL,
	  "take the counters of Qualcomm's mem_latency governor meanwhile" },
	{ OPTION_CSV, "csv", NULL, "write CSV" },
	{ 'o', NULL, "FILE", "write the report to FILE" },
	{ OPTION_VERBOSE, "verbose", NULL, "add the raw counts and their times" },
	{ OPTION_IN_APP, "in-app", "N" },
	{ OPTION_LOG_FD, "log-fd", "N" },
};

struct defined_probe {
	const char *name;
	struct probe_point point;
};

struct simpleperf {
	struct stat_call *call;
	struct cpus *cpus; /* for the events that follow, or NULL */
	size_t cpu_lists;
	VEC(struct defined_probe) probes;
	bool new_threads;
};

/* Reading the options. */

/* The last that --kprobe or --uprobe gave @name, which is as kprobes:NAME; or NULL. */
static const struct defined_probe *find_probe(const struct simpleperf *simpleperf, const char *name)
{
	const struct defined_probe *found = NULL;
	VEC_EACH(probe, &simpleperf->probes)
		if (text_equal(probe->name, name))
			found = probe;
	return found;
}

static struct tally_error *add_probe(struct counting *counting, struct probe_point point)
{
	struct probe_point *probe;
	int length = (int)strcspn(point.place, " ");
	const char *text = arena_printf(&counting->arena, "%cprobe:%.*s",
					point.in_kernel ? 'k' : 'u', length, point.place);
	TRY_ALLOC(text && ARENA_NEW(&counting->arena, probe, 1));
	TRY(counting_add_events(counting, text));
	struct event *event = VEC_LAST(&counting->request.events.named.events);
	*probe = point;
	/* With the values that it fetches, which a filter may name. */
	TRY_ALLOC(probe->place = arena_printf(&counting->arena, "%s%s", event->probe->place,
					      point.place + length));
	event->probe = probe;
	return NULL;
}

/* raw-l1d-cache-refill is Arm's l1d_cache_refill. */
static const char *translate_raw(struct arena *arena, const char *name)
{
	char *arm_name = arena_copy_n(arena, name, strcspn(name, ":"));
	for (char *dash = arm_name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return arm_name ? arena_printf(arena, "%s%s", arm_name, strchrnul(name, ':')) : NULL;
}

static struct tally_error *add_events(struct simpleperf *simpleperf, const char *list, bool grouped)
{
	struct counting *counting = &simpleperf->call->counting;
	struct event_list *named = &counting->request.events.named;
	char *rest = arena_copy(&counting->arena, list);
	TRY_ALLOC(rest);
	named->groups += grouped;
	for (char *name; (name = strsep(&rest, ","));) {
		const char *raw = text_after(name, "raw-"), *kprobe = text_after(name, "kprobes:");
		const char *ours = raw ? translate_raw(&counting->arena, raw) : name;
		TRY_ALLOC(ours);
		const struct defined_probe *defined = find_probe(simpleperf, name);
		if (defined)
			TRY(add_probe(counting, defined->point));
		else if (kprobe) /* then it is the function of that name */
			TRY(add_probe(counting, (struct probe_point){ kprobe, .in_kernel = true }));
		else
			TRY(counting_add_events(counting, ours));
		for (size_t i = counting->last_events; i < named->events.count; i++) {
			struct event *event = &named->events.items[i];
			event->name = raw || kprobe || defined ? name : event->name;
			event->group = grouped ? named->groups : 0;
			event->cpus = simpleperf->cpus;
		}
	}
	return NULL;
}

/* As the kernel names one at FILE:0xOFFSET that is given no name. */
static char *name_uprobe(struct arena *arena, const char *place)
{
	const char *end = strchrnul(place, ' '),
		   *colon = memrchr(place, ':', (size_t)(end - place));
	const char *slash = memrchr(place, '/', (size_t)((colon ?: end) - place)),
		   *file = slash ? slash + 1 : place;
	return arena_printf(arena, "uprobes/p_%.*s_0x%llx", (int)strcspn(file, ".-_: "), file,
			    colon ? strtoull(colon + 1, NULL, 0) : 0);
}

/* @definition is as the kernel takes it: p[:[GROUP/]NAME] PLACE [VALUE]..., or with r. */
static struct tally_error *define_probe(struct simpleperf *simpleperf, const char *definition,
					bool in_kernel)
{
	struct arena *arena = &simpleperf->call->counting.arena;
	const char *kind = in_kernel ? "kprobe" : "uprobe", *place = strchr(definition, ' ');
	if (!place || !strchr("pr", *definition) || strchr(definition, '\n'))
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "cannot understand the %s '%.80s'", kind, definition),
				    "write p:NAME %s, or r:NAME for its returns",
				    in_kernel ? "FUNCTION" : "FILE:0xOFFSET");
	const char *colon = memchr(definition, ':', (size_t)(place - definition));
	if (!colon && in_kernel)
		return NULL;
	int length = colon ? (int)(place - colon - 1) : 0;
	char *name = !colon ? name_uprobe(arena, place + strspn(place, " "))
		     : memchr(colon, '/', (size_t)length + 1)
			     ? arena_printf(arena, "%.*s", length, colon + 1)
			     : arena_printf(arena, "%ss/%.*s", kind, length, colon + 1);
	TRY_ALLOC(name);
	*strchr(name, '/') = ':';
	struct probe_point point = { place + strspn(place, " "), in_kernel, *definition == 'r' };
	TRY_ALLOC(VEC_PUSH(arena, &simpleperf->probes, (struct defined_probe){ name, point }));
	return NULL;
}

/* In a pass of its own: a probe may be defined after the -e that names it. */
static struct tally_error *take_probes(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct simpleperf *simpleperf = state;
	if (option->id != OPTION_KPROBE && option->id != OPTION_UPROBE)
		return NULL;
	char *rest = arena_copy(&simpleperf->call->counting.arena, argument);
	TRY_ALLOC(rest);
	for (const char *definition; (definition = strsep(&rest, ","));)
		TRY(define_probe(simpleperf, definition, option->id == OPTION_KPROBE));
	return NULL;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct simpleperf *simpleperf = state;
	struct counting *counting = &simpleperf->call->counting;
	struct experiment *experiment = &counting->request.experiment;
	int id = option->id;
	simpleperf->call->verbose |= id == OPTION_VERBOSE;
	experiment->target.no_inherit |= id == OPTION_NO_INHERIT;
	experiment->timing.cumulative &= id != OPTION_ONLY_VALUES;
	simpleperf->call->dialect.csv |= id == OPTION_CSV;
	simpleperf->new_threads |= id == OPTION_NEW_THREADS;
	switch (id) {
	case 'e':
	case OPTION_GROUP:
		return add_events(simpleperf, argument, id == OPTION_GROUP);
	case OPTION_CPU:
		simpleperf->cpu_lists++;
		TRY_ALLOC(ARENA_NEW(&counting->arena, simpleperf->cpus, 1));
		return option_cpus(&counting->machine, argument, simpleperf->cpus);
	case OPTION_INTERVAL:
		return option_time(option, argument, MILLISECOND, &experiment->timing.interval);
	default:
		return id < OPTION_AFTER_STAT ? stat_option(simpleperf->call, option, argument)
					      : NULL;
	}
}

/* One --cpu is for all events, wherever it stands. With several, count on all that they name. */
static void settle_cpus(struct simpleperf *simpleperf)
{
	struct counting *counting = &simpleperf->call->counting;
	struct event_list *named = &counting->request.events.named;
	if (!simpleperf->cpu_lists)
		return;
	bool follows_all = simpleperf->cpu_lists == 1 && !VEC_LAST(&named->events)->cpus;
	VEC_EACH(event, &named->events) {
		event->cpus = follows_all ? simpleperf->cpus : event->cpus;
		CPU_EACH(cpu, event->cpus ?: machine_online(&counting->machine))
			cpus_add(&counting->cpus, cpu);
	}
	counting->request.experiment.target.cpus = &counting->cpus;
}

/* Writing the report. */

enum {
	THREAD_NAME,
	PID,
	TID,
	CPU,
	COUNT,
	EVENT_NAME,
	COLUMN_COUNT
};

struct texts {
	const char *cells[COLUMN_COUNT]; /* NULL where rows are not split so */
	const char *comment, *unit;
	bool generated;
};

static void find_comment(struct report *scratch, const struct line *line, struct texts *texts)
{
	static const char rate_units[][6] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct derivation *derivation =
		line->generated || !reading_has_value(&line->derived) ? NULL : line->derivation;
	double derived = (double)line->derived.value;
	double rate = line->result.running ? (double)line->result.reading.value * 1e9 /
						     (double)line->result.running
					   : 0;

	if (text_equal(line->event->meaning, "cpu-clock"))
		return;
	if (derivation && derivation->kind == DERIVED_CPUS) {
		texts->unit = "cpus used";
	} else if (derivation && derivation->kind == DERIVED_RATIO && derivation->factor == 1 &&
		   derived > 0) {
		derived = 1 / derived;
		texts->unit = "cycles per instruction";
	} else if (derivation && derivation->kind == DERIVED_RATIO && derivation->factor == 100 &&
		   !strstr(line->event->meaning, "stall")) {
		texts->comment = report_printf(scratch, "%f%%", derived);
		texts->unit = "miss rate";
	} else if (rate > 0 && text_equal(line->event->meaning, "cycles")) {
		derived = rate / 1e9;
		texts->unit = "GHz";
	} else if (line->result.running) {
		size_t step = 0;
		for (; step + 1 < COUNT_OF(rate_units) && rate >= 1000; step++)
			rate /= 1000;
		texts->comment = report_printf(scratch, "%.3f", rate);
		texts->unit = rate_units[step];
	}
	if (texts->unit && !texts->comment)
		texts->comment = report_printf(scratch, "%f", derived);
}

static const char *count_text(struct report *scratch, const struct line *line, bool csv)
{
	const struct reading *reading = &line->result.reading;
	if (!reading_has_value(reading))
		return reading->status == TALLY_NOT_COUNTED ? "<not counted>" : "<not supported>";
	if (line->event->usage == USAGE_CPU_TIME)
		return report_printf(scratch, "%Lf(ms)", reading->value / 1e6);
	if (csv)
		return report_printf(scratch, "%.0Lf", reading->value);
	struct cell grouped = cell_number(reading->value, 0);
	return report_cell_text(scratch, &grouped);
}

/* They last until the next call. */
static struct texts texts_of(struct report *scratch, const struct lines *lines, size_t index,
			     bool csv)
{
	const struct line own = stat_line(lines, index), *line = &own;
	const struct subject *subject = &line->row->subject;
	arena_free(&scratch->arena);
	struct texts texts = { .cells[COUNT] = count_text(scratch, line, csv),
			       .cells[EVENT_NAME] = line->name,
			       .generated = line->generated };
	if (lines->stat->experiment.split.threads) {
		texts.cells[THREAD_NAME] = subject->comm ?: NO_THREAD;
		texts.cells[PID] = report_printf(scratch, "%d", subject->pid);
		texts.cells[TID] = report_printf(scratch, "%d", subject->tid);
	}
	if (subject->cpu >= 0)
		texts.cells[CPU] = report_printf(scratch, "%d", subject->cpu);
	if (reading_has_value(&line->result.reading))
		find_comment(scratch, line, &texts);
	return texts;
}

static void write_csv(struct report *scratch, const struct lines *lines, double seconds, FILE *out)
{
	fputs("Performance counter statistics,\n", out);
	for (size_t i = 0; i < lines->count; i++) {
		struct texts row = texts_of(scratch, lines, i, true);
		for (int column = 0; column < COLUMN_COUNT; column++) {
			if (!row.cells[column])
				continue;
			const char *quote = strpbrk(row.cells[column], ",\"\r\n") ? "\"" : "";
			fputs(quote, out);
			escape_write(row.cells[column], ESCAPE_CSV, out);
			fprintf(out, "%s,", quote);
		}
		fprintf(out, "%s%s%s,%s\n", row.comment ?: "", row.unit ? "," : "", row.unit ?: "",
			row.generated ? "(generated)," : "");
	}
	fprintf(out, "Total test time,%f,seconds,\n", seconds);
}

static void write_cells(const char *const *cells, const int *widths, const char *start, FILE *out)
{
	for (int column = 0; column < COLUMN_COUNT; column++) {
		if (!widths[column])
			continue;
		fputs(start, out);
		perf_write_padded(out, cells[column] ?: "",
				  column == COUNT ? widths[column] : -widths[column]);
		start = "  ";
	}
}

static void write_text(struct report *scratch, const struct lines *lines, double seconds, FILE *out)
{
	static const char *const titles[COLUMN_COUNT] = { "thread_name", "pid",	  "tid",
							  "cpu",	 "count", "event_name" };
	int widths[COLUMN_COUNT] = { [COUNT] = 5, [EVENT_NAME] = 10 };
	for (size_t i = 0; i < lines->count; i++) {
		struct texts row = texts_of(scratch, lines, i, false);
		for (int column = 0; column < COLUMN_COUNT; column++) {
			int width = row.cells[column]
					    ? (int)MAX(escape_write(row.cells[column],
								    ESCAPE_TERMINAL, NULL),
						       strlen(titles[column]))
					    : 0;
			widths[column] = MAX(widths[column], width);
		}
	}
	fputs("Performance counter statistics:\n\n", out);
	write_cells(titles, widths, "# ", out);
	fputs("   # count / runtime\n", out);
	for (size_t i = 0; i < lines->count; i++) {
		struct texts row = texts_of(scratch, lines, i, false);
		write_cells(row.cells, widths, "  ", out);
		fprintf(out, "   # %s%s%s%s\n", row.comment ?: "", row.unit ? " " : "",
			row.unit ?: "", row.generated ? " (generated)" : "");
	}
	fprintf(out, "\nTotal test time: %f seconds.\n", seconds);
}

static void write_verbose(const struct lines *lines, bool csv, FILE *out)
{
	for (size_t i = 0; i < lines->count; i++) {
		struct line line = stat_line(lines, i);
		if (line.generated)
			continue;
		escape_write(line.name, ESCAPE_TERMINAL, out);
		fprintf(out,
			csv ? ",tid,%d,cpu,%d,count,%" PRIu64 ",time_enabled,%" PRIu64
			      ",time running,%" PRIu64 ",id,%zu,\n"
			    : "(tid %d, cpu %d): count %" PRIu64 ", time_enabled %" PRIu64
			      ", time running %" PRIu64 ", id %zu\n",
			line.row->subject.tid ?: -1, line.row->subject.cpu, line.result.raw,
			line.result.expected, line.result.running, i + 1);
	}
}

static struct tally_error *compose(void *context, FILE *out)
{
	const struct showing *showing = context;
	bool csv = showing->call->dialect.csv;
	const struct results *results = showing->results;
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(report_free) struct report scratch = { 0 };
	struct lines lines;
	TRY(stat_lines(&showing->call->result, results, &arena, &lines));
	if (showing->call->verbose)
		write_verbose(&lines, csv, out);
	long double time =
		showing->final ? results->usage[USAGE_WALL_TIME].reading.value : results->time;
	(csv ? write_csv : write_text)(&scratch, &lines, (double)time / 1e9, out);
	TRY_ALLOC(!scratch.out_of_memory);
	return NULL;
}

/* simpleperf tries the counters with cycles, so the one that only counts those is in its figure. */
static struct tally_error *print_counters(struct stat_call *call)
{
	struct counting *counting = &call->counting;
	AUTO(survey_free) struct survey survey = { 0 };
	census_vec entries = { 0 };
	TRY(stat_free_counters(call));
	TRY(delivery_open(&counting->delivery, STDOUT_FILENO));
	TRY(survey_start(&survey));
	TRY(census_take(&counting->arena, &counting->machine, &survey, NULL, &entries));
	if (!entries.count || !entries.items[0].pmu->core ||
	    entries.items[0].status != TALLY_EXACT) {
		struct reason reason = entries.count && entries.items[0].pmu->core
					       ? entries.items[0].reason
					       : access_explain_no_pmu();
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "%s", reason.cause), "%s",
				    reason.remedy ?: "perftally doctor");
	}
	AUTO(memstream_free) struct memstream draft = { 0 };
	TRY_ALLOC(memstream_open(&draft));
	VEC_EACH(entry, &entries) {
		uint64_t cycles = FIXED_COUNTER(
			pmu_is_arm_core(entry->pmu) || pmu_is_apple_core(entry->pmu) ? 0 : 1);
		if (entry->pmu->core && entry->status == TALLY_EXACT)
			fprintf(draft.stream,
				"There are %u CPU PMU hardware counters available on cpu %d.\n",
				entry->capacity.free.general +
					!!(entry->capacity.free.fixed & cycles),
				entry->cpu);
	}
	return output_write_memory(&counting->delivery.output, &draft);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	static const char defaults[] =
		"cpu-cycles,stalled-cycles-frontend,stalled-cycles-backend,instructions,"
		"branch-instructions,branch-misses,task-clock,context-switches,page-faults";
	if (argc < 2 || (!text_equal(argv[1], "stat") && *argv[1] != '-'))
		return error_advise(
			error_new(TALLY_ERROR_UNSUPPORTED,
				  "of simpleperf's commands, perftally has only 'stat'"),
			"perftally simpleperf stat --help");
	int skipped = *argv[1] != '-';
	argc -= skipped;
	argv += skipped;
	AUTO(stat_call_free)
	struct stat_call call = { .dialect = { { "simpleperf", "stat" }, STDOUT_FILENO, compose } };
	struct simpleperf simpleperf = { &call };
	struct counting *counting = &call.counting;
	struct stat_request *request = &counting->request;
	struct event_list *named = &request->events.named;
	counting_start(counting, &stat_command);
	request->events.fixed = request->experiment.timing.cumulative = true;
	request->listing =
		(struct stat_listing){ { SORT_COUNT_PER_THREAD, SORT_TID, SORT_CPU, SORT_COUNT },
				       .no_scale = true,
				       .hides_idle = true };
	char **operands;
	TRY(options_parse(&simpleperf_command, argc, argv, take_probes, &simpleperf, &operands));
	TRY(options_parse(&simpleperf_command, argc, argv, take_option, &simpleperf, &operands));
	if (call.only_counters)
		return print_counters(&call);

	if (!named->events.count) {
		TRY(stat_add_optional_events(named, &counting->machine, defaults));
		VEC_EACH(event, &named->events)
			event->cpus = simpleperf.cpus;
	}
	settle_cpus(&simpleperf);
	request->experiment.argv = operands;
	request->experiment.target.no_inherit &= !simpleperf.new_threads;
	TRY(stat_execute(&call, argv + 1, ending));
	/* To simpleperf, an interrupt is how one stops counting a process. */
	ending->signal = *operands ? ending->signal : 0;
	return NULL;
}

const struct command simpleperf_command = {
	"simpleperf",
	"stat [COMMAND [ARGUMENT]...]",
	"Count with the options and the layout of 'simpleperf stat'",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
};
