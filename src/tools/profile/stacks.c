#include "tools/profile/stacks.h"

#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"
#include "report/flame.h"

enum {
	NARROWEST_FRAME = 5000, /* parts of a flame graph */
	NAME_SHOWN = 200,	/* bytes */
};

struct known_stop {
	struct stop stop;
	UT_hash_handle hh;
};

void stacks_free(struct stacks *stacks)
{
	HASH_CLEAR(hh, stacks->known);
}

const char *stacks_name(struct arena *arena, const char *function, const char *module)
{
	module = basename(module ?: "unknown");
	if (text_after(function, "0x"))
		return arena_printf(arena, "%s+%s", module, function);
	if (!function || text_equal(function, "[unknown]"))
		return arena_printf(arena, *module == '[' ? "%s" : "[%s]", module);
	char *name = arena_copy(arena, function);
	for (char *at = name; at && (at = strchr(at, ';'));)
		*at = ':';
	return name;
}

/* A new one has @text for its function, and no other part. */
static struct tally_error *find_stop(struct stacks *stacks, struct arena *arena, const char *text,
				     struct stop **stop, bool *is_new)
{
	struct known_stop *known;
	size_t length = strlen(text);
	HASH_FIND(hh, stacks->known, text, length, known);
	if ((*is_new = !known)) {
		TRY_ALLOC(ARENA_NEW(arena, known, 1) && (text = arena_copy(arena, text)));
		known->stop =
			(struct stop){ { text }, &known->stop, .number = stacks->stop_count++ };
		HASH_ADD_KEYPTR(hh, stacks->known, text, length, known);
		TRY_ALLOC(HASH_ADDED(known));
	}
	*stop = &known->stop;
	return NULL;
}

static struct tally_error *find_function(struct stacks *stacks, struct arena *arena,
					 const char *function, const char *module,
					 struct stop **stop)
{
	bool is_new;
	TRY(find_stop(stacks, arena, function, stop, &is_new));
	if (is_new) {
		(*stop)->spot.module = module;
		(*stop)->role = role_of(function, module);
	}
	return NULL;
}

struct tally_error *stacks_introduce(struct stacks *stacks, struct arena *arena,
				     const char *function, const char *module)
{
	struct stop *stop;
	return find_function(stacks, arena, function, module, &stop);
}

static struct tally_error *read_frame(struct stacks *stacks, struct arena *arena, char *text,
				      const struct stop **frame)
{
	struct stop *stop, *function;
	char *colon = strrchr(text, ':'), *space = strrchr(text, ' ');
	uint64_t line;
	bool is_new;
	if (!space || !colon || colon < space || !text_to_u64(colon + 1, 10, &line)) {
		TRY(find_function(stacks, arena, text, NULL, &stop));
		*frame = stop;
		return NULL;
	}
	TRY(find_stop(stacks, arena, text, &stop, &is_new));
	*frame = stop;
	if (!is_new)
		return NULL;
	*space = *colon = '\0';
	TRY(find_function(stacks, arena, text, NULL, &function));
	*stop = (struct stop){ function->spot, function, function->role, stop->number };
	stop->spot.line = (unsigned)line;
	TRY_ALLOC(stop->spot.file = arena_copy(arena, space + 1));
	return NULL;
}

/* @roles has a bit for each role from the owner in, and for start-up wherever it is. */
static enum cause cause_of(unsigned roles)
{
	static const struct {
		unsigned roles;
		enum cause cause;
	} precedence[] = {
		{ 1 << ROLE_KERNEL_INTERRUPT, CAUSE_INTERRUPTS },
		{ 1 << ROLE_STARTUP | 1 << ROLE_KERNEL_STARTUP, CAUSE_STARTUP },
		{ 1 << ROLE_KERNEL_FAULT, CAUSE_FAULTS },
		{ 1 << ROLE_MPI, CAUSE_MPI },
		{ 1 << ROLE_ALLOCATOR, CAUSE_ALLOCATION },
		{ 1 << ROLE_LOCK | 1 << ROLE_LOCK_WAIT | 1 << ROLE_SPIN_LOCK, CAUSE_LOCKS },
		{ 1 << ROLE_CALL | 1 << ROLE_KERNEL_CALL, CAUSE_CALLS },
		{ 1 << ROLE_KERNEL, CAUSE_KERNEL },
	};
	for (size_t i = 0; i < COUNT_OF(precedence); i++)
		if (roles & precedence[i].roles)
			return precedence[i].cause;
	return CAUSE_WORK;
}

static void explain(struct trace *stack)
{
	unsigned roles = 0, everywhere = 0;
	bool under_lock = false;
	for (size_t i = 0; i < stack->depth; i++) {
		const struct stop *stop = stack->stops[i];
		/* Kernel modules go by any name. */
		enum role role = stack->in_kernel ? MAX(stop->role, ROLE_KERNEL) : stop->role;
		stack->in_kernel = role >= ROLE_KERNEL;
		/* In a stripped C library, the slow path is a function without a name. */
		stack->contended |= role == ROLE_LOCK_WAIT ||
				    (under_lock && (role == ROLE_KERNEL_CALL ||
						    strstr(stop->spot.function, "+0x")));
		under_lock = role == ROLE_LOCK;
		everywhere |= 1U << role;
		roles = role == ROLE_PROGRAM ? 0 : roles | 1U << role;
		if (role == ROLE_PROGRAM) {
			stack->owner = stop;
			stack->callee = NULL;
		} else if (!stack->callee && !stack->in_kernel) {
			stack->callee = stop;
		}
	}
	/* What a library's constructor or an interpreter's set-up does is start-up too. */
	stack->cause = cause_of(roles | (everywhere & 1 << ROLE_STARTUP));
	stack->spinning = roles & 1 << ROLE_SPIN_LOCK;
	stack->preempted = roles & (1 << ROLE_KERNEL_INTERRUPT | 1 << ROLE_KERNEL_PREEMPTION);
	/* The first thread begins in the program, and the others in the C library. */
	stack->in_thread =
		everywhere & 1 << ROLE_THREAD ||
		(stack->depth > 1 && text_after(stack->stops[0]->spot.function, "libc."));
}

static struct tally_error *add_stack(struct stacks *stacks, struct arena *arena, struct trace stack)
{
	explain(&stack);
	TRY_ALLOC(VEC_PUSH(arena, &stacks->all, stack));
	stacks->weight += stack.weight;
	return NULL;
}

struct tally_error *stacks_add_leaf(struct stacks *stacks, struct arena *arena,
				    const struct spot *spot, double weight)
{
	struct trace stack = { .depth = 1, .weight = weight };
	struct stop *stop;
	TRY(find_function(stacks, arena, spot->function, spot->module, &stop));
	TRY_ALLOC(ARENA_NEW(arena, stack.stops, 1));
	stack.stops[0] = stop;
	return add_stack(stacks, arena, stack);
}

static struct tally_error *parse_line(struct stacks *stacks, struct arena *arena, char *line)
{
	char *space = strrchr(line, ' ');
	uint64_t weight;
	if (!space || !text_to_u64(space + 1, 10, &weight) || weight >> 56)
		return error_new(TALLY_ERROR_INVALID, "stack %zu does not end in a weight",
				 stacks->all.count + 1);
	*space = '\0';
	struct trace stack = { .weight = (double)weight };
	for (const char *at = line; (at = strchr(at, ';')); at++)
		stack.depth++;
	TRY_ALLOC(ARENA_NEW(arena, stack.stops, stack.depth + 1));
	strsep(&line, ";");
	for (size_t i = 0; line; i++)
		TRY(read_frame(stacks, arena, strsep(&line, ";"), &stack.stops[i]));
	return add_stack(stacks, arena, stack);
}

static int by_functions(const void *a, const void *b)
{
	const struct trace *x = a, *y = b;
	for (size_t i = 0; i < x->depth && i < y->depth; i++)
		if (x->stops[i]->function != y->stops[i]->function)
			return strcmp(x->stops[i]->spot.function, y->stops[i]->spot.function);
	return ORDER_OF(x->depth, y->depth);
}

struct tally_error *stacks_parse(struct stacks *stacks, struct arena *arena, char *text)
{
	for (char *line; (line = strsep(&text, "\r\n"));)
		if (*line)
			TRY(parse_line(stacks, arena, line));
	VEC_SORT(&stacks->all, by_functions);
	return NULL;
}

struct box {
	const struct stop *function;
	size_t depth;
	double total;
};

typedef VEC(struct box) box_vec;

/* The stacks are sorted, so each shares its outer boxes with the one before. */
static bool merge(const struct stacks *stacks, struct arena *arena, box_vec *boxes)
{
	index_vec open = { 0 };
	VEC_EACH(stack, &stacks->all) {
		for (size_t i = 0; i < stack->depth; i++) {
			const struct stop *function = stack->stops[i]->function;
			if (i >= open.count || boxes->items[open.items[i]].function != function) {
				open.count = i;
				if (!VEC_PUSH(arena, &open, boxes->count) ||
				    !VEC_PUSH(arena, boxes, (struct box){ function, i + 1 }))
					return false;
			}
			boxes->items[open.items[i]].total += stack->weight;
		}
	}
	return true;
}

struct tally_error *stacks_draw(const struct stacks *stacks, struct report *report,
				const char *title, const char *worth)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	box_vec boxes = { 0 };
	uint32_t *after_name;
	if (!stacks->weight)
		return NULL;
	struct flame *flame = report_flame(report, title, worth);
	TRY_ALLOC(flame && ARENA_NEW(&scratch, after_name, stacks->stop_count + 1) &&
		  merge(stacks, &scratch, &boxes));
	flame->whole = (uint64_t)stacks->weight;
	VEC_EACH(box, &boxes) {
		if (box->total < stacks->weight / NARROWEST_FRAME) {
			flame->left_out++;
			continue;
		}
		const struct spot *spot = &box->function->spot;
		uint32_t *after = &after_name[box->function->number];
		if (!*after) {
			struct flame_name name = {
				text_shorten(&report->arena, spot->function, NAME_SHOWN),
				spot->module ?: "unknown",
			};
			TRY_ALLOC(name.text && VEC_PUSH(&report->arena, &flame->names, name));
			*after = (uint32_t)flame->names.count;
		}
		struct flame_frame frame = { *after - 1, (uint32_t)box->depth,
					     (uint64_t)box->total };
		TRY_ALLOC(VEC_PUSH(&report->arena, &flame->frames, frame));
	}
	return NULL;
}
