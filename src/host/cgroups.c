#include "host/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/pattern.h"
#include "host/files.h"

struct tally_error *cgroups_find_root(struct arena *arena, const char **root)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return error_system(errno, "cannot read /proc/self/mounts");
	char line[HOST_LINE_MAX], found[HOST_LINE_MAX] = "";
	for (struct mntent mount; getmntent_r(mounts, &mount, line, sizeof(line));) {
		/* A controller that version 1 has is missing from version 2. */
		bool version_1 =
			text_equal(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event");
		if (version_1 || (!*found && text_equal(mount.mnt_type, "cgroup2")))
			snprintf(found, sizeof(found), "%s", mount.mnt_dir);
		if (version_1)
			break;
	}
	endmntent(mounts);
	if (!*found)
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "no cgroup hierarchy with perf_event is mounted"),
				    "sudo mount -t cgroup2 none /sys/fs/cgroup");
	TRY_ALLOC(*root = arena_copy(arena, found));
	return NULL;
}

struct tally_error *cgroups_open(const char *root, const char *name, int *fd)
{
	AUTO_CLOSE int folder = host_open(AT_FDCWD, root, O_PATH | O_DIRECTORY);
	const char *relative = name + strspn(name, "/");
	*fd = folder < 0 ? -1
			 : host_open(folder, *relative ? relative : ".", O_RDONLY | O_DIRECTORY);
	return *fd < 0 ? error_system(errno, "cannot open the cgroup '%.200s' under %s", name, root)
		       : NULL;
}

struct tally_error *cgroups_match(struct arena *arena, const char *root, const char *text,
				  string_vec *names)
{
	AUTO(pattern_free) struct pattern pattern = { 0 };
	TRY(pattern_compile(&pattern, text));
	string_vec all = { 0 };
	size_t before = names->count;
	struct misread misread = { 0 };
	TRY_ALLOC(VEC_PUSH(arena, &all, "/"));
	for (size_t i = 0; i < all.count; i++) {
		const char *name = all.items[i];
		if (pattern_find(&pattern, name) == name)
			TRY_ALLOC(VEC_PUSH(arena, names, name));
		string_vec children = { 0 };
		host_list_folders(&misread, arena, &children, AT_FDCWD, "%s/%s", root, name);
		VEC_EACH(child, &children) {
			const char *path = i ? arena_printf(arena, "%s/%s", name, *child) : *child;
			TRY_ALLOC(path && VEC_PUSH(arena, &all, path));
		}
	}
	TRY(misread_check(&misread, NULL));
	return names->count > before ? NULL
				     : error_new(TALLY_ERROR_INVALID,
						 "no cgroup under %s matches '%.200s'", root, text);
}

static bool is_gone(int number)
{
	return number == ENOENT || number == ENOTDIR || number == ENODEV;
}

static struct tally_error *expand_below(struct arena *arena, const char *root, const char *parent,
					const char *part, string_vec *paths)
{
	string_vec children = { 0 };
	bool plain = !strpbrk(part, "*?[");
	if (plain)
		TRY_ALLOC(VEC_PUSH(arena, &children, part));
	else if (!host_list_folders(NULL, arena, &children, AT_FDCWD, "%s%s", root, parent) &&
		 !is_gone(errno))
		return error_system(errno, "cannot list the cgroups in %s%.200s", root, parent);
	VEC_EACH(child, &children) {
		if (!plain && fnmatch(part, *child, FNM_NOESCAPE))
			continue;
		const char *path = arena_printf(arena, "%s/%s", parent, *child);
		TRY_ALLOC(path && VEC_PUSH(arena, paths, path));
	}
	return NULL;
}

struct tally_error *cgroups_expand(struct arena *arena, const char *root, const char *wildcards,
				   string_vec *paths)
{
	string_vec level = { 0 };
	char *rest = arena_copy(arena, wildcards);
	TRY_ALLOC(rest && VEC_PUSH(arena, &level, ""));
	for (char *part; (part = strsep(&rest, "/"));) {
		if (text_equal(part, ".."))
			return error_new(TALLY_ERROR_INVALID,
					 "'..' is no part of a cgroup's name, in '%.200s'",
					 wildcards);
		if (!*part || text_equal(part, "."))
			continue;
		string_vec below = { 0 };
		VEC_EACH(parent, &level)
			TRY(expand_below(arena, root, *parent, part, &below));
		level = below;
	}
	VEC_EACH(path, &level)
		TRY_ALLOC(VEC_PUSH(arena, paths, **path ? *path : "/"));
	return NULL;
}

struct tally_error *cgroups_identify(const char *root, const char *name, uint64_t *id)
{
	AUTO_CLOSE int fd = -1;
	struct stat folder = { 0 };
	struct tally_error *error = cgroups_open(root, name, &fd);
	if (!error && fstat(fd, &folder))
		return error_system(errno, "cannot look at the cgroup '%.200s'", name);
	if (error && is_gone(error->system_error))
		tally_error_free(TAKE(error));
	*id = folder.st_ino;
	return error;
}
