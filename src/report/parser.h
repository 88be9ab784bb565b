/*
 * Parses JSON where it lies, for report/document.h. jansson allocates each value, which for the
 * files of a large job takes ten times as long as all the rest of merging them.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum {
	PARSER_DEPTH_MAX = 2048,
};

enum member_kind {
	MEMBER_NONE,
	MEMBER_NULL,
	MEMBER_FALSE,
	MEMBER_TRUE,
	MEMBER_NUMBER,
	MEMBER_TEXT,
	MEMBER_LIST,
	MEMBER_OBJECT,
};

struct json_member {
	const char *key; /* NULL outside an object */
	union {
		const char *text; /* terminated, unless it is a number as it is written */
		const struct json_member *items;
	};
	uint32_t length; /* of the text, or of the items */
	enum member_kind kind;
	uint64_t keys; /* of an object: the key_bit() of each member */
};

/* Most searches are for a key that is not there, and end with a test of this bit. */
static inline uint64_t key_bit(const char *key)
{
	return UINT64_C(1) << ((*key ? key[0] * 11 + key[1] * 2 + (key[1] ? key[2] : 0) : 0) & 63);
}

struct json_parser {
	char *at, *end; /* the input, which has a NUL at its end, and is written over */
	size_t lines;	/* that it has passed */
	unsigned depth; /* the greatest so far */
	const char *fault;
	bool out_of_memory;
	struct arena arena;		 /* of the members */
	VEC(struct json_member) pending; /* of the lists and objects that are still open */
};

/* The next value, and the spaces after it. It frees the one before. NULL after a fault. */
const struct json_member *parser_next(struct json_parser *parser);

const struct json_member *member_find(const struct json_member *object, const char *key);

/* NaN for anything but a finite number. Whole numbers of up to 19 digits are kept exactly. */
long double member_number(const struct json_member *member);
