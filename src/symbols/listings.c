#include "symbols/listings.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host/files.h"
#include "symbols/binary.h"
#include "symbols/build_id.h"
#include "symbols/cache.h"

#define KALLSYMS "/proc/kallsyms"
#define CACHE_SUFFIX ".kallsyms"
#define BLANKS " \t"

enum {
	LAST_SYMBOL_SIZE = 4096,
	LONGEST_LISTING = 1 << 30,
};

/* What @fd holds now: a JIT may still be writing. */
static char *read_text(struct arena *arena, int fd)
{
	struct stat file;
	if (fd < 0 || fstat(fd, &file))
		return NULL;
	errno = EFBIG;
	size_t size = (size_t)file.st_size;
	char *text = size <= LONGEST_LISTING ? arena_array(arena, size + 1, 1) : NULL;
	return text && read(fd, text, size) >= 0 ? text : NULL;
}

/* Terminates the next line, and gives it; or NULL. */
static char *take_line(char **rest)
{
	char *line = *rest, *end = strchrnul(line, '\n');
	if (!*line)
		return NULL;
	*rest = end + (*end == '\n');
	end -= end > line && end[-1] == '\r';
	*end = '\0';
	return line;
}

/* A number and the blanks after it. strtoull() is too slow for 100,000 lines. */
static bool take_hex(char **text, uint64_t *number)
{
	char *start = *text + (**text == '0' && (*text)[1] == 'x' ? 2 : 0), *at = start;
	uint64_t value = 0;
	for (; isxdigit((unsigned char)*at); at++)
		value = value << 4 | (uint64_t)((*at & 0xf) + (*at >> 6) * 9);
	*number = value;
	for (*text = at; **text == ' ' || **text == '\t';)
		++*text;
	return at > start && *text > at;
}

struct tally_error *jit_read(const struct wanted *wanted, struct arena *arena,
			     struct symbol_table *table)
{
	const char *root = wanted->search->symfs;
	const char *path = arena_printf(arena, "%s%s", root ?: "", wanted->path);
	TRY_ALLOC(path);
	if (!root && !recorded_on_this_host(wanted->recording))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "it was recorded on another system"),
			"copy it from there to FOLDER/tmp, and give --symfs FOLDER");
	AUTO_CLOSE int fd = host_open_regular(path);
	struct stat file;
	if (fd >= 0 && !fstat(fd, &file) && file.st_uid && file.st_uid != geteuid())
		return error_advise(error_new(TALLY_ERROR_INVALID, "it belongs to another user"),
				    "report as that user, or make the file your own");
	char *rest = read_text(arena, fd);
	if (!rest)
		return error_advise(error_system(errno, "it cannot be read"),
				    "have the JIT write it, as with node --perf-basic-prof, "
				    "java -XX:+DumpPerfMapAtExit or python -X perf");
	table->latest_wins = true;
	for (char *line; (line = take_line(&rest));) {
		uint64_t start, size;
		if (take_hex(&line, &start) && take_hex(&line, &size) && *line)
			TRY_ALLOC(table_add(table,
					    (struct table_entry){ { start, start + size, line } }));
	}
	return NULL;
}

bool names_the_kernel(const char *path)
{
	return text_after(path, KERNEL_NAME) || text_after(basename(path), "vmlinux");
}

const char *kernel_anchor(const char *path)
{
	const char *anchor = text_after(path, KERNEL_NAME);
	return anchor && *anchor ? anchor : "_text";
}

struct kernel_symbol {
	uint64_t address;
	char type;
	const char *name;
	const char *owner; /* "[module]", or NULL */
};

/* "ffffffffc0001000 t name\t[module]" */
static bool parse_kernel_symbol(char *line, struct kernel_symbol *symbol)
{
	if (!take_hex(&line, &symbol->address) || !line[0] || line[1] != ' ')
		return false;
	symbol->type = line[0];
	symbol->name = line + 2;
	char *end = line + 2 + strcspn(line + 2, BLANKS);
	symbol->owner = *end ? end + strspn(end, BLANKS) : NULL;
	*end = '\0';
	return true;
}

/* Adds the code of @owner, and looks for @anchor unless it is NULL. Each symbol ends the last. */
static struct tally_error *parse_kallsyms(char *text, const char *owner, const char *anchor,
					  struct symbol_table *table, uint64_t *anchor_address)
{
	struct kernel_symbol symbol;
	for (char *line; (line = take_line(&text));) {
		if (!parse_kernel_symbol(line, &symbol) || !symbol.address ||
		    !text_equal(symbol.owner, owner))
			continue;
		if (anchor && text_equal(symbol.name, anchor)) {
			*anchor_address = symbol.address;
			anchor = NULL;
		}
		if (!strchr("tTwW", symbol.type) || *symbol.name == '$')
			continue;
		struct table_entry entry = { { symbol.address, UINT64_MAX, symbol.name },
					     .sizeless = true };
		TRY_ALLOC(table_add(table, entry));
	}
	/* Code of no known owner, such as BPF programs, lies beyond the last symbol. */
	struct span *last = NULL;
	for (size_t i = 0; i < table->spans.count; i++)
		if (!last || table->spans.items[i].start >= last->start)
			last = &table->spans.items[i];
	if (last)
		last->end = last->start + LAST_SYMBOL_SIZE;
	return NULL;
}

uint64_t binary_kernel_address(const char *name)
{
	int fd = host_open(AT_FDCWD, KALLSYMS, O_RDONLY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file) {
		release_descriptor(&fd);
		return 0;
	}
	struct kernel_symbol symbol;
	uint64_t address = 0;
	for (char buffer[HOST_LINE_MAX], *rest; (rest = fgets(buffer, sizeof(buffer), file));) {
		char *line = take_line(&rest);
		if (!line || !parse_kernel_symbol(line, &symbol))
			continue;
		address = text_equal(symbol.name, name) ? symbol.address : 0;
		if (address || (!symbol.address && tolower(symbol.type) == 't'))
			break;
	}
	fclose(file);
	return address;
}

static struct tally_error *hidden_addresses(void)
{
	int64_t restriction = 0, paranoia = 0;
	host_read_number(&restriction, "/proc/sys/kernel/kptr_restrict");
	host_read_number(&paranoia, "/proc/sys/kernel/perf_event_paranoid");
	struct tally_error *error =
		error_new(TALLY_ERROR_DENIED,
			  KALLSYMS " hides its addresses (kernel.kptr_restrict is %d, "
				   "kernel.perf_event_paranoid is %d)",
			  (int)restriction, (int)paranoia);
	return error_advise(error, "%ssudo sysctl kernel.kptr_restrict=0%s",
			    restriction < 2 && geteuid() ? "report as root, or run: " : "run: ",
			    paranoia > 1 ? " kernel.perf_event_paranoid=1" : "");
}

static struct tally_error *another_kernel(void)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "the running kernel is not the recorded one"),
		"give --kallsyms a copy of " KALLSYMS " from the recorded system");
}

static bool has_own_kallsyms(const struct wanted *wanted)
{
	return wanted->search->kallsyms || (wanted->recording && wanted->recording->kallsyms);
}

/* The user's file, the recording's copy, or the running kernel's. */
static struct tally_error *read_kallsyms(const struct wanted *wanted, struct arena *arena,
					 const char **text)
{
	const struct module_search *search = wanted->search;
	if (!search->kallsyms && has_own_kallsyms(wanted)) {
		*text = wanted->recording->kallsyms;
		return NULL;
	}
	struct shared_listing own = { arena }, *listing = search->listing ?: &own;
	const char *path = search->kallsyms ?: KALLSYMS;
	if (!listing->text && !(listing->text = host_read_all(listing->arena, NULL, "%s", path)))
		return error_system(errno, "cannot read %s", path);
	*text = listing->text;
	return NULL;
}

static struct tally_error *check_found(const struct module_search *search,
				       const struct symbol_table *table)
{
	if (table->spans.count)
		return NULL;
	if (!search->kallsyms)
		return hidden_addresses();
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has no addresses for it", search->kallsyms),
		"copy " KALLSYMS " as root");
}

static char *cached_kallsyms(struct arena *arena, struct build_id id)
{
	const char *path = cache_path(arena, id, CACHE_SUFFIX);
	AUTO_CLOSE int fd = path ? host_open_regular(path) : -1;
	return read_text(arena, fd);
}

/* The kernel takes 60 ms or more to write the list, and the next one may be another build. */
static void keep_kallsyms(struct build_id id, const char *text)
{
	const char *end = strchrnul(text, '\t'); /* modules come last */
	while (end > text && end[-1] != '\n')
		end--;
	tally_error_free(cache_put(id, CACHE_SUFFIX, (struct mapping){ text, (size_t)(end - text) },
				   CACHE_LIMIT));
}

/* The build id of the running kernel if that is the recorded one. False if it is not. */
static bool is_running(const struct wanted *wanted, uint64_t anchor, struct build_id *id)
{
	*id = binary_kernel_build_id();
	if (wanted->id.size)
		return build_id_equal(wanted->id, *id);
	uint64_t now = binary_kernel_address(kernel_anchor(wanted->path));
	return recorded_on_this_release(wanted->recording) && (!anchor || !now || now == anchor);
}

struct tally_error *kernel_read(const struct wanted *wanted, uint64_t anchor, struct arena *arena,
				struct symbol_table *table, uint64_t *listed_anchor)
{
	const char *name = kernel_anchor(wanted->path), *original = NULL;
	struct build_id id = { 0 };
	bool given = has_own_kallsyms(wanted), running = !given && is_running(wanted, anchor, &id);
	/* Without an anchor, only the running kernel's addresses can be right. */
	char *text = given || !anchor ? NULL : cached_kallsyms(arena, running ? id : wanted->id);
	if (!text) {
		if (!given && !running)
			return another_kernel();
		TRY(read_kallsyms(wanted, arena, &original));
		TRY_ALLOC(text = arena_copy(arena, original));
	}
	*listed_anchor = anchor;
	TRY(parse_kallsyms(text, NULL, anchor ? name : NULL, table, listed_anchor));
	TRY(check_found(wanted->search, table));
	if (original && running)
		keep_kallsyms(id, original);
	return NULL;
}

/* "[snd_pcm]" for that, or for ".../snd-pcm.ko.xz". */
static char *owner_name(struct arena *arena, const char *path)
{
	const char *name = basename(path);
	name += *name == '[';
	char *owner = arena_printf(arena, "[%.*s]", (int)strcspn(name, ".]"), name);
	for (char *dash = owner; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return owner;
}

/* "name size users dependants state address" */
static uint64_t loaded_address(struct arena *arena, const char *name)
{
	char *rest = host_read_all(arena, NULL, "/proc/modules");
	for (char *line; rest && (line = take_line(&rest));) {
		const char *after = text_after(line, name), *address = strstr(line, " 0x");
		if (after && *after == ' ' && address)
			return strtoull(address, NULL, 16);
	}
	return 0;
}

/* A copy of the lines of @text that end with @owner, or NULL without memory. */
static char *lines_of(struct arena *arena, const char *text, const char *owner)
{
	const char *first = strstr(text, owner), *last = first;
	if (!first)
		return arena_copy(arena, "");
	for (const char *next; (next = strstr(last + 1, owner));)
		last = next;
	while (first > text && first[-1] != '\n')
		first--;
	return arena_copy_n(arena, first, (size_t)(last - first) + strlen(owner));
}

struct tally_error *kernel_module_read(const struct wanted *wanted, uint64_t anchor,
				       struct arena *arena, struct symbol_table *table,
				       uint64_t *listed_anchor)
{
	const char *owner = owner_name(arena, wanted->path), *name, *all;
	TRY_ALLOC(owner && (name = arena_copy_n(arena, owner + 1, strlen(owner) - 2)));
	*listed_anchor = anchor;
	if (!has_own_kallsyms(wanted)) {
		if (wanted->id.size
			    ? !build_id_equal(wanted->id, binary_kernel_module_build_id(name))
			    : !recorded_on_this_release(wanted->recording) ||
				      !host_exists("/sys/module/%s", name))
			return error_reword(another_kernel(), "the recorded build is not loaded");
		*listed_anchor = loaded_address(arena, name) ?: anchor;
	}
	TRY(read_kallsyms(wanted, arena, &all));
	char *text = lines_of(arena, all, owner);
	TRY_ALLOC(text);
	TRY(parse_kallsyms(text, owner, NULL, table, NULL));
	return check_found(wanted->search, table);
}
