#include "binary/go/pclntab.h"

#include <sys/param.h>

/* Words of the runtime's `moduledata`, which points to the table's parts. */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_UNITS = 4,
	MODULE_FILES = 7,
	MODULE_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_FIRST_ADDRESS = 20,
	MODULE_LAST_ADDRESS = 21,
	MODULE_TEXT = 22,
	/* `gofunc` is one of these. It moves between releases that have the same magic number. */
	MODULE_FUNCTION_DATA_FROM = 38,
	MODULE_FUNCTION_DATA_TO = 48,
};

/* Bytes of a function's record, `_func`, after its address. */
enum {
	RECORD_NAME = 0,
	RECORD_FILES = 16,
	RECORD_LINES = 20,
	RECORD_TABLE_COUNT = 24,
	RECORD_UNIT = 28,
	RECORD_FIRST_LINE = 32, /* since 1.20 */
	RECORD_SIZE = 36,	/* 4 more since then. The last byte counts the function's data. */
};

enum {
	INLINE_INDEX_TABLE = 2, /* PCDATA_InlTreeIndex */
	INLINE_TREE_DATA = 3,	/* FUNCDATA_InlTree */
	LONGEST_HEADER = 256,	/* with its padding */
	TREES_CHECKED = 32,
	NO_VALUE = -1,
};

/* The number of @size bytes at @offset; 0 past the end. */
static uint64_t number_at(struct go_bytes bytes, uint64_t offset, size_t size)
{
	uint64_t number = 0;
	if (offset < bytes.size && size <= bytes.size - offset)
		memcpy(&number, bytes.at + offset, size);
	return number;
}

static uint32_t u32_at(struct go_bytes bytes, uint64_t offset)
{
	return (uint32_t)number_at(bytes, offset, sizeof(uint32_t));
}

static uint64_t word_at(const struct go_table *table, struct go_bytes bytes, uint64_t index)
{
	return number_at(bytes, index * table->word, table->word);
}

static struct go_bytes bytes_after(struct go_bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct go_bytes){ bytes.at + offset, bytes.size - offset }
				   : (struct go_bytes){ 0 };
}

/* To the end of their segment. */
static struct go_bytes bytes_at(const struct go_table *table, uint64_t address)
{
	VEC_EACH(segment, &table->segments)
		if (address - segment->address < segment->size)
			return bytes_after((struct go_bytes){ segment->bytes, segment->size },
					   address - segment->address);
	return (struct go_bytes){ 0 };
}

/* Cut after their last zero byte, so that a text at any offset ends. */
static struct go_bytes texts_at(const struct go_table *table, uint64_t address)
{
	struct go_bytes texts = bytes_at(table, address);
	while (texts.size && texts.at[texts.size - 1])
		texts.size--;
	return texts;
}

/* NULL unless a text starts there. */
static const char *text_at(struct go_bytes texts, uint32_t offset)
{
	return offset < texts.size && texts.at[offset] && (!offset || !texts.at[offset - 1])
		       ? (const char *)texts.at + offset
		       : NULL;
}

static uint32_t take_varint(struct go_bytes *bytes)
{
	uint32_t number = 0;
	for (unsigned shift = 0; bytes->size && shift < 32; shift += 7) {
		uint8_t byte = *bytes->at;
		*bytes = bytes_after(*bytes, 1);
		number |= (uint32_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

/* A table of values has pairs: a change of the value, and for how much code that then holds. */
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t into_function)
{
	struct go_bytes pairs = bytes_after(table->values, offset);
	uint32_t value = (uint32_t)NO_VALUE;
	for (uint64_t reached = 0; offset && pairs.size;) {
		uint32_t change = take_varint(&pairs);
		uint64_t length = (uint64_t)take_varint(&pairs) * table->quantum;
		if (!change && (reached || !length))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		if (into_function < (reached += length))
			return (int32_t)value;
	}
	return NO_VALUE;
}

/* The list of functions has each one's address and the offset of its record, then an end. */
static size_t list_field_size(const struct go_table *table)
{
	return table->version < 18 ? table->word : sizeof(uint32_t);
}

static uint64_t start_of(const struct go_table *table, size_t index)
{
	size_t size = list_field_size(table);
	return table->text + number_at(table->functions, 2 * index * size, size);
}

struct record {
	uint64_t start, size;
	struct go_bytes fields;
	uint32_t inline_indexes; /* a table of values, or 0 */
	uint64_t inline_tree;	 /* counts from function_data */
};

static struct record record_of(const struct go_table *table, size_t index)
{
	size_t size = list_field_size(table);
	uint64_t offset = number_at(table->functions, (2 * index + 1) * size, size) + size;
	struct record record = { start_of(table, index),
				 .fields = bytes_after(table->functions, offset) };
	record.size = start_of(table, index + 1) - record.start;

	uint64_t tables = RECORD_SIZE + (table->version < 20 ? 0 : 4);
	uint64_t table_count = u32_at(record.fields, RECORD_TABLE_COUNT);
	uint64_t data = roundup(offset + tables + 4 * table_count, size);
	record.inline_tree = number_at(table->functions, data + INLINE_TREE_DATA * size, size);
	if (table_count > INLINE_INDEX_TABLE &&
	    number_at(record.fields, tables - 1, 1) > INLINE_TREE_DATA &&
	    record.inline_tree != (table->version < 18 ? 0 : UINT32_MAX))
		record.inline_indexes = u32_at(record.fields, tables + 4 * INLINE_INDEX_TABLE);
	return record;
}

struct go_function go_function_at(const struct go_table *table, size_t index)
{
	struct record record = record_of(table, index);
	return (struct go_function){ record.start, record.start + record.size,
				     text_at(table->names, u32_at(record.fields, RECORD_NAME)) };
}

struct inlined_call {
	const char *name; /* NULL if there is no such call */
	uint32_t site;	  /* an offset into the function, whose line is the call's */
	uint32_t first_line;
};

static struct inlined_call inlined_call_of(const struct go_table *table,
					   const struct record *record, int32_t index)
{
	bool old = table->version < 20;
	uint64_t name = old ? 20 * (uint64_t)index + 12 : 16 * (uint64_t)index + 4;
	struct go_bytes tree = bytes_at(table, table->function_data + record->inline_tree);
	struct inlined_call call = { .site = u32_at(tree, name + 4),
				     .first_line = old ? 0 : u32_at(tree, name + 8) };
	/* A call is listed after the one that it is inside. */
	if (index >= 0 && name + 8 <= tree.size && call.site < record->size &&
	    value_at(table, record->inline_indexes, call.site) < index)
		call.name = text_at(table->names, u32_at(tree, name));
	return call;
}

static struct go_frame place_of(const struct go_table *table, const struct record *record,
				uint64_t offset)
{
	int32_t file = value_at(table, u32_at(record->fields, RECORD_FILES), offset);
	int32_t line = value_at(table, u32_at(record->fields, RECORD_LINES), offset);
	uint64_t slot = 4 * ((uint64_t)u32_at(record->fields, RECORD_UNIT) + (uint32_t)file);
	if (file < 0 || line < 0 || slot >= table->units.size)
		return (struct go_frame){ 0 };
	return (struct go_frame){ .file = text_at(table->files, u32_at(table->units, slot)),
				  .line = (unsigned)line };
}

size_t go_frames_at(const struct go_table *table, uint64_t address,
		    struct go_frame frames[static GO_DEEPEST_INLINING])
{
	if (!table->count || address < start_of(table, 0) ||
	    address >= start_of(table, table->count))
		return 0;
	size_t index = 0, count = 0;
	for (size_t end = table->count; end - index > 1;) {
		size_t middle = index + (end - index) / 2;
		*(start_of(table, middle) <= address ? &index : &end) = middle;
	}
	struct record record = record_of(table, index);
	for (uint64_t offset = address - record.start;;) {
		struct go_frame *frame = &frames[count++];
		struct inlined_call call = inlined_call_of(
			table, &record, value_at(table, record.inline_indexes, offset));
		*frame = place_of(table, &record, offset);
		if (!call.name || count == GO_DEEPEST_INLINING) {
			frame->function = go_function_at(table, index).name;
			frame->first_line = table->version < 20
						    ? place_of(table, &record, 0).line
						    : u32_at(record.fields, RECORD_FIRST_LINE);
			return count;
		}
		frame->function = call.name;
		frame->first_line = call.first_line;
		offset = call.site;
	}
}

/* Zeros would pass for calls of the function with the first name, which is never inlined. */
static bool trees_make_sense(const struct go_table *table)
{
	for (size_t i = 0, checked = 0; i < table->count && checked < TREES_CHECKED; i++) {
		struct record record = record_of(table, i);
		if (!record.inline_indexes)
			continue;
		const char *name = inlined_call_of(table, &record, 0).name;
		if (!name || name == (const char *)table->names.at)
			return false;
		checked++;
	}
	return true;
}

static void find_function_data(struct go_table *table, struct go_bytes module)
{
	for (size_t i = MODULE_FUNCTION_DATA_FROM; i <= MODULE_FUNCTION_DATA_TO; i++) {
		table->function_data = word_at(table, module, i);
		if (trees_make_sense(table))
			return;
	}
	table->function_data = UINT64_C(1) << 63; /* where no segment is */
}

static unsigned version_of(uint32_t magic)
{
	return magic == 0xfffffffa ? 16 : magic == 0xfffffff0 ? 18 : magic == 0xfffffff1 ? 20 : 0;
}

/* The header has a magic number, two zeros, the quantum, a word's size, and the functions' count.
 */
static bool read_module(struct go_table *table, struct go_bytes module)
{
	uint64_t address = word_at(table, module, MODULE_HEADER);
	if (word_at(table, module, MODULE_NAMES) - address - 1 >= LONGEST_HEADER)
		return false;
	struct go_bytes header = bytes_at(table, address);
	table->version = version_of(u32_at(header, 0));
	table->quantum = (unsigned)number_at(header, 6, 1);
	if (!table->version || number_at(header, 7, 1) != table->word)
		return false;
	table->count = number_at(header, 8, table->word);
	table->functions = bytes_at(table, word_at(table, module, MODULE_FUNCTIONS));
	table->text = table->version < 18 ? 0 : word_at(table, module, MODULE_TEXT);
	/* The last differs too if a linker has put code of its own among Go's, and so moved that.
	 */
	return table->count < table->functions.size / (2 * list_field_size(table)) &&
	       start_of(table, 0) == word_at(table, module, MODULE_FIRST_ADDRESS) &&
	       start_of(table, table->count) == word_at(table, module, MODULE_LAST_ADDRESS);
}

/*
 * No section's name leads to it in every build, as other linkers merge Go's sections into theirs.
 * And since Go 1.26, only the module says where the code starts.
 */
static struct go_bytes find_module(struct go_table *table)
{
	VEC_EACH(segment, &table->segments) {
		struct go_bytes rest = { segment->bytes, segment->writable ? segment->size : 0 };
		for (rest = bytes_after(rest, -segment->address % table->word); rest.size;
		     rest = bytes_after(rest, table->word))
			if (read_module(table, rest))
				return rest;
	}
	return (struct go_bytes){ 0 };
}

bool go_table_find(struct go_table *table, go_segment_vec segments, unsigned word)
{
	*table = (struct go_table){ segments, .word = word };
	struct go_bytes module = find_module(table);
	if (!module.size) {
		*table = (struct go_table){ 0 };
		return false;
	}
	table->names = texts_at(table, word_at(table, module, MODULE_NAMES));
	table->files = texts_at(table, word_at(table, module, MODULE_FILES));
	table->units = bytes_at(table, word_at(table, module, MODULE_UNITS));
	table->values = bytes_at(table, word_at(table, module, MODULE_VALUES));
	if (table->version >= 18)
		find_function_data(table, module);
	return true;
}
