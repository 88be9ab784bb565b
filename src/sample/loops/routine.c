#include "sample/loops/routine.h"

#include <sys/param.h>

#include "base/text.h"

static const uint8_t *bytes_at(void *module, uint64_t address, size_t *size)
{
	return module_bytes(module, address, size);
}

static struct tally_error *name_at(void *module, uint64_t address, const char **name)
{
	const struct symbol *symbol;
	TRY(module_symbol(module, address, &symbol));
	*name = symbol && symbol->start == address ? symbol->linker_name : NULL;
	return NULL;
}

const char *routine_obstacle(const struct site *site)
{
	size_t size = 0;
	uint64_t start = site->symbol ? site->symbol->start : site->spots->address;
	if (!module_bytes(site->module, start, &size) || !size)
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

static void weigh(struct routine *routine, const struct site *site)
{
	for (size_t i = 0; site && i < site->spot_count; i++) {
		uint32_t index = body_holder(&routine->body, site->spots[i].address);
		if (index != NOWHERE)
			weight_add(&routine->weights[index], site->spots[i].self);
	}
}

struct tally_error *routine_load(struct routine *routine, struct decoder *decoder,
				 const struct atlas *atlas, struct module *module,
				 const struct symbol *symbol)
{
	struct code_image image = { module_machine(module), module, bytes_at, name_at };
	*routine = (struct routine){ .module = module, .symbol = symbol, .loaded_by = symbol };
	TRY(body_add(&routine->body, decoder, &image, symbol->start, symbol->end));
	const struct symbol *other = NULL;
	TRY(find_other_part(routine, &other));
	if (other) {
		TRY(body_add(&routine->body, decoder, &image, other->start, other->end));
		routine->cold = is_cold_part(other, symbol) ? other : symbol;
		routine->symbol = routine->cold == other ? symbol : other;
	}
	TRY(flow_build(&routine->flow, &routine->arena, &routine->body, &image));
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

const char *routine_text(struct module *module, struct decoder *decoder, uint64_t address,
			 struct arena *arena)
{
	size_t size = 0;
	const uint8_t *bytes = module_bytes(module, address, &size);
	struct instruction unused;
	if (!decoder_read(decoder, module_machine(module), bytes, size, address, &unused))
		return NULL;
	const char *operands = decoder_operands(decoder);
	return arena_printf(arena, "%s%s%s", decoder_mnemonic(decoder), *operands ? " " : "",
			    operands);
}
