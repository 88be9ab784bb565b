#include "binary/perfdata/recording.h"

#include <stdio.h>

const char *wall_part_name(enum wall_part part)
{
	static const char names[][16] = { WALL_ASLEEP, WALL_QUEUED, WALL_RUNNING, WALL_WAKING,
					  WALL_PARKED };
	return names[part];
}

enum wall_part wall_part_named(const char *name)
{
	enum wall_part part = 0;
	while (part < WALL_PARTS && strcmp(name, wall_part_name(part)) != 0)
		part++;
	return part;
}

void recording_damaged(struct recording *recording, const char *format, ...)
{
	if (recording->damage)
		return;
	va_list arguments;
	va_start(arguments, format);
	recording->damage = arena_vprintf(&recording->arena, format, arguments) ?: "it is damaged";
	va_end(arguments);
}

const struct recorded_file *recording_find_file(const struct recording *recording, const char *path)
{
	uint32_t number = dictionary_find(&recording->paths, path);
	return number < recording->files.count ? &recording->files.items[number] : NULL;
}

struct tally_error *recording_file(struct recording *recording, const char *path,
				   struct recorded_file **file)
{
	uint32_t number;
	TRY(dictionary_add(&recording->paths, path, &number));
	if (number == recording->files.count)
		TRY_ALLOC(VEC_PUSH(&recording->arena, &recording->files,
				   (struct recorded_file){ recording->paths.texts.items[number] }));
	*file = &recording->files.items[number];
	return NULL;
}

const struct recorded_file *recording_find_symbol_map(const struct recording *recording,
						      int32_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "perf-%d.map", pid);
	const struct recorded_file *file = recording_find_file(recording, path);
	return file && file->symbols.count ? file : NULL;
}

bool path_is_fileless(const char *path)
{
	static const char fileless[][16] = { "//anon",	"/dev/zero", "/anon_hugepage", "/SYSV",
					     "/memfd:", "[heap]",    "[stack",	       "[anon:" };
	for (size_t i = 0; i < COUNT_OF(fileless); i++)
		if (!strncmp(path, fileless[i], strlen(fileless[i])))
			return true;
	return false;
}
