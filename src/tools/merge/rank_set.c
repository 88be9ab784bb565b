#include "tools/merge/rank_set.h"

#include "base/text.h"

enum {
	SPANS_SHOWN = 12,
};

bool rank_set_add(struct rank_set *set, struct arena *arena, unsigned first, unsigned last)
{
	struct rank_span *latest = set->spans.count ? VEC_LAST(&set->spans) : NULL;
	if (latest && last <= latest->last)
		return true;
	if (latest && first <= latest->last + 1) {
		set->count += last - latest->last;
		latest->last = last;
		return true;
	}
	set->count += last - first + 1;
	return VEC_PUSH(arena, &set->spans, (struct rank_span){ first, last });
}

const char *rank_set_text(const struct rank_set *set, struct arena *arena, const char *noun)
{
	const char *text = arena_printf(arena, "%s%s", noun, plural(set->count));
	size_t left = set->count;
	for (size_t i = 0; text && i < set->spans.count && i < SPANS_SHOWN; i++) {
		struct rank_span span = set->spans.items[i];
		text = arena_printf(arena, "%s%s %u", text, i ? "," : "", span.first);
		if (text && span.last > span.first)
			text = arena_printf(arena, "%s-%u", text, span.last);
		left -= span.last - span.first + 1;
	}
	return text && left ? arena_printf(arena, "%s and %zu more", text, left) : text;
}
