#include "sample/keeping/commands.h"

#include <ctype.h>

#include "base/text.h"
#include "host/files.h"
#include "host/processes.h"
#include "host/tasks.h"

#define HIDDEN "***"
#define LEFT_OUT "..."

enum {
	LONGEST_LINE = 4000, /* with its prefix, it must fit where a path does */
};

void commands_free(struct commands *commands)
{
	arena_free(&commands->arena);
}

struct tally_error *commands_expect(struct commands *commands, int32_t pid, uint64_t time)
{
	struct unread_command command = { pid, time };
	/* Of a process's programs, only the latest can be asked. */
	for (size_t i = 0; time && i < commands->unread.count; i++)
		if (commands->unread.items[i].pid == pid) {
			commands->unread.items[i] = command;
			return NULL;
		}
	TRY_ALLOC(VEC_PUSH(&commands->arena, &commands->unread, command));
	return NULL;
}

/* Whether the first @length bytes of @word end as the name of a secret does. */
static bool names_a_secret(const char *word, size_t length)
{
	static const char *const endings[] = { "password", "passwd", "passphrase", "pass",
					       "secret",   "token",  "key",	   "credentials" };
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		size_t ending = strlen(endings[i]);
		if (length >= ending && !strncasecmp(word + length - ending, endings[i], ending))
			return true;
	}
	return false;
}

/* As in --password X, API_TOKEN=X and scheme://user:X@host. NULL without memory. */
static const char *without_secret(struct arena *arena, const char *before, const char *word)
{
	if (*before == '-' && !strchr(before, '=') && names_a_secret(before, strlen(before)))
		return HIDDEN;
	const char *scheme = strstr(word, "://"), *at = scheme ? strrchr(scheme, '@') : NULL;
	if (at &&
	    !(word = arena_printf(arena, "%.*s://" HIDDEN "%s", (int)(scheme - word), word, at)))
		return NULL;
	for (const char *sign = word; (sign = strchr(sign, '=')); sign++)
		if (names_a_secret(word, (size_t)(sign - word)))
			return arena_printf(arena, "%.*s=" HIDDEN, (int)(sign - word), word);
	return word;
}

/* A long line loses options first, since a compiler's file comes after hundreds of them. */
static void join(const string_vec *words, size_t length, char line[LONGEST_LINE + 1])
{
	char *end = line;
	bool in_gap = false;
	VEC_EACH(word, words) {
		size_t size = strlen(*word) + 1;
		bool left_out = length > LONGEST_LINE && **word == '-';
		length -= left_out ? size : 0;
		length += left_out && !in_gap ? sizeof(LEFT_OUT) : 0;
		if (!left_out || !in_gap) {
			snprintf(end, (size_t)(line + LONGEST_LINE + 1 - end), "%s%s",
				 end > line ? " " : "", left_out ? LEFT_OUT : *word);
			end += strlen(end);
		}
		in_gap = left_out;
	}
	if (length > LONGEST_LINE + 1)
		memcpy(line + LONGEST_LINE - strlen(LEFT_OUT), LEFT_OUT, sizeof(LEFT_OUT));
}

/* What follows a hidden value that begins in @word, and may go on in @rest. NULL if nothing does.
 */
static char *after_value(const char *argument, const char *word, char *rest)
{
	const char *quote = strpbrk(word, "'\"");
	if (word == argument || !rest)
		return NULL;
	if (!quote || strchr(quote + 1, *quote))
		return rest;
	rest = strchr(rest, *quote);
	return rest ? rest + 1 : NULL;
}

/* One line of @words, each of which is terminated, without what looks like a secret. */
static struct tally_error *command_line_of(struct arena *arena, const char *words, size_t size,
					   const char **line)
{
	char *copy, *joined;
	TRY_ALLOC(ARENA_NEW(arena, copy, size + 1) && ARENA_NEW(arena, joined, LONGEST_LINE + 1));
	for (size_t i = 0; i < size; i++)
		copy[i] = words[i] && iscntrl((unsigned char)words[i]) ? (char)' ' : words[i];
	string_vec kept = { 0 };
	size_t length = 0;
	const char *before = "";
	for (char *argument = copy, *next; argument < copy + size; argument = next) {
		next = argument + strlen(argument) + 1;
		/* A shell's one argument holds whole commands, so blanks part words too. */
		for (char *rest = argument, *word; (word = strsep(&rest, " "));) {
			if (!*word)
				continue;
			const char *shown = without_secret(arena, before, word);
			TRY_ALLOC(shown && VEC_PUSH(arena, &kept, shown));
			if (shown != word &&
			    text_equal(strrchr(shown, '\0') - strlen(HIDDEN), HIDDEN))
				rest = after_value(argument, word, rest);
			length += strlen(shown) + 1;
			before = word;
		}
	}
	join(&kept, length, joined);
	*line = joined;
	return NULL;
}

static bool is_own(int32_t pid)
{
	struct credentials process;
	uint64_t caller;
	return host_credentials_of(pid, &process) &&
	       (process.user == getuid() ||
		(!getuid() && text_to_u64(secure_getenv("SUDO_UID") ?: "", 10, &caller) &&
		 process.user == caller));
}

/* The kernel tells of an exec before the program has its arguments. */
static struct tally_error *write_one(struct commands *commands, struct unread_command command,
				     bool *too_early)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct change note = { CHANGE_COMMAND, command.time, command.pid };
	struct process process;
	size_t size = 0;
	const char *words = host_read_all(NULL, &scratch, &size, "/proc/%d/cmdline", command.pid);
	*too_early = words && !size && command.time &&
		     host_describe_thread(NULL, command.pid, &process) && !process.zombie;
	if (!words || !size || (commands->only_own && !is_own(command.pid)))
		return NULL;
	TRY(command_line_of(&scratch, words, size, &note.name));
	writer_add_change(commands->writer, &note);
	return NULL;
}

struct tally_error *commands_write(struct commands *commands)
{
	size_t left = 0;
	VEC_EACH(command, &commands->unread) {
		bool too_early;
		TRY(write_one(commands, *command, &too_early));
		if (too_early)
			commands->unread.items[left++] = *command;
	}
	commands->unread.count = left;
	return NULL;
}
