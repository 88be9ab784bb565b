#include "host/identity.h"

#include <pwd.h>
#include <stdio.h>

static struct passwd *find_user(uid_t uid, struct passwd *entry, char *buffer, size_t size)
{
	struct passwd *found = NULL;
#ifdef BIND_LIBRARIES
	/* A static program cannot load the name services. */
	FILE *file = fopen("/etc/passwd", "re");
	while (file && fgetpwent_r(file, entry, buffer, size, &found) == 0 && found->pw_uid != uid)
		continue;
	if (file)
		fclose(file);
#else
	getpwuid_r(uid, entry, buffer, size, &found);
#endif
	return found;
}

const char *host_user_of(struct misread *misread, struct arena *arena, pid_t pid)
{
	char text[HOST_LINE_MAX] = "";
	host_read(misread, text, sizeof(text), "/proc/%d/status", pid);
	const char *field = host_field(text, "Uid");
	if (!field)
		return NULL;
	/* The real user comes first. The effective one is what ps shows. */
	uid_t uid = (uid_t)strtoul(field + strcspn(field, "\t"), NULL, 10);
	struct passwd entry;
	return find_user(uid, &entry, text, sizeof(text)) ? arena_copy(arena, entry.pw_name)
							  : arena_printf(arena, "%u", uid);
}

const char *host_command_of(struct misread *misread, struct arena *arena, pid_t pid)
{
	size_t length;
	char *words = host_read_all(misread, arena, &length, "/proc/%d/cmdline", pid);
	/* When the first thread has ended, only the others have the process's memory. */
	string_vec threads = { 0 };
	if (words && !length)
		host_list(misread, arena, &threads, "/proc/%d/task", pid);
	VEC_EACH(thread, &threads)
		if (!words || !length)
			words = host_read_all(misread, arena, &length, "/proc/%d/task/%s/cmdline",
					      pid, *thread);
	if (!words)
		return NULL;
	while (length && !words[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		words[i] = words[i] ?: ' ';
	return length ? words : NULL;
}

const char *host_cgroup_of(struct misread *misread, struct arena *arena, pid_t pid)
{
	char *lines = pid ? host_read_all(misread, arena, NULL, "/proc/%d/cgroup", pid)
			  : host_read_all(misread, arena, NULL, "/proc/self/cgroup");
	/* Where there are several hierarchies, systemd's own is the one that has the units. */
	const char *unified = NULL;
	for (char *line; (line = strsep(&lines, "\n"));) {
		const char *named = text_after(line + strcspn(line, ":"), ":name=systemd:");
		if (named)
			return named;
		unified = text_after(line, "0::") ?: unified;
	}
	return unified;
}
