#include "tools/profile/hot_lines.h"

#include "base/dictionary.h"

static const enum cause overheads[] = { CAUSE_ALLOCATION, CAUSE_FAULTS, CAUSE_CALLS };

struct gatherer {
	struct hot_lines *lines;
	struct arena *arena;
	struct arena scratch;
	struct dictionary numbers;
	uint32_t *after_line; /* for each frame of the stacks at hand; 0 at first */
};

static void gatherer_free(struct gatherer *gatherer)
{
	dictionary_free(&gatherer->numbers);
	arena_free(&gatherer->scratch);
}

static struct tally_error *find_line(struct gatherer *gatherer, const struct stack_frame *frame,
				     struct hot_line **line)
{
	struct hot_lines *lines = gatherer->lines;
	const struct spot *spot = &frame->spot;
	uint32_t *after = &gatherer->after_line[frame->number];
	if (!*after) {
		const char *key =
			arena_printf(&gatherer->scratch, "%s\n%s\n%u",
				     spot->line && spot->file ? spot->file : spot->function,
				     spot->module ?: "", spot->line);
		TRY_ALLOC(key);
		TRY(dictionary_add(&gatherer->numbers, key, after));
		if ((*after)++ == lines->all.count)
			TRY_ALLOC(
				VEC_PUSH(gatherer->arena, &lines->all, (struct hot_line){ frame }));
	}
	*line = &lines->all.items[*after - 1];
	return NULL;
}

/* Shares @amount out among the lines of the stacks that pass, by their weights. */
static struct tally_error *share_out(struct gatherer *gatherer, const struct stacks *stacks,
				     const struct stack_filter *filter, enum cause cause,
				     double amount, bool sampled)
{
	double whole = stacks_share(stacks, filter) * stacks->weight;
	struct hot_line *line = &gatherer->lines->unplaced;
	if (!whole || !amount) {
		(sampled ? line->sampled : line->inferred)[cause] += amount;
		return NULL;
	}
	TRY_ALLOC(ARENA_NEW(&gatherer->scratch, gatherer->after_line, stacks->frame_count + 1));
	VEC_EACH(stack, &stacks->all) {
		double part = amount * stack->weight / whole;
		if (!stack_passes(stack, filter))
			continue;
		line = &gatherer->lines->unplaced;
		if (stack->culprit)
			TRY(find_line(gatherer, stack->culprit, &line));
		(sampled ? line->sampled : line->inferred)[cause] += part;
		line->total += part;
		line->cut += stack->broken ? part : 0;
	}
	return NULL;
}

/* A collector's threads work for the lines that allocate. */
static struct tally_error *gather_allocation(struct gatherer *gatherer, const struct stacks *time,
					     const struct budget *budget)
{
	unsigned traits = CAUSED_BY(CAUSE_ALLOCATION);
	struct stack_filter rest = { traits }, users = { traits | FOR_USER };
	double collecting = stacks_share(time, STACKS_WITH(traits | COLLECTING));
	if (collecting && stacks_share(time, &users)) {
		rest.without = COLLECTING;
		TRY(share_out(gatherer, time, &users, CAUSE_ALLOCATION,
			      collecting * budget->sampled, true));
	}
	return share_out(gatherer, time, &rest, CAUSE_ALLOCATION,
			 stacks_share(time, &rest) * budget->sampled, true);
}

static double part_of(const struct hot_line *line, enum cause cause)
{
	return line->sampled[cause] + line->inferred[cause];
}

static enum cause chief_cause(const struct hot_line *line)
{
	enum cause chief = overheads[0];
	for (size_t i = 1; i < COUNT_OF(overheads); i++)
		chief = part_of(line, overheads[i]) > part_of(line, chief) ? overheads[i] : chief;
	return 2 * part_of(line, CAUSE_WORK) > line->total ? CAUSE_WORK : chief;
}

static int hottest_first(const void *a, const void *b)
{
	const struct hot_line *x = a, *y = b;
	return ORDER_OF(y->total, x->total) ?: ORDER_OF(x->frame->number, y->frame->number);
}

struct tally_error *hot_lines_find(struct hot_lines *lines, struct arena *arena,
				   const struct saved_profile *saved, const struct budget *budget)
{
	static const enum cause plain[] = { CAUSE_WORK, CAUSE_FAULTS, CAUSE_CALLS };
	AUTO(gatherer_free) struct gatherer gatherer = { lines, arena };
	const struct stacks *time = &saved->time.stacks;
	*lines = (struct hot_lines){ 0 };
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		TRY(share_out(&gatherer, time, STACKS_OF(plain[i]), plain[i],
			      budget->seen[plain[i]], true));
	TRY(gather_allocation(&gatherer, time, budget));
	TRY(share_out(&gatherer, time, STACKS_OF(CAUSE_CALLS), CAUSE_CALLS,
		      budget->inferred[CAUSE_CALLS], false));
	TRY(share_out(&gatherer, &saved->faults.stacks,
		      &(struct stack_filter){ .without = CAUSED_BY(CAUSE_STARTUP) }, CAUSE_FAULTS,
		      budget->inferred[CAUSE_FAULTS], false));
	VEC_EACH(line, &lines->all)
		line->cause = chief_cause(line);
	VEC_SORT(&lines->all, hottest_first);
	return NULL;
}
