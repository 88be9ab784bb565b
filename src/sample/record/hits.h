/*
 * Which binaries a recording's samples fell into. Records come out of order, so this goes by pages,
 * whatever their process: it can name a binary too many, but not one too few.
 */
#pragma once

#include "base/dictionary.h"
#include "binary/perfdata/preface.h"
#include "sample/record/outcome.h"

struct hit_map {
	uint64_t start, length;
	int32_t pid;
	struct seen_binary *binary;
};

/* A zeroed one is empty. */
struct hits {
	struct arena arena;
	struct dictionary binaries;	/* each has a struct seen_binary */
	struct lookup pages, processes; /* as sets */
	VEC(struct hit_map) maps;
	bool out_of_memory;
};

void hits_free(struct hits *hits);

/*
 * Notes a map of code, and gives its build id. If @map has none, it is looked up in the file with
 * its inode: now if @urgent, or else at the end.
 */
struct build_id hits_add_map(struct hits *hits, const struct change *map, bool urgent);

/*
 * A path by which the file of @map, a map of code, can be opened until the recording ends; or NULL.
 * It may be "[vdso]".
 */
const char *hits_route(struct hits *hits, const struct change *map);

void hits_add_address(struct hits *hits, uint64_t address);
void hits_add_process(struct hits *hits, int32_t pid); /* all that it has mapped */

/* Adds the binaries that were hit to @preface. */
FALLIBLE hits_conclude(struct hits *hits, struct preface *preface);

/* After that, puts them in the build-id cache. What cannot be kept is told in @outcome. */
FALLIBLE hits_keep(const struct hits *hits, struct record_outcome *outcome);
