/*
 * A function that is hot enough to be inlined has mostly been compiled on its own too, and the
 * tables of that tell which positions it has. It is in a piece that has a good part of them.
 */
#include "binary/jit/inlining.h"

enum {
	MOST_CLAIMANTS = 64,
	LEAST_PART = 3, /* a third */
};

struct function_tally {
	uint32_t positions;
	const struct jit_piece *piece;
	uint32_t shared; /* with that */
};

static uint64_t key_of(struct jit_position position)
{
	return (uint64_t)position.line << 32 | position.column;
}

static uint32_t claimant(const struct jit_inlining *inlining, struct jit_position position,
			 uint32_t nth)
{
	return lookup_find(&inlining->claimants, key_of(position), nth);
}

static struct tally_error *claim(struct jit_inlining *inlining, const struct jit_piece *piece,
				 struct jit_position position)
{
	uint32_t nth = 0, other, holder = piece->function;
	while ((other = claimant(inlining, position, nth)) != NO_INDEX && other != piece->function)
		nth++;
	if (other != NO_INDEX || nth == MOST_CLAIMANTS)
		return NULL;
	if (!piece->is_baseline)
		TRY(jit_sources_function_at(inlining->sources, position, &holder));
	if (holder != piece->function)
		return NULL;
	TRY_ALLOC(lookup_set(&inlining->claimants, key_of(position), nth, holder));
	inlining->tallies[holder].positions++;
	return NULL;
}

static struct tally_error *claim_all(struct jit_inlining *inlining)
{
	const struct jit_code *code = inlining->sources->code;
	TRY_ALLOC(ARENA_NEW(&inlining->arena, inlining->tallies, code->functions.count) &&
		  ARENA_NEW(&inlining->arena, inlining->holders, code->pieces.count));
	VEC_EACH(piece, &code->pieces)
		for (size_t i = 0; i < piece->line_count; i++)
			TRY(claim(inlining, piece, piece->lines[i].position));
	return NULL;
}

static struct tally_error *count_shared(struct jit_inlining *inlining,
					const struct jit_piece *piece)
{
	AUTO(lookup_free) struct lookup seen = { 0 };
	for (size_t i = 0; i < piece->line_count; i++) {
		struct jit_position at = piece->lines[i].position;
		if (lookup_find(&seen, key_of(at), 0) != NO_INDEX)
			continue;
		TRY_ALLOC(lookup_set(&seen, key_of(at), 0, 0));
		for (uint32_t nth = 0, each; (each = claimant(inlining, at, nth)) != NO_INDEX;
		     nth++) {
			struct function_tally *tally = &inlining->tallies[each];
			tally->shared = tally->piece == piece ? tally->shared + 1 : 1;
			tally->piece = piece;
		}
	}
	return NULL;
}

static double part_of(const struct function_tally *tally)
{
	return tally->shared > 1 ? (double)tally->shared / tally->positions : 0;
}

static struct tally_error *choose_holder(struct jit_inlining *inlining,
					 const struct jit_piece *piece, struct jit_position at,
					 uint32_t *holder)
{
	const struct function_tally *tallies = inlining->tallies;
	uint32_t best = NO_INDEX;
	for (uint32_t nth = 0, each; (each = claimant(inlining, at, nth)) != NO_INDEX; nth++)
		if (each != piece->function && part_of(&tallies[each]) > 0 &&
		    (best == NO_INDEX || part_of(&tallies[each]) > part_of(&tallies[best])))
			best = each;
	TRY(jit_sources_function_at(inlining->sources, at, holder));
	if (best != NO_INDEX && (*holder == NO_INDEX || LEAST_PART * part_of(&tallies[best]) >= 1))
		*holder = best;
	return NULL;
}

struct tally_error *jit_inlining_holders(struct jit_inlining *inlining,
					 const struct jit_piece *piece, const uint32_t **holders)
{
	if (!inlining->holders)
		TRY(claim_all(inlining));
	uint32_t **known = &inlining->holders[piece - inlining->sources->code->pieces.items];
	if (!*known) {
		TRY(count_shared(inlining, piece));
		TRY_ALLOC(ARENA_NEW(&inlining->arena, *known, piece->line_count));
		for (size_t i = 0; i < piece->line_count; i++)
			TRY(choose_holder(inlining, piece, piece->lines[i].position, &(*known)[i]));
	}
	*holders = *known;
	return NULL;
}

void jit_inlining_free(struct jit_inlining *inlining)
{
	lookup_free(&inlining->claimants);
	arena_free(&inlining->arena);
}
