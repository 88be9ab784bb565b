#include "sample/loops/listing.h"

#include <inttypes.h>
#include <sys/param.h>

#include "sample/loops/routine.h"

enum {
	CONTEXT = 3,	  /* instructions on either side of a hot one */
	SMALL_LOOP = 64,  /* a hot instruction shows all of a loop with no more than so many */
	SHORTEST_FOLD = 4 /* a shorter one would save nothing */
};

bool listing_is_hot(const struct site *site, struct weight weight)
{
	return weight.samples && weight.period >= site->self.period / 100;
}

static void show_loop(const struct routine *routine, const struct cycle *cycle, bool *shown)
{
	size_t size = 0;
	for (uint32_t i = 0; i < cycle->count && size <= SMALL_LOOP; i++)
		size += routine_member(routine, cycle, i)->count;
	for (uint32_t i = 0; i < cycle->count && size <= SMALL_LOOP; i++) {
		const struct block *block = routine_member(routine, cycle, i);
		memset(shown + block->first, true, block->count);
	}
}

static void choose_shown(const struct routine *routine, const struct site *site, bool *shown)
{
	uint32_t count = routine->body.count;
	for (uint32_t i = 0; i < count; i++) {
		if (!listing_is_hot(site, routine->weights[i]))
			continue;
		uint32_t first = i - MIN(i, CONTEXT), cycle = routine_cycle_at(routine, i);
		memset(shown + first, true, MIN(i + CONTEXT + 1, count) - first);
		if (cycle != NOWHERE)
			show_loop(routine, &routine->nest.cycles.items[cycle], shown);
	}
	for (uint32_t i = 0, folded = 0; i <= count; i++) {
		if (i < count && !shown[i]) {
			folded++;
			continue;
		}
		if (folded < SHORTEST_FOLD)
			memset(shown + i - folded, true, folded);
		folded = 0;
	}
}

static struct tally_error *name_target(struct arena *arena, const struct site *site,
				       const struct instruction *at, const char **name)
{
	bool points = at->traits & TRAIT_OFFSET && !at->reads && at->memory.displacement;
	if (!instruction_has_target(at) && !points)
		return NULL;
	uint64_t address = points ? (uint64_t)at->constant : at->target;
	const struct symbol *symbol;
	TRY(module_symbol(site->module, address, &symbol));
	if (!symbol || (points && address != symbol->start))
		return NULL;
	const char *function = module_symbol_name(site->module, symbol);
	TRY_ALLOC(function);
	*name = address == symbol->start ? function
					 : arena_printf(arena, "%s+0x%" PRIx64,
							symbol == site->symbol ? "" : function,
							address - symbol->start);
	TRY_ALLOC(*name);
	return NULL;
}

/* The instruction's own line, and the line of the function itself at which that was inlined. */
static struct tally_error *add_lines(struct listing *listing, const struct lister *lister,
				     struct module *module, const source_frame_vec *frames,
				     struct listed_instruction *listed)
{
	for (size_t i = 0; i < frames->count; i++) {
		const struct source_frame *frame = &frames->items[i];
		bool outermost = i + 1 == frames->count;
		if ((i && !outermost) || !frame->file || !frame->line)
			continue;
		struct listed_line line = { .number = frame->line,
					    .inlined = outermost ? NULL : frame->function,
					    .within = listed->self };
		TRY(sources_get(lister->sources, module, frame, &line.file));
		if (!i) {
			line.self = listed->self;
			listed->file = line.file;
			listed->line = line.number;
		} else if (line.file == listed->file && line.number == listed->line) {
			continue;
		}
		if (listed->self.samples)
			TRY_ALLOC(VEC_PUSH(lister->arena, &listing->lines, line));
	}
	listed->inlined = frames->count > 1 ? frames->items->function : NULL;
	if (!listed->file)
		weight_add(&listing->lineless, listed->self);
	return NULL;
}

static int by_line(const void *left, const void *right, void *own_file)
{
	const struct listed_line *a = left, *b = right;
	return ORDER_OF(b->file == own_file, a->file == own_file)
		       ?: strcmp(a->file->path, b->file->path)
				  ?: ORDER_OF(a->number, b->number);
}

static void merge_lines(struct listing *listing)
{
	const struct source_file *own_file = NULL;
	VEC_EACH(line, &listing->lines)
		own_file = own_file || line->inlined ? own_file : line->file;
	if (listing->lines.count)
		qsort_r(listing->lines.items, listing->lines.count, sizeof(*listing->lines.items),
			by_line, (void *)own_file);
	size_t kept = 0;
	VEC_EACH(line, &listing->lines) {
		if (!kept || by_line(&listing->lines.items[kept - 1], line, NULL)) {
			listing->lines.items[kept++] = *line;
			continue;
		}
		weight_add(&listing->lines.items[kept - 1].self, line->self);
		weight_add(&listing->lines.items[kept - 1].within, line->within);
	}
	listing->lines.count = kept;
}

static struct listed_instruction outline(const struct routine *routine, uint32_t index)
{
	const struct instruction *at = &routine->body.instructions[index];
	struct listed_instruction listed = { at->address, routine->weights[index],
					     .undecoded = at->traits & TRAIT_UNDECODED };
	if (routine_cycle_at(routine, index) == NOWHERE)
		return listed;
	const struct cycle *cycle = &routine->nest.cycles.items[routine_cycle_at(routine, index)];
	const struct block *header = &routine->flow.blocks.items[cycle->header];
	listed.loop_depth = cycle->depth;
	listed.starts_loop = header->count && header->first == index;
	return listed;
}

struct tally_error *listing_make(struct listing *listing, const struct lister *lister,
				 const struct site *site)
{
	AUTO(routine_free) struct routine routine = { 0 };
	TRY(routine_load(&routine, lister->decoder, lister->atlas, site->module, site->symbol));
	bool *shown;
	TRY_ALLOC(ARENA_NEW(&routine.arena, shown, routine.body.count));
	choose_shown(&routine, site, shown);

	*listing = (struct listing){ 0 };
	source_frame_vec frames = { 0 };
	for (uint32_t i = body_index(&routine.body, site->symbol->start);
	     i < routine.body.count && routine.body.instructions[i].address < site->symbol->end;
	     i++) {
		TRY_ALLOC(VEC_PUSH(lister->arena, &listing->instructions, outline(&routine, i)));
		struct listed_instruction *listed = VEC_LAST(&listing->instructions);
		listed->shown = shown[i] || lister->unfolded;
		listing->undecoded += listed->undecoded;
		if (!listed->shown && !listed->self.samples)
			continue;
		TRY_ALLOC(listed->text = decoder_text(lister->decoder, site->module,
						      listed->address, lister->arena));
		TRY(name_target(lister->arena, site, &routine.body.instructions[i],
				&listed->target));
		TRY(module_source(site->module, listed->address, lister->arena, &frames));
		TRY(add_lines(listing, lister, site->module, &frames, listed));
	}
	merge_lines(listing);
	return NULL;
}
