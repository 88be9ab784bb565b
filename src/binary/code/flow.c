#include "binary/code/flow.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "binary/code/tables.h"
#include "binary/symbols/module.h"

struct table_jump {
	struct jump_table table;
	uint32_t jump;
	block_vec targets; /* instructions; only the first jump through a table has them */
};

struct builder {
	struct flow *flow;
	struct arena *arena;
	const struct body *body;
	struct module *module;
	bool *targeted; /* for each instruction */
	bool *stops;	/* the same: the next does not follow it */
	VEC(struct table_jump) tables;
	block_vec unresolved; /* indirect jumps */
};

static bool never_returns(const char *name)
{
	static const char patterns[][32] = {
		"abort",	   "exit",	     "_[eE]xit",	"__stack_chk_fail",
		"__assert_fail",   "_Unwind_Resume", "__cxa_throw",	"__cxa_rethrow",
		"_ZSt9terminatev", "*longjmp",	     "__longjmp_chk",	"pthread_exit",
		"__chk_fail",	   "__fortify_fail", "_ZSt??__throw_*", "_ZN4core9panicking*",
	};
	char bare[32] = "";
	strncat(bare, name, MIN(strcspn(name, "@"), sizeof(bare) - 1));
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if ((*patterns[i] == *bare || *patterns[i] == '*') &&
		    !fnmatch(patterns[i], bare, 0))
			return true;
	return false;
}

static bool stops_at(const struct builder *builder, uint32_t index, const struct symbol *callee)
{
	const struct instruction *at = &builder->body->instructions[index];
	if (index + 1 == builder->body->count || at[1].address != at->address + at->size)
		return true;
	if (at->branch == BRANCH_CALL)
		return callee && callee->start == at->target && never_returns(callee->linker_name);
	return at->branch == BRANCH_JUMP || at->branch == BRANCH_INDIRECT_JUMP ||
	       at->branch == BRANCH_RETURN || at->branch == BRANCH_TRAP;
}

/* Where a direct branch goes in the body, or NOWHERE. It may skip a prefix there. */
static uint32_t branch_target(const struct body *body, const struct instruction *at)
{
	return at->branch == BRANCH_CONDITIONAL || at->branch == BRANCH_JUMP
		       ? body_holder(body, at->target)
		       : NOWHERE;
}

static struct tally_error *mark_branches(struct builder *builder)
{
	const struct body *body = builder->body;
	for (uint32_t i = 0; i < body->count; i++) {
		const struct instruction *at = &body->instructions[i];
		uint32_t target = branch_target(body, at);
		if (target != NOWHERE)
			builder->targeted[target] = true;
		const struct symbol *callee = NULL;
		if (at->branch == BRANCH_CALL)
			TRY(module_symbol(builder->module, at->target, &callee));
		builder->stops[i] = stops_at(builder, i, callee);
		if (at->branch != BRANCH_INDIRECT_JUMP)
			continue;
		struct table_jump found = { .jump = i };
		if (table_of_jump(body, i, &found.table))
			TRY_ALLOC(VEC_PUSH(builder->arena, &builder->tables, found));
		else if (!jump_leaves(body, i))
			TRY_ALLOC(VEC_PUSH(builder->arena, &builder->unresolved, i));
	}
	return NULL;
}

static int by_table(const void *a, const void *b)
{
	const struct table_jump *first = a, *second = b;
	return ORDER_OF(first->table.address, second->table.address)
		       ?: ORDER_OF(first->jump, second->jump);
}

/* Without a bound, a table ends at the next, or at the first entry that leads nowhere. */
static struct tally_error *read_table(struct builder *builder, struct table_jump *first,
				      uint64_t next_table)
{
	const struct jump_table *table = &first->table;
	uint64_t room = (next_table - table->address) / table->entry_size;
	if (!table->count && table->entry_size < 4)
		return NULL;
	for (uint32_t entry = 0; entry < room && entry < (table->count ?: 0x10000); entry++) {
		uint32_t target = table_target(table, entry, builder->body, builder->module);
		if (target == NOWHERE && !table->count)
			break;
		if (target == NOWHERE)
			continue;
		builder->targeted[target] = true;
		TRY_ALLOC(VEC_PUSH(builder->arena, &first->targets, target));
	}
	return NULL;
}

static struct tally_error *read_tables(struct builder *builder)
{
	VEC_SORT(&builder->tables, by_table);
	struct table_jump *all = builder->tables.items;
	for (size_t first = 0, next = 0; first < builder->tables.count; first = next) {
		while (next < builder->tables.count &&
		       all[next].table.address == all[first].table.address)
			next++;
		TRY(read_table(builder, &all[first],
			       next < builder->tables.count ? all[next].table.address
							    : UINT64_MAX));
		for (size_t i = first; i < next && !all[first].targets.count; i++)
			if (!jump_leaves(builder->body, all[i].jump))
				TRY_ALLOC(VEC_PUSH(builder->arena, &builder->unresolved,
						   all[i].jump));
	}
	return NULL;
}

/* Padding that nothing runs through is a block of its own, and leads nowhere. */
static void isolate_padding(struct builder *builder)
{
	for (uint32_t i = 1; i < builder->body->count; i++)
		if (builder->body->instructions[i].traits & TRAIT_PADDING &&
		    builder->stops[i - 1] && !builder->targeted[i])
			builder->stops[i] = true;
}

static struct tally_error *add_edge(struct builder *builder, uint32_t from, uint32_t to)
{
	struct block *blocks = builder->flow->blocks.items;
	/* A block's edges are made together, so one that it has already was the last to arrive. */
	if (blocks[to].predecessors.count && *VEC_LAST(&blocks[to].predecessors) == from)
		return NULL;
	TRY_ALLOC(VEC_PUSH(builder->arena, &blocks[from].successors, to));
	TRY_ALLOC(VEC_PUSH(builder->arena, &blocks[to].predecessors, from));
	return NULL;
}

static struct tally_error *make_blocks(struct builder *builder)
{
	struct flow *flow = builder->flow;
	for (uint32_t i = 0; i < builder->body->count; i++) {
		if (!i || builder->targeted[i] || builder->stops[i - 1] ||
		    builder->body->instructions[i - 1].branch == BRANCH_CONDITIONAL)
			TRY_ALLOC(VEC_PUSH(builder->arena, &flow->blocks, (struct block){ i }));
		VEC_LAST(&flow->blocks)->count++;
		flow->block_of[i] = flow->blocks.count - 1;
	}
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		const struct instruction *end = block_end(&flow->blocks.items[i], builder->body);
		uint32_t target = branch_target(builder->body, end);
		if (!builder->stops[end - builder->body->instructions])
			TRY(add_edge(builder, i, i + 1));
		if (target != NOWHERE)
			TRY(add_edge(builder, i, flow->block_of[target]));
	}
	return NULL;
}

static struct tally_error *connect_tables(struct builder *builder)
{
	struct flow *flow = builder->flow;
	const struct table_jump *first = NULL;
	VEC_EACH(jump, &builder->tables) {
		if (jump->targets.count) {
			first = jump;
			TRY_ALLOC(VEC_PUSH(builder->arena, &flow->blocks, (struct block){ 0 }));
		}
		VEC_EACH(target, &jump->targets)
			TRY(add_edge(builder, flow->blocks.count - 1, flow->block_of[*target]));
		if (first && first->table.address == jump->table.address)
			TRY(add_edge(builder, flow->block_of[jump->jump], flow->blocks.count - 1));
	}
	return NULL;
}

static struct tally_error *connect_unresolved(struct builder *builder)
{
	struct flow *flow = builder->flow;
	if (!builder->unresolved.count)
		return NULL;
	uint32_t hub = flow->blocks.count;
	TRY_ALLOC(VEC_PUSH(builder->arena, &flow->blocks, (struct block){ .guessed = true }));
	for (uint32_t i = 1; i < hub; i++) {
		const struct block *block = &flow->blocks.items[i];
		const struct instruction *end = block_end(block, builder->body);
		if (end && !block->predecessors.count && !(end->traits & TRAIT_PADDING))
			TRY(add_edge(builder, hub, i));
	}
	VEC_EACH(jump, &builder->unresolved)
		TRY(add_edge(builder, flow->block_of[*jump], hub));
	return NULL;
}

struct tally_error *flow_build(struct flow *flow, struct arena *arena, const struct body *body,
			       struct module *module)
{
	struct builder builder = { flow, arena, body, module };
	*flow = (struct flow){ 0 };
	TRY_ALLOC(ARENA_NEW(arena, flow->block_of, body->count) &&
		  ARENA_NEW(arena, builder.targeted, body->count) &&
		  ARENA_NEW(arena, builder.stops, body->count));
	TRY(mark_branches(&builder));
	TRY(read_tables(&builder));
	isolate_padding(&builder);
	TRY(make_blocks(&builder));
	TRY(connect_tables(&builder));
	return connect_unresolved(&builder);
}
