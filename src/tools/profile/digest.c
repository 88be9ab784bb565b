#include "tools/profile/digest.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "host/storage/claims.h"
#include "host/storage/scratch.h"
#include "report/readings.h"
#include "tools/profile/store.h"

enum {
	THREAD_NAME_MAX = 15,
};

/* Where the recorded command begins in the recorder's own: after "--", or at a thread's name. */
static size_t find_command(const struct sample_sums *sums)
{
	const string_vec *words = &sums->recording.command_line;
	size_t named = words->count;
	for (size_t i = 2; i < words->count; i++) {
		if (text_equal(words->items[i], "--"))
			return MIN(named, i + 1);
		VEC_EACH(thread, &sums->threads)
			if (!strncmp(thread->name, basename(words->items[i]), THREAD_NAME_MAX))
				named = MIN(named, i);
	}
	return named;
}

/* A machine that is never idle gives no sample of the idle task. */
static bool is_of_machine(const struct sample_sums *sums)
{
	VEC_EACH(thread, &sums->threads)
		if (!thread->pid)
			return true;
	for (size_t i = find_command(sums); i--;) {
		const char *word = sums->recording.command_line.items[i];
		if (text_equal(word, "--all-cpus") || text_after(word, "-a") ||
		    text_after(word, "-ga"))
			return true;
	}
	return false;
}

static struct tally_error *save_manifest(const struct sample_store *store, const char *path)
{
	const struct recording *recording = &store->recorded.sums.recording;
	const string_vec *words = &recording->command_line;
	struct manifest manifest = { store->from.without_idling ? TARGET_CPUS : TARGET_COMMAND,
				     .recording = path };
	size_t first = find_command(&store->recorded.sums);
	if (first < words->count)
		manifest.command = (string_vec){ words->items + first, words->count - first };
	manifest.host = recording->host;
	manifest.kernel = recording->kernel_release;
	return manifest_write(&manifest, store->folder);
}

static void add_time(struct report *report, struct table *table, const char *name, double time,
		     enum tally_status status)
{
	struct reading reading = { time, .coverage = 1, .status = status };
	report_row(report, table,
		   (struct cell[]){ cell_text(name), cell_of_reading(report, &reading, "ns") });
}

/* The times that follow from the samples, in the form in which a profile has its counts. */
static struct tally_error *save_times(const struct sample_store *store)
{
	const struct column columns[] = {
		{ "event", FOR_JSON },
		{ "value", FOR_JSON,
		  PARTS(VALUE_PART(FOR_JSON), UNIT_PART(FOR_JSON), STATUS_PART(FOR_JSON)) },
	};
	const struct recorded *recorded = &store->recorded;
	double running = 0, ticked = 0;
	bool only_user = false;
	for (size_t i = 0; i < recorded->sums.recording.events.count; i++) {
		const struct recorded_event *event = &recorded->sums.recording.events.items[i];
		const struct event_total *total = &recorded->sums.totals[i];
		if (text_equal(event->name, WALL_RUNNING)) {
			running = (double)total->period;
		} else if (event->name == store->from.event && recorded_event_is_clock(event)) {
			ticked = (double)total->period;
			only_user = event->attr.exclude_kernel;
		}
	}
	AUTO(report_free) struct report report = { 0 };
	struct table *table =
		report_table(&report, (struct table){ "counts", COLUMNS(columns), FOR_JSON });
	report_field(&report, "runs", cell_number(1, 0));
	if (running || ticked)
		add_time(&report, table, "task-clock", running ?: ticked,
			 running || !only_user ? TALLY_ESTIMATED : TALLY_PARTIAL);
	if (running)
		add_time(&report, table, "wall-time",
			 (double)(store->last_time - store->first_time), TALLY_ESTIMATED);
	if (only_user && running > ticked) {
		add_time(&report, table, "user-time", ticked, TALLY_ESTIMATED);
		add_time(&report, table, "system-time", running - ticked, TALLY_ESTIMATED);
	}
	return folder_save(store->folder, FOLDER_COUNTS, &report, FORMAT_JSON);
}

static struct tally_error *save_faults(const struct sample_store *store)
{
	VEC_EACH(event, &store->recorded.events) {
		const char *name = recorded_event_name(&store->recorded, *event);
		if (name != store->from.event &&
		    (text_after(name, "page-faults") || text_after(name, "faults")))
			return store_event(store, FILES_OF("faults"), name);
	}
	return NULL;
}

static struct tally_error *fill(const char *folder, const char *path, bool *is_damaged)
{
	AUTO(sample_store_free) struct sample_store store = { 0 };
	struct recorded_choice from = { path, .without_launcher = true };
	TRY(sample_store_open(&store, folder, from));
	from.without_idling = is_of_machine(&store.recorded.sums);
	if (from.without_idling) {
		sample_store_free(&store);
		TRY(sample_store_open(&store, folder, from));
	}
	TRY(save_manifest(&store, path) ?: save_times(&store) ?: store_time(&store) ?: save_faults(&store));
	/* The code may be of another architecture, or out of reach. */
	TRY(error_ignore_unless_memory(store_annotation(&store)));
	TRY(error_ignore_unless_memory(store_loops(&store)));
	*is_damaged = store.recorded.sums.recording.damage;
	return NULL;
}

struct tally_error *digest_diagnose(struct diagnosis *made, struct arena *arena, const char *path)
{
	AUTO(scratch_folder_free) struct scratch_folder folder = { 0 };
	bool is_damaged;
	struct stat status;
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return diagnosis_make(made, arena, path);
	claim_input(path);
	TRY(scratch_folder_make(&folder));
	TRY(fill(folder.path, path, &is_damaged));
	TRY(diagnosis_make(made, arena, folder.path));
	made->folder = path;
	made->is_damaged |= is_damaged;
	return NULL;
}
