#include "binary/symbols/jitted.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "binary/jit/dump.h"
#include "binary/jit/map.h"
#include "binary/symbols/cache.h"
#include "binary/symbols/search.h"
#include "host/maps.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/storage/place.h"
#include "host/storage/storage.h"

#define FIRST_MADE_UP_ADDRESS (UINT64_C(1) << 63)

enum {
	LONGEST_FILE = 1 << 30,
	MOST_RIVALS = 4096, /* pieces at one address that are looked at */
	FURTHEST_CALL = 64, /* entries of a line table before the code that it has inlined */
};

struct jit_file {
	char *bytes; /* terminated */
	size_t size;
};

static void jit_file_free(struct jit_file *file)
{
	free(file->bytes);
}

/* The copy that record has made, unless --symfs has the file; or else the file itself. */
static struct tally_error *choose_path(const struct wanted *wanted, const char *suffix,
				       struct arena *arena, const char **path, bool *in_place)
{
	const char *root = wanted->search.symfs;
	TRY_ALLOC(*path = arena_printf(arena, "%s%s", root ?: "", *path));
	bool kept = !(root && !access(*path, F_OK)) && cache_has(wanted->kept.key, suffix);
	*in_place = !root && !kept;
	return kept ? cache_path(arena, wanted->kept.key, suffix, path) : NULL;
}

/* The pid of its JVM, if that still runs; or 0. jcmd would kill any other process. */
static int32_t living_jvm(const struct wanted *wanted, struct arena *arena)
{
	int32_t pid = (int32_t)strtol(strrchr(wanted->path, '-') + 1, NULL, 10);
	host_map_vec maps = { 0 };
	if (wanted->runtime == RUNTIME_JVM && !wanted->kept.ended && !wanted->search.symfs)
		tally_error_free(host_list_maps(arena, pid, &maps));
	VEC_EACH(map, &maps)
		if (runtime_of_file(map->name) == RUNTIME_JVM)
			return pid;
	return 0;
}

static struct tally_error *advise_on_map(const struct wanted *wanted, struct tally_error *error)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *advice =
		runtime_advice(&scratch, wanted->runtime, living_jvm(wanted, &scratch));
	return advice ? error_advise(error, "%s", advice) : error_first(error_no_memory(), error);
}

/* What it holds now: a runtime may still be writing. */
static struct tally_error *read_file(const struct wanted *wanted, const char *path,
				     const char *suffix, struct jit_file *file)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	bool in_place;
	TRY(choose_path(wanted, suffix, &scratch, &path, &in_place));
	if (in_place && !recorded_on_this_host(wanted->recording))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "it was recorded on another system"),
			"copy it from there to FOLDER/tmp, and give --symfs FOLDER");
	/* Anybody can leave a link in /tmp. */
	AUTO(place_free) struct place place = { AT_FDCWD };
	AUTO_CLOSE int fd = !in_place ? host_open_regular(path)
			    : place_find(&place, path)
				    ? host_open_regular_at(place.folder, place.name, O_NOFOLLOW)
				    : -1;
	if (fd < 0 && errno == FOREIGN_LINK)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "it is behind another user's link"),
			"put the file itself in the place of the link");
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return advise_on_map(wanted, error_system(errno, "it cannot be read"));
	uint64_t written = nanoseconds_of(status.st_mtim);
	if (in_place && (written < wanted->kept.born || written > (wanted->kept.ended ?: NEVER)))
		return advise_on_map(wanted,
				     error_new(TALLY_ERROR_INVALID,
					       "it was written before its process began, or after "
					       "that had ended"));
	if (status.st_uid && status.st_uid != geteuid())
		return error_advise(error_new(TALLY_ERROR_INVALID, "it belongs to another user"),
				    "report as that user, or make the file your own");
	if (status.st_size > LONGEST_FILE)
		return error_system(EFBIG, "it cannot be read");
	TRY_ALLOC(file->bytes = calloc((size_t)status.st_size + 1, 1));
	ssize_t size = read(fd, file->bytes, (size_t)status.st_size);
	file->size = (size_t)MAX(size, 0);
	return size < 0 ? error_system(errno, "it cannot be read") : NULL;
}

static struct tally_error *read_dump(struct jit_code *code, const struct wanted *wanted)
{
	AUTO(jit_file_free) struct jit_file file = { 0 };
	TRY(read_file(wanted, wanted->jitdump, CACHE_JITDUMP, &file));
	const struct recording *recording = wanted->recording;
	struct jit_clock clock = { .opened = wanted->jitdump_time };
	if (recording && recording->events.count)
		clock.monotonic = recording->events.items->attr.use_clockid &&
				  recording->events.items->attr.clockid == CLOCK_MONOTONIC;
	return jit_dump_read(code, file.bytes, file.size, clock);
}

/* Whoever has its pid now had it when the recording ended. */
static bool still_runs(const struct wanted *wanted)
{
	struct process process;
	return wanted->recording && wanted->kept.pid && !wanted->kept.ended &&
	       !wanted->search.symfs && host_describe_thread(NULL, wanted->kept.pid, &process) &&
	       host_boot_date() + process.started < wanted->recording->ended;
}

/*
 * A JVM is asked for its map after a recording, and writes it anew. What other runtimes have
 * added since is of code that came too late.
 */
static struct tally_error *prefer_rewritten(const struct wanted *wanted, struct jit_file *copy)
{
	AUTO(jit_file_free) struct jit_file now = { 0 };
	struct wanted in_place = *wanted;
	in_place.kept.key.size = 0;
	TRY(error_ignore_unless_memory(read_file(&in_place, wanted->path, CACHE_JIT_MAP, &now)));
	if (now.size &&
	    (now.size < copy->size || memcmp(now.bytes, copy->bytes, copy->size) != 0)) {
		jit_file_free(copy);
		*copy = (struct jit_file){ TAKE(now.bytes), now.size };
	}
	return NULL;
}

static struct tally_error *read_map(struct jit_code *code, const struct wanted *wanted)
{
	AUTO(jit_file_free) struct jit_file file = { 0 };
	TRY(read_file(wanted, wanted->path, CACHE_JIT_MAP, &file));
	if (cache_has(wanted->kept.key, CACHE_JIT_MAP) && still_runs(wanted))
		TRY(prefer_rewritten(wanted, &file));
	return jit_map_read(code, file.bytes);
}

struct extent {
	uint64_t start, size, filled;
	uint32_t pieces;
	bool shares_addresses;
};

static struct tally_error *measure(struct jitted *jitted, struct extent *extents)
{
	const struct jit_piece *pieces = jitted->code.pieces.items;
	VEC_EACH(piece, &jitted->code.pieces) {
		struct extent *extent = &extents[piece->function];
		extent->start = piece->start;
		extent->size += piece->size;
		extent->pieces++;
		TRY_ALLOC(spans_add(&jitted->in_process, piece->start, piece->start + piece->size,
				    (size_t)(piece - pieces)));
	}
	TRY_ALLOC(spans_finish(&jitted->in_process));
	const struct span *furthest = NULL;
	VEC_EACH(span, &jitted->in_process) {
		if (furthest && span->start < furthest->end) {
			extents[pieces[span->item].function].shares_addresses = true;
			extents[pieces[furthest->item].function].shares_addresses = true;
		}
		if (!furthest || span->end > furthest->end)
			furthest = span;
	}
	return NULL;
}

static struct tally_error *lay_out(struct jitted *jitted, struct symbol_table *table)
{
	struct jit_code *code = &jitted->code;
	AUTO_FREE struct extent *extents = calloc(code->functions.count, sizeof(*extents));
	TRY_ALLOC(extents && ARENA_NEW(&code->arena, jitted->own_starts, code->pieces.count));
	TRY(measure(jitted, extents));
	uint64_t next = FIRST_MADE_UP_ADDRESS;
	for (size_t i = 0; i < code->functions.count; i++) {
		struct extent *extent = &extents[i];
		if (extent->pieces > 1 || extent->shares_addresses) {
			extent->start = next;
			next += extent->size;
		}
		const char *name = code->functions.items[i].name;
		struct table_entry entry = { { extent->start, extent->start + extent->size,
					       name } };
		if (extent->pieces)
			TRY_ALLOC(table_add(table, entry));
	}
	for (size_t i = 0; i < code->pieces.count; i++) {
		const struct jit_piece *piece = &code->pieces.items[i];
		struct extent *extent = &extents[piece->function];
		uint64_t start = jitted->own_starts[i] = extent->start + extent->filled;
		extent->filled += piece->size;
		TRY_ALLOC(spans_add(&jitted->own, start, start + piece->size, i));
	}
	TRY_ALLOC(spans_finish(&jitted->own));
	return NULL;
}

struct tally_error *jitted_read(struct jitted *jitted, const struct wanted *wanted,
				struct symbol_table *table)
{
	struct jit_code *code = &jitted->code;
	jitted->sources = (struct jit_sources){ code, wanted->search.symfs };
	jitted->inlining.sources = &jitted->sources;
	/* Copies have dates of their own. */
	if (wanted->recording && !wanted->search.symfs)
		jitted->sources.ended = wanted->recording->ended;
	if (wanted->jitdump)
		TRY(error_ignore_unless_memory(read_dump(code, wanted)));
	struct tally_error *error = read_map(code, wanted);
	if (!code->pieces.count)
		return error;
	TRY(error_ignore_unless_memory(error));
	return lay_out(jitted, table);
}

/* The latest that was there by @time; or if none was, the first to come. */
static bool is_preferred(const struct jit_piece *piece, const struct jit_piece *rival,
			 uint64_t time)
{
	if (piece->time == rival->time)
		return piece > rival;
	return MAX(piece->time, rival->time) <= time ? piece->time > rival->time
						     : piece->time < rival->time;
}

uint64_t jitted_locate(const struct jitted *jitted, uint64_t address, uint64_t time, bool *lasting)
{
	const struct jit_piece *pieces = jitted->code.pieces.items, *best = NULL;
	const struct span *span = spans_find(&jitted->in_process, address);
	*lasting = true;
	for (size_t seen = 0; span && seen < MOST_RIVALS; seen++) {
		const struct jit_piece *piece = &pieces[span->item];
		*lasting &= !best || piece->time == best->time;
		if (!best || is_preferred(piece, best, time))
			best = piece;
		span = spans_outer(&jitted->in_process, span, address);
	}
	return best ? jitted->own_starts[best - pieces] + address - best->start : address;
}

/* How many of its lines have begun at @offset. */
static size_t lines_begun(const struct jit_piece *piece, uint64_t offset)
{
	size_t begun = 0;
	for (size_t end = piece->line_count; begun < end;) {
		size_t middle = (begun + end) / 2;
		if (piece->lines[middle].offset <= offset)
			begun = middle + 1;
		else
			end = middle;
	}
	return begun;
}

/*
 * V8 gives only the innermost position. The call of an inlined function is taken to be at the last
 * one before it that is the caller's own.
 */
static struct tally_error *follow_v8_lines(struct jitted *jitted, const struct jit_piece *piece,
					   size_t begun, struct source_frame *inlined,
					   struct source_frame *frame)
{
	const struct jit_function *functions = jitted->code.functions.items;
	const uint32_t *holders;
	TRY(jit_inlining_holders(&jitted->inlining, piece, &holders));
	for (size_t i = begun; i-- && begun - i <= FURTHEST_CALL;) {
		unsigned line = piece->lines[i].position.line;
		if (holders[i] == piece->function) {
			frame->line = line;
			frame->at_head = false;
			break;
		}
		if (i + 1 == begun && holders[i] != NO_INDEX) {
			const struct jit_function *inner = &functions[holders[i]];
			*inlined =
				(struct source_frame){ inner->name, inner->start.file, .line = line,
						       .first_line = inner->start.line };
		}
	}
	return NULL;
}

static struct tally_error *add_given_frames(struct jitted *jitted, const struct jit_line *line,
					    struct arena *arena, source_frame_vec *frames)
{
	for (const struct dump_frame *at = line->frames; at < line->frames + line->depth; at++) {
		struct jit_position start;
		TRY(jit_sources_start(&jitted->sources, at->function, &start));
		struct source_frame frame = { jitted->code.functions.items[at->function].name,
					      start.file, .first_line = start.line };
		if (start.file) {
			frame.line = at->line ?: start.line;
			frame.at_head = !at->line;
		}
		TRY_ALLOC(VEC_PUSH(arena, frames, frame));
	}
	return NULL;
}

struct tally_error *jitted_source(struct jitted *jitted, uint64_t address, struct arena *arena,
				  source_frame_vec *frames)
{
	const struct span *span = spans_find(&jitted->own, address);
	if (!span)
		return NULL;
	const struct jit_piece *piece = &jitted->code.pieces.items[span->item];
	struct jit_position start;
	TRY(jit_sources_start(&jitted->sources, piece->function, &start));
	struct source_frame inlined = { 0 }, frame = { .file = start.file,
						       .line = start.line,
						       .first_line = start.line,
						       .at_head = start.file };
	size_t begun = piece->is_baseline ? 0 : lines_begun(piece, address - span->start);
	if (begun && piece->lines[begun - 1].depth)
		return add_given_frames(jitted, &piece->lines[begun - 1], arena, frames);
	if (begun && jitted->code.functions.items[piece->function].language == JIT_JAVASCRIPT) {
		TRY(follow_v8_lines(jitted, piece, begun, &inlined, &frame));
	} else if (begun && piece->lines[begun - 1].position.file) {
		frame.file = piece->lines[begun - 1].position.file;
		frame.line = piece->lines[begun - 1].position.line;
		frame.at_head = false;
	}
	TRY_ALLOC((!inlined.function || VEC_PUSH(arena, frames, inlined)) &&
		  VEC_PUSH(arena, frames, frame));
	return NULL;
}

struct tally_error *jitted_calls(struct jitted *jitted, uint64_t address, struct arena *arena,
				 named_call_vec *calls)
{
	const struct span *span = spans_find(&jitted->own, address);
	return span ? jit_sources_calls(&jitted->sources,
					jitted->code.pieces.items[span->item].function, arena,
					calls)
		    : NULL;
}

void jitted_free(struct jitted *jitted)
{
	spans_free(&jitted->in_process);
	spans_free(&jitted->own);
	jit_inlining_free(&jitted->inlining);
	jit_sources_free(&jitted->sources);
	jit_code_free(&jitted->code);
}
