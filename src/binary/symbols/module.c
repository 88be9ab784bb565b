#include "binary/symbols/module.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "binary/distribution/debuginfod.h"
#include "binary/symbols/bounds.h"
#include "binary/symbols/frames.h"
#include "binary/symbols/golang.h"
#include "binary/symbols/jitted.h"
#include "binary/symbols/lines.h"
#include "binary/symbols/listings.h"
#include "binary/symbols/packed.h"
#include "binary/symbols/remedy.h"
#include "binary/symbols/symtab.h"

enum module_kind {
	MODULE_FILE,
	MODULE_KERNEL,
	MODULE_KERNEL_MODULE,
	MODULE_JIT,
	MODULE_NAMELESS, /* anonymous memory and the like */
};

struct module {
	struct arena arena;
	struct wanted wanted;
	enum module_kind kind;
	bool debug_file_sought, servers_asked, go_sought, dwarf_sought, stubs_read, bounds_sought;
	bool stripped; /* and nothing makes up for it */
	struct tally_error *error, *server_error;
	struct reason problem, line_problem;
	/* One place in the kernel, as recorded and as its symbols have it. */
	uint64_t anchor, own_anchor;
	uint64_t offset_to_address; /* in the absence of a binary */
	enum addressing addressing; /* likewise */
	struct image binary, debug_file, mini_debug_info;
	struct go_table go;
	struct symbol_table symbols, stubs, unnamed;
	struct names names;
	struct debug_data debug;
	struct lines lines;
	VEC(const struct frame_rule *) rules; /* of each address that was asked about; or NULL */
	struct lookup rule_numbers;
	struct bounds bounds;
	struct kallsyms kallsyms;
	struct jitted jitted;
};

static enum module_kind kind_of(const char *path, bool kernel)
{
	if (kernel)
		return names_the_kernel(path) ? MODULE_KERNEL : MODULE_KERNEL_MODULE;
	const char *rest = text_after(path, "/tmp/perf-");
	if (rest && text_equal(rest + strspn(rest, "0123456789"), ".map"))
		return MODULE_JIT;
	return text_equal(path, VDSO_NAME) || (*path && *path != '[' && !text_after(path, "//anon"))
		       ? MODULE_FILE
		       : MODULE_NAMELESS;
}

static const struct recorded_file *with_symbols(const struct recording *recording, const char *path)
{
	const struct recorded_file *file = recording ? recording_find_file(recording, path) : NULL;
	return file && file->symbols.count ? file : NULL;
}

/*
 * The recording's entry with the module's symbols, or NULL. Those of a kernel module whose file it
 * did not find, simpleperf keeps with the kernel's.
 */
static const struct recorded_file *embedded(const struct module *module)
{
	const struct recorded_file *file =
		with_symbols(module->wanted.recording, module->wanted.path);
	if (file || (module->kind != MODULE_KERNEL && module->kind != MODULE_KERNEL_MODULE))
		return file;
	return with_symbols(module->wanted.recording, KERNEL_NAME);
}

void module_free(struct module *module)
{
	if (!module)
		return;
	lookup_free(&module->rule_numbers);
	spans_free(&module->bounds.functions);
	host_unmap(&module->kallsyms.cached);
	jitted_free(&module->jitted);
	lines_free(&module->lines);
	debug_data_close(&module->debug);
	names_free(&module->names);
	table_free(&module->symbols);
	table_free(&module->stubs);
	table_free(&module->unnamed);
	image_close(&module->mini_debug_info);
	image_close(&module->debug_file);
	image_close(&module->binary);
	tally_error_free(module->error);
	tally_error_free(module->server_error);
	arena_free(&module->arena);
	free(module);
}

const char *module_path(const struct module *module)
{
	return module->wanted.path;
}

bool module_is_kernel(const struct module *module)
{
	return module->wanted.kernel;
}

const char *module_name(const struct module *module)
{
	const char *path = module->wanted.path;
	return text_after(path, KERNEL_NAME) ? KERNEL_NAME : basename(path);
}

/* Keeps @error as the module's problem, unless it is a lack of memory. */
static struct tally_error *note(struct module *module, struct tally_error *error)
{
	if (error_is_memory(error))
		return error_ignore_unless_memory(error);
	module->error = error_first(module->error, error);
	if (module->error)
		module->problem = (struct reason){ module->error->cause, module->error->remedy };
	return NULL;
}

static struct tally_error *find_vmlinux(struct module *module)
{
	TRY(search_vmlinux(&module->wanted, &module->binary));
	uint64_t anchor = symtab_address(&module->binary, kernel_anchor(module->wanted.path));
	if (anchor)
		module->own_anchor = anchor;
	else
		image_close(&module->binary);
	return NULL;
}

static struct tally_error *find_local_debug_file(struct module *module)
{
	const struct image *binary = &module->binary;
	if (!module->debug_file_sought && binary->elf && !image_has_dwarf(binary))
		TRY(search_debug_file(&module->wanted, binary, &module->debug_file));
	module->debug_file_sought = true;
	return NULL;
}

/* The separate debug file if that is needed and found; otherwise the binary. */
static struct tally_error *find_debug_file(struct module *module, const struct image **image)
{
	const struct image *binary = &module->binary;
	TRY(find_local_debug_file(module));
	if (!module->servers_asked && binary->elf && !module->debug_file.elf &&
	    !image_has_dwarf(binary))
		module->server_error = search_servers(&module->wanted, binary, &module->debug_file);
	module->servers_asked = true;
	*image = module->debug_file.elf ? &module->debug_file : binary;
	return error_is_memory(module->server_error) ? TAKE(module->server_error) : NULL;
}

static struct tally_error *find_go_table(struct module *module)
{
	if (!module->go_sought)
		TRY(golang_open(&module->binary, &module->arena, &module->go));
	module->go_sought = true;
	return NULL;
}

/* Go's own code has no .eh_frame. */
static bool is_all_go(const struct module *module)
{
	return module->go.count && !image_has(&module->binary, ".eh_frame");
}

/* What is inside the binary comes before a download. */
static struct tally_error *find_symtab(struct module *module, const struct image **image)
{
	*image = &module->binary;
	if (image_has(*image, ".symtab"))
		return NULL;
	TRY(find_local_debug_file(module));
	if (!module->debug_file.elf) {
		TRY(find_go_table(module));
		TRY(note(module,
			 packed_open_symbols(*image, &module->arena, &module->mini_debug_info)));
		if (module->mini_debug_info.elf)
			*image = &module->mini_debug_info;
		if (module->mini_debug_info.elf || is_all_go(module))
			return NULL;
	}
	return find_debug_file(module, image);
}

static struct tally_error *read_elf_symbols(struct module *module)
{
	struct symbol_table *table = &module->symbols;
	const struct image *image;
	TRY(find_symtab(module, &image));
	TRY(symtab_read(image, ".symtab", table));
	/* A table that was stripped in part lacks some of the exported names. */
	struct section full = image_section(image, ".symtab");
	if (module->mini_debug_info.elf ||
	    full.header.sh_size < image_section(&module->binary, ".dynsym").header.sh_size)
		TRY(symtab_read(&module->binary, ".dynsym", table));
	if (full.handle && !module->mini_debug_info.elf)
		return NULL;
	TRY(golang_add_symbols(&module->go, table));
	if (full.handle || is_all_go(module))
		return NULL;
	if (text_equal(module->wanted.path, VDSO_NAME))
		return error_new(TALLY_ERROR_UNSUPPORTED, "it names only its entry points");
	module->stripped = true;
	return error_new(TALLY_ERROR_UNSUPPORTED, "it is stripped");
}

/* With these, a binary that is missing costs no names, and so is no problem. */
static struct tally_error *read_embedded(struct module *module, const struct recorded_file *file)
{
	module->offset_to_address = file->offset_to_address;
	module->addressing = file->addressing;
	if (module->kind == MODULE_FILE)
		TRY(error_ignore_unless_memory(search_binary(&module->wanted, &module->binary)));
	VEC_EACH(symbol, &file->symbols) {
		uint64_t end = symbol->size ? symbol->address + symbol->size : UINT64_MAX;
		struct table_entry entry = { { symbol->address, end, symbol->name },
					     .sizeless = !symbol->size };
		TRY_ALLOC(table_add(&module->symbols, entry));
	}
	return NULL;
}

static struct tally_error *read_symbols(struct module *module)
{
	const struct wanted *wanted = &module->wanted;
	const struct recorded_file *file = embedded(module);
	if (file)
		return read_embedded(module, file);
	switch (module->kind) {
	case MODULE_FILE:
		TRY(search_binary(wanted, &module->binary));
		return read_elf_symbols(module);
	case MODULE_KERNEL:
		if (module->anchor && !wanted->search.kallsyms)
			TRY(find_vmlinux(module));
		return module->binary.elf ? read_elf_symbols(module)
					  : kernel_read(wanted, module->anchor, &module->arena,
							&module->kallsyms, &module->own_anchor);
	case MODULE_KERNEL_MODULE:
		return kernel_module_read(wanted, module->anchor, &module->arena, &module->symbols,
					  &module->own_anchor);
	case MODULE_JIT:
		return jitted_read(&module->jitted, wanted, &module->symbols);
	default:
		return NULL;
	}
}

static struct tally_error *load(struct module *module)
{
	struct wanted *wanted = &module->wanted;
	TRY_ALLOC(wanted->path = arena_copy(&module->arena, wanted->path));
	module->kind = kind_of(wanted->path, wanted->kernel);
	/* As a dex file that an app has loaded from memory. */
	if (module->kind == MODULE_NAMELESS && embedded(module))
		module->kind = MODULE_FILE;
	if (wanted->kernel)
		module->anchor = module->own_anchor =
			module->kind == MODULE_KERNEL ? wanted->offset : wanted->start;
	TRY(note(module, read_symbols(module)));
	TRY_ALLOC(table_finish(&module->symbols));
	return NULL;
}

struct tally_error *module_open(const struct wanted *wanted, struct module **module)
{
	struct module *made = calloc(1, sizeof(*made));
	TRY_ALLOC(made);
	made->wanted = *wanted;
	struct tally_error *error = load(made);
	if (error)
		module_free(made);
	else
		*module = made;
	return error;
}

/* Leaves @reason without a remedy if memory runs out. */
static void advise(struct module *module, enum lack lack, struct reason *reason)
{
	struct arena *arena = &module->arena;
	const struct tally_error *server = module->server_error;
	reason->remedy = remedy_for_lack(lack, &module->wanted, &module->binary, arena);
	if (!reason->remedy || !server)
		return;
	reason->cause =
		arena_printf(arena, "%s, and %s", reason->cause, server->cause) ?: reason->cause;
	reason->remedy = arena_printf(arena, "%s; or %s", reason->remedy, server->remedy);
}

bool module_lacks_names(const struct module *module)
{
	return module->error;
}

const struct reason *module_problem(struct module *module)
{
	if (module->stripped && !module->problem.remedy)
		advise(module, LACKS_NAMES, &module->problem);
	return module->error ? &module->problem : NULL;
}

const struct reason *module_line_problem(struct module *module)
{
	struct reason *problem = &module->line_problem;
	const struct tally_error *error = module->debug.error;
	if (module->kind != MODULE_FILE || !module->binary.elf || !module->dwarf_sought ||
	    module->debug.dwarf || is_all_go(module) || text_equal(module->wanted.path, VDSO_NAME))
		return NULL;
	if (error) {
		*problem = (struct reason){ error->cause, error->remedy };
	} else if (!problem->remedy) {
		problem->cause = "it has no debug information";
		advise(module, LACKS_LINES, problem);
	}
	return problem;
}

struct tally_error *module_download_source(const struct module *module, const char *path,
					   struct arena *arena, const char **copy)
{
	*copy = NULL;
	if (!module->wanted.search.download || *path != '/')
		return NULL;
	return error_ignore_unless_memory(
		debuginfod_fetch(SERVED_SOURCE, module->binary.id, path, arena, copy));
}

bool module_is_jit(const struct module *module)
{
	return module->kind == MODULE_JIT;
}

uint64_t module_locate_jit(const struct module *module, uint64_t address, uint64_t time,
			   bool *lasting)
{
	return jitted_locate(&module->jitted, address, time, lasting);
}

uint64_t module_locate(const struct module *module, uint64_t address, uint64_t start,
		       uint64_t offset)
{
	const struct image *binary = &module->binary;
	if (module->addressing == ADDRESSING_MAPPING_OFFSET && !binary->elf)
		return address - start + module->offset_to_address;
	if (module->kind == MODULE_FILE && module->addressing != ADDRESSING_ABSOLUTE)
		return binary->elf ? image_address(binary, address - start + offset)
				   : address - start + offset + module->offset_to_address;
	if (!module->anchor)
		return module_locate_jit(module, address, UINT64_MAX, &(bool){ 0 });
	return address - (module->kind == MODULE_KERNEL ? offset : start) + module->own_anchor;
}

struct tally_error *module_symbol(struct module *module, uint64_t address,
				  const struct symbol **symbol)
{
	if (module->kallsyms.size)
		return kernel_find(&module->kallsyms, address, &module->symbols, symbol);
	TRY(table_find(&module->symbols, &module->names, address, symbol));
	if (*symbol || !module->binary.elf)
		return NULL;
	if (!module->stubs_read && plt_holds(&module->binary, address)) {
		TRY(plt_read(&module->binary, &module->symbols, &module->names, &module->stubs));
		TRY_ALLOC(module->stubs_read = table_finish(&module->stubs));
	}
	return table_find(&module->stubs, &module->names, address, symbol);
}

struct tally_error *module_unnamed_function(struct module *module, uint64_t address,
					    const struct symbol **symbol)
{
	if ((*symbol = table_recall(&module->unnamed, address)) || !module->binary.elf)
		return NULL;
	if (!module->bounds_sought) {
		TRY(note(module, debug_data_bind(&module->debug)));
		if (module->debug.call.dwarf_end)
			module->bounds = bounds_of_image(&module->debug.call, &module->binary);
		module->bounds_sought = true;
	}
	struct span span;
	TRY(bounds_find(&module->bounds, address, &span));
	if (!span.end)
		return NULL;
	char name[24];
	int length = snprintf(name, sizeof(name), "0x%" PRIx64, span.start);
	const struct symbol *adopted =
		table_adopt(&module->unnamed, address,
			    (struct symbol){ span.start, span.end, name }, (size_t)length);
	TRY_ALLOC(adopted);
	*symbol = address < adopted->end ? adopted : NULL;
	return NULL;
}

const char *module_symbol_name(struct module *module, const struct symbol *symbol)
{
	return table_name(&module->names, symbol);
}

/* Go's table has the same lines as its DWARF, and needs no unpacking. */
static struct tally_error *find_lines(struct module *module, uint64_t address, struct arena *arena,
				      source_frame_vec *frames)
{
	TRY(find_go_table(module));
	TRY(golang_add_frames(&module->go, address, arena, frames));
	if (frames->count)
		return NULL;
	const struct image *image;
	TRY(find_debug_file(module, &image));
	module->dwarf_sought = true;
	if (!module->debug.tried && image_has_dwarf(image))
		TRY(debug_data_open(&module->debug, &module->wanted, image));
	if (!module->debug.dwarf)
		return NULL;
	return lines_find(&module->lines, &module->debug, &module->names, address, arena, frames);
}

struct tally_error *module_source(struct module *module, uint64_t address, struct arena *arena,
				  source_frame_vec *frames)
{
	frames->count = 0;
	TRY(find_lines(module, address, arena, frames));
	TRY(jitted_source(&module->jitted, address, arena, frames));
	if (!frames->count)
		TRY_ALLOC(VEC_PUSH(arena, frames, (struct source_frame){ 0 }));
	const struct symbol *symbol;
	TRY(module_symbol(module, address, &symbol));
	if (symbol)
		TRY_ALLOC(VEC_LAST(frames)->function = module_symbol_name(module, symbol));
	VEC_EACH(frame, frames)
		frame->function = frame->function ?: "[unknown]";
	return NULL;
}

struct tally_error *module_calls(struct module *module, uint64_t address, struct arena *arena,
				 named_call_vec *calls)
{
	return jitted_calls(&module->jitted, address, arena, calls);
}

const uint8_t *module_bytes(const struct module *module, uint64_t address, size_t *size)
{
	return image_bytes(&module->binary, address, size);
}

unsigned module_machine(const struct module *module)
{
	return module->binary.header.e_machine;
}

const struct image *module_image(const struct module *module)
{
	return module->binary.elf ? &module->binary : NULL;
}

static struct tally_error *find_frame_rule(struct module *module, uint64_t address,
					   const struct frame_rule **rule)
{
	const struct image *binary = &module->binary, *debug;
	struct debug_data *data = &module->debug;
	if (!binary->elf)
		return NULL;
	TRY(debug_data_bind(data));
	TRY(frames_from_image(data, binary, address, rule));
	if (*rule)
		return NULL;
	TRY(find_debug_file(module, &debug));
	if (!image_has(debug, ".debug_frame") && !image_has(debug, ".zdebug_frame"))
		return NULL;
	TRY(debug_data_open(data, &module->wanted, debug));
	if (!data->dwarf)
		return NULL;
	return frames_from_table(data, data->call.dwarf_getcfi(data->dwarf),
				 binary->header.e_machine, address, rule);
}

struct tally_error *module_frame_rule(struct module *module, uint64_t address,
				      const struct frame_rule **rule)
{
	uint32_t known = lookup_find(&module->rule_numbers, address, 0);
	*rule = known == NO_INDEX ? NULL : module->rules.items[known];
	if (known != NO_INDEX)
		return NULL;
	TRY(find_frame_rule(module, address, rule));
	TRY_ALLOC(VEC_PUSH(&module->arena, &module->rules, *rule) &&
		  lookup_set(&module->rule_numbers, address, 0, module->rules.count - 1));
	return NULL;
}
