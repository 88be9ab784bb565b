/* From samples to sightings. */
#include <sys/param.h>

#include "binary/symbols/registers.h"
#include "sample/wall/books.h"

static size_t kernel_part(const uint64_t *entries, size_t length)
{
	size_t part = 0;
	while (part < MIN(length, LONGEST_CHAIN / 4) &&
	       entries[part] != (uint64_t)PERF_CONTEXT_USER)
		part++;
	return part;
}

static void take_kernel_part(struct chain_buffer *chain, const struct sample *sample)
{
	chain->length = kernel_part(sample->chain, sample->chain_length);
	if (chain->length)
		memcpy(chain->entries, sample->chain, chain->length * sizeof(*chain->entries));
}

static struct tally_error *add_user_part(struct timekeeper *keeper, const struct sample *sample,
					 uint64_t registers, bool *whole, uint32_t *number)
{
	TRY(keeper->owner.unwind(keeper->owner.state, sample, registers, &keeper->chain, whole));
	return sightings_number(&keeper->sightings, &keeper->chain, number);
}

struct tally_error *place_glimpse(struct timekeeper *keeper, struct sighting *sighting,
				  const struct sample *sample)
{
	uint64_t registers = keeper->owner.registers;
	bool whole;
	*sighting = (struct sighting){ sample->pid, sample->tid };
	take_kernel_part(&keeper->chain, sample);
	TRY(add_user_part(keeper, sample, registers, &whole, &sighting->glimpse));
	sighting->chain = sighting->glimpse;
	sighting->origin = whole ? CHAIN_OWN : CHAIN_GLIMPSED;
	if (sample->registers)
		sighting->stack_pointer = sample->registers[__builtin_popcountll(
			registers & (STACK_POINTER_BIT - 1))];
	return NULL;
}

struct tally_error *place_complete(struct timekeeper *keeper, struct sighting *sighting,
				   const struct sample *sample, uint64_t registers)
{
	struct chain_buffer *chain = &keeper->chain;
	bool whole;
	if (sighting->origin == CHAIN_OWN)
		return NULL;
	sightings_chain(&keeper->sightings, sighting->glimpse, chain);
	if (chain->length)
		chain->length = kernel_part(chain->entries, chain->length);
	else
		take_kernel_part(chain, sample);
	sighting->pid = sample->pid;
	sighting->tid = sample->tid;
	sighting->origin = CHAIN_OWN;
	return add_user_part(keeper, sample, registers, &whole, &sighting->chain);
}
