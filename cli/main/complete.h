/*
 * perftally --complete [WORD]... CURRENT: what the scripts in completion/ ask at each Tab.
 *
 * The first line of the answer is a kind, a tab and the start of CURRENT that stays, such as
 * "--event=cycles,". Each further line is a way to go on from there, a tab and its description.
 *
 *   words      one of those lines
 *   list       the same, and a comma may follow
 *   files      the same, or a file
 *   folders    a folder
 *   programs   a program
 *   command    another command's line starts at a word; its number, from 1, is after the tab
 */
#pragma once

#include "cli/common/command.h"

FALLIBLE complete(char **words);

/* The rest is shared with complete_values.c. */

struct offer {
	const char *word, *description;
};

struct completion {
	struct arena *arena;
	const struct command *command;
	const char *current, *stem; /* the stem is the end of it, which the offers replace */
	const char *kind;
	const char *help;      /* of the option whose value it is, or NULL */
	size_t command_starts; /* for the kind "command" */
	VEC(struct offer) offers;
	bool out_of_memory;
};

/* Copies both, if @word starts with the stem. @description may be NULL. */
void complete_offer(struct completion *completion, const char *word, const char *description);

/* An operand is an option that has only an argument. */
FALLIBLE complete_value(struct completion *completion, const struct option_spec *option);
