/* The target for the language of micro-benchmarks. */
#include "fuzz.h"
#include "tools/microbench/generator.h"

static uint64_t digit(const char **options, uint64_t modulus)
{
	return **options ? (uint64_t)(unsigned char)(*(*options)++ - '0') % modulus : 0;
}

/* A line with a digit for each option; then words, where a lone "-" leads to the next list. */
struct tally_error *fuzz_kernels(struct input_bytes input)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *options = fuzz_line(&input);
	struct recipe recipe = recipe_default(digit(&options, ARCHS));
	recipe.layout = digit(&options, LAYOUT_RANDOM_JUMPS + 1);
	recipe.unroll = 1 + digit(&options, 4);
	recipe.loops = 1 + digit(&options, MICROBENCH_MOST_LOOPS);
	recipe.rotation = digit(&options, MICROBENCH_MOST_REGISTERS + 1);
	recipe.rotation_modulus =
		MICROBENCH_MOST_REGISTERS - digit(&options, MICROBENCH_MOST_REGISTERS);
	recipe.alignment = digit(&options, MICROBENCH_MOST_ALIGNMENT + 1);
	recipe.offset = digit(&options, 4);
	recipe.prefetch_distance = digit(&options, 8);
	recipe.prefetch_rate = digit(&options, 4);
	recipe.shares_counter = digit(&options, 2);
	recipe.numbered_labels = digit(&options, 2);
	recipe.memory = digit(&options, 2) << 20;
	recipe.label_prefix = *options ? options + 1 : recipe.label_prefix;

	string_vec *lists[] = { &recipe.body, &recipe.prologue, &recipe.epilogue, &recipe.values };
	for (size_t list = 0; input.size && list < COUNT_OF(lists);) {
		const char *word = arena_copy(&arena, fuzz_line(&input));
		if (text_equal(word, "-"))
			list++;
		else
			TRY_ALLOC(word && VEC_PUSH(&arena, lists[list], word));
	}
	if (!recipe.body.count)
		return NULL;
	AUTO(microbench_free) struct microbench microbench = { 0 };
	TRY(microbench_make(&microbench, &recipe));
	reckoning_between(&microbench.reckoning, 2, 16);
	/* Millions of lines are allowed, and would only slow the search. */
	if (microbench.lines.count > 1000)
		return NULL;
	FILE *nowhere = fopen("/dev/null", "we");
	EXPECT(nowhere);
	microbench_write_program(&microbench, (char *[]){ "perftally", NULL }, nowhere);
	fclose(nowhere);
	return NULL;
}
