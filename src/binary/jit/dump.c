#include "binary/jit/dump.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/jit/dump_format.h"
#include "binary/perfdata/cursor.h"

#define V8_PADDING UINT32_C(0xdeadbeef) /* in the header's reserved field */
#define V8_BASELINE "JS:^"		/* starts the names of that tier */

enum {
	ENTRY_FIELDS = 16,  /* the bytes of a line's entry before its file */
	V8_LINE_SHIFT = 64, /* V8 adds the size of the ELF header that 'perf inject' will make */
};

struct dump_reader {
	struct jit_code *code;
	bool v8, timeless, aligned;
	struct jit_clock clock;
	uint64_t clock_offset;
	struct cursor line_table, frame_table; /* of the piece that is yet to be loaded */
	struct lookup pieces;		       /* by the runtime's number for them */
};

static void dump_reader_free(struct dump_reader *reader)
{
	lookup_free(&reader->pieces);
}

bool jit_dump_is_at(const char *path)
{
	const char *name = basename(path),
		   *pid = text_after(name, "jit-") ?: text_after(name, DUMP_OWN_PREFIX "jit-");
	return pid && text_equal(pid + strspn(pid, "0123456789"), ".dump");
}

/*
 * With another clock, the first record is taken to be from when the dump was mapped. It is a little
 * later, so code seems to come early; but what it replaces has long stopped running by then.
 */
static uint64_t recording_time(struct dump_reader *reader, uint64_t time)
{
	if (!reader->aligned && !reader->clock.monotonic)
		reader->clock_offset = reader->clock.opened - time;
	reader->aligned = true;
	return reader->timeless ? 0 : time + reader->clock_offset;
}

/* Whether @table goes on in a way that makes sense after a name of @length bytes. */
static bool v8_file_fits(struct cursor table, size_t length, const struct jit_piece *piece,
			 bool last)
{
	take_part(&table, length);
	const uint8_t *end = take_array(&table, 1, 1);
	if (!end || *end)
		return false;
	return last ? table.left < sizeof(uint64_t)
		    : take_u64(&table) - piece->start - V8_LINE_SHIFT <= piece->size;
}

/*
 * V8 writes for some scripts' names as many bytes of memory that it has freed, with
 * zeroes among them. Most are as long as the @previous.
 */
static struct cursor take_v8_file(struct cursor *table, size_t previous,
				  const struct jit_piece *piece, bool last)
{
	size_t length = previous;
	if (!previous || !v8_file_fits(*table, length, piece, last))
		for (length = 0; !v8_file_fits(*table, length, piece, last); length++)
			if (length == MIN(table->left, PATH_MAX))
				return take_part(table, UINT64_MAX);
	struct cursor name = take_part(table, length);
	take_array(table, 1, 1);
	return name;
}

/* A name that no function has is such a wrong one. */
static const char *find_v8_file(const struct jit_code *code, struct cursor name,
				const struct jit_piece *piece)
{
	char text[PATH_MAX + 1];
	snprintf(text, sizeof(text), "%.*s", (int)name.left, (const char *)name.at);
	uint32_t known = dictionary_find(&code->files, jit_script_path(text));
	return known == NO_INDEX ? code->functions.items[piece->function].start.file
				 : code->files.texts.items[known];
}

static struct tally_error *read_lines(struct dump_reader *reader, struct jit_piece *piece)
{
	struct jit_code *code = reader->code;
	struct cursor table = reader->line_table;
	reader->line_table = (struct cursor){ 0 };
	uint64_t address = take_u64(&table), count = take_u64(&table);
	if (address != piece->start || !count || count > table.left / ENTRY_FIELDS)
		return NULL;
	struct jit_line *lines;
	TRY_ALLOC(piece->lines = ARENA_NEW(&code->arena, lines, count));
	const char *file = NULL;
	struct cursor v8_file = { 0 };
	for (uint64_t i = 0; i < count; i++) {
		uint64_t offset = take_u64(&table) - address - (reader->v8 ? V8_LINE_SHIFT : 0);
		uint32_t line = take_u32(&table), column = take_u32(&table);
		if (reader->v8) {
			v8_file = take_v8_file(&table, v8_file.left, piece, i + 1 == count);
			file = find_v8_file(code, v8_file, piece);
		} else {
			const char *name = take_text(&table);
			/* That one stands for the file of the entry before. */
			file = strcmp(name, "\xff") ? name : file;
			TRY(dictionary_intern(&code->files, &file));
		}
		if (table.overrun || offset > MIN(piece->size, UINT32_MAX) ||
		    (i && offset < lines[i - 1].offset))
			break;
		lines[piece->line_count++] =
			(struct jit_line){ (uint32_t)offset, { file, line, column } };
	}
	return NULL;
}

/* The number of ranges at the start of @table that are whole. */
static uint32_t count_ranges(struct cursor table)
{
	for (uint32_t count = 0;; count++) {
		take_u32(&table);
		if (!take_array(&table, take_u32(&table), sizeof(struct dump_frame)) ||
		    table.overrun)
			return count;
	}
}

static struct tally_error *read_frames(struct dump_reader *reader, struct jit_piece *piece)
{
	struct jit_code *code = reader->code;
	struct cursor table = reader->frame_table;
	reader->frame_table = (struct cursor){ 0 };
	uint32_t function_count = take_u32(&table), start = 0;
	if (!function_count || function_count > table.left)
		return NULL;
	AUTO_FREE uint32_t *functions = calloc(function_count, sizeof(*functions));
	TRY_ALLOC(functions);
	for (uint32_t i = 0; i < function_count; i++) {
		const char *name = take_text(&table);
		if (!*name)
			return NULL;
		TRY(jit_code_function(code, name, strlen(name), &functions[i]));
	}
	uint32_t count = count_ranges(table);
	struct jit_line *lines;
	TRY_ALLOC(piece->lines = ARENA_NEW(&code->arena, lines, count + 1));
	for (piece->line_count = 0; piece->line_count < count;) {
		uint32_t end = take_u32(&table), depth = take_u32(&table), known = 0;
		struct dump_frame *frames;
		TRY_ALLOC(ARENA_NEW(&code->arena, frames, depth + 1));
		take_copy(&table, frames, depth * sizeof(*frames));
		for (; known < depth && frames[known].function < function_count; known++)
			frames[known].function = functions[frames[known].function];
		if (end < start || end > piece->size || known < depth)
			break;
		lines[piece->line_count++] =
			(struct jit_line){ start, .depth = depth, .frames = frames };
		start = end;
	}
	lines[piece->line_count++] = (struct jit_line){ start };
	return NULL;
}

static struct tally_error *add_numbered(struct dump_reader *reader, struct jit_piece piece,
					uint64_t number)
{
	size_t index = reader->code->pieces.count;
	TRY(jit_code_add(reader->code, piece));
	if (reader->code->pieces.count > index)
		TRY_ALLOC(lookup_set(&reader->pieces, number, 0, index));
	return NULL;
}

static struct tally_error *read_load(struct dump_reader *reader, struct cursor record,
				     uint64_t time)
{
	struct dump_load load;
	take_copy(&record, &load, sizeof(load));
	const char *name = take_text(&record);
	if (record.overrun || !*name)
		return NULL;
	struct jit_piece piece = { load.start, load.size, time,
				   .is_baseline = text_after(name, V8_BASELINE) };
	TRY(jit_code_function(reader->code, name, strlen(name), &piece.function));
	TRY(read_lines(reader, &piece));
	TRY(read_frames(reader, &piece));
	return add_numbered(reader, piece, load.number);
}

static struct tally_error *read_move(struct dump_reader *reader, struct cursor record,
				     uint64_t time)
{
	struct {
		uint32_t pid, tid;
		uint64_t mapped_at, old_start, start, size, number;
	} move;
	take_copy(&record, &move, sizeof(move));
	uint32_t index = lookup_find(&reader->pieces, move.number, 0);
	if (record.overrun || index == NO_INDEX)
		return NULL;
	struct jit_piece piece = reader->code->pieces.items[index];
	piece.start = move.start;
	piece.time = time;
	return add_numbered(reader, piece, move.number);
}

struct tally_error *jit_dump_read(struct jit_code *code, const void *bytes, size_t size,
				  struct jit_clock clock)
{
	struct cursor rest = { bytes, size };
	struct dump_header header;
	take_copy(&rest, &header, sizeof(header));
	if (header.magic != DUMP_MAGIC || header.size < sizeof(header))
		return error_new(TALLY_ERROR_INVALID, "its jitdump is empty or damaged");
	take_part(&rest, header.size - sizeof(header));
	AUTO(dump_reader_free)
	struct dump_reader reader = {
		code,
		.v8 = header.padding == V8_PADDING,
		.timeless =
			header.flags & DUMP_ARCH_TIMESTAMP || (!clock.monotonic && !clock.opened),
		.clock = clock,
	};
	for (;;) {
		struct dump_record head;
		take_copy(&rest, &head, sizeof(head));
		struct cursor record = take_part(&rest, (uint64_t)head.size - sizeof(head));
		if (rest.overrun)
			return NULL;
		uint64_t time = recording_time(&reader, head.time);
		if (head.kind == CODE_LOAD)
			TRY(read_load(&reader, record, time));
		else if (head.kind == CODE_MOVE)
			TRY(read_move(&reader, record, time));
		else if (head.kind == CODE_DEBUG_INFO)
			reader.line_table = record;
		else if (head.kind == CODE_FRAMES)
			reader.frame_table = record;
	}
}
