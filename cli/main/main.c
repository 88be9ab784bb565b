#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/ranks.h"
#include "cli/compat/perf.h"
#include "cli/compat/perf_version.h"
#include "cli/main/complete.h"
#include "cli/main/manual.h"
#include "host/process/supervisor.h"
#include "host/rank.h"
#include "host/storage/claims.h"
#include "report/escape.h"

const struct command *const commands[] = {
	&stat_command,	  &bench_command,    &topdown_command, &profile_command,    &record_command,
	&report_command,  &annotate_command, &loops_command,   &diff_command,	    &list_command,
	&catalog_command, &counters_command, &holders_command, &doctor_command,	    &tune_command,
	&kernel_command,  &merge_command,    &export_command,  &simpleperf_command,
};

const size_t command_count = COUNT_OF(commands);

void error_print(struct tally_error *error)
{
	char buffer[BUFSIZ];
	setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
	fputs("perftally: ", stderr);
	struct rank rank = host_rank();
	if (rank_has_peers(&rank))
		fprintf(stderr, "rank %u: ", rank.index);
	escape_write(error->cause, ESCAPE_LINES, stderr);
	if (error->remedy) {
		fputs("\n      try: ", stderr);
		escape_write(error->remedy, ESCAPE_TERMINAL, stderr);
	}
	fputc('\n', stderr);
	fflush(stderr);
	setvbuf(stderr, NULL, _IONBF, 0);
	tally_error_free(error);
}

static void show_commands(FILE *out)
{
	fputs("usage: perftally COMMAND [OPTION]...\n\nHardware counters you can trust.\n\n", out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'perftally COMMAND --help' shows a command's options.\n", out);
}

struct tally_error *command_find(const char *name, const struct command **command)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec names = { 0 };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		*command = commands[i];
		if (text_equal(name, commands[i]->name))
			return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		TRY_ALLOC(VEC_PUSH(&scratch, &names, commands[i]->name));
	struct tally_error *error = error_new(TALLY_ERROR_INVALID, "unknown command '%.80s'", name);
	const char *nearest = text_nearest(&scratch, name, &names);
	return nearest ? error_advise(error, "did you mean %s?", nearest)
		       : error_advise(error, "perftally --help");
}

static struct tally_error *run_named(const char *name, int argc, char **argv, struct ending *ending)
{
	const struct command *command;
	TRY(command_find(name, &command));
	if (command == &stat_command && perf_is_asked_for(argc, argv))
		return perf_stat(argc, argv, ending);
	return command->run(argc, argv, ending);
}

/* Scripts ask perf for its version to know its layouts. */
static struct tally_error *show_version(void)
{
	const struct perf_version *version;
	if (!text_equal(program_invocation_short_name, "perf")) {
		puts("perftally " PERFTALLY_VERSION);
		return NULL;
	}
	TRY(perf_version_find(&version));
	printf("perf version %s.0-perftally-" PERFTALLY_VERSION "\n", version->name);
	return NULL;
}

static struct tally_error *dispatch(int argc, char **argv, struct ending *ending)
{
	if (text_equal(program_invocation_short_name, "simpleperf"))
		return simpleperf_command.run(argc, argv, ending);
	if (argc < 2) {
		show_commands(stderr);
		ending->status = EXIT_OWN_FAILURE;
		return NULL;
	}
	bool help = text_equal(argv[1], "--help") || text_equal(argv[1], "-h") ||
		    text_equal(argv[1], "help");
	if (help && argc > 2)
		return run_named(argv[2], 2, (char *[]){ argv[2], (char[]){ "--help" }, NULL },
				 ending);
	if (help)
		show_commands(stdout);
	else if (text_equal(argv[1], "--version") || text_equal(argv[1], "-v") ||
		 text_equal(argv[1], "version"))
		TRY(show_version());
	else if (text_equal(argv[1], "--complete"))
		TRY(complete(argv + 2));
	else if (text_equal(argv[1], "--manual") && argc == 3)
		TRY(manual_write(argv[2]));
	else
		return run_named(argv[1], argc - 1, argv + 1, ending);
	return fflush(stdout) ? error_system(errno, "cannot write to standard output") : NULL;
}

int main(int argc, char **argv)
{
	host_guard_standard_streams();
	claims_start();
	struct ending ending = { 0 };
	struct tally_error *error = dispatch(argc, argv, &ending);
	/* A reader that has had enough, such as head, is no fault to report. */
	if (error && error->system_error == EPIPE) {
		tally_error_free(error);
		ending.status = EXIT_SIGNALLED + SIGPIPE;
	} else if (error) {
		error_print(error);
		ending.status = ending.status ?: EXIT_OWN_FAILURE;
	}
	if (ending.signal) {
		await_other_ranks();
		host_die_of(ending.signal);
	}
	return ending.status;
}

#ifdef __SANITIZE_ADDRESS__
/* With glibc 2.36 it can misjudge a loaded library's thread-local storage, and then crashes. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "intercept_tls_get_addr=0";
}
#endif
