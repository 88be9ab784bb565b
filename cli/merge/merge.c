/* perftally merge: its options, and the files that it is given. */
#include "cli/merge/merge.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "cli/common/recorded.h"
#include "host/storage/claims.h"
#include "tools/profile/folder.h"

enum {
	OPTION_TOP = OPTION_LONG_ONLY,
	OPTION_BY,
	OPTION_LATEST,
	OPTION_CPU_MODEL,
	OPTION_MIX_CPUS,
	OPTION_STRICT,

	USUAL_TOP = 5,
};

static const struct option_spec options[] = {
	{ OPTION_TOP, "top", "N", "show the N slowest ranks and hosts, or all with 0 (5)" },
	{ OPTION_BY, "by", "EVENT", "the slowest are those with the most of EVENT (wall-time)" },
	{ OPTION_LATEST, "latest", NULL, "leave out what earlier jobs have left in the folder" },
	{ OPTION_CPU_MODEL, "cpu-model", "ID", "merge only the ranks that ran on this model" },
	{ OPTION_MIX_CPUS, "mix-cpus", NULL, "add up the counts of different CPU models" },
	{ OPTION_STRICT, "strict", NULL, "exit with 125 unless every count is exact" },
	REPORT_OPTIONS,
};

static void merge_job_free(struct merge_job *job)
{
	report_free(&job->report);
	selection_free(&job->selection);
	parts_free(&job->parts);
	delivery_free(&job->delivery);
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct merge_job *job = state;
	switch (option->id) {
	case OPTION_TOP:
		return option_number(option, argument, 0, UINT32_MAX, &job->top);
	case OPTION_BY:
	case OPTION_CPU_MODEL:
		*(option->id == OPTION_BY ? &job->by : &job->choice.cpu) = argument;
		return NULL;
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(&job->delivery, option, argument);
	default:
		job->choice.latest |= option->id == OPTION_LATEST;
		job->choice.mix_cpus |= option->id == OPTION_MIX_CPUS;
		job->strict |= option->id == OPTION_STRICT;
		return NULL;
	}
}

/* One bad file among thousands must not cost the rest. */
static struct tally_error *read_file(struct merge_job *job, const char *path)
{
	struct arena *arena = &job->parts.arena;
	struct tally_error *error = parts_read_file(&job->parts, path);
	if (!error)
		claim_input(path);
	if (!error || error->code == TALLY_ERROR_MEMORY)
		return error;
	const char *cause = arena_printf(arena, "%s%s%s", error->cause, error->remedy ? "; " : "",
					 error->remedy ?: "");
	bool foreign = error->code == TALLY_ERROR_UNSUPPORTED && !error->system_error;
	tally_error_free(error);
	TRY_ALLOC(cause && VEC_PUSH(arena, foreign ? &job->foreign : &job->damage, cause));
	return NULL;
}

static int by_name(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* The file to read for @entry, or NULL: a rank's profile is a folder, with its counts inside. */
static struct tally_error *file_behind(struct arena *arena, const char *folder,
				       const struct dirent *entry, const char **path)
{
	const char *name = entry->d_name;
	bool is_json = text_equal_any_case(strrchr(name, '.') ?: "", ".json");
	struct stat file;
	*path = NULL;
	if (*name == '.' || (!is_json && (entry->d_type == DT_REG || !text_after(name, "rank-"))))
		return NULL;
	const char *found = folder_file(arena, folder, name);
	TRY_ALLOC(found && (is_json || (found = folder_file(arena, found, FOLDER_COUNTS))));
	if ((is_json && entry->d_type == DT_REG) ||
	    (stat(found, &file) ? is_json : S_ISREG(file.st_mode)))
		*path = found;
	return NULL;
}

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

static struct tally_error *read_operand(struct merge_job *job, const char *operand)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(close_folder) DIR *folder = opendir(operand);
	if (!folder)
		return errno == ENOTDIR ? read_file(job, operand)
					: error_system(errno, "cannot read %.200s", operand);
	/* The other files of a profile are of the same run, or of the whole system. */
	if (faccessat(dirfd(folder), FOLDER_MANIFEST, F_OK, 0) == 0 &&
	    faccessat(dirfd(folder), FOLDER_COUNTS, F_OK, 0) == 0) {
		const char *counts = folder_file(&scratch, operand, FOLDER_COUNTS);
		TRY_ALLOC(counts);
		return read_file(job, counts);
	}
	string_vec paths = { 0 };
	for (const struct dirent *entry; errno = 0, entry = readdir(folder);) {
		const char *path;
		TRY(file_behind(&scratch, operand, entry, &path));
		TRY_ALLOC(!path || VEC_PUSH(&scratch, &paths, path));
	}
	if (errno)
		return error_system(errno, "cannot read %.200s", operand);
	if (!paths.count)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "%.200s has no JSON files", operand),
			"mpirun ... perftally stat -o FOLDER/ -- PROGRAM writes them, "
			"unless --format, -x or -j asks for something else");
	VEC_SORT(&paths, by_name);
	VEC_EACH(path, &paths)
		TRY(read_file(job, *path));
	return NULL;
}

static struct tally_error *nothing_to_merge(const struct merge_job *job)
{
	const string_vec *causes = job->damage.count ? &job->damage : &job->foreign;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "nothing to merge: %s", causes->items[0]),
		"merge takes what stat and topdown write with --format json");
}

static int status_of(const struct merge_job *job)
{
	bool damaged = job->damage.count || job->selection.duplicates.count, inexact = false;
	for (unsigned pass = 0; pass < job->selection.passes; pass++)
		damaged |= job->selection.rolls[pass].missing.count > 0;
	VEC_EACH(total, &job->totals)
		inexact |= total->sum.status != TALLY_EXACT && !merge_is_by_ticks(total);
	return job->strict && (damaged || inexact) ? EXIT_OWN_FAILURE : damaged ? EXIT_DAMAGED : 0;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(merge_job_free) struct merge_job job = { .top = USUAL_TOP };
	char **operands;
	TRY(options_parse(&merge_command, argc, argv, take_option, &job, &operands));
	if (!*operands)
		return usage_error(&merge_command, "no folder or files to merge");
	TRY(delivery_open(&job.delivery, STDOUT_FILENO));
	for (char **operand = operands; *operand; operand++)
		TRY(read_operand(&job, *operand));
	if (!job.parts.all.count)
		return nothing_to_merge(&job);
	TRY(selection_make(&job.selection, &job.parts, job.choice));
	TRY(sum_up(&job.totals, &job.parts, &job.selection));
	TRY(merge_add_tables(&job));
	TRY(merge_add_notes(&job));
	TRY(delivery_send(&job.delivery, &job.report));
	ending->status = status_of(&job);
	return NULL;
}

const struct command merge_command = {
	"merge",	  "FOLDER | FILE...", "Join the results of ranks, hosts and passes",
	OPTIONS(options), .run = run,
};
