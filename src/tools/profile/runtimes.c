#include "tools/profile/runtimes.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/symbols/image.h"
#include "host/process/child.h"

/*
 * The map is written line by line, and outlasts a kill. The dump has times and lines. Without the
 * last, all interpreted functions are one.
 */
static const char *const node_options[] = { "--perf-basic-prof", "--perf-prof",
					    "--interpreted-frames-native-stack" };

/*
 * The first lets a JVM start that lacks one of the others. The map is made at the end, so code must
 * stay until then. It does not tell of inlining, so a method that has been compiled to more than a
 * few hundred bytes, as one with a loop is, stays a call.
 */
#define JAVA_OPTIONS                                                                               \
	"-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "  \
	"-XX:+PreserveFramePointer -XX:-MethodFlushing -XX:InlineSmallCode=300"

enum {
	LIBNODE_10 = 64, /* the version of its library */
	LIBNODE_12 = 72,
};

static const char *find_in_section(const struct image *image, const char *name, const char *text)
{
	struct section section = image_section(image, name);
	const Elf_Data *data = section.handle ? image_data(image, &section) : NULL;
	return data && data->d_buf ? memmem(data->d_buf, data->d_size, text, strlen(text)) : NULL;
}

/*
 * Node does not start with an option that it does not know. Its file is asked, since a program of
 * that name may be anything, and is not ours to run. One that does not tell is taken to be recent.
 */
static bool node_knows(const struct image *node, size_t option)
{
	if (!node->elf)
		return true;
	const char *library = find_in_section(node, ".dynstr", "libnode.so.");
	if (library) {
		char name[24] = "";
		memcpy(name, library,
		       MIN(sizeof(name) - 1,
			   (size_t)((const char *)node->bytes + node->size - library)));
		return text_leading_number(name + strlen("libnode.so."), NULL, LIBNODE_12) >=
		       (option + 1 < COUNT_OF(node_options) ? LIBNODE_10 : LIBNODE_12);
	}
	return find_in_section(node, ".rodata", node_options[option]) ||
	       !find_in_section(node, ".rodata", "is not allowed in NODE_OPTIONS");
}

static struct tally_error *open_node(struct arena *arena, const char *name, struct image *node)
{
	const char *path;
	return error_ignore_unless_memory(child_find_program(arena, name, &path)
						  ?: image_open(node, path));
}

/* Those that suit the node in PATH, and the command if it is one. */
static struct tally_error *choose_node_options(struct arena *arena, const char *program,
					       const char **options)
{
	AUTO(image_close) struct image usual = { 0 };
	AUTO(image_close) struct image named = { 0 };
	TRY(open_node(arena, "node", &usual));
	if (text_after(basename(program), "node"))
		TRY(open_node(arena, program, &named));
	*options = "";
	for (size_t i = 0; i < COUNT_OF(node_options); i++)
		if (node_knows(&usual, i) && node_knows(&named, i))
			TRY_ALLOC(*options = arena_printf(arena, "%s%s%s", *options,
							  **options ? " " : "", node_options[i]));
	return NULL;
}

/* The user's own come last, and so win. */
static bool add_options(struct arena *arena, string_vec *variables, const char *name,
			const char *options)
{
	const char *own = getenv(name);
	const char *variable =
		arena_printf(arena, "%s=%s%s%s", name, options, own ? " " : "", own ?: "");
	if (!variable)
		return false;
	VEC_EACH(earlier, variables)
		if (!strncmp(*earlier, variable, strlen(name) + 1)) {
			*earlier = variable;
			return true;
		}
	return VEC_PUSH(arena, variables, variable);
}

struct tally_error *runtimes_environment(struct arena *arena, const char *program,
					 char *const **environment)
{
	string_vec variables = { 0 };
	const char *for_node;
	TRY(choose_node_options(arena, program, &for_node));
	for (char **variable = environ; variable && *variable; variable++)
		TRY_ALLOC(VEC_PUSH(arena, &variables, *variable));
	TRY_ALLOC(add_options(arena, &variables, "NODE_OPTIONS", for_node) &&
		  add_options(arena, &variables, "JAVA_TOOL_OPTIONS", JAVA_OPTIONS) &&
		  (getenv("PYTHONPERFSUPPORT") ||
		   VEC_PUSH(arena, &variables, "PYTHONPERFSUPPORT=1")) &&
		  VEC_PUSH(arena, &variables, NULL));
	*environment = (char *const *)variables.items;
	return NULL;
}
