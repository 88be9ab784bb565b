/* A function's source lines and instructions, with their samples. */
#pragma once

#include "binary/code/decoder.h"
#include "sample/loops/atlas.h"
#include "sample/loops/sources.h"

struct listed_line {
	const struct source_file *file;
	unsigned number;
	const char *inlined;  /* the inlined function that it is in, or NULL */
	struct weight self;   /* in its own code */
	struct weight within; /* and in what is inlined there */
};

/* Only what is shown or has samples is given texts and a line. */
struct listed_instruction {
	uint64_t address;
	struct weight self;
	const char *text;
	const char *target;		/* the name of what it calls, jumps to or reads; or NULL */
	const struct source_file *file; /* or NULL */
	unsigned line;
	const char *inlined;
	unsigned loop_depth;
	bool starts_loop, undecoded;
	bool shown; /* otherwise it is in a cold stretch */
};

struct listing {
	VEC(struct listed_instruction) instructions;
	VEC(struct listed_line) lines; /* with samples, by file; the function's own file first */
	struct weight lineless;
	unsigned undecoded;
};

/* Whether so much of @site is worth showing, with what is around it. */
bool listing_is_hot(const struct site *site, struct weight weight);

struct lister {
	struct arena *arena; /* of listings */
	const struct atlas *atlas;
	struct decoder *decoder;
	struct sources *sources;
	bool unfolded;
};

/* routine_obstacle() must find nothing against @site. */
FALLIBLE listing_make(struct listing *listing, const struct lister *lister,
		      const struct site *site);
