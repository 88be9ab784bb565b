#include "binary/symbols/binary.h"

#include <elf.h>
#include <sys/param.h>

#include "binary/symbols/build_id.h"
#include "host/files.h"
#include "host/storage/storage.h"

enum {
	LONGEST_TABLE = 8192,
	LONGEST_NOTES = 4096,
};

/* A file, or else bytes in memory. */
struct elf_source {
	int fd;
	struct mapping memory;
};

/* The headers of a file's segments or sections, and where their fields are. */
struct header_table {
	uint64_t offset;
	size_t count, size, type_at, offset_at, size_at, width;
	uint32_t type_of_notes;
};

#define SEGMENTS(header, type)                                                                     \
	{                                                                                          \
		(header).e_phoff, (header).e_phnum, sizeof(type), offsetof(type, p_type),          \
			offsetof(type, p_offset), offsetof(type, p_filesz),                        \
			sizeof((header).e_phoff), PT_NOTE                                          \
	}
#define SECTIONS(header, type)                                                                     \
	{                                                                                          \
		(header).e_shoff, (header).e_shnum, sizeof(type), offsetof(type, sh_type),         \
			offsetof(type, sh_offset), offsetof(type, sh_size),                        \
			sizeof((header).e_shoff), SHT_NOTE                                         \
	}

static size_t read_at(struct elf_source source, void *bytes, size_t size, uint64_t offset)
{
	if (source.fd >= 0) {
		ssize_t got = pread(source.fd, bytes, size, (off_t)offset);
		return got < 0 ? 0 : (size_t)got;
	}
	offset = MIN(offset, source.memory.size);
	size = MIN(size, source.memory.size - offset);
	if (size)
		memcpy(bytes, source.memory.bytes + offset, size);
	return size;
}

static uint64_t field_at(const char *bytes, size_t width)
{
	uint32_t narrow;
	uint64_t wide;
	if (width == sizeof(narrow))
		return *(uint32_t *)memcpy(&narrow, bytes, sizeof(narrow));
	return *(uint64_t *)memcpy(&wide, bytes, sizeof(wide));
}

static struct build_id id_in_table(struct elf_source source, const struct header_table *table)
{
	char headers[LONGEST_TABLE], notes[LONGEST_NOTES];
	struct build_id id = { 0 };
	size_t size = read_at(source, headers, MIN(table->count * table->size, sizeof(headers)),
			      table->offset);
	for (size_t at = 0; !id.size && at + table->size <= size; at += table->size) {
		const char *header = headers + at;
		if (field_at(header + table->type_at, sizeof(uint32_t)) != table->type_of_notes)
			continue;
		uint64_t offset = field_at(header + table->offset_at, table->width),
			 length = field_at(header + table->size_at, table->width);
		id = build_id_in_notes(notes,
				       read_at(source, notes, MIN(length, sizeof(notes)), offset));
	}
	return id;
}

/* The kernel looks only at segments, but Go's linker has left the note out of those. */
static bool identify(struct elf_source source, struct build_id *id)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	*id = (struct build_id){ 0 };
	if (read_at(source, &header, sizeof(header), 0) < sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	const struct header_table tables[][2] = {
		{ SEGMENTS(header.narrow, Elf32_Phdr), SECTIONS(header.narrow, Elf32_Shdr) },
		{ SEGMENTS(header.wide, Elf64_Phdr), SECTIONS(header.wide, Elf64_Shdr) },
	};
	for (size_t i = 0; i < COUNT_OF(*tables) && !id->size; i++)
		*id = id_in_table(source, &tables[header.wide.e_ident[EI_CLASS] == ELFCLASS64][i]);
	return true;
}

bool binary_identify(int fd, struct build_id *id)
{
	return identify((struct elf_source){ fd }, id);
}

struct build_id binary_vdso_build_id(void)
{
	struct build_id id;
	identify((struct elf_source){ -1, host_vdso() }, &id);
	return id;
}

struct build_id binary_kernel_build_id(void)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size = 0;
	const char *notes = host_read_all(NULL, &arena, &size, "/sys/kernel/notes");
	return build_id_in_notes(notes, notes ? size : 0);
}

struct build_id binary_kernel_module_build_id(const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	size_t size = 0;
	const char *notes =
		host_read_all(NULL, &arena, &size, "/sys/module/%s/notes/.note.gnu.build-id", name);
	return build_id_in_notes(notes, notes ? size : 0);
}
