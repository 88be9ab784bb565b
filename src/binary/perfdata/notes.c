#include "binary/perfdata/notes.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define NOTE_ADDRESS (UINT64_C(1) << 62)
#define COMMAND "//perftally/command "
#define COPY "//perftally/copy "
#define JIT "//perftally/jit "
#define SHED "//perftally/shed"

enum {
	NOTE_LENGTH = 4096,
};

struct change note_as_map(const struct change *note, char text[PATH_MAX])
{
	char key[2 * sizeof(note->id.bytes) + 1];
	for (size_t i = 0; i < sizeof(note->id.bytes); i++)
		snprintf(key + 2 * i, 3, "%02x", note->id.bytes[i]);
	if (note->kind == CHANGE_COMMAND)
		snprintf(text, PATH_MAX, COMMAND "%s", note->name);
	else if (note->kind == CHANGE_SHED)
		snprintf(text, PATH_MAX, SHED);
	else if (note->kind == CHANGE_COPY)
		snprintf(text, PATH_MAX, COPY "%s %" PRIu64, key, note->start);
	else
		snprintf(text, PATH_MAX, JIT "%s %" PRIu64 " %" PRIu64, key, note->born,
			 note->ended);
	return (struct change){ CHANGE_MAP,	     .pid = note->pid,	    .tid = note->pid,
				.name = text,	     .start = NOTE_ADDRESS, .length = NOTE_LENGTH,
				.offset = note->time };
}

/* Gives what follows it, or NULL. */
static const char *take_key(const char *text, struct build_id *key)
{
	key->size = sizeof(key->bytes);
	if (!text || strspn(text, "0123456789abcdef") != 2 * sizeof(key->bytes))
		return NULL;
	for (size_t i = 0; i < key->size; i++, text += 2)
		key->bytes[i] = (uint8_t)strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	return text;
}

void note_from_map(struct change *change)
{
	if (change->start != NOTE_ADDRESS || change->executable || change->kernel)
		return;
	struct change note = { CHANGE_COMMAND, change->offset, change->pid, change->pid, -1, -1 };
	const char *rest;
	char *end;
	if ((rest = take_key(text_after(change->name, COPY), &note.id))) {
		note.kind = CHANGE_COPY;
		note.start = strtoull(rest, NULL, 10);
	} else if ((rest = take_key(text_after(change->name, JIT), &note.id))) {
		note.kind = CHANGE_JIT;
		note.born = strtoull(rest, &end, 10);
		note.ended = strtoull(end, NULL, 10);
	} else if (text_equal(change->name, SHED)) {
		note.kind = CHANGE_SHED;
	} else if (!(note.name = text_after(change->name, COMMAND))) {
		return;
	}
	*change = note;
}
