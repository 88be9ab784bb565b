/*
 * write-builtins CPU_FAMILY: prints the built-in micro-benchmarks as C. The build compiles that
 * into the command, which then needs no compiler to run them.
 */
#include "base/text.h"
#include "tools/microbench/builtin.h"
#include "tools/microbench/generator.h"

static struct tally_error *write_one(const struct builtin *builtin, enum arch arch)
{
	AUTO(microbench_free) struct microbench microbench = { 0 };
	struct recipe recipe;
	TRY(builtin_recipe(builtin, arch, &microbench.arena, &recipe));
	TRY(microbench_make(&microbench, &recipe));
	microbench_write_function(&microbench, stdout);
	return NULL;
}

int main(int argc, char **argv)
{
	enum arch arch = argc > 1 && text_equal(argv[1], "aarch64") ? ARCH_ARM64 : ARCH_X86_64;
	for (size_t i = 0; i < BUILTIN_COUNT; i++) {
		if (i && text_equal(builtins[i].code, builtins[i - 1].code))
			continue;
		struct tally_error *error = write_one(&builtins[i], arch);
		if (error) {
			fprintf(stderr, "%s: %s\n", builtins[i].name, error->cause);
			return 1;
		}
	}
	fputs("\n#define BUILTIN_FUNCTIONS", stdout);
	for (size_t i = 0; i < BUILTIN_COUNT; i++)
		printf(" kernel_%s,", builtins[i].code);
	return puts("") < 0 || fflush(stdout);
}
