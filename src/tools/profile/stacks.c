#include "tools/profile/stacks.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/jit/runtime.h"
#include "report/flame.h"

enum {
	NARROWEST_FRAME = 5000, /* parts of a flame graph */
	NAME_SHOWN = 200,	/* bytes */
};

/* @roles has a bit for each role from the owner in, and for start-up wherever it is. */
static enum cause cause_of(unsigned roles)
{
	static const struct {
		unsigned roles;
		enum cause cause;
	} precedence[] = {
		{ 1 << ROLE_KERNEL_INTERRUPT, CAUSE_INTERRUPTS },
		{ 1 << ROLE_STARTUP | 1 << ROLE_KERNEL_STARTUP, CAUSE_STARTUP },
		{ 1 << ROLE_COLLECTOR, CAUSE_ALLOCATION },
		{ 1 << ROLE_KERNEL_FAULT, CAUSE_FAULTS },
		{ 1 << ROLE_MPI, CAUSE_MPI },
		{ 1 << ROLE_ALLOCATOR, CAUSE_ALLOCATION },
		{ 1 << ROLE_LOCK | 1 << ROLE_LOCK_WAIT | 1 << ROLE_SPIN_LOCK, CAUSE_LOCKS },
		{ 1 << ROLE_OPENMP, CAUSE_BARRIERS },
		{ 1 << ROLE_CALL | 1 << ROLE_KERNEL_CALL, CAUSE_CALLS },
		{ 1 << ROLE_KERNEL, CAUSE_KERNEL },
	};
	for (size_t i = 0; i < COUNT_OF(precedence); i++)
		if (roles & precedence[i].roles)
			return precedence[i].cause;
	return CAUSE_WORK;
}

bool frame_is_nowhere(const struct stack_frame *frame)
{
	return frame->nameless && text_equal(frame->spot.function, "[unknown]");
}

/* The index of the frame after the owner; 0 if there is no owner. */
static size_t find_owner(const struct call_stack *stack)
{
	size_t best = 0;
	int best_claim = 0;
	for (size_t i = 0; i < stack->depth && stack->frames[i]->role < ROLE_KERNEL; i++) {
		const struct stack_frame *frame = stack->frames[i];
		int claim = 1 + 2 * frame->own + !frame->nameless;
		if (frame->role == ROLE_PROGRAM && claim >= best_claim &&
		    !frame_is_nowhere(frame)) {
			best = i + 1;
			best_claim = claim;
		}
	}
	return best;
}

bool frame_is_engine(const struct stack_frame *frame)
{
	return frame && frame->module && !frame->own && runtime_of_file(frame->module->path);
}

/* What an engine runs generated code with, and between two of its functions. */
static bool is_glue(const struct stack_frame *owner, const struct stack_frame *frame)
{
	if (!frame_is_jitted(owner))
		return false;
	if (frame->module->jit)
		return !frame->spot.file && !strchr(frame->spot.function, '.');
	return frame->nameless || frame->inlined || function_is_dispatch(frame->spot.function);
}

static void explain(struct call_stack *stack)
{
	unsigned roles = 0, everywhere = 0;
	bool under_lock = false, in_kernel = false, contended = false;
	size_t called = stack->called = find_owner(stack);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct stack_frame *frame = stack->frames[i];
		/* Kernel modules go by any name. */
		enum role role = in_kernel ? MAX(frame->role, ROLE_KERNEL) : frame->role;
		in_kernel = role >= ROLE_KERNEL;
		/* In a stripped C library, the slow path is a function without a name. */
		contended |= role == ROLE_LOCK_WAIT ||
			     (under_lock && (role == ROLE_KERNEL_CALL || frame->nameless));
		under_lock = role == ROLE_LOCK;
		everywhere |= 1U << role;
		roles |= i < called ? 0 : 1U << role;
		if (!in_kernel && !frame_is_nowhere(frame) && (!called || i < called)) {
			stack->culprit = frame;
			stack->host = frame->inlined && stack->host ? stack->host : frame;
		}
		if (!in_kernel && called && i >= called && !stack->callee &&
		    !is_glue(stack->frames[called - 1], frame))
			stack->callee = frame;
	}
	stack->owner = called ? stack->culprit : NULL;
	/* The first thread begins in the program, and the others in the C library. */
	bool in_thread = stack->pid
				 ? stack->tid != stack->pid
				 : everywhere & 1 << ROLE_THREAD ||
					   (stack->depth > 1 &&
					    text_after(stack->frames[0]->spot.function, "libc."));
	bool fighting = contended || (in_thread && roles & 1 << ROLE_SPIN_LOCK);
	bool preempted = roles & (1 << ROLE_KERNEL_INTERRUPT | 1 << ROLE_KERNEL_PREEMPTION);
	/* What a library's constructor or an interpreter's set-up does is start-up too. */
	roles |= everywhere & (1 << ROLE_STARTUP | 1 << ROLE_COLLECTOR);
	/* An engine's heap gets its pages as it grows, and only allocating less helps. */
	if (frame_is_jitted(stack->owner) && cause_of(roles) == CAUSE_FAULTS)
		roles = 1 << ROLE_ALLOCATOR;
	bool for_user = stack->owner && stack->owner->own;
	stack->traits = CAUSED_BY(cause_of(roles)) | (for_user ? FOR_USER : 0) |
			(!for_user && roles & 1 << ROLE_COLLECTOR ? COLLECTING : 0) |
			(in_kernel ? IN_KERNEL : 0) | (in_thread ? IN_THREAD : 0) |
			(contended ? CONTENDED : 0) | (fighting ? FIGHTING : 0) |
			(preempted ? 0 : ASLEEP);
}

static int by_functions(const void *a, const void *b)
{
	const struct call_stack *x = a, *y = b;
	for (size_t i = 0; i < x->depth && i < y->depth; i++) {
		const struct stack_frame *left = x->frames[i]->function,
					 *right = y->frames[i]->function;
		if (left != right)
			return strcmp(left->spot.function, right->spot.function)
				       ?: ORDER_OF(left->number, right->number);
	}
	return ORDER_OF(x->depth, y->depth);
}

void stacks_explain(struct stacks *stacks)
{
	VEC_EACH(stack, &stacks->all)
		explain(stack);
	VEC_SORT(&stacks->all, by_functions);
}

/* A lambda shares the line of the call that it is written in. */
static bool is_same_line(const struct spot *a, const struct spot *b)
{
	return a->line == b->line && text_equal(a->module, b->module) &&
	       (a->line ? text_equal(a->file, b->file) : text_equal(a->function, b->function));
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
	if (filter->line && !(stack->culprit && is_same_line(&stack->culprit->spot, filter->line)))
		return false;
	return !filter->owner ||
	       (stack->owner && (text_equal(stack->owner->spot.function, filter->owner) ||
				 text_equal(stack->host->spot.function, filter->owner)));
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
