#include "binary/symbols/build_id.h"

#include <elf.h>
#include <stdio.h>
#include <sys/param.h>

struct build_id build_id_from(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, sizeof(id.bytes)) };
	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id build_id_in_notes(const void *notes, size_t size)
{
	const char *bytes = notes;
	Elf64_Nhdr note;
	for (uint64_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, bytes + at, sizeof(note));
		uint64_t name = at + sizeof(note), content = roundup(name + note.n_namesz, 4);
		if (content + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			return build_id_from(bytes + content, note.n_descsz);
		at = roundup(content + note.n_descsz, 4);
	}
	return (struct build_id){ 0 };
}

struct build_id_text build_id_text(struct build_id id)
{
	struct build_id_text text = { "" };
	for (size_t i = 0; i < id.size && i < sizeof(id.bytes); i++)
		snprintf(text.digits + 2 * i, 3, "%02x", id.bytes[i]);
	return text;
}

bool build_id_equal(struct build_id a, struct build_id b)
{
	for (size_t i = 0; i < sizeof(a.bytes); i++)
		if ((i < a.size ? a.bytes[i] : 0) != (i < b.size ? b.bytes[i] : 0))
			return false;
	return a.size && b.size;
}
