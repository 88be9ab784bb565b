/* The hashes that linkers put in binaries. */
#pragma once

#include "binary/perfdata/recording.h"

struct build_id_text {
	char digits[2 * sizeof(((struct build_id *)0)->bytes) + 1];
};

struct build_id build_id_from(const void *bytes, size_t size); /* cut short if need be */
struct build_id build_id_in_notes(const void *notes, size_t size);
struct build_id_text build_id_text(struct build_id id);

/* False if either is missing. Old recordings pad short ones with zeros. */
bool build_id_equal(struct build_id a, struct build_id b);
