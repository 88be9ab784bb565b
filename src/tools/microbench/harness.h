/* What runs a kernel. This text begins every generated program, so it needs only the C library. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	HARNESS_LEFT_EARLY = 3, /* an exit status */
	HARNESS_MARGIN = 1 << 20,
	HARNESS_LINE = 64,
	HARNESS_PAGE = 4096,
};

struct harness_result {
	uint64_t done;	  /* the loop's limit at its end; UINT64_MAX if it came to none */
	uint64_t counter; /* of the outermost loop */
};

typedef struct harness_result harness_kernel(uint64_t iterations, void *memory, void *stack);

/* Makes one cycle of the lines, in the order of a generator that has a full period. */
static void harness_link(char *memory, uint64_t lines)
{
	uint64_t mask = 0;
	while (mask + 1 < lines)
		mask = 2 * mask + 1;
	for (uint64_t line = 0; line < lines; line++) {
		uint64_t next = line;
		do
			next = (next * UINT64_C(6364136223846793005) + 0x9e3779b9) & mask;
		while (next >= lines);
		*(void **)(memory + line * HARNESS_LINE) = memory + next * HARNESS_LINE;
	}
}

static int harness_run(harness_kernel *kernel, uint64_t iterations, uint64_t bytes)
{
	/* A stack of zeros, then the memory, each with a margin on both sides. */
	const size_t margin = HARNESS_MARGIN;
	char *all = calloc(1, 4 * margin + bytes + HARNESS_PAGE);
	if (!all) {
		fprintf(stderr, "the kernel cannot have %" PRIu64 " bytes of memory\n", bytes);
		return 1;
	}
	char *stack = all + -(uintptr_t)all % HARNESS_PAGE + margin, *memory = stack + 2 * margin;
	for (void **word = (void **)(memory - margin); word < (void **)(memory + margin); word++)
		*word = word;
	if (bytes)
		((uint64_t *)memory)[-1] = bytes;
	harness_link(memory, bytes / HARNESS_LINE);

	struct harness_result result = kernel(iterations, memory, stack);
	free(all);
	if (result.done == iterations)
		return 0;
	if (result.done != UINT64_MAX)
		fprintf(stderr, "the kernel changed the limit of its loop\n");
	else
		fprintf(stderr,
			"the kernel left its loop early, in iteration %" PRIu64 " of %" PRIu64 "\n",
			result.counter + 1, iterations);
	return HARNESS_LEFT_EARLY;
}

static int harness_number(const char *text, uint64_t *number)
{
	char *end;
	*number = strtoull(text, &end, 10);
	return *text >= '0' && *text <= '9' && !*end && *number <= INT64_MAX;
}

/* @bytes is the size of the pointer chase, unless an argument gives another. */
static int harness_main(harness_kernel *kernel, uint64_t bytes, const char *about, int argc,
			char **argv)
{
	uint64_t iterations;
	if (argc >= 2 && argc <= 3 && harness_number(argv[1], &iterations) && iterations &&
	    (argc == 2 || harness_number(argv[2], &bytes)))
		return harness_run(kernel, iterations, bytes);
	fprintf(stderr, "usage: %s ITERATIONS [BYTES]\n%s", argv[0], about);
	return 2;
}
