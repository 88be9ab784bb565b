#include "tools/microbench/microbench.h"

#include <inttypes.h>

#include "base/text.h"

static const unsigned char harness[] = {
#include "harness.h.inc"
};

#define RECKONING_MARK "computed by perftally (0 is unknown):"

struct recipe recipe_default(enum arch arch)
{
	return (struct recipe){ arch,
				.unroll = 3,
				.loops = 1,
				.seed = 1,
				.label_prefix = "Lbl",
				.rotation_modulus = 16,
				.symbol = "kernel" };
}

void microbench_free(struct microbench *microbench)
{
	arena_free(&microbench->arena);
}

struct computed reckoning_between(const struct reckoning *reckoning, uint64_t shorter,
				  uint64_t longer)
{
	/* An outer iteration enters one loop and closes another. */
	long double few = 1, many = 1, outer = 0;
	for (uint64_t depth = 0; depth < reckoning->loops; depth++) {
		outer += many - few;
		few *= shorter;
		many *= longer;
	}
	outer /= many - few;
	return (struct computed){
		many - few,
		reckoning->instructions ? reckoning->instructions + 2 * LOOP_INSTRUCTIONS * outer
					: 0,
		reckoning->branches ? reckoning->branches + 2 * outer : 0,
	};
}

/* For the inside of a C string. */
static void write_escaped(const char *text, FILE *out)
{
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		/* Two question marks could begin a trigraph. */
		if (*at == '"' || *at == '\\' || *at == '?')
			fputc('\\', out);
		if (*at < ' ' || *at > '~')
			fprintf(out, "\\%03o", *at);
		else
			fputc(*at, out);
	}
}

void microbench_write_assembly(const struct microbench *microbench, FILE *out)
{
	VEC_EACH(line, &microbench->lines)
		fprintf(out, " %s\n", line->text);
}

void microbench_write_function(const struct microbench *microbench, FILE *out)
{
	fprintf(out,
		"\n#ifndef %s\n#error \"this kernel is for %s: see --arch\"\n#endif\n\n"
		"harness_kernel %s;\n__asm__(\n",
		microbench->macro, microbench->macro, microbench->symbol);
	VEC_EACH(line, &microbench->lines) {
		fputs(line->text[strlen(line->text) - 1] == ':' ? "\t\"" : "\t\"    ", out);
		write_escaped(line->text, out);
		fputs("\\n\"\n", out);
	}
	fputs(");\n", out);
}

void microbench_write_program(const struct microbench *microbench, char *const *origin, FILE *out)
{
	const struct reckoning *reckoning = &microbench->reckoning;
	fputs("/* A micro-benchmark. Build it with cc, and give it a number of iterations. */\n"
	      "static const char about[] =\n\t\"made by perftally",
	      out);
	for (; *origin; origin++) {
		const char *quote = **origin && !strpbrk(*origin, " \t;#$(*[") ? "" : "'";
		fprintf(out, " %s", quote);
		write_escaped(*origin, out);
		fputs(quote, out);
	}
	fprintf(out,
		"\\n\"\n\t\"" RECKONING_MARK " loops %" PRIu64 " instructions %" PRIu64
		" branches %" PRIu64 " \\n\";\n\n",
		reckoning->loops, reckoning->instructions, reckoning->branches);
	fprintf(out, "%.*s", (int)sizeof(harness), (const char *)harness);
	microbench_write_function(microbench, out);
	fprintf(out,
		"\nint main(int argc, char **argv)\n{\n"
		"\treturn harness_main(%s, %" PRIu64 ", about, argc, argv);\n}\n",
		microbench->symbol, microbench->memory);
}

bool reckoning_find(const char *bytes, size_t size, struct reckoning *reckoning)
{
	static const char mark[] = "\n" RECKONING_MARK;
	const char *found = size ? memmem(bytes, size, mark, strlen(mark)) : NULL;
	if (!found)
		return false;
	char line[128] = "", *rest = line;
	found += strlen(mark);
	size -= (size_t)(found - bytes);
	memcpy(line, found, size < sizeof(line) ? size : sizeof(line) - 1);
	uint64_t numbers[3];
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		if (!strtok_r(rest, " ", &rest) ||
		    !text_to_u64(strtok_r(rest, " ", &rest) ?: "", 10, &numbers[i]))
			return false;
	if (!numbers[0] || numbers[0] > MICROBENCH_MOST_LOOPS)
		return false;
	*reckoning = (struct reckoning){ numbers[0], numbers[1], numbers[2] };
	return true;
}
