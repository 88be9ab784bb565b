#include "binary/symbols/listings.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "binary/symbols/binary.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "host/files.h"
#include "host/maps.h"

#define KALLSYMS "/proc/kallsyms"
#define CACHE_SUFFIX ".kallsyms"

enum {
	LAST_SYMBOL_SIZE = 4096,
};

/* A number and the blanks after it. */
static bool take_hex(const char **text, uint64_t *number)
{
	char *end;
	if (!isxdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text > end;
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
	bool code;
	const char *name; /* not terminated */
	size_t length;
	const char *line, *next_line;
};

/* The line around @at, as "ffffffffc0001000 t name\t[module]". Its address is 0 if it is none. */
static struct kernel_symbol symbol_at(const struct kallsyms *list, const char *at)
{
	const char *start = at;
	while (start > list->text && start[-1] != '\n')
		start--;
	const char *end = memchr(at, '\n', list->size - (size_t)(at - list->text));
	struct kernel_symbol symbol = { .line = start,
					.next_line = end ? end + 1 : list->text + list->size };
	const char *rest = symbol.line;
	uint64_t address;
	if (!take_hex(&rest, &address) || !isalpha((unsigned char)rest[0]) || rest[1] != ' ')
		return symbol;
	symbol.address = address;
	symbol.name = rest + 2;
	symbol.length = strcspn(symbol.name, " \t\r\n");
	symbol.code = strchr("tTwW", *rest);
	return symbol;
}

static bool is_called(const struct kernel_symbol *symbol, const char *name)
{
	return symbol->name && symbol->length == strlen(name) &&
	       !memcmp(symbol->name, name, symbol->length);
}

/* As in perf, a function ends at the next symbol, and the last of aliases has the name. */
struct tally_error *kernel_find(const struct kallsyms *list, uint64_t address,
				struct symbol_table *found, const struct symbol **symbol)
{
	if ((*symbol = table_recall(found, address)))
		return NULL;
	struct kernel_symbol best = { 0 };
	const char *low = list->text, *high = low + list->size;
	uint64_t end = 0;
	while (low < high) {
		struct kernel_symbol middle = symbol_at(list, low + (high - low) / 2);
		if (middle.address > address) {
			high = middle.line;
			end = middle.address;
		} else {
			low = middle.next_line;
			best = middle.address ? middle : best;
		}
	}
	while (best.address && !best.code && best.line > list->text &&
	       symbol_at(list, best.line - 1).address == best.address)
		best = symbol_at(list, best.line - 1);
	/* Code of no known owner, such as BPF programs, lies beyond the last symbol. */
	end = end ?: best.address + LAST_SYMBOL_SIZE;
	if (!best.code || address >= end)
		return NULL;
	TRY_ALLOC(*symbol = table_adopt(found, address,
					(struct symbol){ best.address, end, best.name },
					best.length));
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
	uint64_t address = 0;
	for (char line[HOST_LINE_MAX]; !address && fgets(line, sizeof(line), file);) {
		struct kernel_symbol symbol =
			symbol_at(&(struct kallsyms){ line, strlen(line) }, line);
		if (symbol.code && !symbol.address)
			break;
		address = is_called(&symbol, name) ? symbol.address : 0;
	}
	fclose(file);
	return address;
}

static struct tally_error *hidden_addresses(void)
{
	int64_t restriction = 0, paranoia = 0;
	host_read_number(NULL, &restriction, "/proc/sys/kernel/kptr_restrict");
	host_read_number(NULL, &paranoia, "/proc/sys/kernel/perf_event_paranoid");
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
	return wanted->search.kallsyms || (wanted->recording && wanted->recording->kallsyms);
}

/* The user's file, the recording's copy, or the running kernel's. */
static struct tally_error *read_kallsyms(const struct wanted *wanted, struct arena *arena,
					 const char **text)
{
	const struct module_search *search = &wanted->search;
	if (!search->kallsyms && has_own_kallsyms(wanted)) {
		*text = wanted->recording->kallsyms;
		return NULL;
	}
	struct shared_listing own = { arena }, *listing = search->listing ?: &own;
	const char *path = search->kallsyms ?: KALLSYMS;
	if (!listing->text &&
	    !(listing->text = host_read_all(NULL, listing->arena, NULL, "%s", path)))
		return error_system(errno, "cannot read %s", path);
	*text = listing->text;
	return NULL;
}

static struct tally_error *no_addresses(const struct module_search *search)
{
	if (!search->kallsyms)
		return hidden_addresses();
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has no addresses for it", search->kallsyms),
		"copy " KALLSYMS " as root");
}

static struct tally_error *map_cached(struct arena *arena, struct build_id id,
				      struct kallsyms *list)
{
	const char *path;
	TRY(cache_path(arena, id, CACHE_SUFFIX, &path));
	if (!path || !host_map(path, &list->cached))
		return path && errno == ENOMEM ? error_no_memory() : NULL;
	/* Its last newline stops all scanning. */
	if (list->cached.size && list->cached.bytes[list->cached.size - 1] == '\n') {
		list->text = list->cached.bytes;
		list->size = list->cached.size;
	}
	return NULL;
}

/* Modules come last, each line with a tab. */
static size_t length_without_modules(const char *text)
{
	const char *end = strchrnul(text, '\t');
	while (*end && end > text && end[-1] != '\n')
		end--;
	return (size_t)(end - text);
}

/* The address of @name, or 0. *@hidden says that no code has one. */
static uint64_t address_in(const struct kallsyms *list, const char *name, bool *hidden)
{
	uint64_t address = 0;
	*hidden = true;
	for (const char *at = list->text; at < list->text + list->size && (*hidden || !address);) {
		struct kernel_symbol symbol = symbol_at(list, at);
		at = symbol.next_line;
		*hidden &= !symbol.code || !symbol.address;
		address = is_called(&symbol, name) ? symbol.address : address;
	}
	return address;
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
				struct kallsyms *list, uint64_t *listed_anchor)
{
	struct build_id id = { 0 };
	errno = 0;
	bool given = has_own_kallsyms(wanted), running = !given && is_running(wanted, anchor, &id);
	TRY_ALLOC(running || errno != ENOMEM);
	/* Without an anchor, only the running kernel's addresses can be right. */
	if (!given && anchor)
		TRY(map_cached(arena, running ? id : wanted->id, list));
	bool fresh = !list->size;
	if (fresh) {
		if (!given && !running)
			return another_kernel();
		if (!given && !anchor && !recorded_in_this_boot(wanted->recording))
			return error_reword(another_kernel(), "the recording lacks the kernel's "
							      "address, and is from another boot");
		TRY(read_kallsyms(wanted, arena, &list->text));
		list->size = length_without_modules(list->text);
	}
	bool hidden;
	*listed_anchor = address_in(list, kernel_anchor(wanted->path), &hidden) ?: anchor;
	if (hidden) {
		list->size = 0;
		return no_addresses(&wanted->search);
	}
	/* The kernel takes 60 ms or more to write the list, and the next may be another build. */
	if (fresh && running)
		tally_error_free(cache_put(
			id, CACHE_SUFFIX, (struct mapping){ list->text, list->size }, CACHE_LIMIT));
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

/* A module's lines are in no order. */
static struct tally_error *add_lines_of(const char *owner, const char *text, struct arena *arena,
					struct symbol_table *table)
{
	const struct kallsyms list = { text, strlen(text) };
	for (const char *at = text; (at = strstr(at, owner)); at++) {
		struct kernel_symbol symbol = symbol_at(&list, at);
		if (!symbol.code || !symbol.address || *symbol.name == '$')
			continue;
		const char *name = arena_copy_n(arena, symbol.name, symbol.length);
		struct table_entry entry = { { symbol.address, UINT64_MAX, name },
					     .sizeless = true };
		TRY_ALLOC(name && table_add(table, entry));
	}
	return NULL;
}

struct tally_error *kernel_module_read(const struct wanted *wanted, uint64_t anchor,
				       struct arena *arena, struct symbol_table *table,
				       uint64_t *listed_anchor)
{
	const char *owner = owner_name(arena, wanted->path), *name, *all;
	TRY_ALLOC(owner && (name = arena_copy_n(arena, owner + 1, strlen(owner) - 2)));
	*listed_anchor = anchor;
	if (!has_own_kallsyms(wanted)) {
		struct misread misread = { 0 };
		errno = 0;
		bool loaded =
			wanted->id.size
				? build_id_equal(wanted->id, binary_kernel_module_build_id(name))
				: recorded_on_this_release(wanted->recording) &&
					  host_exists(&misread, "/sys/module/%s", name);
		TRY_ALLOC(loaded || errno != ENOMEM);
		if (!loaded)
			return misread_check(
				&misread,
				error_reword(another_kernel(), "the recorded build is not loaded"));
		host_map_vec modules = { 0 };
		TRY(host_list_modules(arena, &modules));
		VEC_EACH(module, &modules)
			if (text_equal_any_case(module->name, name))
				*listed_anchor = module->start;
	}
	TRY(read_kallsyms(wanted, arena, &all));
	TRY(add_lines_of(owner, all, arena, table));
	return table->spans.count ? NULL : no_addresses(&wanted->search);
}
