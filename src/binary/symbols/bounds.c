#include "binary/symbols/bounds.h"

#include <dwarf.h>

/* The one encoding that compilers use. Of the letters that have data, R comes last. */
static bool has_relative_addresses(const Dwarf_CIE *cie)
{
	const char *letter = cie->augmentation[0] == 'z' ? strchr(cie->augmentation, 'R') : NULL;
	return letter && !strpbrk(letter, "LP") && cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static bool eh_frame_open(struct eh_frame *table, const struct libdw *call,
			  const struct image *image)
{
	struct section section;
	if (!image_section(image, ".eh_frame", &section))
		return false;
	*table = (struct eh_frame){ call, image->header.e_ident, section.header.sh_addr,
				    image_data(image, &section) };
	return table->data;
}

static bool read_entry(const struct eh_frame *table, Dwarf_Off *at, Dwarf_CFI_Entry *entry)
{
	return *at < table->data->d_size &&
	       !table->call->dwarf_next_cfi(table->ident, table->data, true, *at, at, entry);
}

/* False if @entry describes no function. */
static bool bounds_of(const struct eh_frame *table, const Dwarf_CFI_Entry *entry,
		      struct span *bounds)
{
	Dwarf_CFI_Entry common;
	Dwarf_Off at = entry->fde.CIE_pointer;
	int32_t range[2];
	if (dwarf_cfi_cie_p(entry) ||
	    entry->fde.end - entry->fde.start < (ptrdiff_t)sizeof(range) ||
	    !read_entry(table, &at, &common) || !dwarf_cfi_cie_p(&common) ||
	    !has_relative_addresses(&common.cie))
		return false;
	memcpy(range, entry->fde.start, sizeof(range));
	bounds->start = table->address + (uint64_t)range[0] +
			(uint64_t)(entry->fde.start - (const uint8_t *)table->data->d_buf);
	bounds->end = bounds->start + (uint32_t)range[1];
	return true;
}

struct tally_error *bounds_list(const struct libdw *call, const struct image *image,
				struct spans *functions)
{
	struct eh_frame table;
	Dwarf_CFI_Entry entry;
	struct span bounds;
	if (eh_frame_open(&table, call, image))
		for (Dwarf_Off at = 0; read_entry(&table, &at, &entry);)
			if (bounds_of(&table, &entry, &bounds))
				TRY_ALLOC(spans_add(functions, bounds.start, bounds.end, 0));
	return NULL;
}

static void open_index(struct frame_index *index, const struct libdw *call,
		       const struct image *image)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t header = sizeof(usual) + 2 * sizeof(int32_t);
	struct section section;
	const Elf_Data *data = image_section(image, ".eh_frame_hdr", &section)
				       ? image_data(image, &section)
				       : NULL;
	if (!data || data->d_size < header || memcmp(data->d_buf, usual, sizeof(usual)) ||
	    !eh_frame_open(&index->table, call, image))
		return;
	index->address = section.header.sh_addr;
	index->pairs = (const uint8_t *)data->d_buf + header;
	index->count = (data->d_size - header) / sizeof(int32_t[2]);
}

/* The address of the last entry that starts by @address, or 0. */
static uint64_t search_index(const struct frame_index *index, uint64_t address)
{
	uint64_t entry = 0;
	int32_t pair[2];
	for (size_t low = 0, high = index->count; low < high;) {
		size_t middle = (low + high) / 2;
		memcpy(pair, index->pairs + middle * sizeof(pair), sizeof(pair));
		if (index->address + (uint64_t)pair[0] > address) {
			high = middle;
		} else {
			low = middle + 1;
			entry = index->address + (uint64_t)pair[1];
		}
	}
	return entry;
}

/* Static programs have no index. */
static struct tally_error *search_list(struct bounds *all, const struct libdw *call,
				       const struct image *image, uint64_t address,
				       struct span *function)
{
	if (!all->listed) {
		TRY(bounds_list(call, image, &all->functions));
		TRY_ALLOC(spans_sort(&all->functions));
		spans_link(&all->functions);
		all->listed = true;
	}
	*function = *(spans_find(&all->functions, address) ?: function);
	return NULL;
}

struct tally_error *bounds_find(struct bounds *all, const struct libdw *call,
				const struct image *image, uint64_t address, struct span *function)
{
	struct frame_index *index = &all->index;
	if (!all->indexed)
		open_index(index, call, image);
	all->indexed = true;
	*function = (struct span){ 0 };
	if (!index->pairs)
		return search_list(all, call, image, address, function);
	Dwarf_Off at = search_index(index, address) - index->table.address;
	Dwarf_CFI_Entry entry;
	struct span bounds;
	if (read_entry(&index->table, &at, &entry) && bounds_of(&index->table, &entry, &bounds) &&
	    bounds.start <= address && address < bounds.end)
		*function = bounds;
	return NULL;
}
