#include "binary/symbols/image.h"

#include <errno.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/symbols/build_id.h"
#include "host/storage/claims.h"
#include "host/storage/storage.h"

LIBRARY_DEFINE_BIND(libelf, LIBELF_FUNCTIONS, "libelf.so.1", "libelf1", "the names of functions")

enum {
	MOST_NOTES = 16 << 20, /* bytes: any number of headers can point at the same ones */
};

static void look_for_build_id(struct image *image, uint64_t offset, uint64_t size, uint64_t *left)
{
	if (image->id.size || offset > image->size || size > MIN(image->size - offset, *left))
		return;
	image->id = build_id_in_notes(image->bytes + offset, size);
	*left -= size;
}

static struct tally_error *read_headers(struct image *image, const char *path)
{
	const struct libelf *call = &image->call;
	TRY_ALLOC(image->path = arena_copy(&image->arena, path));
	if (!image->elf || !call->gelf_getehdr(image->elf, &image->header) ||
	    !(image->bytes = (const uint8_t *)call->elf_rawfile(image->elf, &image->size)))
		return error_new(TALLY_ERROR_INVALID, "it is not an ELF file, or is damaged");

	struct section section;
	uint64_t left = MOST_NOTES;
	for (size_t i = 1; !image->id.size && image_section_at(image, i, &section); i++)
		if (section.header.sh_type == SHT_NOTE)
			look_for_build_id(image, section.header.sh_offset, section.header.sh_size,
					  &left);
	size_t count = 0;
	GElf_Phdr segment;
	call->elf_getphdrnum(image->elf, &count);
	for (size_t i = 0; i < count && call->gelf_getphdr(image->elf, (int)i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			TRY_ALLOC(VEC_PUSH(&image->arena, &image->segments, segment));
		else if (segment.p_type == PT_NOTE)
			look_for_build_id(image, segment.p_offset, segment.p_filesz, &left);
	}
	return NULL;
}

static struct tally_error *open_file(struct image *image, const char *path)
{
	claim_input(path);
	AUTO_CLOSE int fd = host_open_regular(path);
	if (fd < 0)
		return errno == EINVAL ? error_new(TALLY_ERROR_INVALID, "it is not a regular file")
				       : error_system(errno, "it cannot be read");
	TRY(libelf_bind(&image->call));
	image->call.elf_version(EV_CURRENT);
	errno = 0;
	image->elf = image->call.elf_begin(fd, ELF_C_READ_MMAP, NULL);
	image->call.elf_cntl(image->elf, ELF_C_FDDONE);
	struct tally_error *error = read_headers(image, path);
	return error && errno == ENOMEM ? error_first(error_no_memory(), error) : error;
}

static struct tally_error *open_bytes(struct image *image, const char *name, char *bytes,
				      size_t size)
{
	TRY(libelf_bind(&image->call));
	image->call.elf_version(EV_CURRENT);
	errno = 0;
	image->elf = image->call.elf_memory(bytes, size);
	TRY_ALLOC(image->elf || errno != ENOMEM);
	return read_headers(image, name);
}

static struct tally_error *open_vdso(struct image *image)
{
	struct mapping vdso = host_vdso();
	if (!vdso.size)
		return error_new(TALLY_ERROR_UNSUPPORTED, "this process has no vDSO");
	char *copy = arena_array(&image->arena, vdso.size, 1); /* libelf may write to it */
	TRY_ALLOC(copy);
	return open_bytes(image, VDSO_NAME, memcpy(copy, vdso.bytes, vdso.size), vdso.size);
}

struct tally_error *image_open(struct image *image, const char *path)
{
	*image = (struct image){ 0 };
	struct tally_error *error =
		text_equal(path, VDSO_NAME) ? open_vdso(image) : open_file(image, path);
	if (error)
		image_close(image);
	return error;
}

struct tally_error *image_open_bytes(struct image *image, const char *name, char *bytes,
				     size_t size)
{
	*image = (struct image){ 0 };
	struct tally_error *error = open_bytes(image, name, bytes, size);
	if (error)
		image_close(image);
	return error;
}

void image_close(struct image *image)
{
	if (image->elf)
		image->call.elf_end(image->elf);
	library_close(image->call.handle);
	arena_free(&image->arena);
	*image = (struct image){ 0 };
}

bool image_section_at(const struct image *image, size_t index, struct section *section)
{
	return image->elf && (section->handle = image->call.elf_getscn(image->elf, index)) &&
	       image->call.gelf_getshdr(section->handle, &section->header);
}

struct section image_section(const struct image *image, const char *name)
{
	size_t names;
	struct section section, none = { 0 };
	if (!image->elf || image->call.elf_getshdrstrndx(image->elf, &names))
		return none;
	for (size_t i = 1; image_section_at(image, i, &section); i++)
		if (text_equal(image->call.elf_strptr(image->elf, names, section.header.sh_name),
			       name))
			return section.header.sh_type == SHT_NOBITS ? none : section;
	return none;
}

Elf_Data *image_data(const struct image *image, const struct section *section)
{
	Elf_Data *data = section->handle ? image->call.elf_getdata(section->handle, NULL) : NULL;
	return data && data->d_buf && data->d_size ? data : NULL;
}

uint64_t image_address(const struct image *image, uint64_t offset)
{
	/* A mapping starts at a page, which may be before its segment does. */
	const GElf_Phdr *code = NULL;
	VEC_EACH(segment, &image->segments) {
		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
		if (!code && segment->p_flags & PF_X)
			code = segment;
	}
	return code ? offset - code->p_offset + code->p_vaddr : offset;
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size)
{
	VEC_EACH(segment, &image->segments) {
		uint64_t skipped = address - segment->p_vaddr;
		if (skipped < segment->p_filesz && segment->p_offset <= image->size &&
		    segment->p_filesz <= image->size - segment->p_offset) {
			*size = segment->p_filesz - skipped;
			return image->bytes + segment->p_offset + skipped;
		}
	}
	*size = 0;
	return NULL;
}
