/* Finds out what the word under the cursor is: a command, an option, its value or an operand. */
#include "cli/main/complete.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/common/synopsis.h"
#include "report/escape.h"

/* What the words before the current one say. */
struct line {
	char **words;
	index_vec operands;
	size_t count, after_dashes; /* the latter is the word after "--", or 0 */
	struct option_spec waiting; /* for its value, if it has an id */
};

void complete_offer(struct completion *completion, const char *word, const char *description)
{
	struct arena *arena = completion->arena;
	if (word && strncmp(word, completion->stem, strlen(completion->stem)) != 0)
		return;
	struct offer offer = { word ? arena_copy(arena, word) : NULL,
			       arena_copy(arena, description ?: "") };
	if (!offer.word || !offer.description || !VEC_PUSH(arena, &completion->offers, offer))
		completion->out_of_memory = true;
}

static void offer_commands(struct completion *completion)
{
	for (size_t i = 0; i < command_count; i++)
		complete_offer(completion, commands[i]->name, commands[i]->summary);
}

static void offer_options(struct completion *completion)
{
	struct arena *arena = completion->arena;
	for (size_t i = 0; i < completion->command->option_count; i++) {
		struct option_spec option = command_option(completion->command, i);
		if (option.help && option.name)
			complete_offer(completion, arena_printf(arena, "--%s", option.name),
				       option.help);
		if (option.help && option.id < OPTION_FORMAT)
			complete_offer(completion, arena_printf(arena, "-%c", option.id),
				       option.help);
	}
	complete_offer(completion, "--help", "show the options");
}

/* As getopt_long() does: by the whole name, or by a start that only one has. Else it has no id. */
static struct option_spec find_long(const struct command *command, const char *name, size_t length)
{
	struct option_spec begun = { 0 };
	size_t count = 0;
	for (size_t i = 0; i < command->option_count; i++) {
		struct option_spec option = command_option(command, i);
		if (!option.name || strncmp(option.name, name, length) != 0)
			continue;
		if (!option.name[length])
			return option;
		begun = option;
		count++;
	}
	return count == 1 ? begun : (struct option_spec){ 0 };
}

/* The option in @word that takes a value, and where that starts: NULL if it is the next word. */
static struct option_spec find_valued(const struct command *command, const char *word,
				      const char **value)
{
	*value = NULL;
	if (word[1] == '-') {
		const char *name = word + 2, *equals = strchrnul(name, '=');
		*value = *equals ? equals + 1 : NULL;
		return find_long(command, name, (size_t)(equals - name));
	}
	for (const char *letter = word + 1; *letter; letter++) {
		for (size_t i = 0; i < command->option_count; i++) {
			struct option_spec option = command_option(command, i);
			if (option.id == *letter && option.argument) {
				*value = letter[1] ? letter + 1 : NULL;
				return option;
			}
		}
	}
	return (struct option_spec){ 0 };
}

static struct tally_error *read_line(struct completion *completion, struct line *line)
{
	for (size_t i = 1; i < line->count; i++) {
		const char *word = line->words[i], *value;
		if (line->waiting.id) {
			line->waiting.id = 0;
		} else if (line->after_dashes || *word != '-' || !word[1]) {
			TRY_ALLOC(VEC_PUSH(completion->arena, &line->operands, i));
		} else if (text_equal(word, "--")) {
			line->after_dashes = i + 1;
		} else {
			struct option_spec option = find_valued(completion->command, word, &value);
			if (!value && option_needs_argument(&option))
				line->waiting = option;
		}
	}
	return NULL;
}

static bool slot_takes(const struct slot *slot, const char *word)
{
	VEC_EACH(choice, &slot->choices)
		if (!synopsis_is_literal(*choice))
			return true;
	return texts_have(&slot->choices, word);
}

/*
 * The slot of the current word, or NULL if the operands are not of this form. Once they reach a
 * COMMAND, it is that one, and *@word is where the command starts.
 */
static const struct slot *follow(const slot_vec *slots, const struct line *line, size_t *word)
{
	size_t at = 0;
	for (size_t i = 0; at < slots->count; i++) {
		bool typed = i < line->operands.count;
		*word = typed ? line->operands.items[i] : line->count;
		if (*word == line->after_dashes && slots->items[at].repeats &&
		    at + 1 < slots->count)
			at++;
		const struct slot *slot = &slots->items[at];
		if (!typed || texts_have(&slot->choices, "COMMAND"))
			return slot;
		if (!slot_takes(slot, line->words[*word]))
			return NULL;
		at += !slot->repeats;
	}
	return NULL;
}

static struct tally_error *offer_operands(struct completion *completion, const struct slot *slot)
{
	VEC_EACH(choice, &slot->choices) {
		if (synopsis_is_literal(*choice))
			complete_offer(completion, *choice, NULL);
		else
			TRY(complete_value(completion,
					   &(struct option_spec){ .argument = *choice }));
	}
	return NULL;
}

static struct tally_error *complete_option(struct completion *completion)
{
	const char *value;
	struct option_spec option = find_valued(completion->command, completion->current, &value);
	if (!value) {
		offer_options(completion);
		return NULL;
	}
	completion->stem = value;
	return option.argument ? complete_value(completion, &option) : NULL;
}

static struct tally_error *complete_in_command(struct completion *completion, struct line *line)
{
	struct synopsis synopsis = { 0 };
	TRY(synopsis_read(completion->command, completion->arena, &synopsis));
	TRY(read_line(completion, line));
	bool is_option = *completion->current == '-' && !line->after_dashes,
	     is_operand = !is_option && !line->waiting.id;
	VEC_EACH(form, &synopsis.forms) {
		slot_vec slots = { 0 };
		size_t word;
		TRY(synopsis_slots(*form, completion->arena, &slots));
		const struct slot *slot = follow(&slots, line, &word);
		if (slot && texts_have(&slot->choices, "COMMAND") &&
		    (is_operand || word < line->count)) {
			completion->command_starts = word + 1;
			return NULL;
		}
		if (slot && is_operand)
			TRY(offer_operands(completion, slot));
	}
	if (line->waiting.id)
		return complete_value(completion, &line->waiting);
	return is_option ? complete_option(completion) : NULL;
}

static struct tally_error *find_offers(struct completion *completion, struct line *line)
{
	if (!line->count) {
		offer_commands(completion);
		if (*completion->current == '-') {
			complete_offer(completion, "--help", "show the commands");
			complete_offer(completion, "--version", "show the version");
		}
		return NULL;
	}
	if (line->count == 1 && text_equal(line->words[0], "help"))
		offer_commands(completion);
	for (size_t i = 0; i < command_count; i++)
		if (text_equal(commands[i]->name, line->words[0]))
			completion->command = commands[i];
	return completion->command ? complete_in_command(completion, line) : NULL;
}

static int by_word(const void *a, const void *b)
{
	return strcmp(((const struct offer *)a)->word, ((const struct offer *)b)->word);
}

/* Names and descriptions can come from imported files, and go to a terminal. */
static void put_pair(const char *first, const char *second, size_t second_length)
{
	escape_write(first, ESCAPE_TERMINAL, stdout);
	putchar('\t');
	escape_write_n(second, second_length, ESCAPE_TERMINAL, stdout);
	putchar('\n');
}

struct tally_error *complete(char **words)
{
	struct line line = { words };
	while (words[0] && words[line.count + 1])
		line.count++;
	const char *current = words[line.count] ?: "";
	AUTO(arena_free) struct arena arena = { 0 };
	struct completion completion = { &arena, .current = current, .stem = current,
					 .kind = "words" };
	TRY(find_offers(&completion, &line));
	TRY_ALLOC(!completion.out_of_memory);
	if (completion.command_starts) {
		printf("command\t%zu\n", completion.command_starts);
		return NULL;
	}
	put_pair(completion.kind, current, (size_t)(completion.stem - current));
	VEC_SORT(&completion.offers, by_word);
	VEC_EACH(offer, &completion.offers)
		if (offer == completion.offers.items || by_word(offer - 1, offer))
			put_pair(offer->word, offer->description,
				 strcspn(offer->description, "\n"));
	return NULL;
}
