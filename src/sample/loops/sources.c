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

/* A server has the source by the binary's build id, so its date says nothing. */
static struct tally_error *try_servers(struct sources *sources, struct source_file *file)
{
	const char *path = file->path, *copy;
	TRY(module_download_source(file->module, path, &sources->arena, &copy));
	if (copy)
		TRY(try_path(sources, file, copy));
	if (file->state == SOURCE_NEWER)
		file->state = SOURCE_FOUND;
	file->path = path;
	return NULL;
}

/* Under the user's folders, ever shorter ends of the path are tried; then the path itself, and
 * debuginfod. */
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
	TRY(try_path(sources, file, path));
	return file->state == SOURCE_MISSING ? try_servers(sources, file) : NULL;
}

/* A relative folder, as reproducible builds have, is in the name already. */
static bool starts_in(const char *name, const char *folder)
{
	const char *rest = text_after(name, folder);
	return rest && *rest == '/';
}

struct tally_error *sources_get(struct sources *sources, struct module *module,
				const struct source_frame *frame, const struct source_file **found)
{
	const char *name = frame->file, *folder = frame->folder;
	TRY(dictionary_intern(&sources->names, &name));
	TRY(dictionary_intern(&sources->names, &folder));
	const void *key[] = { module, name, folder };
	struct source_file *file =
		dictionary_value(&sources->files_by_key, key, sizeof(key), sizeof(*file));
	TRY_ALLOC(*found = file);
	if (file->module)
		return NULL;
	const char *path = name;
	if (*name != '/' && folder && !starts_in(name, folder))
		TRY_ALLOC(path = arena_printf(&sources->arena, "%s/%s", folder, name));
	*file = (struct source_file){ name, folder, path, .module = module };
	TRY_ALLOC(VEC_PUSH(&sources->arena, &sources->files, file));
	return search(sources, file);
}

void sources_free(struct sources *sources)
{
	dictionary_free(&sources->names);
	dictionary_free(&sources->files_by_key);
	arena_free(&sources->arena);
	*sources = (struct sources){ 0 };
}
