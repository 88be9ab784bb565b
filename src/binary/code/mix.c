#include "binary/code/mix.h"

bool instructions_fuse(const struct instruction *first, const struct instruction *second)
{
	return first->traits & TRAIT_FUSES && second->branch == BRANCH_CONDITIONAL &&
	       second->reads & register_bit(REGISTER_FLAGS);
}

static unsigned has(const struct instruction *instruction, enum trait trait)
{
	return !!(instruction->traits & trait);
}

void mix_add(struct mix *mix, const struct instruction *first, size_t count)
{
	for (const struct instruction *at = first; at < first + count; at++) {
		mix->loads += has(at, TRAIT_LOAD);
		mix->stores += has(at, TRAIT_STORE);
		mix->locks += has(at, TRAIT_LOCK);
		mix->prefetches += has(at, TRAIT_PREFETCH);
		mix->undecoded += has(at, TRAIT_UNDECODED);
		mix->calls += instruction_calls(at);
		mix->branches +=
			at->branch == BRANCH_CONDITIONAL || at->branch == BRANCH_INDIRECT_JUMP;
		mix->divisions += at->operation == OPERATION_DIVIDE ||
				  at->operation == OPERATION_FLOAT_DIVIDE;
		mix->fusible += at > first && instructions_fuse(at - 1, at);
		mix->vectors += !!at->vector_bits;
		if (mix->vector_bits != VECTOR_SCALABLE &&
		    (at->vector_bits > mix->vector_bits || at->vector_bits == VECTOR_SCALABLE))
			mix->vector_bits = at->vector_bits;
	}
}
