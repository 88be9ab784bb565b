/*
 * A loop's line is the first among those of its own branches that repeat or end it: the line of
 * "for" or "while", however the compiler has turned the loop. A branch may come from a function
 * that the condition calls, and the whole loop from an inlined one; so the line is taken in the
 * deepest function that has most of the loop's code.
 */
#include "sample/loops/lines.h"

#include <sys/param.h>

#include "base/text.h"

enum {
	MOST_WITNESSES = 24, /* instructions that are asked which function they come from */
	MOST_BRANCHES = 64,
};

struct candidate {
	struct source_frame frame;
	size_t depth; /* of inlining */
	bool conditional;
};

struct chooser {
	struct routine *routine;
	struct loop *const *loops;
	struct arena *arena; /* of the texts */
	source_frame_vec witnesses[MOST_WITNESSES], frames;
	size_t witness_count;
};

static const struct source_frame *from_outside(const source_frame_vec *frames, size_t depth)
{
	return &frames->items[frames->count - 1 - depth];
}

/* Whether both are in the same inlined call at @depth, given that they are at the depth before. */
static bool same_call(const source_frame_vec *a, const source_frame_vec *b, size_t depth)
{
	return depth < a->count && depth < b->count &&
	       from_outside(a, depth - 1)->line == from_outside(b, depth - 1)->line &&
	       text_equal(from_outside(a, depth)->function, from_outside(b, depth)->function);
}

static struct tally_error *call_witnesses(struct chooser *chooser, const struct cycle *cycle,
					  const struct loop *loop)
{
	const struct routine *routine = chooser->routine;
	size_t stride = howmany(loop->instructions, MOST_WITNESSES), next = 0;
	chooser->witness_count = 0;
	for (uint32_t i = 0; i < cycle->count; i++) {
		const struct block *block = routine_member(routine, cycle, i);
		for (; next < block->count; next += stride) {
			source_frame_vec *frames = &chooser->witnesses[chooser->witness_count];
			TRY(module_source(routine->module,
					  routine->body.instructions[block->first + next].address,
					  chooser->arena, frames));
			chooser->witness_count += frames->items->line != 0;
		}
		next -= block->count;
	}
	return NULL;
}

static size_t depth_of_most(const struct chooser *chooser)
{
	bool parted[MOST_WITNESSES] = { 0 };
	for (size_t depth = 1;; depth++) {
		size_t agreeing = 0;
		for (size_t i = 0; i < chooser->witness_count; i++) {
			parted[i] |= !same_call(&chooser->frames, &chooser->witnesses[i], depth);
			agreeing += !parted[i];
		}
		if (2 * agreeing <= chooser->witness_count)
			return depth - 1;
	}
}

static bool steers(const struct routine *routine, const struct cycle *cycle,
		   const struct block *block)
{
	const struct instruction *end = block_end(block, &routine->body);
	if (!end || (end->branch != BRANCH_CONDITIONAL && end->branch != BRANCH_JUMP))
		return false;
	VEC_EACH(next, &block->successors)
		if (*next == cycle->header || !cycle_holds(&routine->nest, cycle, *next))
			return true;
	return end->branch == BRANCH_CONDITIONAL &&
	       body_holder(&routine->body, end->target) == NOWHERE;
}

/* Inner loops choose first. */
static bool taken_inside(const struct chooser *chooser, const struct cycle *cycle,
			 const struct source_frame *frame)
{
	const struct nest *nest = &chooser->routine->nest;
	for (uint32_t i = cycle->own_count; i < cycle->count;) {
		uint32_t inner = nest->cycle_of[nest->members[cycle->first + i]];
		const struct loop *loop = chooser->loops[inner];
		if (loop && loop->line == frame->line && text_equal(loop->file, frame->file))
			return true;
		i += nest->cycles.items[inner].own_count;
	}
	return false;
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
	return !b->frame.line ||
	       (ORDER_OF(a->depth, b->depth)
			?: ORDER_OF(b->conditional, a->conditional)
				   ?: ORDER_OF(a->frame.line, b->frame.line)) < 0;
}

static struct tally_error *choose(struct chooser *chooser, const struct cycle *cycle,
				  struct loop *loop)
{
	const struct routine *routine = chooser->routine;
	struct candidate best = { 0 };
	TRY(call_witnesses(chooser, cycle, loop));
	for (uint32_t i = 0, asked = 0; i < cycle->own_count && asked < MOST_BRANCHES; i++) {
		const struct block *block = routine_member(routine, cycle, i);
		if (!chooser->witness_count || !steers(routine, cycle, block))
			continue;
		asked++;
		const struct instruction *end = block_end(block, &routine->body);
		TRY(module_source(routine->module, end->address, chooser->arena, &chooser->frames));
		size_t depth = depth_of_most(chooser);
		struct candidate candidate = { *from_outside(&chooser->frames, depth), depth,
					       end->branch == BRANCH_CONDITIONAL };
		if (candidate.frame.file && candidate.frame.line && is_better(&candidate, &best))
			best = candidate;
	}
	if (!best.frame.line || taken_inside(chooser, cycle, &best.frame))
		return NULL;
	loop->file = best.frame.file;
	loop->folder = best.frame.folder;
	loop->line = best.frame.line;
	loop->inlined = best.depth ? best.frame.function : NULL;
	return NULL;
}

static int by_line(const void *left, const void *right)
{
	const struct loop *a = *(struct loop *const *)left, *b = *(struct loop *const *)right;
	return ORDER_OF(a->line, b->line) ?: strcmp(a->file, b->file);
}

struct tally_error *lines_assign(struct routine *routine, struct loop *const *loops,
				 struct arena *arena)
{
	struct chooser chooser = { routine, loops, arena };
	VEC(struct loop *) placed = { 0 };
	for (size_t i = 0; i < routine->nest.cycles.count; i++) {
		if (!loops[i])
			continue;
		TRY(choose(&chooser, &routine->nest.cycles.items[i], loops[i]));
		if (loops[i]->line)
			TRY_ALLOC(VEC_PUSH(&routine->arena, &placed, loops[i]));
	}
	VEC_SORT(&placed, by_line);
	for (size_t i = 1; i < placed.count; i++)
		if (!by_line(&placed.items[i - 1], &placed.items[i]))
			placed.items[i - 1]->shares_line = placed.items[i]->shares_line = true;
	return NULL;
}
