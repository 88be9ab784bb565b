#include "cli/common/ranks.h"

#include <ctype.h>
#include <sys/stat.h>
#include <time.h>

#include "report/escape.h"

/*
 * The last number in @path, or UINT64_MAX. The rank with that number keeps the name: a script may
 * have given each its own, and of ranks that share one, only one can be that.
 */
static uint64_t owner_of(const char *path)
{
	const char *start = strchr(path, '\0');
	while (start > path && !isdigit((unsigned char)start[-1]))
		start--;
	while (start > path && isdigit((unsigned char)start[-1]))
		start--;
	return isdigit((unsigned char)*start) ? strtoull(start, NULL, 10) : UINT64_MAX;
}

static bool is_stream(const char *path)
{
	struct stat file;
	return text_equal(path, "-") || text_after(path, "/dev/std") ||
	       text_after(path, "/dev/fd/") || text_after(path, "/proc/") ||
	       (stat(path, &file) == 0 && !S_ISREG(file.st_mode));
}

struct tally_error *membership_own_path(const struct membership *member, struct arena *arena,
					const char *ending, const char **path, bool *in_folder)
{
	const char *given = *path;
	struct stat file;
	if (!is_member(member) || !given || !*given)
		return NULL;
	if (strchr(given, '\0')[-1] == '/' || (stat(given, &file) == 0 && S_ISDIR(file.st_mode))) {
		if (in_folder)
			*in_folder = true;
		return membership_enter_folder(member, arena, ending, path);
	}
	uint64_t owner = owner_of(given);
	if (!rank_has_peers(&member->rank) || owner == member->rank.index || is_stream(given))
		return NULL;
	const char *name = basename(given), *dot = strrchr(name + 1, '.') ?: strchr(name, '\0');
	TRY_ALLOC(*path = arena_printf(arena, "%.*s.rank-%u%s", (int)(dot - given), given,
				       member->rank.index, dot));
	if (member->rank.index != (owner == 0))
		return NULL;
	AUTO(memstream_free) struct memstream draft = { 0 };
	TRY_ALLOC(memstream_open(&draft));
	fputs("note: ranks cannot share a file, so each adds its number, as in ", draft.stream);
	escape_write(*path, ESCAPE_TERMINAL, draft.stream);
	fputs("; -o FOLDER/ gathers them\n", draft.stream);
	tally_error_free(
		output_write_memory(&(struct output){ .name = "", .fd = STDERR_FILENO }, &draft));
	return NULL;
}

struct tally_error *membership_deliver(const struct membership *member, struct arena *arena,
				       struct delivery *delivery, const char *ending)
{
	static const char endings[][6] = { ".txt", ".json", ".csv", ".md", ".html" };
	if (!is_member(member))
		return NULL;
	enum format format = delivery->format_chosen ? delivery->format : FORMAT_JSON;
	delivery->member = member;
	TRY(membership_own_path(member, arena, ending ?: endings[format], &delivery->path,
				&delivery->in_folder));
	if (delivery->in_folder && !ending)
		delivery->format = format;
	return NULL;
}

void await_other_ranks(void)
{
	struct rank rank = host_rank();
	if (rank_has_peers(&rank))
		nanosleep(&(struct timespec){ .tv_sec = 1 }, NULL);
}
