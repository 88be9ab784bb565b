#include "events/catalog/places.h"

#include <errno.h>

#include "host/storage/storage.h"
#include "installation.h"

#define FILE_NAME "perftally.catalog"

struct tally_error *catalog_imports_path(struct arena *arena, const char **path)
{
	errno = 0;
	*path = host_user_path(arena, "XDG_DATA_HOME", ".local/share", "imported.catalog");
	TRY_ALLOC(*path || errno != ENOMEM);
	return NULL;
}

struct tally_error *catalog_built_paths(struct arena *arena, string_vec *paths)
{
	const char *named = secure_getenv(CATALOG_VARIABLE), *path;
	if (named) {
		TRY_ALLOC(!*named || VEC_PUSH(arena, paths, named));
		return NULL;
	}
	const char *folder = host_program_folder(arena);
	if (folder) {
		TRY_ALLOC((path = arena_printf(arena, "%s/" FILE_NAME, folder)) &&
			  VEC_PUSH(arena, paths, path));
		TRY_ALLOC((path = arena_printf(arena, "%s/" DATA_FROM_PROGRAMS "/" FILE_NAME,
					       folder)) &&
			  VEC_PUSH(arena, paths, path));
	}
	TRY_ALLOC(VEC_PUSH(arena, paths, DATA_FOLDER "/" FILE_NAME));
	return NULL;
}
