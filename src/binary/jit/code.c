#include "binary/jit/code.h"

#include <sys/param.h>

enum {
	LONGEST_NAME = 8192,
};

struct tally_error *jit_code_function(struct jit_code *code, const char *name, size_t length,
				      uint32_t *function)
{
	char text[LONGEST_NAME], rewritten[LONGEST_NAME], identity[LONGEST_NAME + 64];
	length = MIN(length, sizeof(text) - 1);
	memcpy(text, name, length);
	text[length] = '\0';
	struct jit_function found = jit_name_parse(
		jit_name_from_descriptor(text, rewritten, sizeof(rewritten)) ? rewritten : text);
	jit_function_identity(&found, identity, sizeof(identity));
	TRY(dictionary_add(&code->identities, identity, function));
	if (*function < code->functions.count)
		return NULL;
	TRY(dictionary_intern(&code->files, &found.start.file));
	found.name = *found.name ? arena_copy(&code->arena, found.name)
				 : arena_printf(&code->arena, "(anonymous:%u)", found.start.line);
	TRY_ALLOC(found.name && (found.parameters = arena_copy(&code->arena, found.parameters)) &&
		  LARGE_PUSH(&code->functions, found));
	return NULL;
}

struct tally_error *jit_code_add(struct jit_code *code, struct jit_piece piece)
{
	if (piece.size && piece.size <= INT32_MAX && piece.start <= INT64_MAX - piece.size)
		TRY_ALLOC(LARGE_PUSH(&code->pieces, piece));
	return NULL;
}

void jit_code_free(struct jit_code *code)
{
	free(code->functions.items);
	free(code->pieces.items);
	dictionary_free(&code->identities);
	dictionary_free(&code->files);
	arena_free(&code->arena);
	*code = (struct jit_code){ 0 };
}
