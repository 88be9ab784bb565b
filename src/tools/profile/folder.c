#include "tools/profile/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/text.h"
#include "host/storage/claims.h"
#include "host/storage/place.h"
#include "report/document.h"

#define KIND "perftally-profile"

enum {
	FOLDER_VERSION = 1,
	MANIFEST_BYTES_MAX = 16 << 20, /* it has the whole command line */
};

bool stands_for_time(const char *event)
{
	return strstr(event, "-clock") || strcasestr(event, "clk_unhalted") ||
	       (strcasestr(event, "cycles") && !strcasestr(event, "stall"));
}

const char *step_state_name(enum step_state state)
{
	return state == STEP_DONE ? "done" : state == STEP_SKIPPED ? "skipped" : "failed";
}

const char *target_name(enum target_kind target)
{
	return target == TARGET_COMMAND ? "command"
	       : target == TARGET_TASKS ? "processes"
					: "machine";
}

const char *folder_file(struct arena *arena, const char *folder, const char *name)
{
	size_t length = strlen(folder);
	return arena_printf(arena, "%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/",
			    name);
}

struct tally_error *folder_compose(const char *folder, const char *name, output_composer *compose,
				   void *context)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(output_free) struct output output = { 0 };
	const char *path = folder_file(&scratch, folder, name);
	TRY_ALLOC(path);
	TRY(output_to_file(&output, path, OUTPUT_REPLACE));
	return output_compose(&output, compose, context);
}

struct tally_error *folder_save(const char *folder, const char *name, const struct report *report,
				enum format format)
{
	return folder_compose(folder, name, rendering_compose,
			      &(struct rendering){ report, { format } });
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
	report_field(&report, "target", cell_text(target_name(manifest->target)));
	report_field(&report, "processes", cell_text(manifest->processes));
	report_field(&report, "process", cell_text(manifest->process));
	report_field(&report, "children_left_out", cell_text(manifest->children));
	report_field(&report, "recording", cell_text(manifest->recording));
	report_field(&report, "command", cell_list(&manifest->command));
	report_field(&report, "started", cell_text(manifest->started));
	report_field(&report, "host", cell_text(manifest->host));
	report_field(&report, "cpu", cell_text(manifest->cpu));
	report_field(&report, "kernel", cell_text(manifest->kernel));
	report_field(&report, "cpus", cell_number(manifest->cpus, 0));
	report_field(&report, "runs", cell_number(manifest->runs, 0));
	report_field(&report, "exit_status", cell_number(manifest->exit_status, 0));
	report_field(&report, "interrupted", cell_boolean(manifest->interrupted));
	report_field(&report, "failed_after_samples", cell_boolean(manifest->failed_after_samples));
	report_field(&report, "other_work", cell_text(manifest->other_work));
	if (manifest->variables.count)
		report_field(&report, "variables", cell_list(&manifest->variables));
	struct table *table =
		report_table(&report, (struct table){ "steps", COLUMNS(columns), FOR_JSON });
	VEC_EACH(step, &manifest->steps)
		report_row(&report, table,
			   (struct cell[]){
				   cell_text(step->name), cell_text(step_state_name(step->state)),
				   cell_text(step->reason), cell_text(step->remedy),
				   cell_boolean(step->needless), cell_number(step->runs, 0) });
	return folder_save(folder, FOLDER_MANIFEST, &report, FORMAT_JSON);
}

static struct tally_error *no_profile(const char *folder, const char *why)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "'%.200s' is no profile: %s", folder, why),
		"name a folder that 'perftally profile' has made");
}

static struct manifest manifest_in(struct document_row top)
{
	struct manifest manifest = {
		.processes = text_in(top, "processes"),
		.process = text_in(top, "process"),
		.children = text_in(top, "children_left_out"),
		.recording = text_in(top, "recording"),
		.started = text_in(top, "started"),
		.host = text_in(top, "host"),
		.cpu = text_in(top, "cpu"),
		.kernel = text_in(top, "kernel"),
		.cpus = count_in(top, "cpus"),
		.runs = count_in(top, "runs"),
		.exit_status = (int)count_in(top, "exit_status"),
		.interrupted = flag_in(top, "interrupted"),
		.failed_after_samples = flag_in(top, "failed_after_samples"),
		.other_work = text_in(top, "other_work"),
	};
	texts_in(top, "variables", &manifest.variables);
	for (enum target_kind kind = TARGET_TASKS; kind <= TARGET_CPUS; kind++)
		if (text_equal(peek_in(top, "target"), target_name(kind)))
			manifest.target = kind;
	texts_in(top, "command", &manifest.command);
	DOCUMENT_PUSH(top.document, &manifest.command, NULL);
	manifest.command.count--;
	EACH_ROW(row, top, "steps") {
		struct step_record step = { text_in(row, "name") ?: "", STEP_DONE,
					    text_in(row, "reason"),	text_in(row, "remedy"),
					    flag_in(row, "needless"),	count_in(row, "runs") };
		while (step.state != STEP_FAILED &&
		       !text_equal(peek_in(row, "state"), step_state_name(step.state)))
			step.state++;
		DOCUMENT_PUSH(top.document, &manifest.steps, step);
	}
	return manifest;
}

struct tally_error *manifest_read(struct manifest *manifest, struct arena *arena,
				  const char *folder)
{
	AUTO(document_close) struct document document = { 0 };
	struct stat status;
	const char *path = folder_file(arena, folder, FOLDER_MANIFEST);
	TRY_ALLOC(path);
	if (stat(folder, &status) || (stat(path, &status) && errno != ENOENT))
		return error_system(errno, "cannot read a profile in '%.200s'", folder);
	if (!S_ISREG(status.st_mode))
		return no_profile(folder, "it has no " FOLDER_MANIFEST);
	TRY(document_read(&document, arena, path, MANIFEST_BYTES_MAX));
	if (!text_equal(peek_in(document.top, "kind"), KIND))
		return no_profile(folder, "its " FOLDER_MANIFEST " is not perftally's");
	if (count_in(document.top, "version") > FOLDER_VERSION)
		return error_new(TALLY_ERROR_UNSUPPORTED, "'%.200s' is from a newer perftally",
				 folder);
	*manifest = manifest_in(document.top);
	TRY_ALLOC(!document.out_of_memory);
	return NULL;
}

static struct tally_error *check_contents(struct folder *folder)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct manifest earlier;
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
	return folder->has_earlier ? manifest_read(&earlier, &scratch, folder->path) : NULL;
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

struct tally_error *folder_open(struct folder *folder)
{
	const char *path = folder->path;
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

static const char files[][24] = {
	FOLDER_PAGE,	    FOLDER_FINDINGS,	  FOLDER_MANIFEST,    FOLDER_SETUP,
	FOLDER_COUNTS,	    FOLDER_SYSTEM,	  FOLDER_TIMELINE,    FOLDER_TOPDOWN,
	NAMES_OF_TIME,	    FOLDER_ANNOTATION,	  FOLDER_LOOPS,	      NAMES_OF("bottleneck"),
	NAMES_OF("faults"), NAMES_OF("switches"), NAMES_OF("loads"),  NAMES_OF("asleep"),
	NAMES_OF("queued"), NAMES_OF("waking"),	  NAMES_OF("parked"), FOLDER_WAITS,
	FOLDER_STALLS,	    FOLDER_HOLDERS,	  FOLDER_BUSIEST,     FOLDER_RETAKE,
};

void folder_claim(const char *path)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (!text_equal(files[i], FOLDER_PAGE) && !text_equal(files[i], FOLDER_FINDINGS))
			claim_input(folder_file(&scratch, path, files[i]));
}

struct tally_error *folder_spare_inputs(const struct folder *folder, char *const *argv)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	for (size_t i = 0; folder->has_earlier && i < COUNT_OF(files); i++) {
		struct stat file;
		const char *path = folder_file(&scratch, folder->path, files[i]);
		TRY_ALLOC(path);
		if (lstat(path, &file) == 0)
			TRY(claims_check_mention(argv, &file, path, "profile"));
	}
	return NULL;
}

/* With what a recorder that failed left beside it. */
struct tally_error *folder_remove(const struct folder *folder, const char *name)
{
	char partial[NAME_MAX];
	snprintf(partial, sizeof(partial), "%.200s" OUTPUT_PARTIAL, name);
	unlinkat(folder->lock, partial, 0);
	if (unlinkat(folder->lock, name, 0) && errno != ENOENT)
		return error_system(errno, "cannot remove %s from '%.200s'", name, folder->path);
	return NULL;
}

struct tally_error *folder_rename(const struct folder *folder, const char *name,
				  const char *new_name)
{
	return renameat(folder->lock, name, folder->lock, new_name)
		       ? error_system(errno, "cannot replace %s in '%.200s'", new_name,
				      folder->path)
		       : NULL;
}

struct tally_error *folder_clear(struct folder *folder, const char *kept)
{
	/* Some file systems have no modes. */
	if (kept)
		fchmod(folder->lock, 0700);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (!text_equal(files[i], kept) && !text_equal(files[i], FOLDER_MANIFEST))
			TRY(folder_remove(folder, files[i]));
	folder->has_earlier = false;
	return NULL;
}

void folder_abandon(struct folder *folder)
{
	if (folder->has_earlier)
		return;
	/* Files without a manifest would be taken for the user's, and bar the next profile. */
	struct tally_error *error = folder_clear(folder, NULL);
	if (!error)
		unlinkat(folder->lock, FOLDER_MANIFEST, 0);
	tally_error_free(error);
	if (folder->made)
		rmdir(folder->path);
}

void folder_close(struct folder *folder)
{
	if (folder->lock)
		release_descriptor(&folder->lock);
}
