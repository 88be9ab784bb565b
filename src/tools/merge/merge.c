#include "tools/merge/merge.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "host/storage/claims.h"
#include "report/complaints.h"
#include "tools/profile/folder.h"

void merge_result_free(struct merge_result *result)
{
	selection_free(&result->selection);
	parts_free(&result->parts);
}

/* One bad file among thousands must not cost the rest. */
static struct tally_error *read_file(struct merge_result *result, const char *path)
{
	struct arena *arena = &result->parts.arena;
	struct tally_error *error = parts_read_file(&result->parts, path);
	if (!error)
		claim_input(path);
	if (!error || error->code == TALLY_ERROR_MEMORY)
		return error;
	const char *cause = arena_printf(arena, "%s%s%s", error->cause, error->remedy ? "; " : "",
					 error->remedy ?: "");
	bool foreign = error->code == TALLY_ERROR_UNSUPPORTED && !error->system_error;
	tally_error_free(error);
	TRY_ALLOC(cause && VEC_PUSH(arena, foreign ? &result->foreign : &result->damage, cause));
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

static struct tally_error *read_operand(struct merge_result *result, const char *operand)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(close_folder) DIR *folder = opendir(operand);
	if (!folder)
		return errno == ENOTDIR ? read_file(result, operand)
					: error_system(errno, "cannot read %.200s", operand);
	/* The other files of a profile are of the same run, or of the whole system. */
	if (faccessat(dirfd(folder), FOLDER_MANIFEST, F_OK, 0) == 0 &&
	    faccessat(dirfd(folder), FOLDER_COUNTS, F_OK, 0) == 0) {
		const char *counts = folder_file(&scratch, operand, FOLDER_COUNTS);
		TRY_ALLOC(counts);
		return read_file(result, counts);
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
		TRY(read_file(result, *path));
	return NULL;
}

static struct tally_error *choose_measure(struct merge_result *result, const char *by)
{
	AUTO(report_free) struct report texts = { 0 };
	string_vec names = { 0 };
	VEC_EACH(total, &result->totals) {
		if (!total->valued)
			continue;
		if (text_equal_any_case(total_measure_name(total), by ?: "wall-time")) {
			result->measure = total;
			return NULL;
		}
		names_add(&texts, &names, total_measure_name(total));
	}
	if (!by)
		return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "--by: the results have no value of '%.80s'", by),
		"they have %s", names.count ? names_list(&texts, &names) : "none at all");
}

static int by_value(const void *left, const void *right)
{
	const struct contribution *a = left, *b = right;
	return ORDER_OF(b->reading.value, a->reading.value)
		       ?: ORDER_OF(a->part->rank, b->part->rank);
}

static struct tally_error *find_slowest(struct merge_result *result)
{
	AUTO(lookup_free) struct lookup places = { 0 };
	contribution_vec *ranks = &result->slowest_ranks, *hosts = &result->slowest_hosts;
	TRY(total_by_rank(result->measure, &result->parts, &result->selection, ranks));
	VEC_EACH(rank, ranks) {
		uint32_t place;
		if (!rank->part->host)
			continue;
		TRY_ALLOC(lookup_number(&places, (uintptr_t)rank->part->host, 0, &place));
		if (place >= hosts->count) {
			TRY_ALLOC(VEC_PUSH(&result->parts.arena, hosts, *rank));
			continue;
		}
		struct contribution *host = &hosts->items[place];
		host->reading = reading_sum(&host->reading, &rank->reading);
		host->ranks++;
	}
	VEC_EACH(host, hosts)
		host->reading.value /= host->ranks;
	VEC_SORT(ranks, by_value);
	VEC_SORT(hosts, by_value);
	return NULL;
}

struct tally_error *merge_run(const struct merge_request *request, struct merge_result *result)
{
	struct selection *selection = &result->selection;
	for (char *const *operand = request->operands; *operand; operand++)
		TRY(read_operand(result, *operand));
	const string_vec *causes = result->damage.count ? &result->damage : &result->foreign;
	if (!result->parts.all.count)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "nothing to merge: %s", causes->items[0]),
			"merge takes what stat and topdown write with --format json");
	TRY(selection_make(selection, &result->parts, request->choice));
	TRY(sum_up(&result->totals, &result->parts, selection));
	result->incomplete = result->damage.count || selection->duplicates.count;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		result->incomplete |= selection->rolls[pass].missing.count > 0;
	VEC_EACH(total, &result->totals)
		result->inexact |= total->sum.status != TALLY_EXACT && !total_is_by_ticks(total);
	TRY(choose_measure(result, request->by));
	return result->measure ? find_slowest(result) : NULL;
}
