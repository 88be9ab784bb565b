/*
 * Reads a command's `operands`, which --help shows as it is. Lines after the first are further
 * forms if they start with blanks and "perftally COMMAND", and otherwise remarks. A spaced bar sets
 * forms apart. A word in lower case is typed as it stands; one with capitals stands for a value.
 */
#pragma once

#include "cli/common/command.h"

struct synopsis {
	string_vec forms; /* what follows the command's name, "[OPTION]..." included */
	string_vec remarks;
};

FALLIBLE synopsis_read(const struct command *command, struct arena *arena,
		       struct synopsis *synopsis);

/* One place in a form: "[a|B]..." has the choices "a" and "B", and repeats. */
struct slot {
	string_vec choices;
	bool repeats;
};

typedef VEC(struct slot) slot_vec;

/* Without the options, and without "--". */
FALLIBLE synopsis_slots(const char *form, struct arena *arena, slot_vec *slots);

bool synopsis_is_literal(const char *word);
