/* Functions of one binary that have the same name, as static ones may, whether sampled or not. */
#include "base/hash.h"
#include "sample/hotspots/diff.h"

enum {
	GAP_MAX = 8192, /* bytes without a symbol, at which the code is taken to end */
	GAP_STEP = 4,
};

/* Link-time optimisation numbers the static functions whose names clash. */
static struct landmark landmark_of(const struct symbol *symbol)
{
	const char *name = symbol->linker_name, *number = strstr(name, ".lto_priv.");
	size_t length = number ? (size_t)(number - name) : strlen(name);
	struct landmark landmark = { .length = (uint32_t)length, .start = symbol->start };
	HASH_VALUE(name, length, landmark.hash);
	return landmark;
}

static int by_name(const struct landmark *a, const struct landmark *b)
{
	return ORDER_OF(a->hash, b->hash) ?: ORDER_OF(a->length, b->length);
}

static int in_order(const void *a, const void *b)
{
	const struct landmark *x = a, *y = b;
	return by_name(x, y) ?: ORDER_OF(x->start, y->start);
}

static struct tally_error *walk(struct arena *arena, landmark_vec *landmarks, struct module *module,
				const struct symbol *from, bool upwards)
{
	for (uint64_t gap = 0; gap < GAP_MAX;) {
		const struct symbol *next;
		TRY(module_symbol(module, upwards ? from->end + gap : from->start - 1 - gap,
				  &next));
		if (!next || (upwards ? next->end <= from->end : next->start >= from->start)) {
			gap += GAP_STEP;
			continue;
		}
		TRY_ALLOC(VEC_PUSH(arena, landmarks, landmark_of(next)));
		from = next;
		gap = 0;
	}
	return NULL;
}

static const struct landmark *look_up(const landmark_vec *landmarks, const struct landmark *wanted)
{
	return landmarks->count ? bsearch(wanted, landmarks->items, landmarks->count,
					  sizeof(*wanted), in_order)
				: NULL;
}

struct tally_error *diff_find_namesakes(struct diff *diff, const struct function *function,
					struct owner *owner)
{
	landmark_vec *all = &owner->module->landmarks;
	struct landmark own = landmark_of(function->symbol);
	const struct landmark *found;
	while (!(found = look_up(all, &own))) {
		TRY_ALLOC(VEC_PUSH(&diff->arena, all, own));
		TRY(walk(&diff->arena, all, function->module, function->symbol, false));
		TRY(walk(&diff->arena, all, function->module, function->symbol, true));
		VEC_SORT(all, in_order);
	}
	for (const struct landmark *at = found; at > all->items && !by_name(at - 1, &own); at--)
		owner->rank += at[-1].start != at->start;
	owner->has_namesakes = owner->rank;
	for (; found <= VEC_LAST(all) && !by_name(found, &own); found++)
		owner->has_namesakes |= found->start != own.start;
	return NULL;
}
