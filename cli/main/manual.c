#include "cli/main/manual.h"

#include <ctype.h>
#include <stdio.h>

#include "cli/common/synopsis.h"

/* So that what is copied from the page can be typed: roff would make typographic marks of these. */
static void put_character(char character)
{
	static const char marks[] = "\\-'`^~",
			  escapes[][5] = { "\\e", "\\-", "\\(aq", "\\(ga", "\\(ha", "\\(ti" };
	const char *mark = strchr(marks, character);
	if (mark)
		fputs(escapes[mark - marks], stdout);
	else
		putchar(character);
}

static void put_text(const char *text)
{
	for (; *text; text++)
		put_character(*text);
}

static void put_line(const char *text, const char *end)
{
	fputs("\\&", stdout);
	put_text(text);
	puts(end);
}

/* Values in italics, and what is typed as it stands in bold. */
static void put_syntax(const char *text)
{
	for (char font = 'R'; *text || font != 'R'; text += !!*text) {
		unsigned char at = (unsigned char)*text;
		const char *wanted = isupper(at) ? "I" : islower(at) || at == '-' ? "B" : "R";
		if (*wanted != font)
			printf("\\f%c", font = *wanted);
		if (at)
			put_character(*text);
		if (at == '|') /* a line may break here */
			fputs("\\:", stdout);
	}
}

static void put_option(const struct option_spec *option)
{
	puts(".TP");
	if (option->id < OPTION_FORMAT)
		printf("\\fB\\-%c\\fR%s", option->id, option->name ? ", " : "");
	if (option->name) {
		put_syntax("--");
		put_syntax(option->name);
	}
	if (option_needs_argument(option))
		putchar(' ');
	put_syntax(option->argument ?: "");
	putchar('\n');
	put_line(option->help, "");
}

struct tally_error *manual_write(const char *name)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const struct command *command;
	struct synopsis synopsis = { 0 };
	TRY(command_find(name, &command));
	TRY(synopsis_read(command, &arena, &synopsis));

	fputs(".TH PERFTALLY\\-", stdout);
	for (const char *at = name; *at; at++)
		put_character((char)toupper((unsigned char)*at));
	puts(" 1 \"\" \"perftally " PERFTALLY_VERSION "\"\n.nh\n.ad l");
	printf(".SH NAME\nperftally\\-%s \\- %c", name, tolower((unsigned char)*command->summary));
	put_text(command->summary + 1);

	puts("\n.SH SYNOPSIS");
	VEC_EACH(form, &synopsis.forms) {
		printf("%s\\fBperftally %s\\fR ", form == synopsis.forms.items ? "" : ".br\n",
		       name);
		put_syntax(*form);
		putchar('\n');
	}
	puts(".SH DESCRIPTION");
	put_line(command->summary, ".");
	VEC_EACH(remark, &synopsis.remarks)
		put_line(*remark, "");

	puts(".SH OPTIONS");
	for (size_t i = 0; i < command->option_count; i++) {
		struct option_spec option = command_option(command, i);
		if (option.help)
			put_option(&option);
	}
	put_option(&(struct option_spec){ 'h', "help", NULL, "show these options" });
	if (command->more_help) {
		puts(".PP\n.nf");
		command->more_help();
		puts(".fi");
	}
	return NULL;
}
