/* What the commands share: their options, their errors and their exit statuses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "host/machine/machine.h"
#include "tools/common/endings.h"

/*
 * The one description of an option, for the parser, --help, the manual pages and completion.
 * complete_values.c says which names of an @argument get which values.
 */
struct option_spec {
	int id; /* its letter, or OPTION_LONG_ONLY and up; 0 if it is borrowed */
	const char *name;
	const char *argument; /* NULL if it takes none; as "[=NAME]" if it need not be given */
	const char *help;     /* NULL to leave it out */
};

enum {
	OPTION_FORMAT = 256,
	OPTION_LONG_ONLY,
};

/* For delivery_option(). */
#define REPORT_OPTIONS                                                                             \
	{ OPTION_FORMAT, "format", "FORMAT", "text, json, csv, markdown or html" },                \
	{                                                                                          \
		'o', "output", "FILE", "write the report to FILE"                                  \
	}

struct command {
	const char *name, *operands, *summary;
	const struct option_spec *options;
	size_t option_count;
	bool wraps_command; /* its options end at the first operand */
	/* An error ends with EXIT_OWN_FAILURE, unless @ending says otherwise. */
	struct tally_error *(*run)(int argc, char **argv, struct ending *ending);
	void (*more_help)(void);      /* prints what follows the options; or NULL */
	const struct command *lender; /* of the options that have only a name, and perhaps a help */
};

#define OPTIONS(array) .options = (array), .option_count = COUNT_OF(array)

extern const struct command annotate_command, bench_command, catalog_command, counters_command,
	diff_command, doctor_command, export_command, holders_command, kernel_command, list_command,
	loops_command, merge_command, profile_command, record_command, report_command,
	simpleperf_command, stat_command, topdown_command, tune_command;

extern const struct command *const commands[];
extern const size_t command_count;

FALLIBLE command_find(const char *name, const struct command **command);

/* With what it borrows filled in. */
struct option_spec command_option(const struct command *command, size_t index);

static inline bool option_needs_argument(const struct option_spec *option)
{
	return option->argument && strncmp(option->argument, "[=", 2) != 0;
}

typedef struct tally_error *option_handler(void *state, const struct option_spec *option,
					   const char *argument);

/* Hands each option to @handler; --help ends the process. *@operands ends with NULL. */
FALLIBLE options_parse(const struct command *command, int argc, char **argv,
		       option_handler *handler, void *state, char ***operands);

/* A whole number from @least to @most. */
FALLIBLE option_number(const struct option_spec *option, const char *argument, uint64_t least,
		       uint64_t most, uint64_t *number);

/* A time above 0, given in @unit nanoseconds and perhaps with decimals. */
FALLIBLE option_time(const struct option_spec *option, const char *argument, uint64_t unit,
		     uint64_t *nanoseconds);

/* A list of CPUs that are online. */
FALLIBLE option_cpus(struct machine *machine, const char *list, struct cpus *cpus);
FALLIBLE option_any_cpus(const char *list, struct cpus *cpus);

FALLIBLE option_descriptor(const struct option_spec *option, const char *argument, int *fd);

/* An error that points to the command's --help. */
NEVER_NULL PRINTF_LIKE(2, 3) FALLIBLE
	usage_error(const struct command *command, const char *format, ...);

struct usage_check {
	bool wrong;
	const char *why;
};

/* The usage_error() of the first that is wrong. */
FALLIBLE usage_check(const struct command *command, const struct usage_check *checks, size_t count);

/* Prints @error to standard error, and frees it. */
void error_print(struct tally_error *error);
