#include "binary/symbols/golang.h"

enum {
	MOST_SEGMENTS = 16, /* linkers make about four */
};

static bool is_relative(const struct image *image, const GElf_Rela *relocation)
{
	unsigned machine = image->header.e_machine;
	return (machine == EM_X86_64 && relocation->r_info == R_X86_64_RELATIVE) ||
	       (machine == EM_AARCH64 && relocation->r_info == R_AARCH64_RELATIVE);
}

/* In a position-independent program, some linkers leave pointers as zeros for the loader to fill.
 */
static struct tally_error *relocate(const struct image *image, struct arena *arena,
				    struct go_segment *segment)
{
	uint8_t *copy = NULL;
	struct section section;
	for (size_t i = 1; image_section_at(image, i, &section); i++) {
		Elf_Data *data =
			section.header.sh_type == SHT_RELA ? image_data(image, &section) : NULL;
		GElf_Rela relocation;
		for (int j = 0; data && image->call.gelf_getrela(data, j, &relocation); j++) {
			uint64_t at = relocation.r_offset - segment->address;
			const size_t size = sizeof(relocation.r_addend);
			if (!is_relative(image, &relocation) || at >= segment->size ||
			    size > segment->size - at ||
			    !memcmp(segment->bytes + at, &relocation.r_addend, size))
				continue;
			if (!copy) {
				TRY_ALLOC(copy = arena_array(arena, segment->size, 1));
				segment->bytes = memcpy(copy, segment->bytes, segment->size);
			}
			memcpy(copy + at, &relocation.r_addend, size);
		}
	}
	return NULL;
}

struct tally_error *golang_open(const struct image *image, struct arena *arena,
				struct go_table *table)
{
	go_segment_vec segments = { 0 };
	if (!image_has(image, ".go.buildinfo") || image->segments.count > MOST_SEGMENTS)
		return NULL;
	VEC_EACH(header, &image->segments) {
		struct go_segment segment = { header->p_vaddr, .writable = header->p_flags & PF_W };
		segment.bytes = image_bytes(image, segment.address, &segment.size);
		if (segment.writable)
			TRY(relocate(image, arena, &segment));
		TRY_ALLOC(VEC_PUSH(arena, &segments, segment));
	}
	go_table_find(table, segments, image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	return NULL;
}

struct tally_error *golang_add_symbols(const struct go_table *table, struct symbol_table *symbols)
{
	for (size_t i = 0; i < table->count; i++) {
		struct go_function function = go_function_at(table, i);
		struct table_entry entry = { { function.start, function.end, function.name },
					     .binding = BINDING_GLOBAL };
		if (function.name && function.start < function.end)
			TRY_ALLOC(table_add(symbols, entry));
	}
	return NULL;
}

struct tally_error *golang_add_frames(const struct go_table *table, uint64_t address,
				      struct arena *arena, source_frame_vec *frames)
{
	struct go_frame found[GO_DEEPEST_INLINING];
	size_t count = go_frames_at(table, address, found);
	for (const struct go_frame *frame = found; frame < found + count; frame++)
		TRY_ALLOC(VEC_PUSH(arena, frames,
				   (struct source_frame){ frame->function, frame->file,
							  .line = frame->line,
							  .first_line = frame->first_line }));
	return NULL;
}
