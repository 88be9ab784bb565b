#include "tools/imports/grouping.h"

enum {
	GROUP_MAX = 64,
};

typedef VEC(struct event_key) key_vec;

struct grouping {
	VEC(key_vec) patterns;
};

static bool same_event(const struct event_key *a, const struct event_key *b)
{
	return a->what == b->what && a->where == b->where && a->scope == b->scope;
}

static struct tally_error *extend(struct arena *arena, struct speller *speller,
				  const struct metric_set *set, const index_vec *operands,
				  key_vec *keys)
{
	VEC_EACH(index, operands) {
		const struct operand *operand = &set->operands.items[*index];
		struct event_key key;
		TRY(speller_key(speller, operand->event, operand->pmu, &key));
		bool known = archive_clock_of(operand->event) != ARCHIVE_CLOCKS;
		VEC_EACH(other, keys)
			known |= same_event(other, &key);
		TRY_ALLOC(known || VEC_PUSH(arena, keys, key));
	}
	return NULL;
}

struct tally_error *grouping_make(struct arena *arena, struct speller *speller,
				  const struct circumstances *circumstances,
				  struct grouping **grouping)
{
	AUTO(metric_set_free)
	struct metric_set set = { .book = speller->book, .circumstances = *circumstances };
	TRY_ALLOC(ARENA_NEW(arena, *grouping, 1));
	VEC_EACH(metric, &speller->book->metrics) {
		size_t index;
		struct tally_error *error = metric_set_add(&set, *metric, &index);
		/* perf cannot have counted for a metric that has a fault. */
		TRY(error_ignore_unless_memory(error));
		if (error)
			continue;
		/* Newer versions add the events of the threshold. */
		const struct chosen_metric *chosen = &set.chosen.items[index];
		const index_vec *parts[] = { &chosen->operands, &chosen->threshold_operands };
		key_vec keys = { 0 };
		for (size_t i = 0;
		     i < COUNT_OF(parts) && parts[i]->count && parts[i]->count < GROUP_MAX; i++) {
			TRY(extend(arena, speller, &set, parts[i], &keys));
			if (keys.count > 1 && keys.count < GROUP_MAX)
				TRY_ALLOC(VEC_PUSH(arena, &(*grouping)->patterns, keys));
		}
	}
	return NULL;
}

/* The events of a group run together, and so have one coverage. */
static bool is_group(const key_vec *pattern, const struct archive_count *counts,
		     const struct event_key *keys)
{
	uint64_t found = 0;
	for (size_t i = 0; i < pattern->count; i++) {
		size_t member = 0;
		while (member < pattern->count &&
		       (found >> member & 1 ||
			!key_stands_for(&keys[counts[i].event], &pattern->items[member])))
			member++;
		if (member == pattern->count ||
		    counts[i].reading.coverage != counts->reading.coverage)
			return false;
		found |= UINT64_C(1) << member;
	}
	return true;
}

static bool repeats_since(const struct archive_row *row, const struct event_key *keys, size_t start,
			  size_t at)
{
	for (size_t i = start; i < at; i++)
		if (same_event(&keys[row->counts[i].event], &keys[row->counts[at].event]))
			return true;
	return false;
}

bool row_repeats_an_event(const struct archive_row *row, const struct event_key *keys)
{
	for (size_t i = 1; i < row->count; i++)
		if (repeats_since(row, keys, 0, i))
			return true;
	return false;
}

struct tally_error *grouping_apply(const struct grouping *grouping, const struct archive_row *row,
				   const struct event_key *keys, size_t *groups)
{
	/* From the end: the choice that explains the most counts, with the fewest groups. */
	struct choice {
		size_t score, length;
	};
	AUTO_FREE struct choice *best = calloc(row->count + 1, sizeof(*best));
	TRY_ALLOC(best);
	for (size_t at = row->count; at--;) {
		best[at].score = best[at + 1].score;
		VEC_EACH(pattern, &grouping->patterns) {
			if (at + pattern->count > row->count)
				continue;
			size_t score = best[at + pattern->count].score +
				       pattern->count * ARCHIVE_ROW_MAX - 1;
			if (score >= best[at].score && is_group(pattern, row->counts + at, keys))
				best[at] = (struct choice){ score, pattern->count };
		}
	}
	/* The counts left over are parted where an event comes again, or the coverage changes. */
	for (size_t at = 0, start = 0; at < row->count;) {
		size_t length = best[at].length;
		if (length ||
		    row->counts[at].reading.coverage != row->counts[start].reading.coverage ||
		    repeats_since(row, keys, start, at))
			start = at;
		for (size_t end = at + (length ?: 1); at < end; at++)
			groups[at] = start;
		start = length ? at : start;
	}
	return NULL;
}
