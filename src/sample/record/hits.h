/*
 * The binaries and JITs' maps of a recording, which are taken hold of as soon as they are mapped,
 * and which of them samples fell into. That goes by pages, whatever their process: it can name one
 * too many, but not one too few.
 */
#pragma once

#include "sample/keeping/binaries.h"
#include "sample/keeping/commands.h"
#include "sample/keeping/jits.h"
#include "sample/record/outcome.h"

struct hit_map {
	uint64_t start, length, time;
	int32_t pid;
	struct seen_binary *binary;
	struct jit *jit; /* or NULL */
};

/* A zeroed one can be freed. It must not move. */
struct hits {
	struct writer *writer;
	struct arena arena;
	struct lookup pages, processes; /* as sets */
	VEC(struct hit_map) maps;
	struct lookup latest_maps; /* by start and pid */
	struct routes routes;
	struct holds holds;
	struct binaries binaries;
	struct commands commands;
	struct jits jits;
	uint64_t settled[2]; /* the dates of the last batch of records, and of the one before */
	uint64_t turns;	     /* how many forks, execs and exits there have been */
	bool out_of_memory;
};

void hits_start(struct hits *hits, struct writer *writer, const struct record_request *request);
void hits_free(struct hits *hits);

/* Takes any change, in the order of time. What has no time was there before the recording. */
FALLIBLE hits_follow(struct hits *hits, const struct change *change);
FALLIBLE hits_settle(struct hits *hits); /* after each batch of them */

/* Follows a map of code, and gives it the build id of its file if it has none. */
FALLIBLE hits_add_map(struct hits *hits, struct change *map);

/*
 * A path by which the file of @map, a map of code that was followed, can be opened until the
 * recording ends; or NULL. It may be "[vdso]".
 */
const char *hits_route(struct hits *hits, const struct change *map);

void hits_add_address(struct hits *hits, uint64_t address);
void hits_add_process(struct hits *hits, int32_t pid); /* all that it has mapped */

/* Tells @preface and the writer of what was hit. */
FALLIBLE hits_conclude(struct hits *hits, struct preface *preface);

/* After that, puts it in the cache. What cannot be kept is told in @outcome. */
FALLIBLE hits_keep(struct hits *hits, struct record_outcome *outcome);
