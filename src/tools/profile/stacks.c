#include "tools/profile/stacks.h"

#include <sys/param.h>

#include "base/dictionary.h"
#include "base/text.h"
#include "report/flame.h"

enum {
	NARROWEST_FRAME = 5000, /* parts of a flame graph */
	NAME_SHOWN = 200,	/* bytes */
};

struct stacks_builder {
	struct stacks *stacks;
	struct arena *arena;
	struct dictionary *frames;
};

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

/* A new one has only its number. NULL without memory. */
static struct stack_frame *find_frame(struct stacks_builder *builder, const char *text)
{
	struct stack_frame **known =
		dictionary_value(builder->frames, text, strlen(text), sizeof(struct stack_frame *));
	if (known && !*known && ARENA_NEW(builder->arena, *known, 1))
		(*known)->number = builder->stacks->frame_count++;
	return known ? *known : NULL;
}

/* The first word on a function's @module holds. NULL without memory. */
static struct stack_frame *find_function(struct stacks_builder *builder, const char *name,
					 const char *module)
{
	struct stack_frame *frame = find_frame(builder, name);
	if (!frame || frame->function)
		return frame;
	frame->spot = (struct spot){ arena_copy(builder->arena, name), module };
	frame->function = frame;
	frame->role = role_of(name, module);
	return frame->spot.function ? frame : NULL;
}

/* NULL without memory. */
static struct stack_frame *read_frame(struct stacks_builder *builder, char *text)
{
	char *colon = strrchr(text, ':'), *space = strrchr(text, ' ');
	uint64_t line;
	if (!space || !colon || colon < space || !text_to_u64(colon + 1, 10, &line))
		return find_function(builder, text, NULL);
	struct stack_frame *frame = find_frame(builder, text);
	if (!frame || frame->function)
		return frame;
	*space = *colon = '\0';
	const struct stack_frame *function = find_function(builder, text, NULL);
	if (!function)
		return NULL;
	*frame = (struct stack_frame){ function->spot, function, function->role, frame->number };
	frame->spot.line = (unsigned)line;
	frame->spot.file = arena_copy(builder->arena, space + 1);
	return frame->spot.file ? frame : NULL;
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

static void explain(struct call_stack *stack)
{
	unsigned roles = 0, everywhere = 0;
	bool under_lock = false, in_kernel = false, contended = false;
	for (size_t i = 0; i < stack->depth; i++) {
		const struct stack_frame *frame = stack->frames[i];
		/* Kernel modules go by any name. */
		enum role role = in_kernel ? MAX(frame->role, ROLE_KERNEL) : frame->role;
		in_kernel = role >= ROLE_KERNEL;
		/* In a stripped C library, the slow path is a function without a name. */
		contended |= role == ROLE_LOCK_WAIT ||
			     (under_lock &&
			      (role == ROLE_KERNEL_CALL || strstr(frame->spot.function, "+0x")));
		under_lock = role == ROLE_LOCK;
		everywhere |= 1U << role;
		roles = role == ROLE_PROGRAM ? 0 : roles | 1U << role;
		if (!in_kernel)
			stack->culprit = frame;
		if (role == ROLE_PROGRAM) {
			stack->owner = frame;
			stack->callee = NULL;
		} else if (!stack->callee && !in_kernel) {
			stack->callee = frame;
		}
	}
	stack->culprit = stack->owner ?: stack->culprit;
	/* The first thread begins in the program, and the others in the C library. */
	bool in_thread = everywhere & 1 << ROLE_THREAD ||
			 (stack->depth > 1 && text_after(stack->frames[0]->spot.function, "libc."));
	bool fighting = contended || (in_thread && roles & 1 << ROLE_SPIN_LOCK);
	bool preempted = roles & (1 << ROLE_KERNEL_INTERRUPT | 1 << ROLE_KERNEL_PREEMPTION);
	/* What a library's constructor or an interpreter's set-up does is start-up too. */
	stack->traits = CAUSED_BY(cause_of(roles | (everywhere & 1 << ROLE_STARTUP))) |
			(in_kernel ? IN_KERNEL : 0) | (in_thread ? IN_THREAD : 0) |
			(contended ? CONTENDED : 0) | (fighting ? FIGHTING : 0) |
			(preempted ? 0 : ASLEEP);
}

static struct tally_error *add_stack(struct stacks_builder *builder, struct call_stack stack)
{
	explain(&stack);
	TRY_ALLOC(VEC_PUSH(builder->arena, &builder->stacks->all, stack));
	builder->stacks->weight += stack.weight;
	return NULL;
}

struct tally_error *stacks_of_functions(struct stacks *stacks, struct arena *arena,
					const hot_spot_vec *functions)
{
	AUTO(dictionary_free) struct dictionary frames = { 0 };
	struct stacks_builder builder = { stacks, arena, &frames };
	*stacks = (struct stacks){ 0 };
	VEC_EACH(function, functions) {
		const struct reading *self = &function->self;
		if (!reading_has_value(self) || !(self->value > 0 && self->value <= 100))
			continue;
		struct call_stack stack = { .depth = 1, .weight = (double)self->value * 1e4 };
		TRY_ALLOC(ARENA_NEW(arena, stack.frames, 1));
		TRY_ALLOC(stack.frames[0] = find_function(&builder, function->spot.function,
							  function->spot.module));
		TRY(add_stack(&builder, stack));
	}
	return NULL;
}

static struct tally_error *parse_line(struct stacks_builder *builder, char *line)
{
	char *space = strrchr(line, ' ');
	uint64_t weight;
	if (!space || !text_to_u64(space + 1, 10, &weight) || weight >> 56)
		return error_new(TALLY_ERROR_INVALID, "stack %zu does not end in a weight",
				 builder->stacks->all.count + 1);
	*space = '\0';
	struct call_stack stack = { .weight = (double)weight };
	for (const char *at = line; (at = strchr(at, ';')); at++)
		stack.depth++;
	TRY_ALLOC(ARENA_NEW(builder->arena, stack.frames, stack.depth + 1));
	strsep(&line, ";");
	for (size_t i = 0; line; i++)
		TRY_ALLOC(stack.frames[i] = read_frame(builder, strsep(&line, ";")));
	return add_stack(builder, stack);
}

static int by_functions(const void *a, const void *b)
{
	const struct call_stack *x = a, *y = b;
	for (size_t i = 0; i < x->depth && i < y->depth; i++)
		if (x->frames[i]->function != y->frames[i]->function)
			return strcmp(x->frames[i]->spot.function, y->frames[i]->spot.function);
	return ORDER_OF(x->depth, y->depth);
}

struct tally_error *stacks_parse(struct stacks *stacks, struct arena *arena,
				 const hot_spot_vec *functions, char *text)
{
	AUTO(dictionary_free) struct dictionary frames = { 0 };
	struct stacks_builder builder = { stacks, arena, &frames };
	VEC_EACH(function, functions)
		TRY_ALLOC(find_function(&builder, function->spot.function, function->spot.module));
	for (char *line; (line = strsep(&text, "\r\n"));)
		if (*line)
			TRY(parse_line(&builder, line));
	VEC_SORT(&stacks->all, by_functions);
	return NULL;
}

bool stack_passes(const struct call_stack *stack, const struct stack_filter *filter)
{
	if ((stack->traits & filter->with) != filter->with || stack->traits & filter->without)
		return false;
	for (size_t i = 0; filter->start && i < filter->start->depth; i++)
		if (i >= stack->depth ||
		    stack->frames[i]->function != filter->start->frames[i]->function)
			return false;
	for (size_t i = 0; stack->culprit && i < CULPRITS_MAX; i++)
		if (stack->culprit->function == filter->known[i])
			return false;
	return !filter->owner ||
	       (stack->owner && text_equal(stack->owner->spot.function, filter->owner));
}

double stacks_share(const struct stacks *stacks, const struct stack_filter *filter)
{
	double weight = 0;
	VEC_EACH(stack, &stacks->all)
		weight += stack_passes(stack, filter) ? stack->weight : 0;
	return weight ? weight / stacks->weight : 0;
}

struct box {
	const struct stack_frame *function;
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
			const struct stack_frame *function = stack->frames[i]->function;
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
	TRY_ALLOC(flame && ARENA_NEW(&scratch, after_name, stacks->frame_count + 1) &&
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
