/* The command line of `perftally profile`, and the way out of its findings. */
#include "tools/profile/run/profile.h"

#include "cli/common/recorded.h"
#include "cli/profile/tables.h"
#include "host/sched.h"
#include "report/escape.h"
#include "tools/common/tasks.h"
#include "tools/profile/digest.h"
#include "tools/profile/run/steps.h"

enum {
	OPTION_STEPS = OPTION_LONG_ONLY,
	OPTION_SKIP,
	OPTION_ONCE,
	OPTION_DURATION,
	OPTION_IGNORE_FAILURE,
	OPTION_KEEP_ENVIRONMENT,
	OPTION_SHOW_OUTPUT,
	OPTION_REPORT,
	OPTION_COMPARE,

	USUAL_REPEATS = 3,
	MOST_REPEATS = 100000,
};

static const struct option_spec options[] = {
	{ 'p', "pid", "PIDS", "profile these running processes, by id or name" },
	{ 'a', "all-cpus", NULL, "profile the whole machine" },
	{ OPTION_DURATION, "duration", "SECONDS", "stop after this time, and end the command" },
	{ OPTION_STEPS, "steps", "LIST", "do only these steps, and those that they need" },
	{ OPTION_SKIP, "skip", "LIST", "leave these steps out" },
	{ OPTION_ONCE, "once", NULL, "run the command only once, and gather what that can give" },
	{ 'r', "repeat", "N", "run it N times for the counts (3)" },
	{ OPTION_IGNORE_FAILURE, "ignore-failure", NULL, "go on when the command fails" },
	{ OPTION_SHOW_OUTPUT, "show-output", NULL,
	  "show its output in every run, not only the first" },
	{ OPTION_KEEP_ENVIRONMENT, "keep-environment", NULL,
	  "do not have node, the JVM and Python name their code" },
	{ 'q', "quiet", NULL, "show no progress" },
	{ OPTION_REPORT, "report", NULL,
	  "run nothing, and report on the FOLDER or recording given" },
	{ OPTION_COMPARE, "compare", NULL, "run nothing, and compare two of those" },
	{ OPTION_FORMAT, "format", "FORMAT", "text, json, csv, markdown or html" },
	{ 'o', "output", "PATH",
	  "the folder (perftally-profile); with --report or --compare, the report's file" },
};

struct call {
	struct arena arena;
	struct profile_request request;
	struct delivery delivery;
	const char *output;
	const struct option_spec *measuring; /* an option that is only for that */
	bool report, compare, quiet;
	size_t most_runs;
	bool progress_shown; /* on a line that is to be taken back */
};

static void call_free(struct call *call)
{
	delivery_free(&call->delivery);
	arena_free(&call->arena);
}

static void list_steps(void)
{
	puts("\nThe steps:");
	for (size_t id = 0; id < STEP_COUNT; id++)
		printf("  %-11s %s\n", profile_steps[id].name, profile_steps[id].summary);
}

static struct tally_error *unknown_step(struct arena *arena, const char *name)
{
	string_vec names = { 0 };
	for (size_t id = 0; id < STEP_COUNT; id++)
		TRY_ALLOC(VEC_PUSH(arena, &names, profile_steps[id].name));
	struct tally_error *error = usage_error(&profile_command, "unknown step '%.40s'", name);
	const char *nearest = text_nearest(arena, name, &names);
	return nearest ? error_advise(error, "did you mean %s?", nearest) : error;
}

static struct tally_error *take_steps(struct arena *arena, const char *list, unsigned *steps)
{
	char *rest = arena_copy(arena, list);
	TRY_ALLOC(rest);
	for (const char *name; (name = strsep(&rest, ","));) {
		size_t id = 0;
		while (id < STEP_COUNT && !text_equal_any_case(name, profile_steps[id].name))
			id++;
		if (id == STEP_COUNT)
			return unknown_step(arena, name);
		*steps |= STEP_BIT(id);
	}
	return NULL;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	struct profile_request *request = &call->request;
	int id = option->id;
	if (id == 'r' || id == 'p' || id == 'a' || (id >= OPTION_STEPS && id <= OPTION_SHOW_OUTPUT))
		call->measuring = option;
	switch (id) {
	case OPTION_STEPS:
	case OPTION_SKIP:
		return take_steps(&call->arena, argument,
				  id == OPTION_STEPS ? &request->named : &request->left_out);
	case 'r':
		return option_number(option, argument, 1, MOST_REPEATS, &request->repeats);
	case 'p':
		return target_add_tasks(&call->arena, &request->target, argument, true);
	case 'a':
		request->target.kind = TARGET_CPUS;
		return NULL;
	case OPTION_DURATION:
		return option_time(option, argument, SECOND, &request->duration);
	case 'o':
		call->output = argument;
		return NULL;
	case OPTION_FORMAT:
		return delivery_option(&call->delivery, option, argument);
	default:
		request->once |= id == OPTION_ONCE;
		request->ignore_failure |= id == OPTION_IGNORE_FAILURE;
		request->keeps_environment |= id == OPTION_KEEP_ENVIRONMENT;
		request->show_output |= id == OPTION_SHOW_OUTPUT;
		call->quiet |= id == 'q';
		call->report |= id == OPTION_REPORT;
		call->compare |= id == OPTION_COMPARE;
		return NULL;
	}
}

/* Folders are no command, so options may follow them. */
static struct tally_error *parse(struct call *call, int argc, char **argv, char ***operands)
{
	struct command command = profile_command;
	TRY(options_parse(&command, argc, argv, take_option, call, operands));
	if (call->report || call->compare) {
		command.wraps_command = false;
		TRY(options_parse(&command, argc, argv, take_option, call, operands));
		if (call->measuring)
			return usage_error(
				&command,
				"--%s cannot go with --report or --compare, which run nothing",
				call->measuring->name);
	}
	size_t count = (size_t)(argv + argc - *operands);
	bool measures = !call->report && !call->compare;
	struct profile_request *request = &call->request;
	bool has_both = request->target.pids.count && request->target.kind == TARGET_CPUS;
	if (request->target.pids.count)
		request->target.kind = TARGET_TASKS;
	bool runs_already = request->target.kind != TARGET_COMMAND;
	request->once |= runs_already || request->duration;
	const struct usage_check checks[] = {
		{ has_both, "-p cannot go with -a" },
		{ call->report && call->compare, "--report and --compare cannot go together" },
		{ call->report && count > 1,
		  "--report takes one folder or recording; --compare takes two" },
		{ call->compare && count != 2, "--compare takes two folders or recordings" },
		{ measures && !count && !runs_already,
		  "no command to profile; -p profiles a process, and -a the whole machine" },
		{ request->once && request->repeats > 1,
		  "-r cannot go with --once, --duration, -p or -a" },
		{ measures && text_equal(call->output, "-"),
		  "-o names a folder; the findings go to standard output anyway" },
	};
	return usage_check(&command, checks, COUNT_OF(checks));
}

static struct tally_error *save_findings(const struct diagnosis *diagnosis, const char *name,
					 enum format format)
{
	AUTO(report_free) struct report report = { 0 };
	TRY(profile_report(diagnosis, format, &report));
	return folder_save(diagnosis->folder, name, &report, format);
}

/* Of the first of @sides; or of both, for --compare. */
static struct tally_error *send_findings(struct call *call, const struct diagnosis *sides,
					 struct ending *ending)
{
	AUTO(report_free) struct report report = { 0 };
	for (int i = 0; i <= call->compare; i++) {
		folder_claim(sides[i].folder);
		if (sides[i].is_damaged && !ending->status)
			ending->status = EXIT_DAMAGED;
	}
	TRY(call->compare ? profile_compare(sides, &report)
			  : profile_report(sides, call->delivery.format, &report));
	return delivery_send(&call->delivery, &report);
}

static void announce_window(const struct profile_request *request)
{
	const int_vec *pids = &request->target.pids;
	if (pids->count == 1)
		fprintf(stderr, "process %d", pids->items[0]);
	else if (pids->count)
		fprintf(stderr, "%zu processes", pids->count);
	else
		fputs("the whole machine", stderr);
	if (request->duration)
		fprintf(stderr, " for %g s.", (double)request->duration / SECOND);
	else
		fputs(request->argv[0] ? " while the command runs." : " until Ctrl-C.", stderr);
}

static void announce_runs(struct call *call, size_t most_runs)
{
	escape_write(text_shorten(&call->arena, call->request.argv[0], 60) ?: "", ESCAPE_TERMINAL,
		     stderr);
	fprintf(stderr, " in %s%zu run%s.", most_runs > 1 ? "at most " : "", most_runs,
		plural(most_runs));
	if (most_runs > 1 && !call->request.show_output)
		fputs(" Only the first one's output is shown.", stderr);
}

static void announce(void *state, size_t most_runs, const string_vec *impossible)
{
	struct call *call = state;
	call->most_runs = most_runs;
	fputs("Profiling ", stderr);
	if (call->request.target.kind == TARGET_COMMAND)
		announce_runs(call, most_runs);
	else
		announce_window(&call->request);
	if (impossible->count)
		fprintf(stderr, "\nNot possible here: %s.",
			text_list(&call->arena, impossible, STEP_COUNT) ?: "some steps");
	fputc('\n', stderr);
}

static void clear_progress(const struct call *call)
{
	if (call->progress_shown)
		fputs("\r\033[K", stderr);
}

static void show_progress(void *state, enum step_id step, size_t run, bool output_is_shown)
{
	struct call *call = state;
	clear_progress(call);
	call->progress_shown =
		!output_is_shown && isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
	fprintf(stderr, "[%zu/%zu] %s: %s%s", run, call->most_runs, profile_steps[step].name,
		profile_steps[step].summary, call->progress_shown ? "" : "\n");
}

static void point_to_page(struct arena *arena, const char *folder)
{
	fputs("\nThe page with everything: ", stderr);
	escape_write(folder_file(arena, folder, FOLDER_PAGE) ?: FOLDER_PAGE, ESCAPE_TERMINAL,
		     stderr);
	fputc('\n', stderr);
	if (geteuid() == 0 && getenv("SUDO_USER"))
		fputs("Only root can open that folder; 'sudo chown -R \"$USER\"' makes it yours.\n",
		      stderr);
}

/* Of a profile that has just been made. */
static struct tally_error *publish(struct call *call, const char *folder, struct ending *ending)
{
	struct diagnosis diagnosis;
	TRY(diagnosis_make(&diagnosis, &call->arena, folder));
	struct tally_error *unsaved =
		save_findings(&diagnosis, FOLDER_FINDINGS, FORMAT_JSON)
			?: save_findings(&diagnosis, FOLDER_PAGE, FORMAT_HTML);
	if (!call->quiet)
		fputc('\n', stderr);
	struct tally_error *error = send_findings(call, &diagnosis, ending);
	if (!unsaved && !call->quiet)
		point_to_page(&call->arena, folder);
	return error_first(error, unsaved);
}

static struct tally_error *measure(struct call *call, struct ending *ending)
{
	struct profile_request *request = &call->request;
	request->repeats = request->repeats ?: request->once ? 1 : USUAL_REPEATS;
	request->output_is_taken = call->delivery.format != FORMAT_TEXT;
	TRY(membership_find(&request->member, &call->arena, 0));
	if (request->member.label) {
		/* Lines of progress from every rank would run into each other. */
		call->quiet = true;
		call->delivery.member = &request->member;
	}
	if (!call->quiet)
		request->listener = (struct profile_listener){ announce, show_progress, call };

	AUTO(profile_result_free) struct profile_result result = { 0 };
	struct tally_error *error = profile_run(request, &result);
	clear_progress(call);
	*ending = result.ending;
	return result.has_results ? error_first(error, publish(call, result.folder.path, ending))
				  : error;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	static const char usual_folder[] = "perftally-profile";
	AUTO(call_free) struct call call = { 0 };
	char **operands;
	TRY(parse(&call, argc, argv, &operands));
	bool measures = !call.report && !call.compare;
	call.delivery.path = measures ? NULL : call.output;
	TRY(delivery_open(&call.delivery, STDOUT_FILENO));
	if (measures) {
		call.request.argv = operands;
		call.request.folder = call.output ?: usual_folder;
		return measure(&call, ending);
	}
	struct diagnosis sides[2];
	for (int i = 0; i <= call.compare; i++)
		TRY(digest_diagnose(&sides[i], &call.arena, operands[i] ?: usual_folder));
	return send_findings(&call, sides, ending);
}

const struct command profile_command = {
	"profile",
	"[--] [COMMAND [ARGUMENT]...]",
	"Find out why a command or a process is slow, and say what to try",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
	.more_help = list_steps,
};
