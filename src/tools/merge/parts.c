#include "tools/merge/parts.h"

#include <math.h>
#include <sys/stat.h>

#include "host/rank.h"
#include "host/storage/load.h"
#include "report/document.h"

enum {
	TEXTS_MAX = (1 << 26) - 1,
	LEVELS_MAX = 64,
	NESTING_MAX = 32, /* below the top of a document */
};

#define FIRST_OF_TIMES (SIZE_MAX / 2) /* their position, after all counts */

/* Turns one JSON document into a part. */
struct part_reader {
	struct parts *parts;
	struct document *document;
	struct lookup *subjects; /* with their quantities: how many rows each pair has had */
	struct part part;
};

void parts_free(struct parts *parts)
{
	dictionary_free(&parts->texts);
	lookup_free(&parts->known_quantities);
	lookup_free(&parts->known_regions);
	arena_free(&parts->arena);
	*parts = (struct parts){ 0 };
}

struct reading entry_reading(const struct parts *parts, const struct entry *entry)
{
	return (struct reading){
		entry->value,
		entry->low,
		entry->high,
		entry->coverage,
		{ entry->cause ? parts->texts.texts.items[entry->cause - 1]
			       : "its file gives no reason" },
		entry->status,
		entry->has_interval,
	};
}

/* From 1; 0 for NULL. */
static uint32_t number_text(struct part_reader *reader, const char *text)
{
	uint32_t number;
	if (!text)
		return 0;
	struct tally_error *error = dictionary_add(&reader->parts->texts, text, &number);
	bool kept = !error && number < TEXTS_MAX;
	tally_error_free(error);
	reader->document->out_of_memory |= !kept;
	return kept ? number + 1 : 0;
}

static const char *shared_copy(struct part_reader *reader, const char *text)
{
	uint32_t number = number_text(reader, text);
	return number ? reader->parts->texts.texts.items[number - 1] : NULL;
}

/* 0 if it is null or missing. */
static unsigned whole_in(struct document_row row, const char *key, unsigned most)
{
	double number = kind_in(row, key) <= MEMBER_NULL ? 0 : number_in(row, key);
	bool fits = number >= 0 && number <= most && number == (unsigned)number;
	document_require(row.document, fits, "a rank, a pass or a level is out of range");
	return fits ? (unsigned)number : 0;
}

static bool read_entry(struct part_reader *reader, struct document_row row, enum quantity_kind kind,
		       struct entry *entry)
{
	enum tally_status status;
	if (!status_from_name(peek_in(row, "status"), &status))
		return false;
	*entry = (struct entry){ .status = status,
				 .critical = kind == QUANTITY_NODE && flag_in(row, "critical"),
				 .elsewhere = peek_in(row, "left_to") != NULL };
	if (status != TALLY_EXACT)
		entry->cause = number_text(reader, peek_in(row, "cause") ?: peek_in(row, "reason"));
	if (!status_has_value(status))
		return true;
	const struct json_member *coverage = member_in(row, "coverage");
	entry->value = member_number(member_in(row, "value"));
	entry->coverage = coverage ? (double)member_number(coverage) : 1;
	if (kind_in(row, "low") == MEMBER_NUMBER) {
		entry->low = number_in(row, "low");
		entry->high = number_in(row, "high");
		entry->has_interval = entry->low <= entry->high;
	}
	return (kind == QUANTITY_COUNT ? entry->value >= 0 && entry->value <= 0x1p64L
				       : !isnan((double)entry->value)) &&
	       entry->coverage >= 0 && entry->coverage <= 1;
}

/* A row of a table of quantities. */
struct quantity_row {
	struct document_row members;
	enum quantity_kind kind;
	size_t position;
	const char *name, *within, *region;
};

/* A number for each cgroup or PMU, and for each region in one. */
static uint32_t scope_of(struct part_reader *reader, const struct quantity_row *row)
{
	uint32_t scope = number_text(reader, row->within), number = 0;
	if (!row->region)
		return scope;
	reader->document->out_of_memory |= !lookup_number(
		&reader->parts->known_regions, scope, number_text(reader, row->region), &number);
	return TEXTS_MAX + 1 + number;
}

/* NULL without memory. @namesakes is how many of that name the report has had already. */
static struct quantity *find_quantity(struct part_reader *reader, const struct quantity_row *row,
				      uint32_t namesakes)
{
	struct parts *parts = reader->parts;
	uint64_t key = (uint64_t)number_text(reader, row->name) << 32 | scope_of(reader, row);
	uint32_t subkey = namesakes << 8 | row->kind;
	uint32_t index = lookup_find(&parts->known_quantities, key, subkey);
	if (index != NO_INDEX)
		return &parts->quantities.items[index];
	struct quantity quantity = {
		row->kind,
		shared_copy(reader, row->name),
		shared_copy(reader, peek_in(row->members, "unit")) ?: "",
		row->within && *row->within ? shared_copy(reader, row->within) : NULL,
		shared_copy(reader, row->region),
		shared_copy(reader, peek_in(row->members, "parent")),
		whole_in(row->members, "level", LEVELS_MAX),
		/* Ranks have different regions, so one's place in a file means nothing. */
		row->region ? parts->quantities.count : row->position,
	};
	reader->document->out_of_memory |=
		!quantity.name || !VEC_PUSH(&parts->arena, &parts->quantities, quantity) ||
		!lookup_set(&parts->known_quantities, key, subkey, parts->quantities.count - 1);
	return reader->document->out_of_memory ? NULL : VEC_LAST(&parts->quantities);
}

/* Tells the rows of threads or places apart; 0 for a row of the whole. */
static uint64_t subject_of(struct document_row row)
{
	static const char splits[][8] = { "tid", "cpu",	   "core", "cluster", "cache",
					  "die", "socket", "node", "place" };
	uint64_t hash = 0;
	for (size_t split = 0; split < COUNT_OF(splits); split++) {
		const struct json_member *member = member_in(row, splits[split]);
		for (size_t i = 0; member && member->kind < MEMBER_LIST && i < member->length; i++)
			hash = (hash * UINT64_C(0x100000001b3) + (uint8_t)member->text[i]) *
				       UINT64_C(0x9e3779b97f4a7c15) +
			       split + 1;
	}
	return hash;
}

static void add_to_entry(const struct parts *parts, struct entry *entry, const struct entry *more)
{
	struct reading first = entry_reading(parts, entry), second = entry_reading(parts, more),
		       sum = reading_sum(&first, &second);
	entry->cause = second.status > first.status ? more->cause : entry->cause;
	entry->value = sum.value;
	entry->low = sum.low;
	entry->high = sum.high;
	entry->coverage = sum.coverage;
	entry->status = sum.status;
	entry->has_interval = sum.has_interval;
}

/* How many rows of @first's name this subject has had before this one. */
static uint32_t count_namesakes(struct part_reader *reader, uint64_t subject,
				const struct quantity *first)
{
	uint32_t index = (uint32_t)(first - reader->parts->quantities.items);
	if (!subject && first->last_part != reader->parts->reports)
		return 0;
	uint32_t before = lookup_find(reader->subjects, subject, index);
	before = before == NO_INDEX ? !subject : before;
	reader->document->out_of_memory |=
		!lookup_set(reader->subjects, subject, index, before + 1);
	return before;
}

static void take_row(struct part_reader *reader, struct document_row members,
		     enum quantity_kind kind, size_t position)
{
	struct parts *parts = reader->parts;
	bool is_count = kind == QUANTITY_COUNT;
	const struct quantity_row row = {
		members,
		kind,
		position,
		peek_in(members, is_count ? "event" : "name"),
		peek_in(members, is_count ? "cgroup" : "pmu"),
		peek_in(members, "region"),
	};
	uint64_t subject = subject_of(members);
	struct entry entry;
	reader->part.is_split |= subject != 0;
	reader->part.has_regions |= row.region != NULL;
	/* Rates are counts over again, and values for parts of a rank do not add up. */
	if (!is_count && (subject || text_equal(peek_in(members, "unit"), "/s") ||
			  *(peek_in(members, "cgroup") ?: "")))
		return;
	if (!row.name || !read_entry(reader, members, kind, &entry)) {
		document_require(reader->document, false,
				 "a row lacks its name, its status or a possible value");
		return;
	}
	if (is_count && entry.value > 0 && text_equal(row.name, "wall-time"))
		reader->part.wall_time = (double)entry.value / 1e9;
	struct quantity *quantity = find_quantity(reader, &row, 0);
	/* Events of one name may differ, as in their filters. The times only repeat the counts. */
	if (quantity && is_count && position < FIRST_OF_TIMES) {
		uint32_t namesakes = count_namesakes(reader, subject, quantity);
		quantity = namesakes ? find_quantity(reader, &row, namesakes) : quantity;
	}
	if (!quantity)
		return;
	entry.quantity = (uint32_t)(quantity - parts->quantities.items);
	quantity->of_node |= flag_in(members, "of_node") ||
			     (entry.elsewhere && text_equal(peek_in(members, "left_to"), "rank"));
	if (quantity->last_part != parts->reports) {
		quantity->last_part = parts->reports;
		quantity->last_entry = parts->pending.count;
		DOCUMENT_PUSH(reader->document, &parts->pending, entry);
		return;
	}
	struct entry *earlier = &parts->pending.items[quantity->last_entry];
	if (subject)
		add_to_entry(parts, earlier, &entry);
	else if (earlier->elsewhere)
		*earlier = entry;
}

static void read_table(struct part_reader *reader, const char *table, enum quantity_kind kind,
		       size_t position)
{
	EACH_ROW(row, reader->document->top, table)
		if (!reader->document->out_of_memory)
			take_row(reader, row, kind, position++);
}

/* Those that explain a status are made again from the causes. */
static void read_warnings(struct part_reader *reader)
{
	EACH_ROW(note, reader->document->top, "notes") {
		const char *text = peek_in(note, "text");
		bool kept = text && text_equal(peek_in(note, "level"), "warning");
		for (enum tally_status status = TALLY_EXACT; kept && status <= TALLY_DENIED;
		     status++)
			kept = *(text_after(text, tally_status_name(status)) ?: "") != ':';
		if (kept && (text = shared_copy(reader, text)))
			DOCUMENT_PUSH(reader->document, &reader->part.warnings, text);
	}
}

static double amount_in(struct document_row row, const char *key)
{
	double number = number_in(row, key);
	return number > 0 ? number : 0;
}

static void read_headings(struct part_reader *reader, struct document_row top)
{
	struct part *part = &reader->part;
	part->host = shared_copy(reader, peek_in(top, "host"));
	part->launch = shared_copy(reader, peek_in(top, "launch"));
	part->plan = shared_copy(reader, peek_in(top, "plan"));
	part->program = shared_copy(reader, peek_in(row_in(top, "command", 0), NULL));
	part->anchor = shared_copy(reader, peek_in(top, "work_event"));
	part->rank = whole_in(top, "rank", RANKS_MAX - 1);
	part->ranks = whole_in(top, "ranks", RANKS_MAX);
	part->pass = whole_in(top, "pass", PASSES_MAX);
	part->passes = whole_in(top, "plan_passes", PASSES_MAX);
	part->in_job = kind_in(top, "rank") == MEMBER_NUMBER && (part->ranks != 1 || part->pass);
	part->may_overlap = flag_in(top, "may_overlap");
	part->launched = amount_in(top, "launched");
	part->work = amount_in(top, "work");
	part->tolerance = amount_in(top, "work_tolerance");
	document_require(top.document,
			 (!part->ranks || part->rank < part->ranks) && part->pass <= part->passes &&
				 (!part->passes || (part->pass && part->in_job)),
			 "its rank or its pass is beyond those of its job");
}

static struct tally_error *keep_part(struct part_reader *reader, struct document_row machine)
{
	struct parts *parts = reader->parts;
	struct part *part = &reader->part;
	TRY_ALLOC(ARENA_NEW(&parts->arena, part->entries.items, parts->pending.count) &&
		  ARENA_NEW(&parts->arena, part->facts, LITERAL_COUNT));
	VEC_EACH(entry, &parts->pending)
		part->entries.items[part->entries.count++] = *entry;
	for (enum literal i = 0; i < LITERAL_COUNT; i++)
		part->facts[i] = number_in(machine, literal_name(i) + 1);
	part->cpu = shared_copy(reader, peek_in(machine, "cpu_id"));
	TRY_ALLOC(!reader->document->out_of_memory && VEC_PUSH(&parts->arena, &parts->all, *part));
	return NULL;
}

static struct tally_error *no_result(const char *name, const char *why)
{
	return error_new(TALLY_ERROR_UNSUPPORTED, "%.200s %s", name, why);
}

/* It is an object, and each table that is there is a list. */
static bool has_shape(struct document_row top)
{
	static const char tables[][8] = {
		"counts", "nodes", "times", "metrics", "notes", "machine"
	};
	bool sound = kind_in(top, NULL) == MEMBER_OBJECT &&
		     top.document->parser.depth <= NESTING_MAX + 1;
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		enum member_kind kind = kind_in(top, tables[i]);
		sound &= !kind || kind == MEMBER_LIST;
	}
	return sound;
}

static struct tally_error *read_next(struct parts *parts, struct document *document,
				     const char *name)
{
	AUTO(lookup_free) struct lookup subjects = { 0 };
	struct part_reader reader = { parts, document, &subjects, .part.file = name };
	TRY(document_next(document));
	struct document_row top = document->top;
	if (!has_shape(top))
		return error_new(TALLY_ERROR_INVALID, "%.200s is cut short, or is not JSON", name);
	if (text_equal(peek_in(top, "kind"), "merge"))
		return no_result(name, "is merged already");
	if (kind_in(top, "time") && !flag_in(top, "summary"))
		return NULL;
	if (!(kind_in(top, "counts") || kind_in(top, "nodes")) || !kind_in(top, "runs") ||
	    !kind_in(top, "schema"))
		return no_result(name, "has no results of stat or topdown");
	if (document->damage)
		return error_new(TALLY_ERROR_INVALID, "%.200s does not have schema %d", name,
				 REPORT_SCHEMA);
	parts->reports++;
	parts->pending.count = 0;
	read_headings(&reader, top);
	read_table(&reader, "counts", QUANTITY_COUNT, 0);
	read_table(&reader, "nodes", QUANTITY_NODE, 0);
	read_table(&reader, "metrics", QUANTITY_METRIC, 0);
	read_table(&reader, "times", QUANTITY_COUNT, FIRST_OF_TIMES);
	read_warnings(&reader);
	TRY_ALLOC(!document->out_of_memory);
	if (document->damage)
		return error_new(TALLY_ERROR_INVALID, "%.200s is damaged: %s", name,
				 document->damage);
	return keep_part(&reader, row_in(top, "machine", 0));
}

struct tally_error *parts_read(struct parts *parts, const char *name, char *text, size_t length)
{
	AUTO(document_close) struct document document = { 0 };
	size_t before = parts->all.count;
	struct tally_error *error;
	TRY_ALLOC(name = arena_copy(&parts->arena, name));
	document_start(&document, &parts->arena, text, length);
	do
		error = read_next(parts, &document, name);
	while (!error && document_has_next(&document));
	if (!error && parts->all.count == before)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "%.200s has intervals, but not their totals", name),
				    "count with --summary");
	if (error)
		parts->all.count = before;
	return error;
}

struct tally_error *parts_read_file(struct parts *parts, const char *path)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	size_t first = parts->all.count, length;
	char *text;
	struct stat file;
	TRY(host_load_text(&scratch, path, PART_BYTES_MAX, &text, &length));
	TRY(parts_read(parts, path, text, length));
	/* Nothing in such a file tells it from another, should it be named twice. */
	if (parts->all.items[first].in_job || stat(path, &file))
		return NULL;
	for (size_t i = first; i < parts->all.count; i++) {
		parts->all.items[i].device = file.st_dev ^ (uint64_t)(i - first) << 40;
		parts->all.items[i].inode = file.st_ino;
	}
	return NULL;
}
