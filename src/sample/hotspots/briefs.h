/* Command lines that fit in a table, and keep the words that tell them from the others. */
#pragma once

#include "base/dictionary.h"

/* A zeroed one is empty. */
struct briefs {
	struct dictionary commands;
	struct dictionary words; /* each has a struct word_use */
};

void briefs_free(struct briefs *briefs);

/* First for every command of the recording. It may be NULL, or a repeat. */
FALLIBLE briefs_add(struct briefs *briefs, const char *command);

/* As "cc1 ... slow.c ...". NULL without memory. */
const char *briefs_text(struct briefs *briefs, struct arena *arena, const char *command);
