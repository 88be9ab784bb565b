/* Targets for Go's table, and for what tells a binary's package. */
#include "binary/distribution/packages.h"
#include "binary/go/pclntab.h"
#include "fuzz.h"

struct tally_error *fuzz_gotable(struct input_bytes input)
{
	AUTO_FREE uint8_t *bytes = malloc(input.size + !input.size); /* without the NUL after it */
	TRY_ALLOC(bytes);
	struct go_segment segment = { 0x10000, memcpy(bytes, input.text, input.size), input.size,
				      true };
	struct go_table table;
	for (unsigned word = 4; word <= 8; word *= 2) {
		go_table_find(&table, (go_segment_vec){ &segment, 1 }, word);
		for (size_t i = 0; i < table.count; i++) {
			struct go_function function = go_function_at(&table, i);
			struct go_frame frames[GO_DEEPEST_INLINING];
			fuzz_touch(function.name);
			for (size_t j = go_frames_at(&table, function.start + 16, frames); j--;) {
				fuzz_touch(frames[j].function);
				fuzz_touch(frames[j].file);
			}
		}
	}
	return NULL;
}

struct tally_error *fuzz_packages(struct input_bytes input)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *root = fuzz_folder("var/lib/dpkg/info/libc6:i386.list", input);
	const char *advice[] = {
		packages_advice(&arena, root, "/usr/lib/a"),
		packages_advice_by_note(&arena, (struct mapping){ input.text, input.size }),
	};
	for (size_t i = 0; i < COUNT_OF(advice); i++)
		EXPECT(!advice[i] || !strpbrk(advice[i], "\n\033;`\""));
	return NULL;
}
