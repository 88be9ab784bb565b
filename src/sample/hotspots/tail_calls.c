#include "sample/hotspots/tail_calls.h"

#include <elf.h>
#include <sys/param.h>

enum {
	X86_CALL = 0xe8,
	X86_JUMP = 0xe9,
	X86_SHORT_JUMP = 0xeb,
	ARM_CALL = 0x25, /* the top six bits of BL */
	ARM_JUMP = 0x05,
	LONGEST_SEARCH = 1 << 16, /* bytes of a function */
};

static bool is_x86(const struct module *module)
{
	return module_machine(module) == EM_X86_64 || module_machine(module) == EM_386;
}

/* Where a direct call or jump at @address leads; 0 if the bytes there are none. */
static uint64_t target_at(const struct module *module, uint64_t address, bool call)
{
	size_t size;
	int32_t word;
	const uint8_t *bytes = module_bytes(module, address, &size);
	if (!bytes || size < 2)
		return 0;
	if (is_x86(module) && !call && *bytes == X86_SHORT_JUMP)
		return address + 2 + (uint64_t)(int8_t)bytes[1];
	if (is_x86(module) && size >= 5 && *bytes == (call ? X86_CALL : X86_JUMP)) {
		memcpy(&word, bytes + 1, sizeof(word));
		return address + 5 + (uint64_t)word;
	}
	if (module_machine(module) != EM_AARCH64 || size < 4 || address % 4)
		return 0;
	memcpy(&word, bytes, sizeof(word));
	return (uint32_t)word >> 26 == (call ? ARM_CALL : ARM_JUMP)
		       ? address + (uint64_t)((int32_t)((uint32_t)word << 6) / 16)
		       : 0;
}

static struct tally_error *function_from(struct module *module, uint64_t start,
					 const struct symbol **symbol)
{
	*symbol = NULL;
	if (start)
		TRY(module_symbol(module, start, symbol));
	if (*symbol && (*symbol)->start != start)
		*symbol = NULL;
	return NULL;
}

/* As malloc@plt does to malloc, and f to f.cold. */
static bool leads_to(const struct symbol *symbol, const struct function *function)
{
	if (!function->named)
		return false;
	const char *name = symbol->linker_name, *other = function->symbol->linker_name;
	size_t length = strcspn(name, "@");
	return !strncmp(name, other, length) && strchr(".@", other[length]);
}

/*
 * Finds the jump by which @call left for @callee, and where that leads first. The bytes are not
 * decoded, but only a true jump is likely to hit a function's very start.
 */
static struct tally_error *find_jump(struct module *module, const struct function *callee,
				     struct tail_call *call, const struct symbol **next)
{
	const struct symbol *symbol = call->symbol;
	size_t sure = 0, possible = 0;
	for (uint64_t i = 0; i < MIN(symbol->end - symbol->start, LONGEST_SEARCH); i++) {
		const struct symbol *target;
		TRY(function_from(module, target_at(module, symbol->start + i, false), &target));
		if (!target || target == symbol)
			continue;
		bool agrees = leads_to(target, callee);
		sure += agrees;
		possible++;
		if (agrees || !sure) {
			call->jump = symbol->start + i;
			*next = target;
		}
	}
	if ((sure ?: possible) != 1) {
		call->jump = 0;
		*next = NULL;
	}
	return NULL;
}

struct tally_error *tail_calls_find(const struct sample_sums *sums, const struct place *caller,
				    const struct place *callee, struct tail_calls *found)
{
	struct module *module = sums->functions.items[caller->function].module;
	const struct function *next = &sums->functions.items[callee->function];
	const struct symbol *called;
	/* A caller's place is the last byte of its call. */
	uint64_t call = caller->address - (is_x86(module) ? 4 : 3);
	*found = (struct tail_calls){ 0 };
	TRY(function_from(module, target_at(module, call, true), &called));
	while (called && called != next->symbol && !leads_to(called, next) &&
	       found->count < TAIL_CALLS_MAX) {
		struct tail_call *missing = &found->items[found->count++];
		missing->symbol = TAKE(called);
		if (!strchr(missing->symbol->linker_name, '@'))
			TRY(find_jump(module, next, missing, &called));
	}
	return NULL;
}
