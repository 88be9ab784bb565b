#include "cli/common/synopsis.h"

#include "base/text.h"

static struct tally_error *add_forms(struct arena *arena, const char *operands, string_vec *forms)
{
	size_t length = strlen(operands);
	/* Brackets around all the forms only say that the first is the default. */
	bool enclosed = strstr(operands, " | ") && *operands == '[' && operands[length - 1] == ']';
	const char *rest = enclosed ? arena_copy_n(arena, operands + 1, length - 2) : operands;
	TRY_ALLOC(rest);
	for (bool first = true; rest; first = false) {
		const char *end = strstr(rest, " | ");
		bool bracket = enclosed && first;
		const char *form = arena_printf(
			arena, "%s%s%.*s%s", strstr(rest, "[OPTION]") ? "" : "[OPTION]... ",
			bracket ? "[" : "", (int)(end ? (size_t)(end - rest) : strlen(rest)), rest,
			bracket ? "]" : "");
		TRY_ALLOC(form && VEC_PUSH(arena, forms, form));
		rest = end ? end + strlen(" | ") : NULL;
	}
	return NULL;
}

struct tally_error *synopsis_read(const struct command *command, struct arena *arena,
				  struct synopsis *synopsis)
{
	char *rest = arena_copy(arena, command->operands);
	const char *lead = arena_printf(arena, "perftally %s ", command->name);
	TRY_ALLOC(rest && lead);
	TRY(add_forms(arena, strsep(&rest, "\n"), &synopsis->forms));
	for (const char *line; (line = strsep(&rest, "\n"));) {
		const char *form = text_after(line + strspn(line, " "), lead);
		if (form)
			TRY(add_forms(arena, form, &synopsis->forms));
		else
			TRY_ALLOC(VEC_PUSH(arena, &synopsis->remarks, line));
	}
	return NULL;
}

struct tally_error *synopsis_slots(const char *form, struct arena *arena, slot_vec *slots)
{
	char *rest = arena_copy(arena, form);
	TRY_ALLOC(rest);
	for (char *word; (word = strsep(&rest, " "));) {
		char *dots = strstr(word, "...");
		struct slot slot = { .repeats = dots != NULL };
		if (dots)
			*dots = '\0';
		for (const char *choice; (choice = strsep(&word, "[|]"));)
			if (*choice && *choice != '-' && !text_equal(choice, "OPTION"))
				TRY_ALLOC(VEC_PUSH(arena, &slot.choices, choice));
		TRY_ALLOC(!slot.choices.count || VEC_PUSH(arena, slots, slot));
	}
	return NULL;
}

bool synopsis_is_literal(const char *word)
{
	return !strpbrk(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}
