#include "sample/wall/sightings.h"

#include <sys/param.h>

enum {
	LENDERS = 16,
	STEP_BITS = 2, /* lengths are told apart in four steps to each doubling */
	DOUBLING = 1 << STEP_BITS,
};

#define RECENT (50 * MILLISECOND)

/* Compared as bytes. */
struct likeness {
	uint64_t stack_pointer;
	int32_t tid;
	uint32_t glimpse;
	uint64_t step;
};

/* The latest own chains of waits that are alike. They are lent in turn, so in proportion. */
struct lenders {
	uint64_t last_time;
	uint32_t added, lent;
	uint32_t chains[LENDERS];
};

void sightings_free(struct sightings *sightings)
{
	dictionary_free(&sightings->chains);
	dictionary_free(&sightings->lenders);
	*sightings = (struct sightings){ 0 };
}

struct tally_error *sightings_number(struct sightings *sightings, const struct chain_buffer *chain,
				     uint32_t *number)
{
	*number = NO_CHAIN;
	if (!chain->length)
		return NULL;
	TRY(dictionary_add_n(&sightings->chains, chain,
			     sizeof(chain->length) + chain->length * sizeof(*chain->entries),
			     number));
	++*number;
	return NULL;
}

void sightings_chain(const struct sightings *sightings, uint32_t number, struct chain_buffer *chain)
{
	chain->length = 0;
	if (number == NO_CHAIN)
		return;
	const char *kept = sightings->chains.texts.items[number - 1];
	memcpy(&chain->length, kept, sizeof(chain->length));
	memcpy(chain->entries, kept + sizeof(chain->length),
	       chain->length * sizeof(*chain->entries));
}

static uint64_t step_of(uint64_t length)
{
	length = MAX(length, MICROSECOND);
	unsigned shift = 63 - STEP_BITS - (unsigned)__builtin_clzll(length);
	return (uint64_t)shift * DOUBLING + (length >> shift);
}

static struct likeness likeness_of(const struct sighting *sighting, uint64_t step)
{
	return (struct likeness){ sighting->stack_pointer, sighting->tid, sighting->glimpse, step };
}

/* Only from lenders that were added to at @since or later. */
static bool borrow(struct sightings *sightings, struct sighting *sighting, uint64_t step,
		   uint64_t since)
{
	struct likeness key = likeness_of(sighting, step);
	uint32_t number = dictionary_find_n(&sightings->lenders, &key, sizeof(key));
	struct lenders *lenders =
		number == NO_INDEX ? NULL : sightings->lenders.values.items[number];
	if (!lenders || lenders->last_time < since)
		return false;
	sighting->chain = lenders->chains[lenders->lent++ % MIN(lenders->added, LENDERS)];
	sighting->origin = CHAIN_BORROWED;
	return true;
}

struct tally_error *sightings_share(struct sightings *sightings, struct sighting *sighting,
				    uint64_t end, uint64_t length)
{
	uint64_t since = end - MIN(end, RECENT);
	if (sighting->origin != CHAIN_OWN) {
		borrow(sightings, sighting, step_of(length), since);
		return NULL;
	}
	if (sighting->chain == sighting->glimpse)
		return NULL;
	struct likeness key = likeness_of(sighting, step_of(length));
	struct lenders *lenders =
		dictionary_value(&sightings->lenders, &key, sizeof(key), sizeof(*lenders));
	TRY_ALLOC(lenders);
	if (lenders->last_time < since)
		lenders->added = 0;
	lenders->chains[lenders->added++ % LENDERS] = sighting->chain;
	lenders->last_time = end;
	return NULL;
}

void sightings_borrow_late(struct sightings *sightings, struct sighting *sighting, uint64_t length)
{
	if (sighting->origin != CHAIN_GLIMPSED)
		return;
	uint64_t step = step_of(length), lowest = step - DOUBLING, highest = step + DOUBLING;
	if (sighting->glimpse != NO_CHAIN && length < SHORT_WAIT) {
		lowest = step_of(0);
		highest = MAX(highest, step_of(SHORT_WAIT));
	}
	for (uint64_t away = 0; step + away <= highest || lowest + away <= step; away++)
		if ((step + away <= highest && borrow(sightings, sighting, step + away, 0)) ||
		    (lowest + away <= step && borrow(sightings, sighting, step - away, 0)))
			return;
}
