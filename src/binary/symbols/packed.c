#include "binary/symbols/packed.h"

#include <errno.h>
#include <lzma.h>
#include <sys/param.h>

#include "binary/perfdata/zstd.h"

#define LIBLZMA_FUNCTIONS(X) X(lzma_stream_buffer_decode)
LIBRARY_DEFINE(liblzma, LIBLZMA_FUNCTIONS, "liblzma.so.5", "liblzma5", "MiniDebugInfo")

enum {
	COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc has since 2.37 */
	LARGEST_RATIO = 1024,
	ALWAYS_ALLOWED = 1 << 20, /* bytes, whatever the ratio */
	USUAL_XZ_RATIO = 8,
	LARGEST_XZ_DICTIONARY = 256 << 20,
};

static uint64_t most_unpacked(size_t packed)
{
	return MAX((uint64_t)packed * LARGEST_RATIO, ALWAYS_ALLOWED);
}

/* Linkers that compress with several threads write one frame after another. */
static struct tally_error *unpack_zstd(ZSTD_inBuffer in, ZSTD_outBuffer *out)
{
	struct zstd_stream *stream;
	struct tally_error *error = zstd_start(0, &stream);
	errno = 0;
	for (size_t before = SIZE_MAX; !error && in.pos < in.size && in.pos != before;) {
		before = in.pos;
		if (!zstd_unpack(stream, &in, out)) {
			error = errno == ENOMEM ? error_no_memory() : NULL;
			out->pos = 0;
			break;
		}
	}
	zstd_free(stream);
	return error;
}

static struct tally_error *expand(const struct image *image, struct section *section,
				  const GElf_Chdr *packing, uint64_t most, struct arena *arena)
{
	Elf_Data *data = image_data(image, section);
	size_t skipped = image->header.e_ident[EI_CLASS] == ELFCLASS32 ? sizeof(Elf32_Chdr)
								       : sizeof(Elf64_Chdr);
	ZSTD_outBuffer out = { .size = packing->ch_size };
	if (data && data->d_size > skipped && out.size <= most) {
		TRY_ALLOC(out.dst = arena_array(arena, out.size, 1));
		TRY(unpack_zstd((ZSTD_inBuffer){ data->d_buf, data->d_size, skipped }, &out));
	}
	if (!out.dst || out.pos != out.size)
		return error_new(TALLY_ERROR_INVALID, "its compressed debug sections are damaged");
	*data = (Elf_Data){ out.dst, ELF_T_BYTE, EV_CURRENT, out.size, .d_align = 1 };
	section->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	section->header.sh_size = out.size;
	image->call.gelf_update_shdr(section->handle, &section->header);
	return NULL;
}

struct tally_error *packed_expand_sections(const struct image *image, struct arena *arena)
{
	struct section section;
	GElf_Chdr packing;
	uint64_t room = most_unpacked(image->size);
	for (size_t i = 1; image_section_at(image, i, &section); i++) {
		if (!(section.header.sh_flags & SHF_COMPRESSED) ||
		    !image->call.gelf_getchdr(section.handle, &packing) ||
		    packing.ch_type != COMPRESSED_WITH_ZSTD)
			continue;
		TRY(expand(image, &section, &packing, room, arena));
		room -= packing.ch_size;
	}
	return NULL;
}

/* Only the end of the data tells its size, so this tries with ever more room. */
static struct tally_error *unpack_xz(const struct liblzma *call, const Elf_Data *data,
				     struct arena *arena, char **bytes, size_t *size)
{
	lzma_ret result = LZMA_BUF_ERROR;
	for (size_t room = data->d_size * USUAL_XZ_RATIO;
	     result == LZMA_BUF_ERROR && room <= most_unpacked(data->d_size); room *= 2) {
		uint64_t memory = LARGEST_XZ_DICTIONARY;
		size_t taken = 0;
		AUTO_FREE uint8_t *trial = malloc(room);
		TRY_ALLOC(trial);
		*size = 0;
		result = call->lzma_stream_buffer_decode(&memory, 0, NULL, data->d_buf, &taken,
							 data->d_size, trial, size, room);
		if (result == LZMA_OK) {
			TRY_ALLOC(*bytes = arena_array(arena, *size, 1));
			memcpy(*bytes, trial, *size);
		}
	}
	return result == LZMA_MEM_ERROR ? error_no_memory() : NULL;
}

struct tally_error *packed_open_symbols(const struct image *binary, struct arena *arena,
					struct image *inner)
{
	struct section section = image_section(binary, ".gnu_debugdata");
	const Elf_Data *data = image_data(binary, &section);
	struct liblzma call;
	char *bytes = NULL;
	size_t size;
	if (!data)
		return NULL;
	TRY(liblzma_bind(&call));
	struct tally_error *error = unpack_xz(&call, data, arena, &bytes, &size);
	library_close(call.handle);
	TRY(error);
	if (bytes)
		TRY(error_ignore_unless_memory(image_open_bytes(inner, binary->path, bytes, size)));
	return inner->elf ? NULL : error_new(TALLY_ERROR_INVALID, "its MiniDebugInfo is damaged");
}
