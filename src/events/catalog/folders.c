#include "events/catalog/folders.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"

bool path_is_document(const char *path)
{
	return text_equal_any_case(strrchr(path, '.') ?: "", ".json");
}

bool path_is_folder(const char *path)
{
	struct stat file;
	return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool path_is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);
	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

static bool add_entry(struct arena *arena, const char *folder, const struct dirent *entry,
		      struct folder_entries *listing)
{
	listing->has_mapfile |= text_equal(entry->d_name, MAPFILE);
	bool document = path_is_document(entry->d_name);
	if (entry->d_name[0] == '.' ||
	    (!document && entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN))
		return true;
	struct stat file;
	const char *path = arena_printf(arena, "%s/%s", folder, entry->d_name);
	if (path && lstat(path, &file) == 0 && S_ISDIR(file.st_mode))
		return VEC_PUSH(arena, &listing->folders, path);
	return path && (!document || VEC_PUSH(arena, &listing->documents, path));
}

/* Not host_list(), which is for the machine's own files. */
struct tally_error *folder_list(struct arena *arena, const char *folder,
				struct folder_entries *listing)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, versionsort);
	if (count < 0)
		return error_system(errno, "cannot read %s", folder);
	bool whole = true;
	for (int i = 0; i < count; i++) {
		whole = whole && add_entry(arena, folder, entries[i], listing);
		free(entries[i]);
	}
	TRY_ALLOC(whole);
	return NULL;
}
