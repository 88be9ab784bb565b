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

struct bounds bounds_of_image(const struct libdw *call, const struct image *image)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const size_t header = sizeof(usual) + 2 * sizeof(int32_t);
	struct section entries = image_section(image, ".eh_frame");
	struct section index = image_section(image, ".eh_frame_hdr");
	struct bounds all = { call, image->header.e_ident, entries.header.sh_addr,
			      image_data(image, &entries), index.header.sh_addr };
	const Elf_Data *data = image_data(image, &index);
	if (data && data->d_size >= header && !memcmp(data->d_buf, usual, sizeof(usual))) {
		all.pairs = (const uint8_t *)data->d_buf + header;
		all.pair_count = (data->d_size - header) / sizeof(int32_t[2]);
	}
	return all;
}

static bool read_entry(const struct bounds *all, Dwarf_Off *at, Dwarf_CFI_Entry *entry)
{
	return all->entries && *at < all->entries->d_size &&
	       !all->call->dwarf_next_cfi(all->ident, all->entries, true, *at, at, entry);
}

/* False if @entry describes no function. */
static bool bounds_of(const struct bounds *all, const Dwarf_CFI_Entry *entry, struct span *bounds)
{
	Dwarf_CFI_Entry common;
	Dwarf_Off at = entry->fde.CIE_pointer;
	int32_t range[2];
	if (dwarf_cfi_cie_p(entry) ||
	    entry->fde.end - entry->fde.start < (ptrdiff_t)sizeof(range) ||
	    !read_entry(all, &at, &common) || !dwarf_cfi_cie_p(&common) ||
	    !has_relative_addresses(&common.cie))
		return false;
	memcpy(range, entry->fde.start, sizeof(range));
	bounds->start = all->address + (uint64_t)range[0] +
			(uint64_t)(entry->fde.start - (const uint8_t *)all->entries->d_buf);
	bounds->end = bounds->start + (uint32_t)range[1];
	return true;
}

static struct tally_error *bounds_list(struct bounds *all)
{
	Dwarf_CFI_Entry entry;
	struct span bounds;
	for (Dwarf_Off at = 0; read_entry(all, &at, &entry);)
		if (bounds_of(all, &entry, &bounds))
			TRY_ALLOC(spans_add(&all->functions, bounds.start, bounds.end, 0));
	return NULL;
}

/* The address of the last entry that starts by @address, or 0. */
static uint64_t search_index(const struct bounds *all, uint64_t address)
{
	uint64_t entry = 0;
	int32_t pair[2];
	for (size_t low = 0, high = all->pair_count; low < high;) {
		size_t middle = (low + high) / 2;
		memcpy(pair, all->pairs + middle * sizeof(pair), sizeof(pair));
		if (all->index_address + (uint64_t)pair[0] > address) {
			high = middle;
		} else {
			low = middle + 1;
			entry = all->index_address + (uint64_t)pair[1];
		}
	}
	return entry;
}

/* Static programs have no index. */
static struct tally_error *search_list(struct bounds *all, uint64_t address, struct span *function)
{
	if (!all->listed) {
		TRY(bounds_list(all));
		TRY_ALLOC(all->listed = spans_finish(&all->functions));
	}
	*function = *(spans_find(&all->functions, address) ?: function);
	return NULL;
}

struct tally_error *bounds_find(struct bounds *all, uint64_t address, struct span *function)
{
	*function = (struct span){ 0 };
	if (!all->pairs)
		return search_list(all, address, function);
	Dwarf_Off at = search_index(all, address) - all->address;
	Dwarf_CFI_Entry entry;
	struct span bounds;
	if (read_entry(all, &at, &entry) && bounds_of(all, &entry, &bounds) &&
	    bounds.start <= address && address < bounds.end)
		*function = bounds;
	return NULL;
}
