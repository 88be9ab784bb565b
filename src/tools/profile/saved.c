#include "tools/profile/saved.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "host/files.h"
#include "report/jansson.h"

enum {
	MOST_OF_THE_WORK = 90, /* percent */
	FILE_BYTES_MAX = 1 << 30,
	DOCUMENT_BYTES_MAX = 128 << 20, /* jansson needs ten times that, and more */
};

struct reader {
	struct jansson call;
	struct saved_profile *saved;
	struct arena *arena;
	const char *folder;
	struct sampling *sampling; /* that the file belongs to */
	const char *fault;	   /* of the file, or NULL */
	double period;		   /* of the samples in the last table of functions */
	bool out_of_memory;
};

#define ADD(reader, vec, ...)                                                                      \
	((reader)->out_of_memory |= !VEC_PUSH((reader)->arena, vec, __VA_ARGS__))

#define EACH_ROW(row, reader, object, key)                                                         \
	for (size_t row##_index = 0, row##_once = 1; row##_once; row##_once = 0)                   \
		for (const json_t *(row); ((row) = row_in(reader, object, key, row##_index));      \
		     row##_index++)

static const json_t *row_in(struct reader *reader, const json_t *object, const char *key,
			    size_t index)
{
	return reader->call.json_array_get(reader->call.json_object_get(object, key), index);
}

static void require_table(struct reader *reader, const json_t *document, const char *key)
{
	const json_t *table = reader->call.json_object_get(document, key);
	if (!json_is_array(table))
		reader->fault = "it lacks its chief table";
}

static const char *keep(struct reader *reader, const char *allocated)
{
	reader->out_of_memory |= !allocated;
	return allocated ?: "";
}

static const char *peek(struct reader *reader, const json_t *object, const char *key)
{
	return reader->call.json_string_value(reader->call.json_object_get(object, key));
}

static const char *text_in(struct reader *reader, const json_t *object, const char *key)
{
	const char *text = peek(reader, object, key);
	return text ? keep(reader, arena_copy(reader->arena, text)) : NULL;
}

static const char *name_in(struct reader *reader, const json_t *object, const char *key)
{
	const char *text = text_in(reader, object, key);
	reader->fault = text ? reader->fault : "a row has no name";
	return text ?: "";
}

/* NaN for none. */
static double number_in(struct reader *reader, const json_t *object, const char *key)
{
	const json_t *number = reader->call.json_object_get(object, key);
	double value = json_is_number(number) ? reader->call.json_number_value(number) : NAN;
	return fabs(value) < 0x1p64 ? value : NAN;
}

/* 0 for none. */
static unsigned small_number_in(struct reader *reader, const json_t *object, const char *key)
{
	double value = number_in(reader, object, key);
	return value >= 0 && value <= INT32_MAX ? (unsigned)value : 0;
}

static struct reading reading_in(struct reader *reader, const json_t *row, const char *value,
				 const char *low, const char *high)
{
	struct reading reading = { number_in(reader, row, value), number_in(reader, row, low),
				   number_in(reader, row, high), 1 };
	if (!status_from_name(peek(reader, row, "status"), &reading.status))
		reader->fault = "a value has no status";
	if (reading_has_value(&reading) && isnan(reading.value))
		return reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
	reading.has_interval = reading.low <= reading.high;
	return reading;
}

static struct spot spot_in(struct reader *reader, const json_t *row, const char *function_key)
{
	const char *module = text_in(reader, row, "module");
	return (struct spot){
		keep(reader, stacks_name(reader->arena, peek(reader, row, function_key), module)),
		module ? basename(module) : NULL,
		text_in(reader, row, "file"),
		small_number_in(reader, row, "line"),
	};
}

static void read_figures(struct reader *reader, const json_t *document, const char *table,
			 const char *key, figure_vec *figures)
{
	EACH_ROW(row, reader, document, table)
		ADD(reader, figures,
		    (struct figure){ name_in(reader, row, key), text_in(reader, row, "unit") ?: "",
				     reading_in(reader, row, "value", "low", "high") });
}

/* A remedy can name options that only the step's own @command has. */
static void read_warning(struct reader *reader, const json_t *row, const char *command)
{
	const char *text = name_in(reader, row, "text"), *remedy = text_in(reader, row, "remedy");
	VEC_EACH(earlier, &reader->saved->warnings)
		if (text_equal(earlier->text, text))
			return;
	if (remedy && (strstr(remedy, "--") || strstr(remedy, "-F")) &&
	    !strstr(remedy, "perftally") && !strstr(remedy, "--ignore-failure") &&
	    !strstr(remedy, "--once"))
		remedy = keep(reader, arena_printf(reader->arena, "with 'perftally %s': %s",
						   command, remedy));
	ADD(reader, &reader->saved->warnings, (struct note){ text, remedy, true });
}

static void read_warnings(struct reader *reader, const json_t *document, const char *command)
{
	EACH_ROW(row, reader, document, "notes")
		if (text_equal(peek(reader, row, "level"), "warning"))
			read_warning(reader, row, command);
}

static void read_setup(struct reader *reader, const json_t *document)
{
	require_table(reader, document, "checks");
	EACH_ROW(row, reader, document, "checks")
		ADD(reader, &reader->saved->checks,
		    (struct setup_check){
			    name_in(reader, row, "status"), name_in(reader, row, "check"),
			    name_in(reader, row, "finding"), text_in(reader, row, "fix") });
}

static void read_counts(struct reader *reader, const json_t *document)
{
	struct saved_profile *saved = reader->saved;
	figure_vec times = { 0 };
	require_table(reader, document, "counts");
	read_figures(reader, document, "counts", "event", &saved->counts);
	read_figures(reader, document, "times", "event", &times);
	VEC_EACH(time, &times)
		if (figure_named(&saved->counts, time->name).status == TALLY_NOT_COUNTED)
			ADD(reader, &saved->counts, *time);
	read_figures(reader, document, "metrics", "name", &saved->metrics);
	saved->runs = small_number_in(reader, document, "runs");
	read_warnings(reader, document, "stat");
}

static void read_system(struct reader *reader, const json_t *document)
{
	require_table(reader, document, "counts");
	read_figures(reader, document, "counts", "event", &reader->saved->system);
}

static void read_moment(struct reader *reader, const json_t *document)
{
	struct moment moment = { number_in(reader, document, "time") };
	if (!(moment.seconds >= 0))
		return;
	read_figures(reader, document, "counts", "event", &moment.counts);
	read_figures(reader, document, "metrics", "name", &moment.metrics);
	ADD(reader, &reader->saved->timeline, moment);
}

static void read_topdown(struct reader *reader, const json_t *document)
{
	struct saved_profile *saved = reader->saved;
	require_table(reader, document, "nodes");
	EACH_ROW(row, reader, document, "nodes") {
		const json_t *critical = reader->call.json_object_get(row, "critical");
		struct tree_node node = { name_in(reader, row, "name"), text_in(reader, row, "pmu"),
					  small_number_in(reader, row, "level"),
					  json_is_true(critical),
					  reading_in(reader, row, "value", "low", "high") };
		if (!node.level || node.level > TREE_LEVELS_MAX)
			reader->fault = "a node has no level";
		ADD(reader, &saved->nodes, node);
	}
	/* Of several kinds of core, the one that did most of the work. */
	EACH_ROW(row, reader, document, "bottlenecks") {
		struct bottleneck found = { .pmu = text_in(reader, row, "pmu"),
					    .certainty = name_in(reader, row, "certainty"),
					    .meaning = text_in(reader, row, "meaning"),
					    .advice = text_in(reader, row, "advice"),
					    .work = number_in(reader, row, "work") };
		EACH_ROW(name, reader, row, "path")
			ADD(reader, &found.path,
			    keep(reader, arena_copy(reader->arena,
						    reader->call.json_string_value(name) ?: "")));
		if (found.work > saved->bottleneck.work)
			saved->bottleneck = found;
	}
	read_warnings(reader, document, "topdown");
}

/* Of the first event only. */
static void read_hot_spots(struct reader *reader, const json_t *document, const char *table,
			   hot_spot_vec *spots)
{
	const char *event = peek(reader, row_in(reader, document, table, 0), "event");
	EACH_ROW(row, reader, document, table)
		if (text_equal(peek(reader, row, "event"), event))
			ADD(reader, spots,
			    (struct hot_spot){
				    spot_in(reader, row, "name"),
				    reading_in(reader, row, "self", "low", "high"),
				    reading_in(reader, row, "total", "total_low", "total_high") });
}

/* Each kind of core has an event of its own, and the table of functions is of one of them. */
static const json_t *event_of_functions(struct reader *reader, const json_t *document)
{
	const char *name = peek(reader, row_in(reader, document, "functions", 0), "event");
	EACH_ROW(event, reader, document, "events")
		if (text_equal(peek(reader, event, "name"), name))
			return event;
	return row_in(reader, document, "events", 0);
}

static void warn_of_other_cores(struct reader *reader, const json_t *document)
{
	double all = 0;
	EACH_ROW(event, reader, document, "events")
		all += number_in(reader, event, "period");
	if (!(100 * reader->period < MOST_OF_THE_WORK * all))
		return;
	const char *text = arena_printf(
		reader->arena,
		"functions and stacks are only those of %s, which has %.0f%% of the work",
		reader->sampling->event, 100 * reader->period / all);
	ADD(reader, &reader->saved->warnings,
	    (struct note){
		    keep(reader, text),
		    "keep the command to one kind of core with taskset; or 'perftally report' "
		    "on " FOLDER_SAMPLES " shows each kind",
		    true });
}

static void read_functions(struct reader *reader, const json_t *document)
{
	struct sampling *sampling = reader->sampling;
	const json_t *event = event_of_functions(reader, document);
	require_table(reader, document, "functions");
	sampling->event = text_in(reader, event, "name") ?: "samples";
	sampling->samples = small_number_in(reader, event, "samples");
	reader->period = number_in(reader, event, "period");
	double launcher = number_in(reader, event, "launcher_period");
	sampling->launcher_samples = small_number_in(reader, event, "launcher_samples");
	if (launcher > 0 && reader->period >= 0)
		sampling->launcher_share = launcher / (launcher + reader->period);
	read_hot_spots(reader, document, "functions", &sampling->functions);
	if (sampling != &reader->saved->time)
		return;
	warn_of_other_cores(reader, document);
	read_warnings(reader, document, "record");
}

/* Only the recorder knows whose samples are missing. The table of functions tells of lost ones. */
static void read_summary(struct reader *reader, const json_t *document)
{
	struct sampling *sampling = reader->sampling;
	double cpu_time = number_in(reader, document, "cpu_time");
	sampling->cpu_time = cpu_time > 0 ? cpu_time : 0;
	if (!text_equal(peek(reader, document, "status"), "partial"))
		return;
	EACH_ROW(row, reader, document, "notes") {
		if (!text_equal(peek(reader, row, "level"), "warning") ||
		    strstr(peek(reader, row, "text") ?: "", "were lost"))
			continue;
		read_warning(reader, row, "record");
		VEC_EACH(function, &sampling->functions)
			reading_demote(&function->self, TALLY_PARTIAL, (struct reason){ 0 });
	}
}

static void read_lines(struct reader *reader, const json_t *document)
{
	read_hot_spots(reader, document, "rows", &reader->sampling->lines);
}

static void read_loops(struct reader *reader, const json_t *document)
{
	require_table(reader, document, "loops");
	EACH_ROW(row, reader, document, "loops")
		ADD(reader, &reader->saved->loops,
		    (struct hot_spot){ spot_in(reader, row, "function"),
				       reading_in(reader, row, "self", "self_low", "self_high"),
				       reading_in(reader, row, "total", "total_low", "total_high"),
				       name_in(reader, row, "limit"),
				       name_in(reader, row, "address"),
				       number_in(reader, row, "own_instructions") });
	EACH_ROW(row, reader, document, "mispredicted")
		ADD(reader, &reader->saved->mispredicts,
		    (struct hot_spot){ spot_in(reader, row, "function") });
}

static void read_loads(struct reader *reader, const json_t *document)
{
	EACH_ROW(row, reader, document, "latencies")
		ADD(reader, &reader->saved->loads,
		    (struct hot_spot){ spot_in(reader, row, "name"),
				       reading_in(reader, row, "wait", "wait_low", "wait_high"),
				       .latency = number_in(reader, row, "latency") });
}

static struct source_line line_in(struct reader *reader, const json_t *row, const char *key)
{
	return (struct source_line){ { .file = text_in(reader, row, "file"),
				       .line = small_number_in(reader, row, "line") },
				     text_in(reader, row, key),
				     reading_in(reader, row, "share", "low", "high") };
}

static void read_annotation(struct reader *reader, const json_t *document)
{
	require_table(reader, document, "functions");
	EACH_ROW(function, reader, document, "functions") {
		struct annotated annotated = { spot_in(reader, function, "name"),
					       reading_in(reader, function, "share", "low",
							  "high") };
		bool after_hint = false;
		EACH_ROW(row, reader, function, "lines")
			ADD(reader, &annotated.lines, line_in(reader, row, "source"));
		EACH_ROW(row, reader, function, "instructions") {
			struct source_line line = line_in(reader, row, "text");
			bool hint = text_equal(line.text, "pause") ||
				    text_equal(line.text, "yield") ||
				    text_equal(line.text, "wfe") || text_equal(line.text, "isb");
			/* A sample tends to fall on the instruction after the slow one. */
			if ((hint || after_hint) && reading_has_value(&line.share))
				annotated.spinning += (double)line.share.value;
			after_hint = hint;
			annotated.takes_locks |=
				role_takes_locks(role_of(peek(reader, row, "target") ?: "", NULL));
			ADD(reader, &annotated.instructions, line);
		}
		ADD(reader, &reader->saved->annotated, annotated);
	}
}

/* NULL if the file is not there, or cannot be read, which is a fault. */
static char *contents_of(struct reader *reader, struct arena *scratch, const char *name)
{
	const char *path = keep(reader, folder_file(scratch, reader->folder, name));
	struct stat status;
	size_t length;
	char *text;
	if (stat(path, &status))
		reader->fault = errno == ENOENT ? NULL : strerror(errno);
	else if (!S_ISREG(status.st_mode))
		reader->fault = "it is not a file";
	else if (status.st_size > FILE_BYTES_MAX)
		reader->fault = "it has more than a gigabyte";
	else if (!(text = host_read_all(scratch, &length, "%s", path)))
		reader->fault = strerror(errno);
	else if (strlen(text) < length)
		reader->fault = "it is not text";
	else
		return (char *)text_after(text, "\xef\xbb\xbf") ?: text;
	return NULL;
}

typedef void document_reader(struct reader *reader, const json_t *document);

/* A document with a fault leaves nothing in the saved profile. */
static void read_document(struct reader *reader, const char *text, document_reader *read)
{
	struct saved_profile before = *reader->saved;
	json_error_t why;
	size_t length = strlen(text);
	bool fits = length <= DOCUMENT_BYTES_MAX;
	json_t *document = fits ? reader->call.json_loadb(text, length, 0, &why) : NULL;
	if (!document) {
		reader->fault = fits ? "its JSON is cut short or malformed"
				     : "its JSON has more than 128 MiB";
		return;
	}
	double schema = number_in(reader, document, "schema");
	if (schema == REPORT_SCHEMA)
		read(reader, document);
	else
		reader->fault = schema > REPORT_SCHEMA ? "a newer perftally wrote it"
						       : "perftally did not write it";
	reader->call.json_delete(document);
	if (reader->fault)
		*reader->saved = before;
}

static void end_file(struct reader *reader, const char *name)
{
	if (reader->fault)
		ADD(reader, &reader->saved->damage,
		    keep(reader, arena_printf(reader->arena, "%s/%s is damaged: %s", reader->folder,
					      name, reader->fault)));
	reader->fault = NULL;
}

static void read_file(struct reader *reader, const char *name, document_reader *read)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	char *text = contents_of(reader, &scratch, name);
	if (text && read != read_moment)
		read_document(reader, text, read);
	else
		for (char *line; !reader->fault && (line = strsep(&text, "\r\n"));)
			if (*line)
				read_document(reader, line, read);
	end_file(reader, name);
}

static struct tally_error *read_stacks(struct reader *reader, const char *name)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct sampling *sampling = reader->sampling;
	struct stacks *stacks = &sampling->stacks;
	char *text = contents_of(reader, &scratch, name);
	/* Without the table of functions, nothing tells the kernel's frames from the program's. */
	if (text && sampling->event) {
		VEC_EACH(function, &sampling->functions)
			TRY(stacks_introduce(stacks, reader->arena, function->spot.function,
					     function->spot.module));
		struct tally_error *error = stacks_parse(stacks, reader->arena, text);
		if (error)
			reader->fault = keep(reader, arena_copy(reader->arena, error->cause));
		else if (stacks->weight != sampling->samples &&
			 !(fabs(stacks->weight - reader->period) <= reader->period / 1e9))
			reader->fault = "its stacks do not add up to the samples";
		tally_error_free(error);
	}
	if (reader->fault)
		stacks->weight = stacks->all.count = 0;
	end_file(reader, name);
	if (!stacks->all.count)
		VEC_EACH(function, &sampling->functions)
			if (reading_has_value(&function->self) && function->self.value > 0 &&
			    function->self.value <= 100)
				TRY(stacks_add_leaf(stacks, reader->arena, &function->spot,
						    (double)function->self.value * 1e4));
	return NULL;
}

static struct tally_error *read_sampling(struct reader *reader, struct sampling *sampling,
					 const char *functions, const char *lines,
					 const char *stacks, const char *summary)
{
	reader->sampling = sampling;
	read_file(reader, functions, read_functions);
	read_file(reader, lines, read_lines);
	read_file(reader, summary, read_summary);
	return read_stacks(reader, stacks);
}

/* The other files can do without a manifest that is there, but broken. */
static struct tally_error *read_manifest(struct reader *reader)
{
	struct saved_profile *saved = reader->saved;
	struct tally_error *error = manifest_read(&saved->manifest, reader->folder);
	if (!error || error->code != TALLY_ERROR_INVALID ||
	    !host_exists("%s/" FOLDER_MANIFEST, reader->folder) ||
	    !host_exists("%s/" FOLDER_COUNTS, reader->folder))
		return error;
	manifest_free(&saved->manifest);
	saved->manifest = (struct manifest){ 0 };
	ADD(reader, &saved->damage, keep(reader, arena_copy(reader->arena, error->cause)));
	tally_error_free(error);
	return NULL;
}

struct tally_error *saved_profile_read(struct saved_profile *saved, struct arena *arena,
				       const char *folder)
{
#define FILES_OF(name) name ".json", name "-lines.json", name ".folded", name FOLDER_SUMMARY
	struct reader reader = { .saved = saved, .arena = arena, .folder = folder };
	*saved = (struct saved_profile){ arena };
	TRY(jansson_load(&reader.call));
	TRY(read_manifest(&reader));
	read_file(&reader, FOLDER_SETUP, read_setup);
	read_file(&reader, FOLDER_COUNTS, read_counts);
	read_file(&reader, FOLDER_SYSTEM, read_system);
	read_file(&reader, FOLDER_TIMELINE, read_moment);
	read_file(&reader, FOLDER_TOPDOWN, read_topdown);
	read_file(&reader, FOLDER_LOOPS, read_loops);
	read_file(&reader, FOLDER_ANNOTATION, read_annotation);
	read_file(&reader, FOLDER_LOADS ".json", read_loads);
	TRY(read_sampling(&reader, &saved->time, FOLDER_FUNCTIONS, FOLDER_LINES, FOLDER_STACKS,
			  FOLDER_SAMPLES_SUMMARY));
	TRY(read_sampling(&reader, &saved->cause, FILES_OF(FOLDER_BOTTLENECK)));
	TRY(read_sampling(&reader, &saved->faults, FILES_OF(FOLDER_FAULTS)));
	TRY(read_sampling(&reader, &saved->switches, FILES_OF(FOLDER_SWITCHES)));
	TRY_ALLOC(!reader.out_of_memory);
	return NULL;
}

void saved_profile_free(struct saved_profile *saved)
{
	manifest_free(&saved->manifest);
	stacks_free(&saved->time.stacks);
	stacks_free(&saved->cause.stacks);
	stacks_free(&saved->faults.stacks);
	stacks_free(&saved->switches.stacks);
}

struct reading figure_named(const figure_vec *figures, const char *name)
{
	VEC_EACH(figure, figures) {
		const char *rest = text_after(figure->name, name);
		if (rest && (!*rest || *rest == ':'))
			return figure->reading;
	}
	return reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
}
