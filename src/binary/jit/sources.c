#include "binary/jit/sources.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "binary/jit/outline.h"
#include "host/sched.h"
#include "host/storage/storage.h"

enum {
	LONGEST_SOURCE = 8 << 20,
	WIDEST_LINE = 1000, /* in which columns are counted again and again */
	DEEPEST_FOLDER = 16,
	MOST_ENTRIES = 100000, /* that are looked at for Java's sources */
	MOST_CANDIDATES = 200, /* files or functions, for one question */
};

struct function_notes {
	bool sought;
	struct jit_position found; /* JavaScript's end; the others' start */
};

struct source_text {
	bool sought;
	const char *text;
	string_vec lines; /* of JavaScript */
};

/* *@text is ready for an outline, or NULL. */
static struct tally_error *read_source(struct jit_sources *sources, const char *path,
				       enum jit_language language, const char **text)
{
	struct source_text *known =
		dictionary_value(&sources->texts, path, strlen(path), sizeof(*known));
	TRY_ALLOC(known);
	*text = known->text;
	if (known->sought)
		return NULL;
	known->sought = true;
	if (sources->root && language != JIT_JAVA)
		TRY_ALLOC(path = arena_printf(&sources->arena, "%s%s", sources->root, path));
	AUTO_CLOSE int fd = host_open_regular(path);
	struct stat file;
	if (fd < 0 || fstat(fd, &file) || file.st_size > LONGEST_SOURCE ||
	    (sources->ended && nanoseconds_of(file.st_mtim) > sources->ended))
		return NULL;
	char *bytes = arena_array(&sources->arena, (size_t)file.st_size + 1, 1);
	TRY_ALLOC(bytes);
	if (read(fd, bytes, (size_t)file.st_size) < 0)
		return NULL;
	outline_prepare(bytes, language);
	*text = known->text = bytes;
	for (; language == JIT_JAVASCRIPT && *bytes; bytes += *bytes == '\n') {
		TRY_ALLOC(VEC_PUSH(&sources->arena, &known->lines, bytes));
		bytes = strchrnul(bytes, '\n');
	}
	return NULL;
}

/* For a @position in a script. *@line is NULL if that has no such line. */
static struct tally_error *read_line(struct jit_sources *sources, struct jit_position position,
				     const char **line)
{
	*line = NULL;
	if (!text_after(position.file, "/"))
		return NULL;
	const char *text;
	TRY(read_source(sources, position.file, JIT_JAVASCRIPT, &text));
	const struct source_text *known = dictionary_value(&sources->texts, position.file,
							   strlen(position.file), sizeof(*known));
	TRY_ALLOC(known);
	if (position.line && position.line <= known->lines.count)
		*line = known->lines.items[position.line - 1];
	return NULL;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct tally_error *list_java_files(struct jit_sources *sources)
{
	sources->java_files_sought = true;
	AUTO_FREE char *folder = getcwd(NULL, 0);
	FTS *walk = folder ? fts_open((char *[]){ folder, NULL },
				      FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, by_name)
			   : NULL;
	if (!walk)
		return errno == ENOMEM ? error_no_memory() : NULL;
	bool whole = true;
	FTSENT *entry;
	for (size_t seen = 0; whole && seen < MOST_ENTRIES && (entry = fts_read(walk)); seen++) {
		const char *path;
		if (entry->fts_level == DEEPEST_FOLDER ||
		    (entry->fts_level && *entry->fts_name == '.'))
			fts_set(walk, entry, FTS_SKIP);
		else if (text_equal(strrchr(entry->fts_name, '.'), ".java"))
			whole = (path = arena_copy(&sources->arena, entry->fts_path)) &&
				VEC_PUSH(&sources->arena, &sources->java_files, path);
	}
	fts_close(walk);
	return whole ? NULL : error_no_memory();
}

/* Whether the folder of @path ends as the first @length bytes of the method's @name do. */
static bool is_in_package(const char *path, const char *name, size_t length)
{
	const char *slash = strrchr(path, '/');
	if ((size_t)(slash - path) < length)
		return false;
	for (const char *at = slash + 1 - length; at <= slash; at++, name++)
		if (*at != (*name == '.' ? '/' : *name))
			return false;
	return slash[-(ptrdiff_t)length] == '/';
}

static bool declares_package(const char *text, const char *name, size_t length)
{
	const char *at = strstr(text, "package ");
	if (!at || !length)
		return !at && !length;
	at += strlen("package ");
	at += strspn(at, " ");
	return !strncmp(at, name, length - 1) && strchr("; ", at[length - 1]);
}

/*
 * A class is in the file of its name, or else in another of its package's folder. Of several, that
 * with the shortest path is taken.
 */
static struct tally_error *find_java_source(struct jit_sources *sources,
					    const struct jit_function *method,
					    struct jit_position *start)
{
	const char *name = method->name, *class = strrchr(name, '.');
	while (class > name && class[-1] != '.')
		class --;
	size_t package = (size_t)(class - name), length = strcspn(class, "$."), tried = 0;
	if (jit_is_of_jdk(name))
		return NULL;
	if (!sources->java_files_sought)
		TRY(list_java_files(sources));
	for (int by_its_name = 1; by_its_name >= 0 && !start->file; by_its_name--)
		VEC_EACH(path, &sources->java_files) {
			const char *base = basename(*path), *text;
			bool named = !strncmp(base, class, length) && base[length] == '.';
			if ((by_its_name ? !named : !is_in_package(*path, name, package)) ||
			    (start->file && strlen(*path) >= strlen(start->file)) ||
			    tried++ >= MOST_CANDIDATES)
				continue;
			TRY(read_source(sources, *path, JIT_JAVA, &text));
			if (text && declares_package(text, name, package) &&
			    outline_java_has_class(text, class, length))
				*start = (struct jit_position){ *path,
								outline_java_line(text, method) };
		}
	return NULL;
}

static struct tally_error *look_up(struct jit_sources *sources, uint32_t number,
				   struct jit_position *found)
{
	const struct jit_function *function = &sources->code->functions.items[number];
	if (!sources->notes)
		TRY_ALLOC(
			ARENA_NEW(&sources->arena, sources->notes, sources->code->functions.count));
	struct function_notes *notes = &sources->notes[number];
	const char *text = NULL;
	if (notes->sought) {
		*found = notes->found;
		return NULL;
	}
	if (function->language == JIT_JAVASCRIPT) {
		TRY(read_line(sources, function->start, &text));
		if (text_equal(function->name, JIT_TOP_LEVEL))
			notes->found = (struct jit_position){ function->start.file, UINT_MAX };
		else if (text)
			notes->found = outline_javascript_end(text, function->start);
	} else if (function->language == JIT_JAVA) {
		TRY(find_java_source(sources, function, &notes->found));
	} else if (text_after(function->start.file, "/")) {
		TRY(read_source(sources, function->start.file, JIT_PYTHON, &text));
		notes->found.line = text ? outline_python_line(text, function->name) : 0;
	}
	notes->sought = true;
	*found = notes->found;
	return NULL;
}

struct tally_error *jit_sources_start(struct jit_sources *sources, uint32_t function,
				      struct jit_position *start)
{
	const struct jit_function *known = &sources->code->functions.items[function];
	*start = known->start;
	if (known->language == JIT_JAVASCRIPT)
		return NULL;
	TRY(look_up(sources, function, start));
	start->file = start->file ?: known->start.file;
	return NULL;
}

struct tally_error *jit_sources_calls(struct jit_sources *sources, uint32_t function,
				      struct arena *arena, named_call_vec *calls)
{
	const struct jit_function *known = &sources->code->functions.items[function];
	struct jit_position found;
	const char *text;
	if (!text_after(known->start.file, "/"))
		return NULL;
	TRY(look_up(sources, function, &found));
	TRY(read_source(sources, known->start.file, known->language, &text));
	if (text && known->language == JIT_JAVASCRIPT && found.line)
		TRY_ALLOC(outline_javascript_calls(text, known->start.line, found.line, arena,
						   calls));
	else if (text && known->language == JIT_PYTHON && (found.line || *known->name == '<'))
		TRY_ALLOC(outline_python_calls(text, found.line, arena, calls));
	return NULL;
}

static int compare_positions(struct jit_position a, struct jit_position b)
{
	return ORDER_OF((uintptr_t)a.file, (uintptr_t)b.file)
		       ?: ORDER_OF(a.line, b.line) ?: ORDER_OF(a.column, b.column);
}

static int by_start(const void *left, const void *right)
{
	const struct jit_function *const *a = left, *const *b = right;
	return compare_positions((*a)->start, (*b)->start) ?: ORDER_OF(*a, *b);
}

struct tally_error *jit_sources_function_at(struct jit_sources *sources,
					    struct jit_position position, uint32_t *function)
{
	const char *line;
	*function = NO_INDEX;
	TRY(read_line(sources, position, &line));
	if (!line || (position.column <= WIDEST_LINE &&
		      !outline_javascript_has_token(line, position.column)))
		return NULL;
	if (!sources->in_order.count) {
		VEC_EACH(known, &sources->code->functions)
			if (known->language == JIT_JAVASCRIPT)
				TRY_ALLOC(VEC_PUSH(&sources->arena, &sources->in_order, known));
		VEC_SORT(&sources->in_order, by_start);
	}
	const struct jit_function **ordered = sources->in_order.items;
	size_t begun = 0;
	for (size_t end = sources->in_order.count; begun < end;) {
		size_t middle = (begun + end) / 2;
		if (compare_positions(ordered[middle]->start, position) <= 0)
			begun = middle + 1;
		else
			end = middle;
	}
	/* The nearest that starts before it and has not ended. */
	for (size_t i = begun;
	     i-- && begun - i <= MOST_CANDIDATES && ordered[i]->start.file == position.file;) {
		struct jit_position end;
		*function = (uint32_t)(ordered[i] - sources->code->functions.items);
		TRY(look_up(sources, *function, &end));
		if (end.line && compare_positions(position, end) <= 0)
			return NULL;
	}
	*function = NO_INDEX;
	return NULL;
}

void jit_sources_free(struct jit_sources *sources)
{
	dictionary_free(&sources->texts);
	arena_free(&sources->arena);
}
