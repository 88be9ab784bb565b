/* Finding metrics and groups by the names that people type. */
#include <ctype.h>
#include <stdio.h>

#include "count/metrics/book.h"

static const char *plain(const char *name)
{
	return text_after(name, "tma_") ?: name;
}

const char *metric_later_name(const char *name)
{
	static const char names[][2][24] = {
		{ "dram_bound", "l3_miss_bound" },
		{ "l1_hit_latency", "l1_latency_dependency" },
		{ "pmm_bound", "cxl_mem_bound" },
	};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal_any_case(plain(name), names[i][0]))
			return names[i][1];
	return NULL;
}

const struct metric *book_find(const struct book *book, const char *name, const char *pmu)
{
	const struct metric *found = roster_find(&book->roster, name, pmu, true);
	if (found)
		return found;
	char other[FORMULA_NAME_MAX + 8];
	snprintf(other, sizeof(other), "%s%s", plain(name) == name ? "tma_" : "", plain(name));
	return roster_find(&book->roster, other, pmu, true);
}

size_t metric_next_group(const char **rest, const char **group)
{
	*group = *rest ? *rest + strspn(*rest, ";") : "";
	size_t length = strcspn(*group, ";");
	*rest = *group + length;
	return length;
}

/* Of the top-down tree, or 0. */
static uint64_t level_named(const char *name)
{
	const char *level = text_after(name, "TopdownL") ?: text_after(name, "PipelineL");
	uint64_t number;
	return level && text_to_u64(level, 10, &number) ? number : 0;
}

static bool is_in_group(const struct metric *metric, const char *name)
{
	if (metric->level && level_named(name))
		return metric->level == level_named(name);
	const char *rest = metric->groups, *group;
	while (metric_next_group(&rest, &group))
		if (text_after(plain(group), plain(name)) == rest)
			return true;
	return false;
}

/* The shortest name whose last word is @word: Intel has ipc as tma_info_core_ipc and the like. */
static const char *find_by_last_word(const struct book *book, const char *word)
{
	const char *shortest = NULL;
	VEC_EACH(metric, &book->metrics) {
		const char *name = (*metric)->name, *last = strrchr(name, '_');
		if (last && text_equal_any_case(last + 1, word) &&
		    (!shortest || strlen(name) < strlen(shortest)))
			shortest = name;
	}
	return shortest;
}

static struct tally_error *refuse(const struct book *book, const char *name)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec names = { 0 };
	VEC_EACH(metric, &book->metrics) {
		TRY_ALLOC(VEC_PUSH(&scratch, &names, plain((*metric)->name)));
		const char *rest = (*metric)->groups, *group;
		for (size_t length; (length = metric_next_group(&rest, &group));) {
			const char *copy = arena_copy_n(&scratch, group, length);
			TRY_ALLOC(copy && VEC_PUSH(&scratch, &names, copy));
		}
	}
	struct tally_error *error = error_new(TALLY_ERROR_INVALID, "unknown metric or group '%.*s'",
					      FORMULA_NAME_MAX, name);
	if (level_named(name))
		return error_advise(error, "no tree of this depth is known for this CPU; "
					   "'perftally topdown' says more");
	const char *nearest =
		find_by_last_word(book, name) ?: text_nearest(&scratch, plain(name), &names);
	if (nearest)
		return error_advise(error, "did you mean %s?", nearest);
	if (!book->models.count)
		return error_advise(error, "no catalog describes this CPU: see 'perftally catalog "
					   "show', or give your own as NAME=FORMULA");
	return error_advise(error,
			    "'perftally list metrics' shows this CPU's; your own is NAME=FORMULA");
}

static bool has_metric(const struct book *book, const char *name)
{
	VEC_EACH(metric, &book->metrics)
		if (text_equal_any_case(plain((*metric)->name), plain(name)))
			return true;
	return false;
}

static struct tally_error *select_one(struct book *book, const char *name, metric_vec *selected)
{
	const char *later = metric_later_name(name);
	if (later && !has_metric(book, name) && has_metric(book, later))
		name = later;
	const struct metric *const *named;
	bool spelt_so = roster_named(&book->roster, name, &named), any = false;
	VEC_EACH(metric, &book->metrics) {
		const char *own = (*metric)->name;
		if (!(spelt_so ? text_equal_any_case(own, name)
			       : text_equal_any_case(plain(own), plain(name))) &&
		    !is_in_group(*metric, name))
			continue;
		any = true;
		TRY_ALLOC(VEC_HAS(selected, *metric) || VEC_PUSH(&book->arena, selected, *metric));
	}
	return any ? NULL : refuse(book, name);
}

struct tally_error *book_select(struct book *book, const char *names, metric_vec *selected)
{
	for (const char *at = names;; at++) {
		at += strspn(at, " \t\r\n");
		size_t whole = strcspn(at, ","), length = whole;
		while (length && isspace((unsigned char)at[length - 1]))
			length--;
		if (!length)
			return error_point_at(error_new(TALLY_ERROR_INVALID,
							"expected the name of a metric or a group"),
					      names, at, 1);
		const char *name = arena_copy_n(&book->arena, at, length);
		TRY_ALLOC(name);
		TRY(select_one(book, name, selected));
		at += whole;
		if (!*at)
			return NULL;
	}
}
