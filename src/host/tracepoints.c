#include "host/tracepoints.h"

#include <fnmatch.h>
#include <stdio.h>

static bool match(int tracefs, struct arena *arena, const char *system, const char *name,
		  string_vec *found)
{
	string_vec systems = { 0 };
	if (!host_list_folders(NULL, arena, &systems, tracefs, "events"))
		return false;
	VEC_EACH(folder, &systems) {
		string_vec names = { 0 };
		/* ftrace's own records are no tracepoints. */
		if (fnmatch(system, *folder, FNM_CASEFOLD) != 0 || text_equal(*folder, "ftrace"))
			continue;
		if (!host_list_folders(NULL, arena, &names, tracefs, "events/%s", *folder))
			return false;
		VEC_EACH(entry, &names) {
			if (fnmatch(name, *entry, FNM_CASEFOLD) != 0)
				continue;
			const char *full = arena_printf(arena, "%s:%s", *folder, *entry);
			if (!full || !VEC_PUSH(arena, found, full))
				return false;
		}
	}
	return true;
}

bool tracepoints_match(struct misread *misread, int *tracefs, struct arena *arena,
		       const char *system, const char *name, string_vec *found)
{
	if (*tracefs < 0)
		*tracefs = host_tracefs();
	if (*tracefs >= 0 && match(*tracefs, arena, system, name, found))
		return true;
	misread_note(misread, "/sys/kernel/tracing");
	return false;
}

bool tracepoint_describe(struct misread *misread, const char *folder, const char *field,
			 struct tracepoint *tracepoint)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO_CLOSE int tracefs = host_tracefs();
	const char *format =
		tracefs < 0 ? NULL
			    : host_read_all_at(&scratch, NULL, tracefs, "events/%s/format", folder);
	if (!format) {
		misread_note(misread, "/sys/kernel/tracing");
		return false;
	}
	char before[64];
	int length = snprintf(before, sizeof(before), " %s;\toffset:", field);
	const char *id = host_field(format, "ID"), *offset = strstr(format, before);
	if (id && offset)
		*tracepoint = (struct tracepoint){ strtoull(id, NULL, 10),
						   strtoul(offset + length, NULL, 10) };
	return id && offset;
}
