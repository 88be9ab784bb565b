/* An ELF file, read through libelf. */
#pragma once

#include <gelf.h>

#include "base/library.h"
#include "binary/perfdata/recording.h"

#define LIBELF_FUNCTIONS(X)                                                                        \
	X(elf_version)                                                                             \
	X(elf_begin)                                                                               \
	X(elf_memory)                                                                              \
	X(elf_cntl)                                                                                \
	X(elf_end)                                                                                 \
	X(elf_rawfile)                                                                             \
	X(elf_getphdrnum)                                                                          \
	X(elf_getshdrstrndx)                                                                       \
	X(elf_getscn)                                                                              \
	X(elf_getdata)                                                                             \
	X(elf_strptr)                                                                              \
	X(gelf_getehdr)                                                                            \
	X(gelf_getphdr)                                                                            \
	X(gelf_getshdr)                                                                            \
	X(gelf_update_shdr)                                                                        \
	X(gelf_getchdr)                                                                            \
	X(gelf_getsym)                                                                             \
	X(gelf_getrel)                                                                             \
	X(gelf_getrela)

LIBRARY_DECLARE(libelf, LIBELF_FUNCTIONS);

/* A zeroed one is closed. */
struct image {
	struct libelf call;
	struct arena arena;
	Elf *elf;
	const char *path;
	const uint8_t *bytes;
	size_t size;
	GElf_Ehdr header;
	struct build_id id;
	VEC(GElf_Phdr) segments; /* those that are loaded */
};

struct section {
	GElf_Shdr header;
	Elf_Scn *handle;
};

#define VDSO_NAME "[vdso]"

/* Opens only regular files, and this process's vDSO. After a failure @image is closed. */
FALLIBLE image_open(struct image *image, const char *path);
/* Likewise. @bytes must outlive it, and libelf may write to them. */
FALLIBLE image_open_bytes(struct image *image, const char *name, char *bytes, size_t size);
void image_close(struct image *image);

/* Zeroed if there is none, or if a separate debug file has only its header. */
struct section image_section(const struct image *image, const char *name);
bool image_section_at(const struct image *image, size_t index, struct section *section);
Elf_Data *image_data(const struct image *image, const struct section *section); /* or NULL */

static inline bool image_has(const struct image *image, const char *section)
{
	return image_section(image, section).handle;
}

static inline bool image_has_dwarf(const struct image *image)
{
	return image_has(image, ".debug_info") || image_has(image, ".zdebug_info");
}

/* As module_locate() and module_bytes(). */
uint64_t image_address(const struct image *image, uint64_t offset);
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size);
