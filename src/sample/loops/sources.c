#include "sample/loops/sources.h"

#include <sys/stat.h>

#include "base/text.h"
#include "host/storage/claims.h"
#include "host/storage/storage.h"

enum {
	LARGEST_SOURCE = 256 << 20
};

static bool is_newer(const struct stat *file, const char *other_path)
{
	struct stat other;
	return other_path && !stat(other_path, &other) &&
	       (ORDER_OF(file->st_mtim.tv_sec, other.st_mtim.tv_sec)
			?: ORDER_OF(file->st_mtim.tv_nsec, other.st_mtim.tv_nsec)) > 0;
}

/* Like a compiler, this ends a line at LF, CRLF or a lone CR. */
static struct tally_error *split(struct arena *arena, const struct mapping *text, string_vec *lines)
{
	char *at = arena_copy_n(arena, text->bytes ?: "", text->size);
	TRY_ALLOC(at);
	char *end = at + text->size;
	if (text_after(at, "\xef\xbb\xbf"))
		at += 3;
	while (at < end) {
		TRY_ALLOC(VEC_PUSH(arena, lines, at));
		while (at < end && *at != '\n' && *at != '\r')
			at++;
		bool both = at[0] == '\r' && at[1] == '\n';
		*at = '\0';
		at += at < end ? 1 + both : 0;
	}
	return NULL;
}

static struct tally_error *try_path(struct sources *sources, struct source_file *file,
				    const char *path)
{
	TRY_ALLOC(path);
	AUTO(host_unmap) struct mapping text = { 0 };
	struct stat status;
	if (file->state != SOURCE_MISSING || stat(path, &status) ||
	    status.st_size > LARGEST_SOURCE || !host_map(path, &text))
		return NULL;
	claim_open_input(&status);
	/* A binary that was rebuilt since is newer than both, and not the one that was recorded. */
	const char *binary = arena_printf(&sources->arena, "%s%s", sources->symfs ?: "",
					  module_path(file->module));
	TRY_ALLOC(binary);
	file->path = path;
	file->state = is_newer(&status, binary) || is_newer(&status, sources->recording)
			      ? SOURCE_NEWER
			      : SOURCE_FOUND;
	return split(&sources->arena, &text, &file->lines);
}

/* Under the user's folders, ever shorter ends of the path are tried; then the path itself. */
static struct tally_error *search(struct sources *sources, struct source_file *file)
{
	struct arena *arena = &sources->arena;
	const char *path = file->path;
	for (const char *end = path; end; end = strchr(end, '/')) {
		end += strspn(end, "/");
		VEC_EACH(folder, &sources->folders)
			TRY(try_path(sources, file, arena_printf(arena, "%s/%s", *folder, end)));
	}
	if (sources->symfs)
		TRY(try_path(sources, file, arena_printf(arena, "%s/%s", sources->symfs, path)));
	return try_path(sources, file, path);
}

/* A relative folder, as reproducible builds have, is in the name already. */
static bool starts_in(const char *name, const char *folder)
{
	const char *rest = text_after(name, folder);
	return rest && *rest == '/';
}

static bool is_file_of(const struct source_file *file, const struct module *module,
		       const struct source_frame *frame)
{
	return file->module == module && text_equal(file->name, frame->file) &&
	       text_equal(file->folder, frame->folder);
}

struct tally_error *sources_get(struct sources *sources, struct module *module,
				const struct source_frame *frame, const struct source_file **found)
{
	size_t at = lookup_find(&sources->hints, (uintptr_t)frame->file, 0);
	if (at == NO_INDEX || !is_file_of(sources->files.items[at], module, frame)) {
		at = 0;
		while (at < sources->files.count &&
		       !is_file_of(sources->files.items[at], module, frame))
			at++;
	}
	if (at < sources->files.count) {
		*found = sources->files.items[at];
		TRY_ALLOC(lookup_set(&sources->hints, (uintptr_t)frame->file, 0, at));
		return NULL;
	}
	struct arena *arena = &sources->arena;
	struct source_file *file;
	TRY_ALLOC(ARENA_NEW(arena, file, 1));
	file->module = module;
	TRY_ALLOC(file->name = arena_copy(arena, frame->file));
	TRY_ALLOC(!frame->folder || (file->folder = arena_copy(arena, frame->folder)));
	file->path = *file->name == '/' || !file->folder || starts_in(file->name, file->folder)
			     ? file->name
			     : arena_printf(arena, "%s/%s", file->folder, file->name);
	TRY_ALLOC(file->path && VEC_PUSH(arena, &sources->files, file));
	*found = file;
	return search(sources, file);
}

void sources_free(struct sources *sources)
{
	lookup_free(&sources->hints);
	arena_free(&sources->arena);
	*sources = (struct sources){ 0 };
}
