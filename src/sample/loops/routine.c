#include "sample/loops/routine.h"

#include <sys/param.h>

#include "base/text.h"

const char *routine_obstacle(const struct site *site)
{
	size_t size;
	uint64_t start = site->symbol ? site->symbol->start : site->spots.items->address;
	if (!module_bytes(site->module, start, &size))
		return "its code is not at hand";
	if (!decoder_knows(module_machine(site->module)))
		return "only x86-64 and arm64 code can be read";
	if (!site->symbol || site->symbol->end <= start)
		return "nothing tells where its functions start and end";
	if (MIN(site->symbol->end - start, size) > LARGEST_BODY)
		return "the function is over the limit of 16 MiB";
	return NULL;
}

/* As "parse.cold" or "parse.cold.3" is of "parse". */
static bool is_cold_part(const struct symbol *part, const struct symbol *whole)
{
	const char *rest = text_after(part->linker_name, whole->linker_name);
	return rest && text_after(rest, ".cold");
}

static struct tally_error *find_other_part(const struct routine *routine,
					   const struct symbol **found)
{
	const struct symbol *own = routine->symbol;
	for (uint32_t i = 0; i < routine->body.count && !*found; i++) {
		const struct instruction *at = &routine->body.instructions[i];
		if (!instruction_has_target(at) || at->branch == BRANCH_CALL ||
		    (at->target >= own->start && at->target < own->end))
			continue;
		const struct symbol *other;
		TRY(module_symbol(routine->module, at->target, &other));
		if (other && (is_cold_part(other, own) || is_cold_part(own, other)) &&
		    (other->end <= own->start || other->start >= own->end) &&
		    !routine_obstacle(&(struct site){ routine->module, other }))
			*found = other;
	}
	return NULL;
}

static struct tally_error *decode(struct routine *routine, struct decoder *decoder,
				  const struct symbol *part)
{
	size_t size;
	const uint8_t *bytes = module_bytes(routine->module, part->start, &size);
	return body_add(&routine->body, decoder, module_machine(routine->module), bytes,
			MIN(size, part->end - part->start), part->start);
}

static void weigh(struct routine *routine, const struct site *site)
{
	for (size_t i = 0; site && i < site->spots.count; i++) {
		uint32_t index = body_holder(&routine->body, site->spots.items[i].address);
		if (index != NOWHERE)
			weight_add(&routine->weights[index], site->spots.items[i].self);
	}
}

struct tally_error *routine_load(struct routine *routine, struct decoder *decoder,
				 const struct atlas *atlas, struct module *module,
				 const struct symbol *symbol)
{
	*routine = (struct routine){ .module = module, .symbol = symbol, .loaded_by = symbol };
	TRY(decode(routine, decoder, symbol));
	const struct symbol *other = NULL;
	TRY(find_other_part(routine, &other));
	if (other) {
		TRY(decode(routine, decoder, other));
		routine->cold = is_cold_part(other, symbol) ? other : symbol;
		routine->symbol = routine->cold == other ? symbol : other;
	}
	TRY(flow_build(&routine->flow, &routine->arena, &routine->body, module));
	uint32_t entry = body_index(&routine->body, routine->symbol->start);
	TRY(nest_find(&routine->nest, &routine->arena, &routine->flow,
		      routine->flow.block_of[entry]));
	TRY_ALLOC(ARENA_NEW(&routine->arena, routine->weights, routine->body.count));
	weigh(routine, atlas_find(atlas, module, symbol));
	if (other)
		weigh(routine, atlas_find(atlas, module, other));
	return NULL;
}

void routine_free(struct routine *routine)
{
	body_free(&routine->body);
	arena_free(&routine->arena);
	*routine = (struct routine){ 0 };
}
