#include "tools/profile/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"
#include "host/storage/claims.h"
#include "host/storage/output.h"
#include "host/storage/place.h"
#include "report/jansson.h"
#include "report/render.h"

#define KIND "perftally-profile"

const char *step_state_name(enum step_state state)
{
	return state == STEP_DONE ? "done" : state == STEP_SKIPPED ? "skipped" : "failed";
}

const char *folder_file(struct arena *arena, const char *folder, const char *name)
{
	size_t length = strlen(folder);
	return arena_printf(arena, "%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/",
			    name);
}

void manifest_free(struct manifest *manifest)
{
	arena_free(&manifest->arena);
}

const struct step_record *manifest_step(const struct manifest *manifest, const char *name)
{
	VEC_EACH(step, &manifest->steps)
		if (text_equal(step->name, name))
			return step;
	return NULL;
}

static struct tally_error *compose_json(void *report, FILE *out)
{
	return report_render(report, (struct style){ .format = FORMAT_JSON }, out);
}

struct tally_error *manifest_write(const struct manifest *manifest, const char *folder)
{
	static const struct column columns[] = {
		{ "name", FOR_JSON },	{ "state", FOR_JSON },	  { "reason", FOR_JSON },
		{ "remedy", FOR_JSON }, { "needless", FOR_JSON }, { "runs", FOR_JSON },
	};
	AUTO(report_free) struct report report = { 0 };
	report_field(&report, "kind", cell_text(KIND));
	report_field(&report, "version", cell_number(FOLDER_VERSION, 0));
	report_field(&report, "command", cell_list(&manifest->command));
	report_field(&report, "started", cell_text(manifest->started));
	report_field(&report, "host", cell_text(manifest->host));
	report_field(&report, "cpu", cell_text(manifest->cpu));
	report_field(&report, "kernel", cell_text(manifest->kernel));
	report_field(&report, "cpus", cell_number(manifest->cpus, 0));
	report_field(&report, "runs", cell_number(manifest->runs, 0));
	report_field(&report, "exit_status", cell_number(manifest->exit_status, 0));
	report_field(&report, "interrupted", cell_boolean(manifest->interrupted));
	if (manifest->has_pressure)
		report_field(&report, "cpu_pressure", cell_number(manifest->cpu_pressure, 0));
	struct table *table =
		report_table(&report, (struct table){ "steps", COLUMNS(columns), FOR_JSON });
	VEC_EACH(step, &manifest->steps)
		report_row(&report, table,
			   (struct cell[]){
				   cell_text(step->name), cell_text(step_state_name(step->state)),
				   cell_text(step->reason), cell_text(step->remedy),
				   cell_boolean(step->needless), cell_number(step->runs, 0) });

	AUTO(output_free) struct output output = { 0 };
	const char *path = folder_file(&report.arena, folder, FOLDER_MANIFEST);
	TRY_ALLOC(path);
	TRY(output_to_file(&output, path, OUTPUT_REPLACE));
	return output_compose(&output, compose_json, &report);
}

struct reader {
	struct jansson call;
	struct arena *arena;
	bool out_of_memory;
};

static const char *copy_text(struct reader *reader, const json_t *value)
{
	const char *text = reader->call.json_string_value(value),
		   *copy = text ? arena_copy(reader->arena, text) : NULL;
	reader->out_of_memory |= text && !copy;
	return copy;
}

static const char *text_in(struct reader *reader, const json_t *object, const char *key)
{
	return copy_text(reader, reader->call.json_object_get(object, key));
}

static unsigned count_in(struct reader *reader, const json_t *object, const char *key)
{
	double number = reader->call.json_number_value(reader->call.json_object_get(object, key));
	return number >= 0 && number <= INT_MAX ? (unsigned)number : 0;
}

static bool flag_in(struct reader *reader, const json_t *object, const char *key)
{
	const json_t *value = reader->call.json_object_get(object, key);
	return json_is_true(value);
}

static struct tally_error *no_profile(const char *folder, const char *why)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "'%.200s' is no profile: %s", folder, why),
		"name a folder that 'perftally profile' has made");
}

static struct tally_error *read_document(struct reader *reader, const json_t *document,
					 const char *folder, struct manifest *manifest)
{
	const struct jansson *call = &reader->call;
	if (!text_equal(text_in(reader, document, "kind"), KIND))
		return no_profile(folder, "its " FOLDER_MANIFEST " is not perftally's");
	if (count_in(reader, document, "version") > FOLDER_VERSION)
		return error_new(TALLY_ERROR_UNSUPPORTED, "'%.200s' is from a newer perftally",
				 folder);
	manifest->started = text_in(reader, document, "started");
	manifest->host = text_in(reader, document, "host");
	manifest->cpu = text_in(reader, document, "cpu");
	manifest->kernel = text_in(reader, document, "kernel");
	manifest->cpus = count_in(reader, document, "cpus");
	manifest->runs = count_in(reader, document, "runs");
	manifest->exit_status = (int)count_in(reader, document, "exit_status");
	manifest->interrupted = flag_in(reader, document, "interrupted");
	const json_t *pressure = call->json_object_get(document, "cpu_pressure");
	double waited = call->json_number_value(pressure);
	manifest->has_pressure = json_is_number(pressure) && waited >= 0 && waited < 0x1p63;
	manifest->cpu_pressure = manifest->has_pressure ? (uint64_t)waited : 0;

	const json_t *words = call->json_object_get(document, "command"),
		     *steps = call->json_object_get(document, "steps"), *item;
	for (size_t i = 0; (item = call->json_array_get(words, i)); i++)
		TRY_ALLOC(
			VEC_PUSH(reader->arena, &manifest->command, copy_text(reader, item) ?: ""));
	for (size_t i = 0; (item = call->json_array_get(steps, i)); i++) {
		struct step_record step = { .name = text_in(reader, item, "name") ?: "",
					    .reason = text_in(reader, item, "reason"),
					    .remedy = text_in(reader, item, "remedy"),
					    .needless = flag_in(reader, item, "needless"),
					    .runs = count_in(reader, item, "runs") };
		const char *state = text_in(reader, item, "state");
		while (step.state != STEP_FAILED && !text_equal(state, step_state_name(step.state)))
			step.state++;
		TRY_ALLOC(VEC_PUSH(reader->arena, &manifest->steps, step));
	}
	TRY_ALLOC(!reader->out_of_memory);
	return NULL;
}

struct tally_error *manifest_read(struct manifest *manifest, const char *folder)
{
	struct reader reader = { .arena = &manifest->arena };
	struct stat status;
	const char *path = folder_file(reader.arena, folder, FOLDER_MANIFEST);
	TRY_ALLOC(path);
	TRY(jansson_load(&reader.call));
	if (stat(folder, &status) || (stat(path, &status) && errno != ENOENT))
		return error_system(errno, "cannot read a profile in '%.200s'", folder);
	if (!S_ISREG(status.st_mode))
		return no_profile(folder, "it has no " FOLDER_MANIFEST);
	json_t *document;
	TRY(jansson_read(&reader.call, path, MANIFEST_BYTES_MAX, &document));
	struct tally_error *error = read_document(&reader, document, folder, manifest);
	reader.call.json_delete(document);
	return error;
}

static struct tally_error *check_contents(struct folder *folder)
{
	AUTO(manifest_free) struct manifest earlier = { 0 };
	struct stat status;
	DIR *listing = fstat(folder->lock, &status) ? NULL : opendir(folder->path);
	if (!listing)
		return error_system(errno, "cannot read '%.200s'", folder->path);
	for (struct dirent *entry; !folder->has_earlier && (entry = readdir(listing));)
		folder->has_earlier =
			!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..");
	closedir(listing);
	/* Its owner could read what the recordings hold, and put links in place of the files. */
	if (!folder->made && status.st_uid != geteuid())
		return error_new(TALLY_ERROR_DENIED, "'%.200s' belongs to another user",
				 folder->path);
	return folder->has_earlier ? manifest_read(&earlier, folder->path) : NULL;
}

/* Not the folders above it. */
static bool make_folder(const char *path)
{
	char trimmed[PATH_MAX];
	size_t length = strlen(path);
	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(trimmed, sizeof(trimmed), "%.*s", (int)length, path);
	AUTO(place_free) struct place place;
	return place_find(&place, trimmed) && mkdirat(place.folder, place.name, 0700) == 0;
}

struct tally_error *folder_open(struct folder *folder, const char *path)
{
	*folder = (struct folder){ path, .lock = -1, .made = make_folder(path) };
	struct tally_error *error;
	if (!folder->made && errno != EEXIST)
		error = error_system(errno, "cannot make the folder '%.200s'", path);
	else if ((folder->lock = place_open_folder(path)) < 0)
		error = error_system(errno, "cannot put a profile in '%.200s'", path);
	else if (flock(folder->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		error = error_new(TALLY_ERROR_INVALID, "another profile is being made in '%.200s'",
				  path);
	else
		error = check_contents(folder);
	return error ? error_advise(place_explain(error), "name a new folder with -o") : NULL;
}

#define RECORDING(name)                                                                            \
	name ".data", name ".json", name "-lines.json", name ".folded", name FOLDER_SUMMARY
static const char step_files[][24] = {
	FOLDER_SETUP,
	FOLDER_COUNTS,
	FOLDER_SYSTEM,
	FOLDER_TIMELINE,
	FOLDER_TOPDOWN,
	FOLDER_SAMPLES,
	FOLDER_SAMPLES_SUMMARY,
	FOLDER_FUNCTIONS,
	FOLDER_LINES,
	FOLDER_STACKS,
	FOLDER_ANNOTATION,
	FOLDER_LOOPS,
	RECORDING(FOLDER_BOTTLENECK),
	RECORDING(FOLDER_FAULTS),
	RECORDING(FOLDER_SWITCHES),
	RECORDING(FOLDER_LOADS),
};

void folder_claim(const char *path)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	claim_input(folder_file(&scratch, path, FOLDER_MANIFEST));
	for (size_t i = 0; i < COUNT_OF(step_files); i++)
		claim_input(folder_file(&scratch, path, step_files[i]));
}

static struct tally_error *spare_file(const struct folder *folder, const char *name,
				      char *const *argv)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct stat file;
	const char *path = folder_file(&scratch, folder->path, name);
	TRY_ALLOC(path);
	return lstat(path, &file) ? NULL : claims_check_mention(argv, &file, path, "profile");
}

struct tally_error *folder_spare_inputs(const struct folder *folder, char *const *argv)
{
	if (!folder->has_earlier)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(step_files); i++)
		TRY(spare_file(folder, step_files[i], argv));
	TRY(spare_file(folder, FOLDER_MANIFEST, argv));
	TRY(spare_file(folder, FOLDER_FINDINGS, argv));
	return spare_file(folder, FOLDER_PAGE, argv);
}

/* With what a recorder that failed left beside it. */
static struct tally_error *remove_file(const struct folder *folder, const char *name)
{
	char partial[NAME_MAX];
	snprintf(partial, sizeof(partial), "%.200s" OUTPUT_PARTIAL, name);
	unlinkat(folder->lock, partial, 0);
	if (unlinkat(folder->lock, name, 0) && errno != ENOENT)
		return error_system(errno, "cannot remove %s from '%.200s'", name, folder->path);
	return NULL;
}

struct tally_error *folder_clear(struct folder *folder, const char *kept)
{
	/* Some file systems have no modes. */
	fchmod(folder->lock, 0700);
	for (size_t i = 0; i < COUNT_OF(step_files); i++)
		if (!text_equal(step_files[i], kept))
			TRY(remove_file(folder, step_files[i]));
	TRY(remove_file(folder, FOLDER_PAGE));
	TRY(remove_file(folder, FOLDER_FINDINGS));
	folder->has_earlier = false;
	return NULL;
}

void folder_abandon(const struct folder *folder)
{
	if (folder->has_earlier)
		return;
	/* Files without a manifest would be taken for the user's, and bar the next profile. */
	struct tally_error *error = NULL;
	for (size_t i = 0; i < COUNT_OF(step_files) && !error; i++)
		error = remove_file(folder, step_files[i]);
	if (!error)
		unlinkat(folder->lock, FOLDER_MANIFEST, 0);
	tally_error_free(error);
	if (folder->made)
		rmdir(folder->path);
}

void folder_close(struct folder *folder)
{
	if (folder->path)
		release_descriptor(&folder->lock);
}
