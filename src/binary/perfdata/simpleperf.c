/* What simpleperf adds to perf.data: above all the symbols of the functions that were hit. */
#include <stdio.h>

#include "binary/perfdata/source.h"

enum file_type {
	FILE_KERNEL,
	FILE_KERNEL_MODULE,
	FILE_ELF,
	FILE_DEX,
	FILE_SYMBOL_MAP,
};

#define NO_OFFSET UINT64_MAX

enum {
	LARGEST_JOINED_RECORD = 256 << 20,
};

static struct tally_error *add_file(struct recording *recording, const char *path, uint64_t type,
				    struct recorded_file **file)
{
	TRY(recording_file(recording, path, file));
	(*file)->kernel = type == FILE_KERNEL || type == FILE_KERNEL_MODULE;
	return NULL;
}

/* @first_offset is where @first_address lies: in a binary's file, or in a kernel module's memory.
 */
static void place_file(struct recorded_file *file, uint64_t type, uint64_t first_address,
		       uint64_t first_offset)
{
	bool known = first_offset != NO_OFFSET;
	if (type == FILE_SYMBOL_MAP)
		file->addressing = ADDRESSING_ABSOLUTE;
	if (type != FILE_ELF && type != FILE_KERNEL_MODULE)
		return;
	file->offset_to_address = first_address - (known ? first_offset : 0);
	file->addressing =
		type == FILE_ELF && known ? ADDRESSING_FILE_OFFSET : ADDRESSING_MAPPING_OFFSET;
}

static struct tally_error *add_symbol(struct recording *recording, struct recorded_file *file,
				      struct recorded_symbol symbol, size_t name_length)
{
	TRY_ALLOC(symbol.name = arena_copy_n(&recording->arena, symbol.name, name_length));
	TRY_ALLOC(VEC_PUSH(&recording->arena, &file->symbols, symbol));
	return NULL;
}

static struct tally_error *read_file(struct recording *recording, struct cursor *entry)
{
	const char *path = take_text(entry);
	uint32_t type = take_u32(entry);
	uint64_t first_address = take_u64(entry);
	struct recorded_file *file;
	TRY(add_file(recording, path, type, &file));
	for (uint32_t left = take_u32(entry); left; left--) {
		struct recorded_symbol symbol = { .address = take_u64(entry) };
		symbol.size = take_u32(entry);
		symbol.name = take_text(entry);
		if (entry->overrun)
			return NULL;
		TRY(add_symbol(recording, file, symbol, strlen(symbol.name)));
	}
	place_file(file, type, first_address,
		   type != FILE_DEX && entry->left ? take_u64(entry) : NO_OFFSET);
	return NULL;
}

static uint64_t take_varint(struct cursor *bytes)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte;
		take_copy(bytes, &byte, 1);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

/* A field of a protocol buffer. */
struct field {
	uint64_t tag, number;
	struct cursor bytes;
};

static bool take_field(struct cursor *message, struct field *field)
{
	enum {
		VARINT = 0,
		FIXED64 = 1,
		SIZED = 2
	};
	if (!message->left)
		return false;
	uint64_t key = take_varint(message), form = key & 7;
	*field = (struct field){ .tag = key >> 3, .bytes = { message->at } };
	if (form == VARINT)
		field->number = take_varint(message);
	else if (form == SIZED)
		field->bytes = take_part(message, take_varint(message));
	else
		take_part(message, form == FIXED64 ? sizeof(uint64_t) : sizeof(uint32_t));
	return !message->overrun;
}

/* A field that is left out is zero, or empty. */
static struct field find_field(struct cursor message, uint64_t tag)
{
	for (struct field field; take_field(&message, &field);)
		if (field.tag == tag)
			return field;
	return (struct field){ .bytes = { message.at } };
}

static struct tally_error *read_file_message(struct recording *recording, struct cursor *message)
{
	enum {
		PATH = 1,
		TYPE = 2,
		FIRST_ADDRESS = 3,
		SYMBOL = 4,
		ELF = 6,
		KERNEL_MODULE = 7,
		FIRST_OFFSET = 1,
		SYMBOL_ADDRESS = 1,
		SYMBOL_SIZE = 2,
		SYMBOL_NAME = 3,
	};
	struct cursor path_bytes = find_field(*message, PATH).bytes;
	AUTO_FREE char *path = strndup((const char *)path_bytes.at, path_bytes.left);
	TRY_ALLOC(path);
	struct recorded_file *file;
	uint64_t type = find_field(*message, TYPE).number;
	TRY(add_file(recording, path, type, &file));
	uint64_t first_address = find_field(*message, FIRST_ADDRESS).number;
	uint64_t first_offset = NO_OFFSET;

	for (struct field field; take_field(message, &field);) {
		if (field.tag == ELF || field.tag == KERNEL_MODULE)
			first_offset = find_field(field.bytes, FIRST_OFFSET).number;
		if (field.tag != SYMBOL)
			continue;
		struct cursor name = find_field(field.bytes, SYMBOL_NAME).bytes;
		struct recorded_symbol symbol = { find_field(field.bytes, SYMBOL_ADDRESS).number,
						  find_field(field.bytes, SYMBOL_SIZE).number,
						  (const char *)name.at };
		TRY(add_symbol(recording, file, symbol, name.left));
	}
	place_file(file, type, first_address, first_offset);
	return NULL;
}

static struct tally_error *read_files(struct recording *recording, struct cursor *bytes,
				      bool as_messages)
{
	while (bytes->left && !bytes->overrun) {
		struct cursor entry = take_part(bytes, take_u32(bytes));
		if (!bytes->overrun)
			TRY((as_messages ? read_file_message : read_file)(recording, &entry));
		bytes->overrun |= entry.overrun;
	}
	return NULL;
}

/* A line for each event, in their order: "name,type,config". */
static struct tally_error *read_event_names(struct recording *recording, const char *lines)
{
	AUTO_FREE char *copy = strdup(lines);
	TRY_ALLOC(copy);
	char *rest = copy;
	for (size_t event = 0; rest; event++) {
		char *line = strsep(&rest, "\n");
		TRY(header_name_event(recording, event, strsep(&line, ",")));
	}
	return NULL;
}

static struct tally_error *read_meta_info(struct recording *recording, struct cursor *bytes)
{
	while (bytes->left) {
		const char *key = take_text(bytes), *value = take_text(bytes);
		if (!strcmp(key, "event_type_info"))
			TRY(read_event_names(recording, value));
	}
	return NULL;
}

struct tally_error *simpleperf_read_feature(struct recording *recording, uint64_t feature,
					    struct cursor *bytes)
{
	if (feature == FEATURE_SIMPLEPERF_FILE || feature == FEATURE_SIMPLEPERF_FILE2)
		return read_files(recording, bytes, feature == FEATURE_SIMPLEPERF_FILE2);
	return feature == FEATURE_SIMPLEPERF_META_INFO ? read_meta_info(recording, bytes) : NULL;
}

static struct tally_error *read_kallsyms(struct recording *recording, struct cursor *body)
{
	struct cursor text = take_part(body, take_u32(body));
	if (text.left && !recording->kallsyms)
		TRY_ALLOC(recording->kallsyms = arena_copy_n(&recording->arena,
							     (const char *)text.at, text.left));
	return NULL;
}

static struct tally_error *read_dso(struct recording *recording, struct cursor *body)
{
	uint64_t type = take_u64(body), id = take_u64(body), first_address = take_u64(body);
	struct recorded_file *file;
	TRY(add_file(recording, take_text(body), type, &file));
	place_file(file, type, first_address, NO_OFFSET);
	TRY_ALLOC(lookup_set(&recording->source->files_by_id, id, 0,
			     (size_t)(file - recording->files.items)));
	return NULL;
}

static struct tally_error *read_symbol(struct recording *recording, struct cursor *body)
{
	struct recorded_symbol symbol = { .address = take_u64(body) };
	symbol.size = take_u64(body);
	uint32_t file = lookup_find(&recording->source->files_by_id, take_u64(body), 0);
	symbol.name = take_text(body);
	if (file == NO_INDEX || body->overrun)
		return NULL;
	return add_symbol(recording, &recording->files.items[file], symbol, strlen(symbol.name));
}

static struct tally_error *read_event_ids(struct recording *recording, struct cursor *body)
{
	for (uint64_t left = take_u64(body); left && !body->overrun; left--) {
		uint64_t event = take_u64(body), id = take_u64(body);
		if (event < recording->events.count && !body->overrun)
			TRY_ALLOC(lookup_set(&recording->source->events_by_id, id, 0, event));
	}
	return NULL;
}

static struct tally_error *add_piece(struct recording_source *source, struct cursor *body)
{
	size_t size = source->pieces_size + body->left;
	if (size > LARGEST_JOINED_RECORD) {
		body->overrun = true;
		return NULL;
	}
	uint8_t *pieces = realloc(source->pieces, size + 1);
	TRY_ALLOC(pieces);
	memcpy(pieces + source->pieces_size, body->at, body->left);
	source->pieces = pieces;
	source->pieces_size = size;
	return NULL;
}

/* Of the records that can be so long, only the kernel's symbols are of use. */
static struct tally_error *join_pieces(struct recording *recording, struct cursor *body)
{
	AUTO_FREE uint8_t *pieces = TAKE(recording->source->pieces);
	struct cursor joined = { pieces, recording->source->pieces_size };
	recording->source->pieces_size = 0;
	struct perf_event_header header;
	take_copy(&joined, &header, sizeof(header));
	if (header.type == RECORD_SIMPLEPERF_KALLSYMS)
		TRY(read_kallsyms(recording, &joined));
	body->overrun |= joined.overrun;
	return NULL;
}

struct tally_error *simpleperf_read_record(struct recording *recording, struct record *record)
{
	switch (record->type) {
	case RECORD_SIMPLEPERF_KALLSYMS:
		return read_kallsyms(recording, &record->body);
	case RECORD_SIMPLEPERF_DSO:
		return read_dso(recording, &record->body);
	case RECORD_SIMPLEPERF_SYMBOL:
		return read_symbol(recording, &record->body);
	case RECORD_SIMPLEPERF_SPLIT:
		return add_piece(recording->source, &record->body);
	case RECORD_SIMPLEPERF_SPLIT_END:
		return join_pieces(recording, &record->body);
	case RECORD_SIMPLEPERF_EVENT_ID:
		return read_event_ids(recording, &record->body);
	default:
		return NULL;
	}
}
