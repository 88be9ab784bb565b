/* The headings of a table of metrics: "UNIT  NAME", a bare name, or a phrase of old versions. */
#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "tools/imports/printed.h"
#include "tools/imports/table.h"

enum {
	TITLE_WIDTH = 20, /* to which perf pads them on the left */
	UNIT_GAP = 2,
	TITLE_MAX = 128,
	FIRST_LEVEL_SHARES = 4,
	SHARES = 12,
};

/* The shares come first, in the order of --topdown. */
static const struct phrase {
	const char *text, *name, *unit;
} phrases[] = {
	{ "retiring", "retiring", "%" },
	{ "bad speculation", "bad_speculation", "%" },
	{ "frontend bound", "frontend_bound", "%" },
	{ "backend bound", "backend_bound", "%" },
	{ "heavy operations", "heavy_operations", "%" },
	{ "light operations", "light_operations", "%" },
	{ "branch mispredict", "branch_mispredicts", "%" },
	{ "machine clears", "machine_clears", "%" },
	{ "fetch latency", "fetch_latency", "%" },
	{ "fetch bandwidth", "fetch_bandwidth", "%" },
	{ "memory bound", "memory_bound", "%" },
	{ "core bound", "core_bound", "%" },
	{ "GHz", "cycles_frequency", "GHz" },
	{ "insn per cycle", "insn_per_cycle", "" },
	{ "stalled cycles per insn", "stalled_cycles_per_instruction", "" },
	{ "frontend cycles idle", "frontend_cycles_idle", "%" },
	{ "backend cycles idle", "backend_cycles_idle", "%" },
	{ "branch-misses of all branches", "branch_miss_rate", "%" },
	{ "cache-misses of all cache refs", "cache_miss_rate", "%" },
	{ "L1-dcache-load-misses of all L1-dcache accesses", "l1d_miss_rate", "%" },
	{ "L1-icache-load-misses of all L1-icache accesses", "l1i_miss_rate", "%" },
	{ "LLC-load-misses of all LL-cache accesses", "llc_miss_rate", "%" },
	{ "dTLB-load-misses of all dTLB cache accesses", "dtlb_miss_rate", "%" },
	{ "iTLB-load-misses of all iTLB cache accesses", "itlb_miss_rate", "%" },
};

static bool is_name(const char *text)
{
	if (!isalpha((unsigned char)*text))
		return false;
	while (isalnum((unsigned char)*text) || *text == '_')
		text++;
	return !*text;
}

static void add_column(struct metric_table *table, const char *name, const char *unit,
		       bool is_phrase)
{
	struct table_column *column = &table->columns[table->count++];
	*column = (struct table_column){ .is_phrase = is_phrase };
	/* perftally has PMU/NAME/ for a kind of core. */
	const char *slash = strchr(name, '/');
	if (slash && slash[1] && strchr(slash + 1, '/')) {
		snprintf(column->pmu, sizeof(column->pmu), "%.*s", (int)(slash - name), name);
		name = slash + 1;
	}
	snprintf(column->name, sizeof(column->name), "%.*s",
		 (int)strcspn(name, *column->pmu ? "/" : ""), name);
	snprintf(column->unit, sizeof(column->unit), "%s", unit);
	const char *node = printed_node(column->name, &column->level);
	if (node)
		snprintf(column->name, sizeof(column->name), "%s", node);
	column->is_fraction = node && *unit != '%' && !text_after(unit, "percent");
	if (!is_name(column->name) || (*column->pmu && !is_name(column->pmu)))
		*column->name = '\0';
}

static void add_title(struct metric_table *table, char *title)
{
	for (size_t i = 0; i < COUNT_OF(phrases); i++) {
		if (text_equal_any_case(title, phrases[i].text)) {
			add_column(table, phrases[i].name, phrases[i].unit, true);
			return;
		}
	}
	char *gap = strstr(title, "  ");
	if (gap)
		*gap = '\0';
	add_column(table, gap ? gap + UNIT_GAP : title, gap ? title : "", false);
}

/* The number of words from @at on that make a phrase, or 0. */
static size_t phrase_length(const struct cells *words, size_t at)
{
	for (size_t i = 0; i < COUNT_OF(phrases); i++) {
		const char *rest = phrases[i].text;
		for (size_t end = at; end < words->count; end++) {
			rest = text_after(rest, words->items[end].text);
			bool is_unit = end + 1 < words->count &&
				       words->items[end + 1].gap == UNIT_GAP &&
				       text_equal(phrases[i].text, phrases[i].unit);
			if (rest && !*rest && !is_unit)
				return end + 1 - at;
			if (!rest || *rest++ != ' ')
				break;
		}
	}
	return 0;
}

/* A long title has only one blank before it, as has a word within a unit. */
static size_t title_length(const struct cells *words, size_t at)
{
	size_t end = at;
	for (; end + 1 < words->count; end++) {
		const struct cell_text *word = &words->items[end];
		bool fills_column = end == at && word->gap > 1 &&
				    word->gap + strlen(word->text) >= TITLE_WIDTH &&
				    word[1].gap == 1 && !islower((unsigned char)*word->text);
		if (strchr(word->text, '_') || (end > at && word->gap == UNIT_GAP) ||
		    word[1].gap > UNIT_GAP || fills_column)
			break;
	}
	return end + 1 - at;
}

static bool is_same(const struct table_column *a, const struct table_column *b)
{
	return *a->name && text_equal_any_case(a->name, b->name) && text_equal(a->pmu, b->pmu);
}

/* Up to 6.3, -M prints its shares and then the same by their phrases; or "Retiring" as a fraction.
 */
static void settle_phrases(struct metric_table *table)
{
	struct table_column *columns = table->columns, *end = columns + table->count;
	bool has_fractions = false;
	for (struct table_column *column = columns; column < end; column++)
		has_fractions |= column->is_fraction;
	for (struct table_column *column = columns; column < end; column++) {
		if (column->is_phrase && has_fractions && text_equal(column->name, "retiring")) {
			column->is_fraction = true;
			column->is_phrase = has_fractions = false;
		}
		for (struct table_column *other = columns; column->is_phrase && other < end;
		     other++)
			if (!other->is_phrase && is_same(column, other))
				*column->name = '\0';
	}
}

/* Each kind of core has its first level in one piece. Other columns could be any kind's. */
static void settle_repeats(struct metric_table *table)
{
	struct table_column *columns = table->columns;
	bool repeated[CELLS_MAX] = { false };
	unsigned kinds[CELLS_MAX] = { 0 }, kind = 1;
	for (size_t i = 0, start = 0; i < table->count; i++) {
		for (size_t earlier = 0; earlier < i; earlier++) {
			if (!is_same(&columns[i], &columns[earlier]))
				continue;
			repeated[i] = repeated[earlier] = true;
			table->has_kinds |= columns[i].level != 0;
			if (columns[i].level == 1 && earlier >= start) {
				start = i;
				kind++;
			}
		}
		kinds[i] = kind;
	}
	for (size_t i = 0; i < table->count; i++) {
		if (table->has_kinds && columns[i].level == 1)
			snprintf(columns[i].pmu, sizeof(columns[i].pmu), "cpu_kind%u", kinds[i]);
		else if (repeated[i] || (table->has_kinds && columns[i].level))
			*columns[i].name = '\0';
	}
}

static bool is_of_title(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(" %/_-:", *at))
			return false;
	return !isdigit((unsigned char)*text);
}

static bool is_label(const struct cells *cells, size_t at, bool are_words)
{
	static const char labels[][9] = { "#",	     "time",  "comm-pid", "cpu",    "core",
					  "cluster", "cache", "die",	  "socket", "node",
					  "cpus",    "ctrs",  "cgroup" };
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (text_equal_any_case(cells->items[at].text, labels[i]))
			return !are_words || !phrase_length(cells, at);
	return false;
}

static void start_table(struct metric_table *table)
{
	memset(table, 0, offsetof(struct metric_table, columns));
}

bool table_read_headings(struct metric_table *table, const struct cells *cells, bool are_words)
{
	size_t at = 0, named = 0, shares = 0;
	while (at < cells->count && is_label(cells, at, are_words))
		at++;
	for (size_t i = at; i < cells->count; i++)
		if (!is_of_title(cells->items[i].text))
			return false;
	start_table(table);
	table->is_certain = at > 1 && text_equal(cells->items[0].text, "#") &&
			    text_equal(cells->items[1].text, "time");
	while (at < cells->count) {
		size_t end =
			at + (are_words ? phrase_length(cells, at) ?: title_length(cells, at) : 1);
		char title[TITLE_MAX];
		size_t length = 0;
		for (; at < end; at++)
			if (length < sizeof(title))
				length += (size_t)snprintf(
					title + length, sizeof(title) - length, "%*s%s",
					length ? 1 + (cells->items[at].gap > 1) : 0, "",
					cells->items[at].text);
		add_title(table, title);
		const struct table_column *column = &table->columns[table->count - 1];
		named += *column->name != '\0';
		shares += column->level != 0;
		table->is_certain |= *column->name && *column->unit && !column->is_phrase &&
				     strchr(column->name, '_');
	}
	table->is_certain |= shares > 1;
	settle_phrases(table);
	settle_repeats(table);
	return named;
}

void table_assume_shares(struct metric_table *table, unsigned levels)
{
	start_table(table);
	table->is_unheaded = true;
	for (size_t i = 0; i < (levels == 1 ? FIRST_LEVEL_SHARES : SHARES); i++)
		add_column(table, phrases[i].name, phrases[i].unit, true);
}
