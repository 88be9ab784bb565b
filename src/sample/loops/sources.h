/* The source files that debug information names, wherever they are now. */
#pragma once

#include "base/dictionary.h"
#include "binary/symbols/module.h"

enum source_state {
	SOURCE_MISSING,
	SOURCE_FOUND,
	SOURCE_NEWER, /* than the binary or the recording, so its lines may have moved */
};

struct source_file {
	const char *name, *folder; /* as the binary has them */
	const char *path;	   /* where it was found, or else where it should be */
	enum source_state state;
	string_vec lines; /* without their endings */
	const struct module *module;
};

/* NULL if @file lacks it. Lines count from 1. */
static inline const char *source_line(const struct source_file *file, unsigned number)
{
	return number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}

/* Zeroed but for the first three, it is ready. */
struct sources {
	string_vec folders;	       /* that are tried first */
	const char *symfs, *recording; /* paths, or NULL */
	struct arena arena;
	VEC(struct source_file *) files;
	struct dictionary names, files_by_key;
};

/* The file of @frame, which must have one. The same file always gives the same pointer. */
FALLIBLE sources_get(struct sources *sources, struct module *module,
		     const struct source_frame *frame, const struct source_file **found);
void sources_free(struct sources *sources);
