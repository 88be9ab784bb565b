#include "tools/microbench/program.h"

#include <errno.h>
#include <sys/param.h>

#include "base/words.h"
#include "host/sched.h"
#include "host/storage/storage.h"
#include "tools/microbench/generator.h"
#include "tools/microbench/harness.h"

#include "builtins.inc"

enum {
	MOST_CHASE = 512 << 20,
};

static struct tally_error *write_source(const char *path, const struct microbench *microbench,
					bool as_c)
{
	FILE *out = fopen(path, "we");
	if (!out)
		return error_system(errno, "cannot write %s", path);
	if (as_c)
		microbench_write_program(microbench, (char *[]){ NULL }, out);
	else
		microbench_write_assembly(microbench, out);
	bool failed = ferror(out);
	return fclose(out) || failed ? error_system(errno, "cannot write %s", path) : NULL;
}

/* Into a program, or else only as far as the assembler. *@complaint is NULL if that works. */
static struct tally_error *compile(struct launcher *launcher, const struct microbench *microbench,
				   const char *product, bool as_c, const char **complaint)
{
	struct arena *arena = &launcher->arena;
	const char *compiler = getenv("CC"),
		   *source = arena_printf(arena, "%s.%c", product, as_c ? 'c' : 's');
	TRY_ALLOC(source);
	TRY(write_source(source, microbench, as_c));
	string_vec words = { 0 };
	bool needs_shell;
	TRY(words_split(arena, compiler && *compiler ? compiler : "cc", &words, &needs_shell));
	const char *rest[] = { as_c ? "-O2" : "-c", "-o", product, source, NULL }, *path;
	for (size_t i = 0; i < COUNT_OF(rest); i++)
		TRY_ALLOC(VEC_PUSH(arena, &words, rest[i]));
	struct tally_error *error = child_find_program(arena, words.items[0], &path);
	if (error)
		return error_advise(error, "install a C compiler and name it in CC; or build the "
					   "kernel elsewhere, and count it with --program");
	AUTO(outcome_free) struct outcome outcome = { 0 };
	struct experiment uncounted = { (char *const *)words.items };
	return launcher_run(launcher, &uncounted, &outcome, complaint);
}

static struct tally_error *reject(const struct line *line, const char *message)
{
	bool differs = !text_equal(line->word, line->text);
	return error_new(TALLY_ERROR_INVALID, "the assembler rejects '%.200s%s%s': %.*s",
			 line->word, differs ? "', as '" : "", differs ? line->text : "",
			 (int)strcspn(message, "\n"), message);
}

/* Assemblers name a line of their input, so they are given one whose lines we know. */
static struct tally_error *explain_failure(struct launcher *launcher,
					   const struct microbench *microbench, const char *product,
					   const char *complaint)
{
	static const char place[] = "/kernel.s:", missing[] = "undefined reference to `";
	const char *said;
	TRY(compile(launcher, microbench, product, false, &said));
	for (const char *at = said; at && (at = strstr(at, place));) {
		char *message;
		size_t number = strtoul(at + strlen(place), &message, 10);
		at = message += strspn(message, ":0123456789 ");
		if (number && number <= microbench->lines.count &&
		    microbench->lines.items[number - 1].word && !text_after(message, "warning"))
			return error_advise(
				reject(&microbench->lines.items[number - 1],
				       text_after(message, "error: ") ?: message),
				"%s",
				ARCH_HERE == ARCH_ARM64
					? "for an extension, add its -march option to CC"
					: "use AT&T syntax, as in 'add $1,%rax'");
	}
	const char *reference = strstr(complaint, missing);
	if (reference) {
		const char *start = reference + strlen(missing),
			   *symbol = arena_copy_n(&launcher->arena, start, strcspn(start, "'"));
		TRY_ALLOC(symbol);
		VEC_EACH(line, &microbench->lines)
			if (line->word && strstr(line->text, symbol))
				return error_advise(reject(line, reference),
						    "define the label in a word, as 'NAME:'");
	}
	return error_advise(
		error_new(TALLY_ERROR_SYSTEM, "the kernel does not build:\n%.1000s", complaint),
		"check CC; without 'run', the same options give the source");
}

struct tally_error *loop_program_build(struct launcher *launcher, const struct recipe *recipe,
				       struct loop_program *loop)
{
	AUTO(microbench_free) struct microbench microbench = { 0 };
	TRY(microbench_make(&microbench, recipe));
	TRY(scratch_folder_make(&launcher->folder));
	const char *product = arena_printf(&launcher->arena, "%s/kernel", launcher->folder.path),
		   *complaint;
	TRY_ALLOC(product);
	TRY(compile(launcher, &microbench, product, true, &complaint));
	if (complaint)
		return explain_failure(launcher, &microbench, product, complaint);
	*loop = (struct loop_program){ "the kernel", .reckoning = microbench.reckoning,
				       microbench.doubt };
	TRY_ALLOC(VEC_PUSH(&launcher->arena, &loop->command, product));
	return NULL;
}

struct tally_error *loop_program_of_file(struct launcher *launcher, const char *name,
					 struct loop_program *loop)
{
	const char *path;
	TRY(child_find_program(&launcher->arena, name, &path));
	*loop = (struct loop_program){ name, .reckoning.loops = 1 };
	AUTO(host_unmap) struct mapping file = { 0 };
	loop->is_foreign =
		!host_map(path, &file) || !reckoning_find(file.bytes, file.size, &loop->reckoning);
	TRY_ALLOC(VEC_PUSH(&launcher->arena, &loop->command, path));
	return NULL;
}

struct tally_error *builtin_memory(const struct builtin *builtin, int cpu, uint64_t *bytes)
{
	unsigned level = builtin->cache_level;
	struct misread misread = { 0 };
	*bytes = level ? topology_cache_size(&misread, cpu, level) / 2 : 0;
	for (unsigned lower = level; level == BEYOND_CACHES && !*bytes && --lower;)
		*bytes = 4 * topology_cache_size(&misread, cpu, lower);
	TRY(misread_check(&misread, NULL));
	*bytes = MIN(*bytes, MOST_CHASE);
	if (*bytes || !level)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
				      "sysfs gives no size of the cache that %s is for",
				      builtin->name),
			    "give 'perftally kernel' a size with --memory");
}

struct tally_error *loop_program_of_builtin(struct launcher *launcher,
					    const struct builtin *builtin,
					    struct loop_program *loop)
{
	AUTO(microbench_free) struct microbench microbench = { 0 };
	struct recipe recipe;
	TRY(builtin_recipe(builtin, ARCH_HERE, &microbench.arena, &recipe));
	TRY(microbench_make(&microbench, &recipe));
	*loop = (struct loop_program){ builtin->name, .reckoning = microbench.reckoning };
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return error_system(errno, "cannot find perftally's own file");
	const char *words[] = { arena_copy(&launcher->arena, self), "kernel", "exec",
				builtin->name };
	for (size_t i = 0; i < COUNT_OF(words); i++)
		TRY_ALLOC(words[i] && VEC_PUSH(&launcher->arena, &loop->command, words[i]));
	return NULL;
}

struct tally_error *builtin_execute(int argc, char **argv, int *status)
{
	harness_kernel *const functions[] = { BUILTIN_FUNCTIONS };
	const struct builtin *builtin;
	uint64_t bytes = 0;
	TRY(builtin_find(argc ? argv[0] : "", &builtin));
	if (argc == 2)
		TRY(builtin_memory(builtin, MAX(host_current_cpu(), 0), &bytes));
	*status = harness_main(functions[builtin - builtins], bytes, "", argc, argv);
	return NULL;
}
