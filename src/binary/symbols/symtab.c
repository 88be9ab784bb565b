#include "binary/symbols/symtab.h"

#include "base/text.h"

struct elf_symbols {
	const struct image *image;
	Elf_Data *symbols;
	const Elf_Data *strings;
};

static bool elf_symbols_open(struct elf_symbols *list, const struct image *image, const char *name)
{
	struct section symbols = image_section(image, name), strings;
	list->image = image;
	return symbols.handle && image_section_at(image, symbols.header.sh_link, &strings) &&
	       (list->symbols = image_data(image, &symbols)) &&
	       (list->strings = image_data(image, &strings)) &&
	       !((const char *)list->strings->d_buf)[list->strings->d_size - 1];
}

static const char *name_of(const struct elf_symbols *list, const GElf_Sym *symbol)
{
	return symbol->st_name && symbol->st_name < list->strings->d_size
		       ? (const char *)list->strings->d_buf + symbol->st_name
		       : NULL;
}

/* Assembly often leaves out the type. Arm and RISC-V mark code and data with "$x" and "$d". */
static bool names_code(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	int visibility = GELF_ST_VISIBILITY(symbol->st_other);
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
	return *name != '$' && visibility != STV_HIDDEN && visibility != STV_INTERNAL;
}

static struct table_entry entry_of(const struct image *image, const GElf_Sym *symbol,
				   const char *name, const GElf_Shdr *home)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	uint64_t start = symbol->st_value;
	if (image->header.e_machine == EM_ARM)
		start &= ~UINT64_C(1); /* marks Thumb code */
	uint64_t end = symbol->st_size ? start + symbol->st_size : home->sh_addr + home->sh_size;
	return (struct table_entry){
		.symbol = { start, end, name },
		.binding = binding == STB_GLOBAL ? BINDING_GLOBAL
			   : binding == STB_WEAK ? BINDING_WEAK
						 : BINDING_LOCAL,
		.sizeless = !symbol->st_size,
	};
}

struct tally_error *symtab_read(const struct image *image, const char *section,
				struct symbol_table *table)
{
	struct elf_symbols list;
	if (!elf_symbols_open(&list, image, section))
		return NULL;
	struct section home = { 0 };
	size_t home_index = SHN_UNDEF;
	GElf_Sym symbol;
	for (int i = 1; image->call.gelf_getsym(list.symbols, i, &symbol); i++) {
		const char *name = name_of(&list, &symbol);
		if (!name || !names_code(&symbol, name))
			continue;
		if (symbol.st_shndx != home_index &&
		    !image_section_at(image, home_index = symbol.st_shndx, &home))
			home = (struct section){ 0 };
		if (home.header.sh_flags & SHF_EXECINSTR)
			TRY_ALLOC(table_add(table, entry_of(image, &symbol, name, &home.header)));
	}
	return NULL;
}

uint64_t symtab_address(const struct image *image, const char *name)
{
	struct elf_symbols list;
	GElf_Sym symbol;
	if (elf_symbols_open(&list, image, ".symtab"))
		for (int i = 1; image->call.gelf_getsym(list.symbols, i, &symbol); i++)
			if (text_equal(name_of(&list, &symbol), name))
				return symbol.st_value;
	return 0;
}

/* Stubs are matched to relocations by the slot that they jump through, whatever their layout. */

static const char plt_sections[][9] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

bool plt_holds(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < COUNT_OF(plt_sections); i++) {
		GElf_Shdr plt = image_section(image, plt_sections[i]).header;
		if (address - plt.sh_addr < plt.sh_size)
			return true;
	}
	return false;
}

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;
	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* [endbr] [bnd] jmp *slot, where a 32-bit library counts from its table of offsets. */
static uint64_t x86_slot(const struct image *image, const uint8_t *code, size_t size,
			 uint64_t address)
{
	size_t at = size >= 16 && (word_at(code) | 1U << 24) == 0xfb1e0ff3 ? 4 : 0;
	at += code[at] == 0xf2;
	uint64_t operand = (uint64_t)(int32_t)word_at(code + at + 2);
	if (code[at] == 0xff && code[at + 1] == 0x25)
		return image->header.e_machine == EM_386 ? (uint32_t)operand
							 : address + at + 6 + operand;
	if (code[at] != 0xff || code[at + 1] != 0xa3)
		return 0;
	const char *table = image_has(image, ".got.plt") ? ".got.plt" : ".got";
	return image_has(image, table) ? image_section(image, table).header.sh_addr + operand : 0;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t arm64_slot(const uint8_t *code, uint64_t address)
{
	uint32_t adrp = word_at(code), load = word_at(code + 4);
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)((adrp >> 5 << 2 | (adrp >> 29 & 3)) << 11) >> 11;
	return (address & ~UINT64_C(0xfff)) + (uint64_t)pages * 4096 + (load >> 10 & 0xfff) * 8;
}

/* add ip, pc, high; add ip, ip, middle; ldr pc, [ip, low]! */
static uint64_t arm_slot(const uint8_t *code, uint64_t address)
{
	uint32_t high = word_at(code), middle = word_at(code + 4), low = word_at(code + 8);
	if (high >> 8 != 0xe28fc6 || middle >> 8 != 0xe28cca || low >> 12 != 0xe5bcf)
		return 0;
	return address + 8 + ((high & 0xff) << 20) + ((middle & 0xff) << 12) + (low & 0xfff);
}

/* Adds each stub in the section @name to @stubs, and its index to @slots. */
static struct tally_error *find_stubs(const struct image *image, const char *name,
				      struct spans *stubs, struct lookup *slots)
{
	struct section plt = image_section(image, name);
	unsigned machine = image->header.e_machine;
	bool x86 = machine == EM_X86_64 || machine == EM_386;
	size_t size = x86 ? plt.header.sh_entsize == 8 ? 8 : 16 : machine == EM_ARM ? 12 : 16;
	const Elf_Data *data = image_data(image, &plt);
	for (size_t at = 0; data && at + size <= data->d_size; at += x86 ? size : 4) {
		const uint8_t *code = (const uint8_t *)data->d_buf + at;
		uint64_t address = plt.header.sh_addr + at;
		uint64_t slot = x86			? x86_slot(image, code, size, address)
				: machine == EM_AARCH64 ? arm64_slot(code, address)
				: machine == EM_ARM	? arm_slot(code, address)
							: 0;
		if (slot)
			TRY_ALLOC(lookup_set(slots, slot, 0, stubs->count) &&
				  spans_add(stubs, address, address + size, 0));
	}
	return NULL;
}

static bool relocation_at(const struct image *image, Elf_Data *data, int index, GElf_Rela *found)
{
	GElf_Rel plain;
	if (data->d_type == ELF_T_RELA)
		return image->call.gelf_getrela(data, index, found);
	if (!image->call.gelf_getrel(data, index, &plain))
		return false;
	*found = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

/* *@name is left as it is if there is none. */
static struct tally_error *name_target(const struct elf_symbols *dynamic,
				       const GElf_Rela *relocation, struct symbol_table *functions,
				       struct names *names, const char **name)
{
	GElf_Sym symbol;
	const struct symbol *chooser = NULL;
	int index = (int)GELF_R_SYM(relocation->r_info);
	if (!index)
		TRY(table_find(functions, names, (uint64_t)relocation->r_addend, &chooser));
	else if (dynamic && dynamic->image->call.gelf_getsym(dynamic->symbols, index, &symbol))
		*name = name_of(dynamic, &symbol);
	if (chooser)
		*name = chooser->linker_name;
	return NULL;
}

struct tally_error *plt_read(const struct image *image, struct symbol_table *functions,
			     struct names *names, struct symbol_table *stubs)
{
	AUTO(spans_free) struct spans found = { 0 };
	AUTO(lookup_free) struct lookup slots = { 0 };
	for (size_t i = 0; i < COUNT_OF(plt_sections); i++)
		TRY(find_stubs(image, plt_sections[i], &found, &slots));

	struct section section;
	struct elf_symbols list;
	const struct elf_symbols *dynamic =
		elf_symbols_open(&list, image, ".dynsym") ? &list : NULL;
	for (size_t i = 1; found.count && image_section_at(image, i, &section); i++) {
		bool relocates =
			section.header.sh_flags & SHF_ALLOC &&
			(section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL);
		Elf_Data *data = relocates ? image_data(image, &section) : NULL;
		GElf_Rela relocation;
		for (int j = 0; data && relocation_at(image, data, j, &relocation); j++) {
			uint32_t stub = lookup_find(&slots, relocation.r_offset, 0);
			const char *name = NULL;
			if (stub != NO_INDEX)
				TRY(name_target(dynamic, &relocation, functions, names, &name));
			if (!name)
				continue;
			name = arena_printf(&names->arena, "%.*s@plt", (int)strcspn(name, "@"),
					    name);
			struct symbol symbol = { found.items[stub].start, found.items[stub].end,
						 name };
			TRY_ALLOC(name && table_add(stubs, (struct table_entry){ symbol }));
		}
	}
	return NULL;
}
