/*
 * look-up BINARY: for each hexadecimal address on its input, prints a line with the frames there,
 * from the innermost out, as "FUNCTION FILE:LINE" with tabs between them.
 */
#include <stdio.h>

#include "binary/symbols/module.h"

static struct tally_error *print_all(struct module *module)
{
	AUTO(arena_free) struct arena arena = { 0 };
	source_frame_vec frames = { 0 };
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		TRY(module_source(module, strtoull(line, NULL, 16), &arena, &frames));
		VEC_EACH(frame, &frames)
			printf("%s %s:%u%c", frame->function, frame->file ?: "?", frame->line,
			       frame == VEC_LAST(&frames) ? '\n' : '\t');
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct module *module = NULL;
	if (argc != 2)
		return 2;
	struct tally_error *error = module_open(&(struct wanted){ .path = argv[1] }, &module);
	error = error ?: print_all(module);
	int status = error != NULL;
	if (error)
		fprintf(stderr, "%s\n", error->cause);
	tally_error_free(error);
	module_free(module);
	return status;
}
