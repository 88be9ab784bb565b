/* What samples are told apart by: a piece of code, or who ran it. Equal labels get one number. */
#pragma once

#include "sample/hotspots/briefs.h"
#include "sample/samples/sums.h"

enum sort_key {
	BY_FUNCTION = 1 << 0,
	BY_LINE = 1 << 1,
	BY_MODULE = 1 << 2,
	BY_COMM = 1 << 3, /* the thread's name */
	BY_PROCESS = 1 << 4,
	BY_THREAD = 1 << 5,
	BY_CPU = 1 << 6,
	BY_CODE = BY_FUNCTION | BY_LINE | BY_MODULE,
};

/* What does not tell it apart is NULL, line 0 or id -1. Compared as bytes. */
struct label {
	struct module *module; /* which all code has */
	const struct function *function;
	const char *inlined; /* the name of a function that was inlined here */
	const char *file, *comm, *command;
	uint32_t line;
	int32_t pid, tid, cpu;
};

struct known_label {
	struct label label;
	const char *text; /* once it was asked for */
};

/* Zeroed but for the first three, it is ready. */
struct labels {
	struct sample_sums *sums;
	unsigned keys;
	bool inlines; /* inlined functions are frames of their own */

	struct arena arena;
	VEC(struct known_label) all;
	struct dictionary numbers;
	struct dictionary texts; /* in labels, where equal ones must be the same */
	struct label_span *of_function, *of_place;
	VEC(uint32_t) frames;
	struct lookup runners;	 /* labels, by thread and CPU */
	struct lookup processes; /* the threads that name them, by pid and life */
	struct briefs briefs;	 /* of their commands */
};

struct label_span {
	uint32_t first, count; /* in the frames, from the outermost in */
};

void labels_free(struct labels *labels);

FALLIBLE labels_find_place(struct labels *labels, uint32_t place);

/* The frames that @place stands for: one, unless functions are inlined there. */
static inline FALLIBLE labels_of_place(struct labels *labels, uint32_t place,
				       struct label_span *span)
{
	if (!labels->of_place || !labels->of_place[place].count)
		TRY(labels_find_place(labels, place));
	*span = labels->of_place[place];
	return NULL;
}

/* The label of who ran the samples of @bucket. */
FALLIBLE labels_of_runner(struct labels *labels, const struct bucket *bucket, uint32_t *number);

static inline const struct label *label_at(const struct labels *labels, uint32_t label)
{
	return &labels->all.items[label].label;
}

/* These demangle, so they are for what is shown. The function's name is NULL if it has none. */
FALLIBLE label_function(const struct label *label, const char **name);
const char *label_text(struct labels *labels, uint32_t number); /* in full; NULL without memory */
