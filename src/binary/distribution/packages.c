#include "binary/distribution/packages.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "host/files.h"

#define DPKG_LISTS "/var/lib/dpkg/info"
#define PACMAN_LISTS "/var/lib/pacman/local"

#ifdef __aarch64__
#define OWN_ARCHITECTURE "arm64"
#else
#define OWN_ARCHITECTURE "amd64"
#endif

/* Advice may be pasted into a shell, so it repeats only these of what a file says. */
#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._:~@/"

enum {
	LONGEST_NAME = 200,
	LIKELY_START = 4, /* letters that a file's name tends to share with its package's */
};

bool packages_may_hold(const char *path)
{
	static const char folders[][8] = {
		"/usr/", "/lib/", "/lib32/", "/lib64/", "/bin/", "/sbin/"
	};
	for (size_t i = 0; i < COUNT_OF(folders); i++)
		if (text_after(path, folders[i]))
			return !text_after(path, "/usr/local/") && !text_after(path, "/usr/src/");
	return false;
}

/* The plain word that follows @key in @text and ends with @end; or NULL. */
static const char *word_after(struct arena *arena, struct mapping text, const char *key, char end)
{
	const char *start = text.size ? memmem(text.bytes, text.size, key, strlen(key)) : NULL;
	if (!start)
		return NULL;
	start += strlen(key);
	const char *stop = memchr(start, end, text.size - (size_t)(start - text.bytes));
	size_t length = stop ? strspn(start, PLAIN_LETTERS) : 0;
	return length && length <= LONGEST_NAME && start + length == stop
		       ? arena_copy_n(arena, start, length)
		       : NULL;
}

static struct mapping map_list(const char *folder, const char *entry, const char *file)
{
	char path[PATH_MAX];
	struct mapping list = { 0 };
	if ((size_t)snprintf(path, sizeof(path), "%s/%s%s", folder, entry, file) < sizeof(path)) {
		AUTO_CLOSE int fd = host_open_regular(path);
		if (fd >= 0)
			host_map(path, &list);
	}
	return list;
}

/*
 * Whether a line of @list, other than its first, is @path with or without /usr: /lib may be a link
 * to /usr/lib. pacman's lines have no slash at the start.
 */
static bool lists(struct mapping list, const char *path)
{
	static const char starts[][8] = { "\n/usr/", "\nusr/", "\n/" };
	const char *name = text_after(path, "/usr/") ?: path + 1, *end = list.bytes + list.size;
	size_t length = strlen(name);
	for (const char *at = list.bytes; at && (at = memmem(at, (size_t)(end - at), name, length));
	     at++)
		for (size_t i = 0; at + length < end && at[length] == '\n' && i < COUNT_OF(starts);
		     i++) {
			size_t before = strlen(starts[i]);
			if ((size_t)(at - list.bytes) >= before &&
			    !memcmp(at - before, starts[i], before))
				return true;
		}
	return false;
}

/* The entry of @folder that fits @pattern and whose @file lists @path, or NULL. */
static const char *find_owner(struct arena *arena, const char *folder, const char *pattern,
			      const char *file, const char *path)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec entries = { 0 };
	const char *name = basename(path);
	if (!folder || !host_list(NULL, &scratch, &entries, "%s", folder))
		return NULL;
	for (int likely = 1; likely >= 0; likely--) {
		VEC_EACH(entry, &entries) {
			if ((strncmp(*entry, name, strnlen(name, LIKELY_START)) == 0) != likely ||
			    fnmatch(pattern, *entry, 0))
				continue;
			AUTO(host_unmap) struct mapping list = map_list(folder, *entry, file);
			if (list.size && lists(list, path) &&
			    !(*entry)[strspn(*entry, PLAIN_LETTERS)])
				return arena_copy(arena, *entry);
		}
	}
	return NULL;
}

/* Its lists are NAME.list or NAME:ARCHITECTURE.list. A few packages predate -dbgsym. */
static const char *ask_dpkg(struct arena *arena, const char *root, const char *path)
{
	const char *name =
		find_owner(arena, arena_printf(arena, "%s" DPKG_LISTS, root), "*.list", "", path);
	if (!name)
		return NULL;
	int whole = (int)(strlen(name) - strlen(".list"));
	int length = strchr(name, ':') ? (int)strcspn(name, ":") : whole, stem = 0;
	const char *version = text_after(name, "python3.") ?: text_after(name, "libpython3.")
								   ?: text_after(name, "openjdk-");
	if (version && strspn(version, "0123456789"))
		stem = (int)(version - name) + (int)strspn(version, "0123456789");
	else if (length == strlen("libc6") && text_after(name, "libc6"))
		stem = length;
	const char *architecture = name + length;
	int foreign = text_equal(architecture, ":" OWN_ARCHITECTURE ".list") ? 0 : whole - length;
	if (stem)
		return arena_printf(arena, "install %.*s-dbg%.*s", stem, name, foreign,
				    architecture);
	return arena_printf(arena, "install %.*s-dbgsym%.*s from the archive of debug packages",
			    length, name, foreign, architecture);
}

/* One debug package serves all that were built from the same base. */
static const char *ask_pacman(struct arena *arena, const char *root, const char *path)
{
	const char *folder = arena_printf(arena, "%s" PACMAN_LISTS, root);
	const char *entry = find_owner(arena, folder, "*", "/files", path);
	if (!entry)
		return NULL;
	AUTO(host_unmap) struct mapping facts = map_list(folder, entry, "/desc");
	const char *base = word_after(arena, facts, "%BASE%\n", '\n')
				   ?: word_after(arena, facts, "%NAME%\n", '\n');
	return base ? arena_printf(arena, "install %s-debug from the debug repositories", base)
		    : NULL;
}

/* Only rpm itself can read its database, which has had three formats. */
static const char *ask_rpm(struct arena *arena, const char *root, const char *path)
{
	if (!packages_may_hold(path) || path[strspn(path, PLAIN_LETTERS)] ||
	    host_exists(NULL, "%s" DPKG_LISTS, root) ||
	    host_exists(NULL, "%s" PACMAN_LISTS, root) ||
	    (!host_exists(NULL, "%s/var/lib/rpm", root) &&
	     !host_exists(NULL, "%s/usr/lib/sysimage/rpm", root)))
		return NULL;
	if (host_exists(NULL, "%s/usr/bin/zypper", root))
		return arena_printf(
			arena, "run 'zypper install $(rpm -qf --qf %%{NAME}-debuginfo %s)'", path);
	return arena_printf(arena, "run 'dnf debuginfo-install $(rpm -qf %s)'", path);
}

const char *packages_advice(struct arena *arena, const char *root, const char *path)
{
	if (!packages_may_hold(path) && !text_after(path, "/opt/"))
		return NULL;
	errno = 0;
	const char *advice = ask_dpkg(arena, root, path);
	if (!advice && errno != ENOMEM)
		advice = ask_pacman(arena, root, path);
	return advice || errno == ENOMEM ? advice : ask_rpm(arena, root, path);
}

/* The note is JSON without blanks. It names the source package, which may have made several. */
const char *packages_advice_by_note(struct arena *arena, struct mapping note)
{
	const char *name = word_after(arena, note, "\"name\":\"", '"');
	const char *version = word_after(arena, note, "\"version\":\"", '"');
	return name && version
		       ? arena_printf(arena, "install the debug packages of %s %s", name, version)
		       : NULL;
}
