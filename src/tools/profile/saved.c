#include "tools/profile/saved.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>

#include "host/files.h"
#include "tools/profile/stack_files.h"

enum {
	MOST_OF_THE_WORK = 90, /* percent */
	FILE_BYTES_MAX = 1 << 30,
	DOCUMENT_BYTES_MAX = 128 << 20, /* parsing takes about three times that */
};

struct folder_reader {
	struct saved_profile *saved;
	struct arena *arena;
	const char *folder;
	struct saved_samples *sampling; /* that the file belongs to */
	double period;			/* of the samples in the last table of functions */
	double broken_period;		/* likewise */
};

#define ADD(row, vec, ...) DOCUMENT_PUSH((row).document, vec, __VA_ARGS__)

static void require_table(struct document_row top, const char *key)
{
	document_require(top.document, kind_in(top, key) == MEMBER_LIST,
			 "it lacks its chief table");
}

static struct spot spot_in(struct document_row row, const char *function_key)
{
	const char *module = text_in(row, "module");
	return (struct spot){
		document_keep(row.document,
			      stacks_name(row.document->arena, peek_in(row, function_key), module)),
		module ? basename(module) : NULL,
		text_in(row, "file"),
		count_in(row, "line"),
	};
}

static void read_figures(struct document_row top, const char *table, const char *key,
			 figure_vec *figures)
{
	EACH_ROW(row, top, table)
		ADD(top, figures,
		    (struct figure){ name_in(row, key), text_in(row, "unit") ?: "",
				     reading_in(row, "value", "") });
}

/*
 * A remedy can name options that only the step's own @command has. The folder keeps that command's
 * words, so only they can tell.
 */
static void read_warning(struct folder_reader *reader, struct document_row row, const char *command)
{
	const char *text = name_in(row, "text"), *remedy = text_in(row, "remedy");
	VEC_EACH(earlier, &reader->saved->warnings)
		if (text_equal(earlier->text, text))
			return;
	if (remedy && (strstr(remedy, "--") || strstr(remedy, "-F")) &&
	    !strstr(remedy, "perftally") && !strstr(remedy, "--ignore-failure") &&
	    !strstr(remedy, "--once") && !strstr(remedy, "node --"))
		remedy = document_keep(
			row.document,
			arena_printf(reader->arena, "with 'perftally %s': %s", command, remedy));
	ADD(row, &reader->saved->warnings, (struct note){ text, remedy, true });
}

static void read_warnings(struct folder_reader *reader, struct document_row top,
			  const char *command)
{
	EACH_ROW(row, top, "notes")
		if (text_equal(peek_in(row, "level"), "warning"))
			read_warning(reader, row, command);
}

static void read_setup(struct folder_reader *reader, struct document_row top)
{
	require_table(top, "checks");
	EACH_ROW(row, top, "checks")
		ADD(top, &reader->saved->checks,
		    (struct setup_check){ name_in(row, "status"), name_in(row, "check"),
					  name_in(row, "finding") });
}

static void read_counts(struct folder_reader *reader, struct document_row top)
{
	struct saved_profile *saved = reader->saved;
	figure_vec times = { 0 };
	require_table(top, "counts");
	read_figures(top, "counts", "event", &saved->counts);
	read_figures(top, "times", "event", &times);
	VEC_EACH(time, &times)
		if (figure_named(&saved->counts, time->name).status == TALLY_NOT_COUNTED)
			ADD(top, &saved->counts, *time);
	read_figures(top, "metrics", "name", &saved->metrics);
	saved->runs = count_in(top, "runs");
	read_warnings(reader, top, "stat");
}

static void read_system(struct folder_reader *reader, struct document_row top)
{
	require_table(top, "counts");
	read_figures(top, "counts", "event", &reader->saved->system);
}

static void read_moment(struct folder_reader *reader, struct document_row top)
{
	struct moment moment = { number_in(top, "time") };
	if (!(moment.seconds >= 0))
		return;
	read_figures(top, "counts", "event", &moment.counts);
	read_figures(top, "metrics", "name", &moment.metrics);
	ADD(top, &reader->saved->timeline, moment);
}

static void read_topdown(struct folder_reader *reader, struct document_row top)
{
	struct saved_profile *saved = reader->saved;
	require_table(top, "nodes");
	EACH_ROW(row, top, "nodes") {
		struct tree_node node = { name_in(row, "name"), text_in(row, "pmu"),
					  count_in(row, "level"), flag_in(row, "critical"),
					  reading_in(row, "value", "") };
		document_require(top.document, node.level && node.level <= TREE_LEVELS_MAX,
				 "a node has no level");
		ADD(top, &saved->nodes, node);
	}
	/* Of several kinds of core, the one that did most of the work. */
	EACH_ROW(row, top, "bottlenecks") {
		struct bottleneck found = { .pmu = text_in(row, "pmu"),
					    .certainty = name_in(row, "certainty"),
					    .meaning = text_in(row, "meaning"),
					    .advice = text_in(row, "advice"),
					    .work = number_in(row, "work") };
		texts_in(row, "path", &found.path);
		if (found.work > saved->bottleneck.work)
			saved->bottleneck = found;
	}
	read_warnings(reader, top, "topdown");
}

/* Of the first event only. */
static void read_hot_spots(struct document_row top, const char *table, hot_spot_vec *spots)
{
	const char *event = peek_in(row_in(top, table, 0), "event");
	EACH_ROW(row, top, table)
		if (text_equal(peek_in(row, "event"), event))
			ADD(top, spots,
			    (struct hot_spot){ spot_in(row, "name"), reading_in(row, "self", ""),
					       reading_in(row, "total", "total_") });
}

/* Each kind of core has an event of its own, and the table of functions is of one of them. */
static struct document_row event_of_functions(struct document_row top)
{
	const char *name = peek_in(row_in(top, "functions", 0), "event");
	EACH_ROW(event, top, "events")
		if (text_equal(peek_in(event, "name"), name))
			return event;
	return row_in(top, "events", 0);
}

static void warn_of_other_cores(struct folder_reader *reader, struct document_row top)
{
	const char *terms = strchr(reader->sampling->event, '/');
	double all = 0;
	EACH_ROW(event, top, "events")
		if (terms && text_equal(terms, strchr(peek_in(event, "name") ?: "", '/')))
			all += number_in(event, "period");
	if (!(100 * reader->period < MOST_OF_THE_WORK * all))
		return;
	const char *text = arena_printf(
		reader->arena,
		"functions and stacks are only those of %s, which has %.0f%% of the work",
		reader->sampling->event, 100 * reader->period / all);
	ADD(top, &reader->saved->warnings,
	    (struct note){
		    document_keep(top.document, text),
		    "keep the command to one kind of core with taskset; or 'perftally report' "
		    "on " FOLDER_SAMPLES " shows each kind",
		    true });
}

static void read_functions(struct folder_reader *reader, struct document_row top)
{
	struct saved_samples *sampling = reader->sampling;
	struct document_row event = event_of_functions(top);
	require_table(top, "functions");
	sampling->event = text_in(event, "name") ?: "samples";
	sampling->samples = count_in(event, "samples");
	reader->period = number_in(event, "period");
	reader->broken_period = number_in(event, "broken_period");
	double launcher = number_in(event, "launcher_period");
	sampling->launcher_samples = count_in(event, "launcher_samples");
	if (launcher > 0 && reader->period >= 0)
		sampling->launcher_share = launcher / (launcher + reader->period);
	read_hot_spots(top, "functions", &sampling->functions);
	if (sampling != &reader->saved->time)
		return;
	warn_of_other_cores(reader, top);
	read_warnings(reader, top, "record");
}

/* Only the recorder knows whose samples are missing. The table of functions tells of lost ones. */
static void read_summary(struct folder_reader *reader, struct document_row top)
{
	struct saved_samples *sampling = reader->sampling;
	double cpu_time = number_in(top, "cpu_time");
	sampling->cpu_time = cpu_time > 0 ? cpu_time : 0;
	if (!text_equal(peek_in(top, "status"), "partial"))
		return;
	EACH_ROW(row, top, "notes") {
		if (!text_equal(peek_in(row, "level"), "warning") ||
		    strstr(peek_in(row, "text") ?: "", "were lost"))
			continue;
		read_warning(reader, row, "record");
		sampling->is_partial = true;
		VEC_EACH(function, &sampling->functions)
			reading_demote(&function->self, TALLY_PARTIAL, (struct reason){ 0 });
	}
}

static void read_lines(struct folder_reader *reader, struct document_row top)
{
	read_hot_spots(top, "rows", &reader->sampling->lines);
}

static void read_stacks(struct folder_reader *reader, struct document_row top)
{
	require_table(top, "stacks");
	stacks_read(&reader->sampling->stacks, top);
}

static double time_in(struct document_row row, const char *key)
{
	double time = number_in(row, key);
	document_require(row.document, time >= 0, "a time is missing or negative");
	return time;
}

static void read_waits(struct folder_reader *reader, struct document_row top)
{
	struct saved_waits *waits = &reader->saved->waits;
	waits->has_wakers = flag_in(top, "has_wakers");
	waits->working = time_in(top, "working");
	waits->queued = time_in(top, "queued");
	waits->stalled = time_in(top, "stalled");
	waits->held_by_wakers = time_in(top, "held_by_wakers");
	waits->held_in_sums = time_in(top, "held_in_sums");
	waits->contended = time_in(top, "contended");
	waits->even_work = time_in(top, "even_work");
	waits->team_idle = time_in(top, "team_idle");
	EACH_ROW(row, top, "team")
		ADD(top, &waits->team, time_in(row, "work"));
}

static void read_loops(struct folder_reader *reader, struct document_row top)
{
	require_table(top, "loops");
	EACH_ROW(row, top, "loops")
		ADD(top, &reader->saved->loops,
		    (struct hot_spot){ spot_in(row, "function"), reading_in(row, "self", "self_"),
				       reading_in(row, "total", "total_"), name_in(row, "limit"),
				       name_in(row, "address"), text_in(row, "inlined"),
				       number_in(row, "own_instructions") });
	EACH_ROW(row, top, "mispredicted")
		ADD(top, &reader->saved->mispredicts,
		    (struct hot_spot){ spot_in(row, "function") });
}

static void read_loads(struct folder_reader *reader, struct document_row top)
{
	EACH_ROW(row, top, "latencies")
		ADD(top, &reader->saved->loads,
		    (struct hot_spot){ spot_in(row, "name"), reading_in(row, "wait", "wait_"),
				       .latency = number_in(row, "latency") });
}

static struct source_line line_in(struct document_row row, const char *key)
{
	return (struct source_line){ { .file = text_in(row, "file"),
				       .line = count_in(row, "line") },
				     text_in(row, key),
				     reading_in(row, "share", "") };
}

static void read_annotation(struct folder_reader *reader, struct document_row top)
{
	require_table(top, "functions");
	EACH_ROW(function, top, "functions") {
		struct annotated annotated = { spot_in(function, "name"),
					       reading_in(function, "share", "") };
		bool after_hint = false;
		EACH_ROW(row, function, "lines")
			ADD(top, &annotated.lines, line_in(row, "source"));
		EACH_ROW(row, function, "instructions") {
			struct source_line line = line_in(row, "text");
			bool hint = text_equal(line.text, "pause") ||
				    text_equal(line.text, "yield") ||
				    text_equal(line.text, "wfe") || text_equal(line.text, "isb");
			/* A sample tends to fall on the instruction after the slow one. */
			if ((hint || after_hint) && reading_has_value(&line.share))
				annotated.spinning += (double)line.share.value;
			after_hint = hint;
			annotated.takes_locks |=
				role_takes_locks(role_of(peek_in(row, "target") ?: "", NULL));
			ADD(top, &annotated.instructions, line);
		}
		ADD(top, &reader->saved->annotated, annotated);
	}
}

/* A file that is not there has neither *@text nor *@damage. */
static struct tally_error *load(struct arena *scratch, const char *path, char **text,
				const char **damage)
{
	struct stat status;
	size_t length;
	if (stat(path, &status))
		*damage = errno == ENOENT ? NULL : strerror(errno);
	else if (!S_ISREG(status.st_mode))
		*damage = "it is not a file";
	else if (status.st_size > FILE_BYTES_MAX)
		*damage = "it has more than a gigabyte";
	else if (!(*text = host_read_all(NULL, scratch, &length, "%s", path)) && errno == ENOMEM)
		return error_no_memory();
	else if (!*text || strlen(*text) < length)
		*damage = *text ? "it is not text" : strerror(errno);
	else
		*text = (char *)text_after(*text, "\xef\xbb\xbf") ?: *text;
	return NULL;
}

typedef void document_reader(struct folder_reader *reader, struct document_row top);

/* A damaged document leaves nothing in the saved profile. */
static struct tally_error *read_document(struct folder_reader *reader, const char *text,
					 document_reader *read, const char **damage)
{
	AUTO(document_close) struct document document = { 0 };
	struct saved_profile before = *reader->saved;
	size_t length = strlen(text);
	if (length > DOCUMENT_BYTES_MAX) {
		*damage = "its JSON has more than 128 MiB";
		return NULL;
	}
	TRY(document_parse(&document, reader->arena, text, length));
	if (!document.damage)
		read(reader, document.top);
	TRY_ALLOC(!document.out_of_memory);
	if ((*damage = document.damage))
		*reader->saved = before;
	return NULL;
}

static struct tally_error *read_folded(struct folder_reader *reader, char *text,
				       const char **damage)
{
	struct saved_samples *sampling = reader->sampling;
	struct stacks stacks = { 0 };
	/* Without the table of functions, nothing tells the kernel's frames from the program's. */
	if (!sampling->event)
		return NULL;
	struct tally_error *error =
		stacks_parse_folded(&stacks, reader->arena, &sampling->functions, text);
	if (error && error->code == TALLY_ERROR_INVALID) {
		*damage = arena_copy(reader->arena, error->cause);
		tally_error_free(error);
		return *damage ? NULL : error_no_memory();
	}
	TRY(error);
	/* Which of them are broken is not on record. */
	VEC_EACH(stack, &stacks.all)
		stack->broken = 100 * reader->broken_period > FEW_BROKEN * reader->period;
	if (stacks.weight == sampling->samples ||
	    fabs(stacks.weight - reader->period) <= reader->period / 1e9)
		sampling->stacks = stacks;
	else
		*damage = "its stacks do not add up to the samples";
	return NULL;
}

/* Without @read, it has folded stacks. */
static struct tally_error *read_file(struct folder_reader *reader, const char *name,
				     document_reader *read)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *path = folder_file(&scratch, reader->folder, name);
	TRY_ALLOC(path);
	char *text = NULL;
	const char *damage = NULL;
	TRY(load(&scratch, path, &text, &damage));
	if (read == read_moment) {
		for (char *line; !damage && (line = strsep(&text, "\r\n"));)
			if (*line)
				TRY(read_document(reader, line, read, &damage));
	} else if (text && !damage) {
		TRY(read ? read_document(reader, text, read, &damage)
			 : read_folded(reader, text, &damage));
	}
	if (!damage)
		return NULL;
	damage = arena_printf(reader->arena, "%s/%s is damaged: %s", reader->folder, name, damage);
	TRY_ALLOC(damage && VEC_PUSH(reader->arena, &reader->saved->damage, damage));
	return NULL;
}

static struct tally_error *read_sampling(struct folder_reader *reader,
					 struct saved_samples *sampling,
					 struct recording_files files)
{
	reader->sampling = sampling;
	TRY(read_file(reader, files.functions, read_functions));
	TRY(read_file(reader, files.lines, read_lines));
	TRY(read_file(reader, files.summary, read_summary));
	TRY(read_file(reader, files.stacks, read_stacks));
	if (!sampling->stacks.all.count)
		TRY(read_file(reader, files.folded, NULL));
	return sampling->stacks.all.count ? NULL
					  : stacks_of_functions(&sampling->stacks, reader->arena,
								&sampling->functions);
}

static struct tally_error *read_all_waits(struct folder_reader *reader)
{
	struct saved_waits *waits = &reader->saved->waits;
	TRY(read_file(reader, FOLDER_WAITS, read_waits));
	reader->sampling = &waits->stalls;
	TRY(read_file(reader, FOLDER_STALLS, read_stacks));
	reader->sampling = &waits->holders;
	TRY(read_file(reader, FOLDER_HOLDERS, read_stacks));
	reader->sampling = &waits->busiest;
	return read_file(reader, FOLDER_BUSIEST, read_stacks);
}

/* The other files can do without a manifest that is there, but broken. */
static struct tally_error *read_manifest(struct saved_profile *saved, struct arena *arena,
					 const char *folder)
{
	struct tally_error *error = manifest_read(&saved->manifest, arena, folder);
	if (!error || error->code != TALLY_ERROR_INVALID ||
	    !host_exists(NULL, "%s/" FOLDER_MANIFEST, folder) ||
	    !host_exists(NULL, "%s/" FOLDER_COUNTS, folder))
		return error;
	const char *damage = arena_copy(arena, error->cause);
	tally_error_free(error);
	TRY_ALLOC(damage && VEC_PUSH(arena, &saved->damage, damage));
	return NULL;
}

struct tally_error *saved_profile_read(struct saved_profile *saved, struct arena *arena,
				       const char *folder)
{
	struct folder_reader reader = { saved, arena, folder };
	*saved = (struct saved_profile){ 0 };
	TRY(read_manifest(saved, arena, folder));
	TRY(read_file(&reader, FOLDER_SETUP, read_setup));
	TRY(read_file(&reader, FOLDER_COUNTS, read_counts));
	TRY(read_file(&reader, FOLDER_SYSTEM, read_system));
	TRY(read_file(&reader, FOLDER_TIMELINE, read_moment));
	TRY(read_file(&reader, FOLDER_TOPDOWN, read_topdown));
	TRY(read_file(&reader, FOLDER_LOOPS, read_loops));
	TRY(read_file(&reader, FOLDER_ANNOTATION, read_annotation));
	TRY(read_file(&reader, FILES_OF("loads").functions, read_loads));
	TRY(read_all_waits(&reader));
	TRY(read_sampling(&reader, &saved->time, FILES_OF_TIME));
	TRY(read_sampling(&reader, &saved->cause, FILES_OF("bottleneck")));
	TRY(read_sampling(&reader, &saved->faults, FILES_OF("faults")));
	TRY(read_sampling(&reader, &saved->asleep, FILES_OF("asleep")));
	TRY(read_sampling(&reader, &saved->queued, FILES_OF("queued")));
	TRY(read_sampling(&reader, &saved->waking, FILES_OF("waking")));
	TRY(read_sampling(&reader, &saved->parked, FILES_OF("parked")));
	return read_sampling(&reader, &saved->switches, FILES_OF("switches"));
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
