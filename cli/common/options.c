#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/common/command.h"

enum {
	OPTIONS_MAX = 128,
	HELP_COLUMN = 28,
};

struct tally_error *usage_error(const struct command *command, const char *format, ...)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	va_list arguments;
	va_start(arguments, format);
	const char *cause = arena_vprintf(&scratch, format, arguments);
	va_end(arguments);
	TRY_ALLOC(cause);
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s", cause), "perftally %s --help",
			    command->name);
}

struct tally_error *usage_check(const struct command *command, const struct usage_check *checks,
				size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (checks[i].wrong)
			return usage_error(command, "%s", checks[i].why);
	return NULL;
}

struct option_spec command_option(const struct command *command, size_t index)
{
	const struct option_spec *own = &command->options[index];
	struct option_spec option = *own;
	for (size_t i = 0; !option.id && i < command->lender->option_count; i++)
		if (text_equal(command->lender->options[i].name, own->name))
			option = command->lender->options[i];
	option.help = own->help ?: option.help;
	return option;
}

_Noreturn static void show_help(const struct command *command)
{
	printf("usage: perftally %s [OPTION]... %s\n\n%s.\n\n", command->name, command->operands,
	       command->summary);
	for (size_t i = 0; i < command->option_count; i++) {
		const struct option_spec *option = &command->options[i];
		if (!option->help)
			continue;
		int width = option->id < OPTION_FORMAT
				    ? printf("  -%c%c", option->id, option->name ? ',' : ' ')
				    : printf("     ");
		const char *argument = option->argument ?: "";
		width += printf("%s%s%s%s", option->name ? " --" : "", option->name ?: "",
				text_after(argument, "[=") || !*argument ? "" : " ", argument);
		printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", option->help);
	}
	if (command->more_help)
		command->more_help();
	exit(fflush(stdout) ? EXIT_OWN_FAILURE : 0);
}

static const struct option_spec *find_option(const struct command *command, int id)
{
	for (size_t i = 0; i < command->option_count; i++)
		if (command->options[i].id == id)
			return &command->options[i];
	return NULL;
}

static struct tally_error *refuse_option(const struct command *command, const char *typed,
					 bool lacks_argument)
{
	const struct option_spec *option = find_option(command, optopt);
	if (lacks_argument)
		return usage_error(command, "%s needs a value: %s", typed, option->argument);
	if (option || optopt == 'h')
		return usage_error(command, "--%s takes no value", option ? option->name : "help");
	if (optopt)
		return usage_error(command, "unknown option -%c", optopt);

	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec names = { 0 }, begun = { 0 };
	const char *name = arena_copy_n(&scratch, typed, strcspn(typed, "="));
	TRY_ALLOC(name);
	for (size_t i = 0; i < command->option_count; i++) {
		if (!command->options[i].name)
			continue;
		const char *known = arena_printf(&scratch, "--%s", command->options[i].name);
		TRY_ALLOC(known && VEC_PUSH(&scratch, &names, known));
		if (strncmp(known, name, strlen(name)) == 0)
			TRY_ALLOC(VEC_PUSH(&scratch, &begun, known));
	}
	if (begun.count > 1) {
		const char *choices = text_list(&scratch, &begun, OPTIONS_MAX);
		TRY_ALLOC(choices);
		return usage_error(command, "%s is short for %s", name, choices);
	}
	const char *nearest = text_nearest(&scratch, name, &names);
	struct tally_error *error = usage_error(command, "unknown option %.80s", name);
	return nearest ? error_advise(error, "did you mean %s?", nearest) : error;
}

struct tally_error *options_parse(const struct command *command, int argc, char **argv,
				  option_handler *handler, void *state, char ***operands)
{
	char letters[2 * OPTIONS_MAX + 4] = "+:h", *letter = letters + 3;
	struct option words[OPTIONS_MAX + 2], *word = words;
	for (size_t i = 0; i < command->option_count && i < OPTIONS_MAX; i++) {
		const struct option_spec *option = &command->options[i];
		if (option->id < OPTION_FORMAT)
			*letter++ = (char)option->id;
		if (option->id < OPTION_FORMAT && option->argument)
			*letter++ = ':';
		if (option->name)
			*word++ = (struct option){ option->name,
						   option_needs_argument(option) ? required_argument
						   : option->argument		 ? optional_argument
										 : no_argument,
						   NULL, option->id };
	}
	word[0] = (struct option){ "help", no_argument, NULL, 'h' };
	word[1] = (struct option){ 0 };

	optind = 0;
	for (int id, index = -1;
	     (id = getopt_long(argc, argv, letters + !command->wraps_command, words, &index)) != -1;
	     index = -1) {
		if (id == 'h')
			show_help(command);
		if (id == '?' || id == ':')
			return refuse_option(command, argv[optind - 1], id == ':');
		/* Several options can share an id, and a message must name the one typed. */
		const struct option_spec *option = find_option(command, id);
		while (index >= 0 && option->name != words[index].name)
			option++;
		TRY(handler(state, option, optarg));
	}
	*operands = argv + optind;
	return NULL;
}

struct tally_error *option_number(const struct option_spec *option, const char *argument,
				  uint64_t least, uint64_t most, uint64_t *number)
{
	if (text_to_u64(argument, 10, number) && *number >= least && *number <= most)
		return NULL;
	return error_new(TALLY_ERROR_INVALID,
			 "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%.40s'",
			 option->name, least, most, argument);
}

struct tally_error *option_time(const struct option_spec *option, const char *argument,
				uint64_t unit, uint64_t *nanoseconds)
{
	char *end;
	double time = strtod(argument, &end) * (double)unit;
	if (!*end && time >= 1000 && time < 1e18) {
		*nanoseconds = (uint64_t)(time + 0.5);
		return NULL;
	}
	return error_new(
		TALLY_ERROR_INVALID,
		"--%s takes a number of %sseconds above 0, such as 100 or 0.5, not '%.40s'",
		option->name, unit < 1000000000 ? "milli" : "", argument);
}

struct tally_error *option_descriptor(const struct option_spec *option, const char *argument,
				      int *fd)
{
	uint64_t number;
	TRY(option_number(option, argument, 1, INT32_MAX, &number));
	*fd = (int)number;
	return NULL;
}

struct tally_error *option_any_cpus(const char *list, struct cpus *cpus)
{
	if (!cpus_parse(list, cpus) || !cpus_count(cpus))
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "'%.80s' is no list of CPUs", list),
			"write it as 0,2-5");
	return NULL;
}

struct tally_error *option_cpus(struct machine *machine, const char *list, struct cpus *cpus)
{
	TRY(option_any_cpus(list, cpus));
	const struct cpus *online = machine_online(machine);
	TRY(machine_check(machine, NULL));
	CPU_EACH(cpu, cpus)
		if (!cpus_has(online, cpu))
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "CPU %d is offline, or does not exist", cpu),
					    "the online CPUs are %s",
					    cpus_format(&machine->arena, online) ?: "unknown");
	return NULL;
}
