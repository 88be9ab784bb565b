#include "tools/merge/parts.h"

#include <math.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "host/rank.h"
#include "host/storage/load.h"
#include "report/jansson.h"
#include "tools/merge/scanner.h"

enum {
	TEXTS_MAX = (1 << 26) - 1,
	LEVELS_MAX = 64,
};

#define FIRST_OF_TIMES (SIZE_MAX / 2) /* their position, after all counts */

struct part_text {
	UT_hash_handle hh;
	uint32_t number;
	char text[];
};

/* clang-format off */
enum cell_key {
	EVENT, VALUE, UNIT, STATUS, COVERAGE, NAME, LOW, HIGH, CAUSE, REASON, OF_NODE, LEFT_TO, CGROUP,
	PMU, LEVEL, PARENT, CRITICAL, TEXT, CPU_ID, REGION,
	/* What rows can be split by. */
	TID, CPU, CORE, CLUSTER, CACHE, DIE, SOCKET, NODE, PLACE,
	FIELD_COUNT
};

enum heading {
	SCHEMA, KIND, RANK, RANKS, HOST, LAUNCH, LAUNCHED, PLAN, PASS, PLAN_PASSES, WORK_EVENT, WORK,
	WORK_TOLERANCE, MAY_OVERLAP, TIME, SUMMARY, COMMAND, RUNS,
	HEADING_COUNT
};

typedef char key_text[16];

static const key_text field_keys[FIELD_COUNT] = {
	"event", "value", "unit", "status", "coverage", "name", "low", "high", "cause", "reason",
	"of_node", "left_to", "cgroup", "pmu", "level", "parent", "critical", "text", "cpu_id",
	"region", "tid", "cpu", "core", "cluster", "cache", "die", "socket", "node", "place",
};

static const key_text heading_keys[HEADING_COUNT] = {
	"schema", "kind", "rank", "ranks", "host", "launch", "launched", "plan", "pass",
	"plan_passes", "work_event", "work", "work_tolerance", "may_overlap", "time", "summary",
	"command", "runs",
};
/* clang-format on */

/* Of one JSON document. */
struct reader {
	struct parts *parts;
	struct scanner *scanner;
	struct arena scratch;
	struct lookup subjects; /* with their quantities: how many rows each pair has had */
	struct part part;
	struct token headings[HEADING_COUNT];
	double facts[LITERAL_COUNT];
	const char *fault;
	bool has_results, out_of_memory;
};

static void reader_free(struct reader *reader)
{
	lookup_free(&reader->subjects);
	arena_free(&reader->scratch);
}

void parts_free(struct parts *parts)
{
	HASH_CLEAR(hh, parts->known_texts);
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
		{ entry->cause ? parts->texts.items[entry->cause - 1]
			       : "its file gives no reason" },
		entry->status,
		entry->has_interval,
	};
}

/* 0 unless @token is a text. */
static uint32_t number_text(struct reader *reader, struct token token)
{
	struct parts *parts = reader->parts;
	struct part_text *known;
	if (token.kind != TOKEN_TEXT)
		return 0;
	if (token.escaped) {
		char *plain = arena_array(&reader->scratch, token.length + 1, 1);
		reader->out_of_memory |= !plain;
		token.length = plain ? token_unescape(token, plain) : 0;
		token.start = plain ?: "";
	}
	HASH_FIND(hh, parts->known_texts, token.start, token.length, known);
	if (known)
		return known->number;
	known = arena_array(&parts->arena, 1, sizeof(*known) + token.length + 1);
	if (known && parts->texts.count < TEXTS_MAX &&
	    VEC_PUSH(&parts->arena, &parts->texts,
		     memcpy(known->text, token.start, token.length))) {
		known->number = (uint32_t)parts->texts.count;
		HASH_ADD_KEYPTR(hh, parts->known_texts, known->text, token.length, known);
		if (HASH_ADDED(known))
			return known->number;
	}
	reader->out_of_memory = true;
	return 0;
}

static const char *text_of(struct reader *reader, struct token token)
{
	uint32_t number = number_text(reader, token);
	return number ? reader->parts->texts.items[number - 1] : NULL;
}

/* 0 if it is null or missing. */
static unsigned whole_of(struct reader *reader, struct token token, unsigned most)
{
	long double number = token.kind <= TOKEN_NULL ? 0 : token_number(token);
	if (number >= 0 && number <= most && number == (unsigned)number)
		return (unsigned)number;
	reader->fault = "a rank, a pass or a level is out of range";
	return 0;
}

/* Keeps the next value in the place of @key among @keys, if it has one. */
static void file_value(struct scanner *scanner, struct token key, const key_text *keys,
		       size_t count, struct token *values)
{
	struct token value = scan_value(scanner);
	for (size_t i = 0; i < count && key.length && key.length < sizeof(*keys); i++) {
		if (*keys[i] == *key.start && !keys[i][key.length] &&
		    memcmp(keys[i], key.start, key.length) == 0) {
			values[i] = value;
			return;
		}
	}
}

static bool next_row(struct scanner *scanner, struct token row[static FIELD_COUNT])
{
	if (!scan_item(scanner) || !scan_enter(scanner, '{'))
		return false;
	memset(row, 0, FIELD_COUNT * sizeof(*row));
	for (struct token key; scan_member(scanner, &key);)
		file_value(scanner, key, field_keys, FIELD_COUNT, row);
	return !scanner->failed;
}

static bool status_of(struct token token, enum tally_status *status)
{
	for (*status = TALLY_EXACT; *status <= TALLY_DENIED; ++*status)
		if (token_is(token, tally_status_name(*status)))
			return true;
	return false;
}

static bool read_entry(struct reader *reader, const struct token *row, enum quantity_kind kind,
		       struct entry *entry)
{
	enum tally_status status;
	if (!status_of(row[STATUS], &status))
		return false;
	*entry = (struct entry){ .status = status,
				 .critical = row[CRITICAL].kind == TOKEN_TRUE,
				 .elsewhere = row[LEFT_TO].kind == TOKEN_TEXT };
	if (status != TALLY_EXACT)
		entry->cause = number_text(reader, row[row[CAUSE].kind ? CAUSE : REASON]);
	if (!status_has_value(status))
		return true;
	entry->value = token_number(row[VALUE]);
	entry->coverage = row[COVERAGE].kind ? (double)token_number(row[COVERAGE]) : 1;
	if (row[LOW].kind == TOKEN_NUMBER) {
		entry->low = (double)token_number(row[LOW]);
		entry->high = (double)token_number(row[HIGH]);
		entry->has_interval = entry->low <= entry->high;
	}
	return (kind == QUANTITY_COUNT ? entry->value >= 0 && entry->value <= 0x1p64L
				       : !isnan((double)entry->value)) &&
	       entry->coverage >= 0 && entry->coverage <= 1;
}

/* A number for each cgroup or PMU, and for each region in one. */
static uint32_t scope_of(struct reader *reader, struct token within, struct token region)
{
	uint32_t scope = number_text(reader, within), number = 0;
	if (region.kind != TOKEN_TEXT)
		return scope;
	reader->out_of_memory |= !lookup_number(&reader->parts->known_regions, scope,
						number_text(reader, region), &number);
	return TEXTS_MAX + 1 + number;
}

/* NULL without memory. @namesakes is how many of that name the report has had already. */
static struct quantity *find_quantity(struct reader *reader, const struct token *row,
				      enum quantity_kind kind, size_t position, uint32_t namesakes)
{
	struct parts *parts = reader->parts;
	struct token name = row[kind == QUANTITY_COUNT ? EVENT : NAME],
		     within = row[kind == QUANTITY_COUNT ? CGROUP : PMU];
	uint64_t key =
		(uint64_t)number_text(reader, name) << 32 | scope_of(reader, within, row[REGION]);
	uint32_t subkey = namesakes << 8 | kind;
	uint32_t index = lookup_find(&parts->known_quantities, key, subkey);
	if (index != NO_INDEX)
		return &parts->quantities.items[index];
	struct quantity quantity = { kind,
				     text_of(reader, name),
				     text_of(reader, row[UNIT]) ?: "",
				     within.length ? text_of(reader, within) : NULL,
				     text_of(reader, row[REGION]),
				     text_of(reader, row[PARENT]),
				     whole_of(reader, row[LEVEL], LEVELS_MAX),
				     position };
	/* Ranks have different regions, so one's place in a file means nothing. */
	if (quantity.region)
		quantity.position = parts->quantities.count;
	reader->out_of_memory |=
		!quantity.name || !VEC_PUSH(&parts->arena, &parts->quantities, quantity) ||
		!lookup_set(&parts->known_quantities, key, subkey, parts->quantities.count - 1);
	return reader->out_of_memory ? NULL : VEC_LAST(&parts->quantities);
}

/* Tells the rows of threads or places apart; 0 for a row of the whole. */
static uint64_t subject_of(const struct token *row)
{
	uint64_t hash = 0;
	for (enum cell_key field = TID; field < FIELD_COUNT; field++)
		for (size_t i = 0; i < row[field].length; i++)
			hash = (hash * UINT64_C(0x100000001b3) + (uint8_t)row[field].start[i]) *
				       UINT64_C(0x9e3779b97f4a7c15) +
			       field;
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
static uint32_t count_namesakes(struct reader *reader, uint64_t subject,
				const struct quantity *first)
{
	uint32_t index = (uint32_t)(first - reader->parts->quantities.items);
	if (!subject && first->last_part != reader->parts->reports)
		return 0;
	uint32_t before = lookup_find(&reader->subjects, subject, index);
	before = before == NO_INDEX ? !subject : before;
	reader->out_of_memory |= !lookup_set(&reader->subjects, subject, index, before + 1);
	return before;
}

static void take_row(struct reader *reader, const struct token *row, enum quantity_kind kind,
		     size_t position)
{
	struct parts *parts = reader->parts;
	uint64_t subject = subject_of(row);
	struct entry entry;
	reader->part.is_split |= subject != 0;
	reader->part.has_regions |= row[REGION].kind == TOKEN_TEXT;
	/* Rates are counts over again, and values for parts of a rank do not add up. */
	if (kind != QUANTITY_COUNT && (subject || token_is(row[UNIT], "/s") || row[CGROUP].length))
		return;
	if (row[kind == QUANTITY_COUNT ? EVENT : NAME].kind != TOKEN_TEXT ||
	    !read_entry(reader, row, kind, &entry)) {
		reader->fault = "a row lacks its name, its status or a possible value";
		return;
	}
	struct quantity *quantity = find_quantity(reader, row, kind, position, 0);
	/* Events of one name may differ, as in their filters. The times only repeat the counts. */
	if (quantity && kind == QUANTITY_COUNT && position < FIRST_OF_TIMES) {
		uint32_t namesakes = count_namesakes(reader, subject, quantity);
		quantity = namesakes ? find_quantity(reader, row, kind, position, namesakes)
				     : quantity;
	}
	if (!quantity)
		return;
	entry.quantity = (uint32_t)(quantity - parts->quantities.items);
	quantity->of_node |= row[OF_NODE].kind == TOKEN_TRUE || token_is(row[LEFT_TO], "rank");
	if (quantity->last_part != parts->reports) {
		quantity->last_part = parts->reports;
		quantity->last_entry = parts->pending.count;
		reader->out_of_memory |= !VEC_PUSH(&parts->arena, &parts->pending, entry);
		return;
	}
	struct entry *earlier = &parts->pending.items[quantity->last_entry];
	if (subject)
		add_to_entry(parts, earlier, &entry);
	else if (earlier->elsewhere)
		*earlier = entry;
}

static void read_table(struct reader *reader, enum quantity_kind kind, size_t position)
{
	struct token row[FIELD_COUNT];
	if (!scan_enter(reader->scanner, '['))
		return;
	while (next_row(reader->scanner, row)) {
		if (!reader->out_of_memory)
			take_row(reader, row, kind, position++);
		if (token_is(row[EVENT], "wall-time") && token_number(row[VALUE]) > 0)
			reader->part.wall_time = (double)token_number(row[VALUE]) / 1e9;
	}
}

/* Those that explain a status are made again from the causes. */
static void read_warnings(struct reader *reader)
{
	struct token row[FIELD_COUNT];
	if (!scan_enter(reader->scanner, '['))
		return;
	while (next_row(reader->scanner, row)) {
		struct token label = row[TEXT];
		const char *colon = label.length ? memchr(label.start, ':', label.length) : NULL;
		label.length = colon ? (size_t)(colon - label.start) : 0;
		if (!token_is(row[LEVEL], "warning") || status_of(label, &(enum tally_status){ 0 }))
			continue;
		const char *text = text_of(reader, row[TEXT]);
		reader->out_of_memory |=
			text && !VEC_PUSH(&reader->parts->arena, &reader->part.warnings, text);
	}
}

static void read_machine(struct reader *reader)
{
	struct scanner *scanner = reader->scanner;
	if (!scan_enter(scanner, '['))
		return;
	while (scan_item(scanner) && scan_enter(scanner, '{')) {
		for (struct token key; scan_member(scanner, &key);) {
			struct token value = scan_value(scanner);
			if (token_is(key, field_keys[CPU_ID]))
				reader->part.cpu = text_of(reader, value);
			for (enum literal i = 0; i < LITERAL_COUNT; i++)
				if (token_is(key, literal_name(i) + 1))
					reader->facts[i] = (double)token_number(value);
		}
	}
}

static void read_document(struct reader *reader)
{
	struct scanner *scanner = reader->scanner;
	for (enum literal i = 0; i < LITERAL_COUNT; i++)
		reader->facts[i] = NAN;
	if (!scan_enter(scanner, '{'))
		return;
	for (struct token key; scan_member(scanner, &key);) {
		bool counts = token_is(key, "counts"), nodes = token_is(key, "nodes");
		reader->has_results |= counts || nodes;
		if (counts || nodes)
			read_table(reader, counts ? QUANTITY_COUNT : QUANTITY_NODE, 0);
		else if (token_is(key, "times"))
			read_table(reader, QUANTITY_COUNT, FIRST_OF_TIMES);
		else if (token_is(key, "metrics"))
			read_table(reader, QUANTITY_METRIC, 0);
		else if (token_is(key, "notes"))
			read_warnings(reader);
		else if (token_is(key, "machine"))
			read_machine(reader);
		else
			file_value(scanner, key, heading_keys, HEADING_COUNT, reader->headings);
	}
}

static const char *first_word(struct reader *reader, struct token words)
{
	if (words.kind != TOKEN_NESTED)
		return NULL;
	struct scanner list = { words.start, words.start + words.length };
	return scan_enter(&list, '[') && scan_item(&list) ? text_of(reader, scan_value(&list))
							  : NULL;
}

static double amount_of(struct token token)
{
	double number = (double)token_number(token);
	return number > 0 && number < 0x1p64 ? number : 0;
}

static void take_headings(struct reader *reader)
{
	const struct token *headings = reader->headings;
	struct part *part = &reader->part;
	part->host = text_of(reader, headings[HOST]);
	part->launch = text_of(reader, headings[LAUNCH]);
	part->plan = text_of(reader, headings[PLAN]);
	part->program = first_word(reader, headings[COMMAND]);
	part->anchor = text_of(reader, headings[WORK_EVENT]);
	part->rank = whole_of(reader, headings[RANK], RANKS_MAX - 1);
	part->ranks = whole_of(reader, headings[RANKS], RANKS_MAX);
	part->pass = whole_of(reader, headings[PASS], PASSES_MAX);
	part->passes = whole_of(reader, headings[PLAN_PASSES], PASSES_MAX);
	part->in_job = headings[RANK].kind == TOKEN_NUMBER && (part->ranks != 1 || part->pass);
	part->may_overlap = headings[MAY_OVERLAP].kind == TOKEN_TRUE;
	part->launched = amount_of(headings[LAUNCHED]);
	part->work = amount_of(headings[WORK]);
	part->tolerance = amount_of(headings[WORK_TOLERANCE]);
	if ((part->ranks && part->rank >= part->ranks) || part->pass > part->passes ||
	    (part->passes && !(part->pass && part->in_job)))
		reader->fault = "its rank or its pass is beyond those of its job";
}

static struct tally_error *keep_part(struct reader *reader)
{
	struct parts *parts = reader->parts;
	struct part *part = &reader->part;
	struct entry *entries;
	double *facts;
	TRY_ALLOC(ARENA_NEW(&parts->arena, entries, parts->pending.count) &&
		  ARENA_NEW(&parts->arena, facts, LITERAL_COUNT));
	VEC_EACH(entry, &parts->pending)
		entries[part->entry_count++] = *entry;
	part->entries = entries;
	part->facts = memcpy(facts, reader->facts, sizeof(reader->facts));
	TRY_ALLOC(VEC_PUSH(&parts->arena, &parts->all, *part));
	return NULL;
}

static struct tally_error *no_result(const char *name, const char *why)
{
	return error_new(TALLY_ERROR_UNSUPPORTED, "%.200s %s", name, why);
}

static struct tally_error *read_next(struct parts *parts, struct scanner *scanner, const char *name)
{
	AUTO(reader_free) struct reader reader = { parts, scanner, .part.file = name };
	const struct token *headings = reader.headings;
	parts->reports++;
	parts->pending.count = 0;
	read_document(&reader);
	if (scanner->failed)
		return error_new(TALLY_ERROR_INVALID, "%.200s is cut short, or is not JSON", name);
	if (token_is(headings[KIND], "merge"))
		return no_result(name, "is merged already");
	if (headings[TIME].kind && headings[SUMMARY].kind != TOKEN_TRUE)
		return NULL;
	if (!reader.has_results || !headings[RUNS].kind || !headings[SCHEMA].kind)
		return no_result(name, "has no results of stat or topdown");
	if (token_number(headings[SCHEMA]) != REPORT_SCHEMA)
		return error_new(TALLY_ERROR_INVALID, "%.200s does not have schema %d", name,
				 REPORT_SCHEMA);
	take_headings(&reader);
	TRY_ALLOC(!reader.out_of_memory);
	if (reader.fault)
		return error_new(TALLY_ERROR_INVALID, "%.200s is damaged: %s", name, reader.fault);
	return keep_part(&reader);
}

struct tally_error *parts_read(struct parts *parts, const char *name, const char *text,
			       size_t length)
{
	struct scanner scanner = { text, text + length };
	size_t before = parts->all.count;
	struct tally_error *error;
	TRY_ALLOC(name = arena_copy(&parts->arena, name));
	do
		error = read_next(parts, &scanner, name);
	while (!error && scan_has_more(&scanner));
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
