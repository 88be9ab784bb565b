#include "host/maps.h"

#include "host/files.h"

/* The fields stand apart by one character or more. */
static char *next_field(char **rest)
{
	char *field = *rest ? strsep(rest, " ") : NULL;
	if (*rest)
		*rest += strspn(*rest, " ");
	return field ?: (char *)"";
}

struct tally_error *host_list_maps(struct arena *arena, pid_t tid, host_map_vec *maps)
{
	struct misread misread = { 0 };
	char *text = host_read_all(&misread, arena, NULL, "/proc/%d/maps", (int)tid);
	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		char *range = next_field(&line);
		struct host_map map = { .start = strtoull(range, &range, 16) };
		map.length = strtoull(range + !!*range, NULL, 16) - map.start;
		map.executable = strchr(next_field(&line), 'x');
		map.offset = strtoull(next_field(&line), NULL, 16);
		char *device = next_field(&line);
		map.major = (uint32_t)strtoul(device, &device, 16);
		map.minor = (uint32_t)strtoul(device + !!*device, NULL, 16);
		map.inode = strtoull(next_field(&line), NULL, 10);
		map.name = line ?: "";
		TRY_ALLOC(VEC_PUSH(arena, maps, map));
	}
	return misread_check(&misread, NULL);
}

struct tally_error *host_list_modules(struct arena *arena, host_map_vec *modules)
{
	struct misread misread = { 0 };
	char *text = host_read_all(&misread, arena, NULL, "/proc/modules");
	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		struct host_map module = { .name = next_field(&line), .executable = true };
		module.length = strtoull(next_field(&line), NULL, 10);
		const char *address = line ? strstr(line, " 0x") : NULL;
		module.start = address ? strtoull(address, NULL, 16) : 0;
		TRY_ALLOC(!module.start || VEC_PUSH(arena, modules, module));
	}
	return misread_check(&misread, NULL);
}
