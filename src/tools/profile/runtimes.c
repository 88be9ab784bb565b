#include "tools/profile/runtimes.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/jit/runtime.h"
#include "binary/symbols/image.h"
#include "host/process/child.h"
#include "report/complaints.h"
#include "tools/profile/agent.h"

/*
 * The map is written line by line, and outlasts a kill. The dump has times and lines. Without the
 * last, all interpreted functions are one.
 */
static const char *const node_options[] = { "--perf-basic-prof", "--perf-prof",
					    "--interpreted-frames-native-stack" };

static const char java_options[] =
	/* A JVM that lacks one of the others must still start. */
	"-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+PreserveFramePointer "
	/* The map is made at the end, so all code must stay until then. */
	"-XX:+DumpPerfMapAtExit -XX:-MethodFlushing "
	/* It has no interpreted methods, so each is compiled at its second call or iteration. */
	"-XX:Tier3InvocationThreshold=2 -XX:Tier0InvokeNotifyFreqLog=0 "
	"-XX:Tier3BackEdgeThreshold=2 -XX:Tier0BackedgeNotifyFreqLog=0";

/*
 * Only the agent tells of inlined methods. So without it the quick compiler inlines nothing; and
 * the other one nothing as large as a loop, and no lambda, which would vanish in the library that
 * calls it.
 */
static const char less_inlining[] =
	"-XX:C1MaxInlineSize=0 -XX:InlineSmallCode=300 "
	"-XX:CompileCommand=quiet -XX:CompileCommand=dontinline,*::lambda$*";

#define PYTHON_VARIABLE "PYTHONPERFSUPPORT"

static const char *const variable_names[] = {
	[RUNTIME_NODE] = "NODE_OPTIONS",
	[RUNTIME_JVM] = "JAVA_TOOL_OPTIONS",
	[RUNTIME_PYTHON] = PYTHON_VARIABLE,
};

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
		return text_leading_number(name + strlen("libnode.so."), &(char *){ 0 },
					   LIBNODE_12) >=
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

static struct tally_error *choose_java_options(struct arena *arena, const char *program,
					       char *const *argv, const char **options)
{
	const char *agent;
	TRY(agent_option(arena, program, argv, &agent));
	TRY_ALLOC(*options = arena_printf(arena, "%s %s", agent ?: java_options,
					  agent ? java_options : less_inlining));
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
					 char *const *argv, char *const **environment)
{
	string_vec variables = { 0 };
	const char *for_node, *for_java;
	TRY(choose_java_options(arena, program, argv, &for_java));
	TRY(choose_node_options(arena, program, &for_node));
	for (char **variable = environ; variable && *variable; variable++)
		TRY_ALLOC(VEC_PUSH(arena, &variables, *variable));
	TRY_ALLOC(add_options(arena, &variables, variable_names[RUNTIME_NODE], for_node) &&
		  add_options(arena, &variables, variable_names[RUNTIME_JVM], for_java) &&
		  (getenv(PYTHON_VARIABLE) || VEC_PUSH(arena, &variables, PYTHON_VARIABLE "=1")) &&
		  VEC_PUSH(arena, &variables, NULL));
	*environment = (char *const *)variables.items;
	return NULL;
}

struct tally_error *runtimes_conclude(struct manifest *manifest, struct arena *arena,
				      struct leftovers *leftovers, const char *recording,
				      char *const *argv, uint64_t started)
{
	string_vec *used = &manifest->variables;
	unsigned ran;
	TRY(leftovers_find(leftovers, recording, argv, started, &ran));
	if (getenv(PYTHON_VARIABLE))
		ran &= ~(1U << RUNTIME_PYTHON);
	for (enum runtime runtime = RUNTIME_NODE; runtime <= RUNTIME_PYTHON; runtime++)
		if (ran & 1U << runtime && !texts_have(used, variable_names[runtime]))
			TRY_ALLOC(VEC_PUSH(arena, used, variable_names[runtime]));
	return NULL;
}

void runtimes_explain(const struct manifest *manifest, struct report *report)
{
	string_vec names = { 0 };
	for (enum runtime runtime = RUNTIME_NODE; runtime <= RUNTIME_PYTHON; runtime++)
		if (texts_have(&manifest->variables, variable_names[runtime]))
			names_add(report, &names, runtime_name(runtime));
	if (!names.count)
		return;
	REPORT_NOTE(report, NULL,
		    "the sampled runs had %s set, for the names of functions in %s; "
		    "--keep-environment sets nothing",
		    names_list(report, &manifest->variables), names_list(report, &names));
	if (manifest->exit_status && texts_have(&manifest->variables, PYTHON_VARIABLE))
		report_note(report, "Python cannot recurse as deeply while it names its functions",
			    "if it ended with a RecursionError, add --keep-environment");
}

/* Whether the JVM's interpreter runs methods in most stacks that are laid at @line. */
static bool is_interpreted(const struct stacks *stacks, const struct spot *line)
{
	struct stack_filter there = { .line = line };
	double interpreted = 0;
	VEC_EACH(stack, &stacks->all) {
		size_t i = stack_passes(stack, &there) ? stack->depth : 0;
		while (i && !text_equal(stack->frames[i - 1]->spot.function, "Interpreter"))
			i--;
		interpreted += i ? stack->weight : 0;
	}
	return 2 * interpreted > stacks_share(stacks, &there) * stacks->weight;
}

/*
 * The one line of the blamed function that calls what has most of its time, if @lead is about that;
 * or 0. The first line does not count, since it has the function's own name.
 */
static unsigned line_of_call(const struct lead *lead, const struct blame *blame)
{
	bool waits = text_equal(lead->kind, "waiting");
	if (!blame->callee || 2 * blame->callee_share <= blame->share ||
	    !(text_equal(lead->callee, blame->callee) || waits))
		return 0;
	const char *dot = strrchr(blame->callee, '.'), *name = dot ? dot + 1 : blame->callee;
	/* The C library has other names for it, and an interpreter without symbols has none. */
	name = waits && strstr(name, "sleep") ? "sleep" : name;
	VEC_EACH(call, &blame->line->calls)
		if (text_equal(call->name, name))
			return call->line == blame->line->spot.line ? 0 : call->line;
	return 0;
}

void runtimes_qualify(struct inquiry *inquiry, struct lead *lead, const struct stacks *stacks,
		      const struct blame *blame)
{
	const struct stack_frame *frame = blame->line;
	const struct spot *spot = &frame->spot;
	const char *remedy = NULL;
	if (!frame->own && is_interpreted(stacks, spot)) {
		lead->doubt = "a Java method that was never compiled leads here, and has no name";
		remedy = "for its name, start java with -Xcomp";
	} else if (!frame->own || !frame_is_jitted(frame)) {
		return;
	} else if (line_of_call(lead, blame)) {
		lead->spot.line = line_of_call(lead, blame);
		lead->spot.at_head = false;
	} else if (!spot->file) {
		remedy = "for the line, profile it in a folder that has its source beneath it";
	} else if (spot->at_head && text_equal(strrchr(spot->file, '.'), ".java")) {
		lead->doubt = lead->doubt ?: "it may be in a small method that the JVM has inlined";
		remedy = "for the line, have profile start java itself";
	} else if (text_equal(spot->function, "<module>")) {
		remedy = "to learn which part it is, put the module's loops in functions";
	}
	if (remedy)
		lead->advice = inquiry_printf(inquiry, "%s; %s", lead->advice, remedy);
}
