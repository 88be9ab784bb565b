#include "binary/symbols/module.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "binary/symbols/bounds.h"
#include "binary/symbols/frames.h"
#include "binary/symbols/lines.h"
#include "binary/symbols/listings.h"
#include "binary/symbols/symtab.h"

enum module_kind {
	MODULE_FILE,
	MODULE_KERNEL,
	MODULE_KERNEL_MODULE,
	MODULE_JIT,
	MODULE_NAMELESS, /* anonymous memory and the like */
};

/* The parts of a module, which are each loaded once, when first needed. */
enum part {
	PART_BINARY,
	PART_DEBUG_FILE,
	PART_SYMBOLS,
	PART_STUBS,
	PART_UNNAMED,
};

struct module {
	struct arena arena;
	struct module_search search;
	struct wanted wanted;
	enum module_kind kind;
	unsigned loaded; /* a bit for each part */
	struct tally_error *error;
	struct reason problem;
	uint64_t anchor,
		own_anchor; /* one place in the kernel, as recorded and as its symbols have it */
	uint64_t offset_to_address; /* in the absence of a binary */
	enum addressing addressing; /* likewise */
	struct image binary, debug_file;
	struct symbol_table symbols, stubs, unnamed;
	struct names names;
	struct debug_data debug;
	struct lines lines;
	struct frames frames;
	struct bounds bounds;
	struct kallsyms kallsyms;
};

static enum module_kind kind_of(const char *path, bool kernel)
{
	if (kernel)
		return names_the_kernel(path) ? MODULE_KERNEL : MODULE_KERNEL_MODULE;
	const char *rest = text_after(path, "/tmp/perf-");
	if (rest && text_equal(rest + strspn(rest, "0123456789"), ".map"))
		return MODULE_JIT;
	return text_equal(path, "[vdso]") || (*path && *path != '[' && !text_after(path, "//anon"))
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

struct tally_error *module_new(const struct module_search *search,
			       const struct recording *recording, const char *path,
			       struct build_id id, bool kernel, struct module **module)
{
	AUTO_FREE struct module *made = calloc(1, sizeof(*made));
	TRY_ALLOC(made && (path = arena_copy(&made->arena, path)));
	made->search = *search;
	made->wanted = (struct wanted){ &made->search, recording, path, id };
	made->kind = kind_of(path, kernel);
	/* As a dex file that an app has loaded from memory. */
	if (made->kind == MODULE_NAMELESS && embedded(made))
		made->kind = MODULE_FILE;
	*module = TAKE(made);
	return NULL;
}

void module_free(struct module *module)
{
	if (!module)
		return;
	frames_free(&module->frames, &module->debug.call);
	spans_free(&module->bounds.functions);
	host_unmap(&module->kallsyms.cached);
	lines_free(&module->lines);
	debug_data_close(&module->debug);
	names_free(&module->names);
	table_free(&module->symbols);
	table_free(&module->stubs);
	table_free(&module->unnamed);
	image_close(&module->debug_file);
	image_close(&module->binary);
	tally_error_free(module->error);
	arena_free(&module->arena);
	free(module);
}

void module_outdate(struct module *module)
{
	module->wanted.outdated = true;
}

const char *module_path(const struct module *module)
{
	return module->wanted.path;
}

const char *module_name(const struct module *module)
{
	const char *path = module->wanted.path;
	return text_after(path, KERNEL_NAME) ? KERNEL_NAME : basename(path);
}

static bool is_first_need(struct module *module, enum part part)
{
	bool first = !(module->loaded >> part & 1);
	module->loaded |= 1U << part;
	return first;
}

static void note(struct module *module, struct tally_error *error)
{
	if (error && error->system_error == ENOMEM)
		error_note_no_memory();
	module->error = error_first(module->error, error);
}

/* A table that could not be completed is left empty. */
static void finish(struct module *module, struct symbol_table *table, struct tally_error *error)
{
	if (!error && !table_finish(table))
		error = error_no_memory();
	if (error)
		table_free(table);
	note(module, error);
}

static void find_vmlinux(struct module *module)
{
	search_vmlinux(&module->wanted, &module->binary);
	uint64_t anchor = symtab_address(&module->binary, kernel_anchor(module->wanted.path));
	if (anchor)
		module->own_anchor = anchor;
	else
		image_close(&module->binary);
}

/* It is closed if there is none. */
static const struct image *binary_of(struct module *module)
{
	if (!is_first_need(module, PART_BINARY))
		return &module->binary;
	const struct recorded_file *file = embedded(module);
	if (file) {
		module->offset_to_address = file->offset_to_address;
		module->addressing = file->addressing;
	}
	if (module->kind == MODULE_FILE)
		note(module, search_binary(&module->wanted, &module->binary));
	else if (module->kind == MODULE_KERNEL && module->anchor && !file &&
		 !module->search.kallsyms)
		find_vmlinux(module);
	return &module->binary;
}

/* The separate debug file if that is needed and found; otherwise the binary. */
static const struct image *debug_file_of(struct module *module)
{
	const struct image *binary = binary_of(module);
	if (is_first_need(module, PART_DEBUG_FILE) && binary->elf && !image_has_dwarf(binary))
		search_debug_file(&module->wanted, binary, &module->debug_file);
	return module->debug_file.elf ? &module->debug_file : binary;
}

static struct tally_error *read_elf_symbols(struct module *module)
{
	struct symbol_table *table = &module->symbols;
	const struct image *image = &module->binary;
	struct section full, dynamic;
	if (!image_section(image, ".symtab", &full))
		image = debug_file_of(module);
	TRY(symtab_read(image, ".symtab", table));
	/* A table that was stripped in part lacks some of the exported names. */
	if (image_section(&module->binary, ".dynsym", &dynamic) &&
	    (!image_section(image, ".symtab", &full) ||
	     full.header.sh_size < dynamic.header.sh_size))
		TRY(symtab_read(&module->binary, ".dynsym", table));
	if (image_section(image, ".symtab", &full))
		return NULL;
	if (text_equal(module->wanted.path, "[vdso]"))
		note(module, error_new(TALLY_ERROR_UNSUPPORTED, "it names only its entry points"));
	else
		note(module,
		     error_advise(error_new(TALLY_ERROR_UNSUPPORTED, "it is stripped"),
				  "install its debug symbols, or build it without stripping"));
	return NULL;
}

static struct tally_error *read_symbols(struct module *module)
{
	struct symbol_table *table = &module->symbols;
	const struct recorded_file *file = embedded(module);
	bool found = binary_of(module)->elf;
	if (file) {
		tally_error_free(TAKE(module->error));
		VEC_EACH(symbol, &file->symbols) {
			uint64_t end = symbol->size ? symbol->address + symbol->size : UINT64_MAX;
			struct table_entry entry = { { symbol->address, end, symbol->name },
						     .sizeless = !symbol->size };
			TRY_ALLOC(table_add(table, entry));
		}
		return NULL;
	}
	if (found)
		return read_elf_symbols(module);
	if (module->kind == MODULE_JIT)
		return jit_read(&module->wanted, &module->arena, table);
	if (module->kind == MODULE_KERNEL)
		return kernel_read(&module->wanted, module->anchor, &module->arena,
				   &module->kallsyms, &module->own_anchor);
	if (module->kind == MODULE_KERNEL_MODULE)
		return kernel_module_read(&module->wanted, module->anchor, &module->arena, table,
					  &module->own_anchor);
	return NULL;
}

static struct symbol_table *symbols_of(struct module *module)
{
	if (is_first_need(module, PART_SYMBOLS))
		finish(module, &module->symbols, read_symbols(module));
	return &module->symbols;
}

const struct reason *module_problem(struct module *module)
{
	symbols_of(module);
	if (!module->error)
		return NULL;
	module->problem = (struct reason){ module->error->cause, module->error->remedy };
	return &module->problem;
}

uint64_t module_address(struct module *module, uint64_t offset)
{
	const struct image *binary = binary_of(module);
	return binary->elf ? image_address(binary, offset) : offset + module->offset_to_address;
}

uint64_t module_locate(struct module *module, uint64_t address, uint64_t start, uint64_t offset)
{
	bool of_kernel = module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE;
	uint64_t anchor = module->kind == MODULE_KERNEL ? offset : start;
	if (of_kernel && !module->loaded)
		module->anchor = module->own_anchor = anchor;
	bool has_binary = binary_of(module)->elf;
	if (module->addressing == ADDRESSING_MAPPING_OFFSET && !has_binary)
		return address - start + module->offset_to_address;
	if (module->kind == MODULE_FILE && module->addressing != ADDRESSING_ABSOLUTE)
		return module_address(module, address - start + offset);
	if (!of_kernel)
		return address;
	symbols_of(module);
	return module->anchor ? address - anchor + module->own_anchor : address;
}

const struct symbol *module_symbol(struct module *module, uint64_t address)
{
	const struct symbol *symbol = table_find(symbols_of(module), &module->names, address);
	if (module->kallsyms.size)
		return table_recall(&module->symbols, address)
			       ?: table_remember(&module->symbols, address,
						 kernel_find(&module->kallsyms, address,
							     &module->arena, &module->symbols));
	if (symbol || !module->binary.elf)
		return symbol;
	if (!(module->loaded >> PART_STUBS & 1) && plt_holds(&module->binary, address) &&
	    is_first_need(module, PART_STUBS))
		finish(module, &module->stubs,
		       plt_read(&module->binary, &module->symbols, &module->names, &module->stubs));
	return table_find(&module->stubs, &module->names, address);
}

const struct symbol *module_function(struct module *module, uint64_t address)
{
	const struct symbol *symbol = module_symbol(module, address);
	if (symbol || !module->binary.elf)
		return symbol;
	symbol = table_recall(&module->unnamed, address);
	if (symbol)
		return symbol;
	if (is_first_need(module, PART_UNNAMED))
		note(module, debug_data_bind(&module->debug));
	struct span span = { 0 };
	if (module->debug.call.dwarf_end)
		note(module, bounds_find(&module->bounds, &module->debug.call, &module->binary,
					 address, &span));
	if (!span.end)
		return NULL;
	char name[24];
	int length = snprintf(name, sizeof(name), "0x%" PRIx64, span.start);
	symbol = table_adopt(&module->unnamed, &module->arena, span.start, span.end, name,
			     (size_t)length);
	return symbol && address < symbol->end ? table_remember(&module->unnamed, address, symbol)
					       : NULL;
}

const char *module_symbol_name(struct module *module, const struct symbol *symbol)
{
	return table_name(&module->names, symbol);
}

struct tally_error *module_source(struct module *module, uint64_t address, struct arena *arena,
				  source_frame_vec *frames)
{
	frames->count = 0;
	const struct image *image = debug_file_of(module);
	if (!module->debug.tried && image_has_dwarf(image))
		TRY(debug_data_open(&module->debug, &module->wanted, image));
	if (module->debug.dwarf)
		TRY(lines_find(&module->lines, &module->debug, &module->names, address, arena,
			       frames));
	if (!frames->count)
		TRY_ALLOC(VEC_PUSH(arena, frames, (struct source_frame){ 0 }));
	const struct symbol *symbol = module_symbol(module, address);
	if (symbol)
		VEC_LAST(frames)->function = module_symbol_name(module, symbol);
	VEC_EACH(frame, frames)
		frame->function = frame->function ?: "[unknown]";
	return NULL;
}

const uint8_t *module_bytes(struct module *module, uint64_t address, size_t *size)
{
	return image_bytes(binary_of(module), address, size);
}

unsigned module_machine(struct module *module)
{
	return binary_of(module)->header.e_machine;
}

static struct tally_error *find_frame_rule(struct module *module, uint64_t address,
					   const struct frame_rule **rule)
{
	const struct image *binary = binary_of(module);
	const struct libdw *call = &module->debug.call;
	if (!binary->elf)
		return NULL;
	TRY(debug_data_bind(&module->debug));
	TRY(frames_from_image(&module->frames, call, binary, address, rule));
	struct section section;
	if (*rule || (!image_section(debug_file_of(module), ".debug_frame", &section) &&
		      !image_section(debug_file_of(module), ".zdebug_frame", &section)))
		return NULL;
	TRY(debug_data_open(&module->debug, &module->wanted, debug_file_of(module)));
	return frames_from_table(&module->frames, call, call->dwarf_getcfi(module->debug.dwarf),
				 binary->header.e_machine, address, rule);
}

struct tally_error *module_frame_rule(struct module *module, uint64_t address,
				      const struct frame_rule **rule)
{
	if (frames_recall(&module->frames, address, rule))
		return NULL;
	TRY(find_frame_rule(module, address, rule));
	return frames_remember(&module->frames, address, *rule);
}
