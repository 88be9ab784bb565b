/* A kernel as a whole program, which keeps its computed counts in its usage text. */
#include <inttypes.h>

#include "base/text.h"
#include "tools/microbench/function.h"

static const unsigned char harness[] = {
#include "harness.h.inc"
};

#define RECKONING_MARK "computed by perftally (0 is unknown):"

void kernel_write_program(const struct kernel *kernel, char *const *origin, FILE *out)
{
	const struct reckoning *reckoning = &kernel->reckoning;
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
	kernel_write_function(kernel, out);
	fprintf(out,
		"\nint main(int argc, char **argv)\n{\n"
		"\treturn harness_main(%s, %" PRIu64 ", about, argc, argv);\n}\n",
		kernel->symbol, kernel->memory);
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
	if (!numbers[0] || numbers[0] > KERNEL_MOST_LOOPS)
		return false;
	*reckoning = (struct reckoning){ numbers[0], numbers[1], numbers[2] };
	return true;
}
