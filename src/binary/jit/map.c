#include "binary/jit/map.h"

#include <ctype.h>
#include <sys/param.h>

/* A number and the blanks after it. */
static bool take_field(const char **text, uint64_t *number)
{
	char *end;
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text > end;
}

struct tally_error *jit_map_read(struct jit_code *code, const char *text)
{
	AUTO(lookup_free) struct lookup known = { 0 };
	struct jit_piece piece = { 0 };
	VEC_EACH(earlier, &code->pieces) {
		TRY_ALLOC(lookup_set(&known, earlier->start, earlier->function, 0));
		piece.time = MAX(piece.time, earlier->time);
	}
	for (; *text; text += strcspn(text, "\n"), text += *text == '\n') {
		if (!take_field(&text, &piece.start) || !take_field(&text, &piece.size))
			continue;
		size_t length = strcspn(text, "\r\n");
		if (!length)
			continue;
		TRY(jit_code_function(code, text, length, &piece.function));
		if (lookup_find(&known, piece.start, piece.function) == NO_INDEX)
			TRY(jit_code_add(code, piece));
	}
	return NULL;
}
