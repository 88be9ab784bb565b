#include "tools/profile/origins.h"

#include <fnmatch.h>

#include "base/text.h"
#include "binary/jit/naming.h"

enum origin {
	ORIGIN_USER,
	ORIGIN_LIBRARY, /* someone else's, which does the program's own kind of work */
	ORIGIN_LANGUAGE,
};

/* What a module's frames show when they are taken together. */
struct module_facts {
	bool foreign;
	bool has_own_lines;
	bool under_script;	       /* generated code calls it */
	double main_start, libc_start; /* of main() and of its caller, if both are in it; or 0 */
	const char *
		go_runtime; /* a file of Go's runtime, whose first @go_root bytes are GOROOT/src/ */
	size_t go_root;
	const char *go_main; /* a file of the package main */
};

struct path_rule {
	char pattern[28];
	enum origin origin;
};

/* Where toolchains and package managers put sources. The first that matches holds. */
static const struct path_rule source_rules[] = {
	{ "/usr/include/*", ORIGIN_LANGUAGE },
	{ "*/include/c++/*", ORIGIN_LANGUAGE },
	{ "*/sysroot/usr/include/*", ORIGIN_LANGUAGE },
	{ "/usr/*-linux-*/include/*", ORIGIN_LANGUAGE },
	{ "*/lib*/gcc*/include/*", ORIGIN_LANGUAGE },
	{ "*/lib*/clang/*/include/*", ORIGIN_LANGUAGE },
	{ "*/libstdc++-v3/*", ORIGIN_LANGUAGE },
	{ "*/libgcc/*", ORIGIN_LANGUAGE },
	{ "/rustc/*", ORIGIN_LANGUAGE },
	{ "/rust/deps/*", ORIGIN_LANGUAGE },
	{ "*/rustc-[0-9]*/library/*", ORIGIN_LANGUAGE },
	{ "*/lib/rustlib/*", ORIGIN_LANGUAGE },
	{ "library/*/src/*.rs", ORIGIN_LANGUAGE },
	{ "<string>", ORIGIN_USER }, /* python -c */
	{ "<stdin>", ORIGIN_USER },
	{ "<*>", ORIGIN_LANGUAGE },
	{ "node:*", ORIGIN_LANGUAGE },
	{ "java[./]*", ORIGIN_LANGUAGE },
	{ "javax/*", ORIGIN_LANGUAGE },
	{ "jdk[./]*", ORIGIN_LANGUAGE },
	{ "sun/*", ORIGIN_LANGUAGE },
	{ "*/site-packages/*", ORIGIN_LIBRARY },
	{ "*/dist-packages/*", ORIGIN_LIBRARY },
	{ "*/lib*/python[23].*/*", ORIGIN_LANGUAGE },
	{ "*/node_modules/*", ORIGIN_LIBRARY },
	{ "*cargo/registry/*", ORIGIN_LIBRARY },
	{ "*cargo/git/*", ORIGIN_LIBRARY },
	{ "*@v[0-9]*/*", ORIGIN_LIBRARY }, /* Go's module cache */
	{ "*/vendor/*", ORIGIN_LIBRARY },
	{ "*/third_party/*", ORIGIN_LIBRARY },
	{ "*/_deps/*", ORIGIN_LIBRARY },
	{ "*/.conan*/*", ORIGIN_LIBRARY },
	{ "*/vcpkg*/*", ORIGIN_LIBRARY },
	{ "/nix/store/*", ORIGIN_LIBRARY },
	{ "/usr/local/include/*", ORIGIN_LIBRARY },
	{ "/usr/lib*", ORIGIN_LIBRARY },
	{ "/usr/share/*", ORIGIN_LIBRARY },
};

/* Where packages put binaries. /usr/local/bin and /opt are left to the user's own. */
static const char installed_binaries[][20] = {
	"[[]*",
	"/bin/*",
	"/sbin/*",
	"/lib*",
	"/usr/bin/*",
	"/usr/sbin/*",
	"/usr/lib*",
	"/usr/share/*",
	"/usr/local/lib*",
	"/snap/*",
	"/nix/store/*",
	"/system/*",
	"/apex/*",
	"*/lib*/python*/*",
	"*/site-packages/*",
	"*/node_modules/*",
	"*/.rustup/*",
	"*/pkg/tool/*",
	"*conda*/lib/*",
};

/* With -trimpath there is no GOROOT, and only the standard packages have no dot in their start. */
static bool is_of_goroot(const struct module_facts *facts, const char *file)
{
	size_t start = strcspn(file, "/");
	if (!facts->go_runtime)
		return false;
	if (facts->go_root)
		return !strncmp(file, facts->go_runtime, facts->go_root);
	return start && !memchr(file, '.', start) &&
	       !(facts->go_main && !strncmp(file, facts->go_main, start + 1));
}

static enum origin origin_of_source(const struct module_facts *facts, const char *file)
{
	if (is_of_goroot(facts, file))
		return ORIGIN_LANGUAGE;
	for (size_t i = 0; i < COUNT_OF(source_rules); i++)
		if (!fnmatch(source_rules[i].pattern, file, 0))
			return source_rules[i].origin;
	return ORIGIN_USER;
}

static bool is_installed(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(installed_binaries); i++)
		if (!fnmatch(installed_binaries[i], path, 0))
			return true;
	return false;
}

static void note_landmarks(struct module_facts *facts, const struct stack_frame *frame)
{
	const char *name = frame->spot.function, *file = frame->spot.file;
	if (text_equal(name, "main") && frame->start > 0)
		facts->main_start = frame->start;
	else if (text_equal(name, "__libc_start_call_main") && frame->start > 0)
		facts->libc_start = frame->start;
	if (!file)
		return;
	size_t folder = (size_t)(basename(file) - file), tail = strlen("runtime/");
	if (text_after(name, "main.") && !frame->inlined && *file != '<')
		facts->go_main = file;
	if (text_after(name, "runtime.") && folder >= tail &&
	    text_after(file + folder - tail, "runtime/") &&
	    (!facts->go_runtime || folder - tail < facts->go_root)) {
		facts->go_runtime = file;
		facts->go_root = folder - tail;
	}
}

/* Of generated code: it is no stub of its engine's. A Java method has no file without its source.
 */
static bool is_compiled_function(const struct stack_frame *frame)
{
	const char *name = frame->spot.function;
	return frame->spot.file || (!frame->nameless && strchr(name, '.') && !strpbrk(name, " :") &&
				    !jit_is_of_jdk(name));
}

/* What calls generated code is a language's engine, wherever it is and however it was built. */
static void find_engines(const struct stacks *stacks, struct stack_modules modules,
			 struct module_facts *facts)
{
	VEC_EACH(stack, &stacks->all) {
		for (size_t i = 1; i < stack->depth; i++) {
			const struct stack_frame *frame = stack->frames[i];
			if (!frame->module->jit || !is_compiled_function(frame))
				continue;
			for (size_t inner = i + 1; inner < stack->depth; inner++)
				facts[stack->frames[inner]->module - modules.items].under_script =
					true;
			while (i--)
				facts[stack->frames[i]->module - modules.items].foreign = true;
			break;
		}
	}
}

/* For a function of the user's binary that has no source. */
static enum origin origin_of_bare(const struct module_facts *facts, const struct stack_frame *frame)
{
	/* A linker puts a static C library after the program, and main()'s caller first in it. */
	if (facts->main_start && facts->main_start < facts->libc_start &&
	    frame->start >= facts->libc_start)
		return ORIGIN_LANGUAGE;
	if (frame->role != ROLE_PROGRAM || name_is_reserved(frame->spot.function))
		return ORIGIN_LANGUAGE;
	return facts->has_own_lines || facts->under_script ? ORIGIN_LIBRARY : ORIGIN_USER;
}

static enum origin origin_of(const struct module_facts *facts, const struct stack_frame *frame)
{
	const char *file = frame->spot.file;
	enum origin origin = file ? origin_of_source(facts, file) : ORIGIN_USER;
	if (frame->module->jit && !is_compiled_function(frame))
		return ORIGIN_LANGUAGE;
	if (frame->module->jit)
		return !file && facts->has_own_lines ? ORIGIN_LIBRARY : origin;
	if (origin != ORIGIN_USER)
		return origin;
	if (facts->foreign)
		return ORIGIN_LIBRARY;
	return file ? ORIGIN_USER : origin_of_bare(facts, frame);
}

struct tally_error *origins_judge(const struct stacks *stacks, struct stack_modules modules,
				  struct stack_frames frames)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct module_facts *all;
	TRY_ALLOC(ARENA_NEW(&scratch, all, modules.count + 1));
	/* The C library and its like are no one's own, wherever they are. */
	for (size_t i = 0; i < modules.count; i++)
		all[i].foreign = is_installed(modules.items[i].path) ||
				 role_of("", basename(modules.items[i].path)) != ROLE_PROGRAM;
	find_engines(stacks, modules, all);
	VEC_EACH(frame, &frames)
		note_landmarks(&all[frame->module - modules.items], frame);
	VEC_EACH(frame, &frames) {
		struct module_facts *facts = &all[frame->module - modules.items];
		if (frame->spot.file && !facts->has_own_lines)
			facts->has_own_lines = origin_of(facts, frame) == ORIGIN_USER;
	}
	VEC_EACH(frame, &frames) {
		enum origin origin = origin_of(&all[frame->module - modules.items], frame);
		frame->own = origin == ORIGIN_USER;
		if (frame->own)
			frame->role = ROLE_PROGRAM;
		else if (origin == ORIGIN_LANGUAGE && frame->role == ROLE_PROGRAM)
			frame->role = ROLE_RUNTIME;
	}
	return NULL;
}
