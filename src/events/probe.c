/* kprobe:FUNCTION[+OFFSET] and uprobe:FILE:FUNCTION, and their kretprobe and uretprobe forms. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "binary/symbols/image.h"
#include "events/resolve.h"

struct search {
	const char *name;
	uint64_t offset; /* in the file */
	bool found, ambiguous, indirect;
};

static void search_table(const struct image *image, const struct section *table,
			 struct search *search)
{
	const struct libelf *call = &image->call;
	Elf_Data *data = image_data(image, table);
	GElf_Sym symbol;
	struct section home;
	for (int i = 0; data && call->gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !text_equal(call->elf_strptr(image->elf, table->header.sh_link, symbol.st_name),
				search->name) ||
		    !image_section_at(image, symbol.st_shndx, &home))
			continue;
		uint64_t offset = symbol.st_value - home.header.sh_addr + home.header.sh_offset;
		search->ambiguous |= search->found && offset != search->offset;
		search->indirect |= type == STT_GNU_IFUNC;
		search->found = true;
		search->offset = offset;
	}
}

static struct tally_error *find_function(const char *path, const char *name, uint64_t *offset)
{
	AUTO(image_close) struct image image;
	struct tally_error *error = image_open(&image, path);
	if (error)
		return error_reword(error, "cannot probe %s: %s", path, error->cause);
	struct search search = { .name = name };
	struct section section;
	for (size_t i = 1; image_section_at(&image, i, &section); i++)
		if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
			search_table(&image, &section, &search);

	*offset = search.offset;
	/* A probe in the wrong one of several places would read 0, and look right. */
	const char *problem = !search.found	 ? "has no function"
			      : search.indirect	 ? "chooses at run time between versions of"
			      : search.ambiguous ? "has several functions called"
						 : NULL;
	if (!problem)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s %s '%.80s'", path, problem, name),
			    "give the place as an offset in the file, as in uprobe:FILE:0x1234");
}

static struct tally_error *place_in_program(struct arena *arena, const char *text,
					    const char **place)
{
	const char *colon = strrchr(text, ':');
	if (!colon || !colon[1])
		return error_new(
			TALLY_ERROR_INVALID,
			"a uprobe needs a file and a function, as in uprobe:./program:main");
	const char *typed = arena_copy_n(arena, text, (size_t)(colon - text));
	TRY_ALLOC(typed);
	char path[PATH_MAX];
	if (!realpath(typed, path))
		return error_system(errno, "cannot find %s", typed);
	if (strpbrk(path, " \t\n#"))
		return error_new(
			TALLY_ERROR_UNSUPPORTED,
			"the kernel cannot probe a file whose path has a blank or '#' in it");
	uint64_t offset;
	if (!text_after(colon + 1, "0x") || !text_to_u64(colon + 1, 16, &offset))
		TRY(find_function(path, colon + 1, &offset));
	TRY_ALLOC(*place = arena_printf(arena, "%s:0x%" PRIx64, path, offset));
	return NULL;
}

/* What follows the prefix of a probe, or NULL. */
static const char *take_kind(const char *text, struct probe_point *probe)
{
	static const char prefixes[][11] = { "uprobe:", "uretprobe:", "kprobe:", "kretprobe:" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		*probe = (struct probe_point){ .in_kernel = i / 2, .on_return = i % 2 };
		if (text_after(text, prefixes[i]))
			return text_after(text, prefixes[i]);
	}
	return NULL;
}

bool names_a_probe(const char *text)
{
	struct probe_point unused;
	return take_kind(text, &unused);
}

struct tally_error *resolve_probe(struct resolver *resolver, struct word name)
{
	struct probe_point *probe;
	TRY_ALLOC(ARENA_NEW(resolver->arena, probe, 1));
	const char *rest = take_kind(name.text, probe);
	probe->place = rest;
	struct tally_error *error = NULL;
	if (!probe->in_kernel)
		error = place_in_program(resolver->arena, rest, &probe->place);
	else if (!*rest || strchr(rest, '#'))
		error = error_new(TALLY_ERROR_INVALID,
				  "a kprobe needs a function, as in kprobe:vfs_read");
	if (error)
		return resolver_blame(resolver, name, error);
	struct event *event;
	TRY(resolver_add(resolver, SOURCE_TRACEPOINT, &event));
	event->probe = probe;
	return NULL;
}
