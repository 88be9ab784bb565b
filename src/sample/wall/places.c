/* From samples to sightings. */
#include <sys/param.h>

#include "sample/unwinding/registers.h"
#include "sample/wall/books.h"

static void take_kernel_part(struct chain_buffer *chain, const struct sample *sample)
{
	chain->length = MIN(chain_user_marker(sample), LONGEST_CHAIN / 4);
	if (chain->length)
		memmove(chain->entries, sample->chain, chain->length * sizeof(*chain->entries));
}

/* Numbers the keeper's chain, which has the kernel's part, once it has that of @sample too. */
static struct tally_error *add_user_part(struct timekeeper *keeper, const struct sample *sample,
					 uint64_t registers, enum stack_end *end, uint32_t *number)
{
	struct chain_buffer *chain = &keeper->chain;
	const struct unwound_stack *stack;
	TRY(unwinder_trace(keeper->unwinder, sample, registers, false, &stack));
	size_t depth = MIN(stack->depth, LONGEST_CHAIN - STACK_ENDS - chain->length);
	*end = depth < stack->depth ? STACK_TOO_DEEP : stack->end;
	if (depth) {
		chain->entries[chain->length++] = (uint64_t)PERF_CONTEXT_USER;
		memcpy(chain->entries + chain->length, stack->addresses, depth * sizeof(uint64_t));
		chain->length = chain_close(chain->entries, chain->length + depth, *end);
	}
	return sightings_number(&keeper->sightings, chain, number);
}

struct tally_error *place_glimpse(struct timekeeper *keeper, struct sighting *sighting,
				  const struct sample *sample)
{
	enum stack_end end;
	*sighting = (struct sighting){ sample->pid, sample->tid };
	take_kernel_part(&keeper->chain, sample);
	TRY(add_user_part(keeper, sample, USER_REGISTERS, &end, &sighting->glimpse));
	sighting->chain = sighting->glimpse;
	sighting->origin = end == STACK_WHOLE ? CHAIN_OWN : CHAIN_GLIMPSED;
	if (sample->registers)
		sighting->stack_pointer = sample->registers[__builtin_popcountll(
			USER_REGISTERS & (STACK_POINTER_BIT - 1))];
	return NULL;
}

struct tally_error *place_complete(struct timekeeper *keeper, struct sighting *sighting,
				   const struct sample *sample, uint64_t registers, bool is_last)
{
	struct chain_buffer *chain = &keeper->chain;
	enum stack_end end;
	if (sighting->origin == CHAIN_OWN && !sighting->may_grow)
		return NULL;
	sightings_chain(&keeper->sightings, sighting->chain, chain);
	take_kernel_part(chain, chain->length ? &(struct sample){ .chain = chain->entries,
								  .chain_length = chain->length }
					      : sample);
	sighting->pid = sample->pid;
	sighting->tid = sample->tid;
	TRY(add_user_part(keeper, sample, registers, &end, &sighting->chain));
	if (is_last || end != STACK_OUT_OF_REACH)
		sighting->origin = CHAIN_OWN;
	sighting->may_grow = !is_last && end == STACK_ASTRAY;
	return NULL;
}
