/* The command line of `perftally profile`, and the way out of its findings. */
#include "cli/profile/profile.h"

#include "cli/common/delivery.h"
#include "cli/common/recorded.h"
#include "cli/profile/tables.h"
#include "report/escape.h"

enum {
	OPTION_STEPS = OPTION_LONG_ONLY,
	OPTION_SKIP,
	OPTION_ONCE,
	OPTION_IGNORE_FAILURE,
	OPTION_SHOW_OUTPUT,
	OPTION_REPORT,
	OPTION_COMPARE,

	USUAL_REPEATS = 3,
	MOST_REPEATS = 100000,
};

static const struct option_spec options[] = {
	{ OPTION_STEPS, "steps", "LIST", "do only these steps, and those that they need" },
	{ OPTION_SKIP, "skip", "LIST", "leave these steps out" },
	{ OPTION_ONCE, "once", NULL, "run the command only once, and gather what that can give" },
	{ 'r', "repeat", "N", "run it N times for the counts (3)" },
	{ OPTION_IGNORE_FAILURE, "ignore-failure", NULL, "go on when the command fails" },
	{ OPTION_SHOW_OUTPUT, "show-output", NULL,
	  "show its output in every run, not only the first" },
	{ 'q', "quiet", NULL, "show no progress" },
	{ OPTION_REPORT, "report", NULL, "run nothing, and report again on the FOLDER given" },
	{ OPTION_COMPARE, "compare", NULL, "run nothing, and compare the two FOLDERs given" },
	{ OPTION_FORMAT, "format", "FORMAT", "text, json, csv, markdown or html" },
	{ 'o', "output", "PATH",
	  "the folder (perftally-profile); with --report or --compare, the report's file" },
};

struct request {
	struct profile_job job;
	struct delivery delivery;
	const char *output;
	const struct option_spec *measuring; /* an option that is only for that */
	bool report, compare;
};

static void request_free(struct request *request)
{
	profile_job_free(&request->job);
	delivery_free(&request->delivery);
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
	struct request *request = state;
	struct profile_job *job = &request->job;
	int id = option->id;
	if (id == 'r' || (id >= OPTION_STEPS && id <= OPTION_SHOW_OUTPUT))
		request->measuring = option;
	switch (id) {
	case OPTION_STEPS:
	case OPTION_SKIP:
		return take_steps(&job->arena, argument,
				  id == OPTION_STEPS ? &job->named : &job->left_out);
	case 'r':
		return option_number(option, argument, 1, MOST_REPEATS, &job->repeats);
	case 'o':
		request->output = argument;
		return NULL;
	case OPTION_FORMAT:
		return delivery_option(&request->delivery, option, argument);
	default:
		job->once |= id == OPTION_ONCE;
		job->ignore_failure |= id == OPTION_IGNORE_FAILURE;
		job->show_output |= id == OPTION_SHOW_OUTPUT;
		job->quiet |= id == 'q';
		request->report |= id == OPTION_REPORT;
		request->compare |= id == OPTION_COMPARE;
		return NULL;
	}
}

/* Folders are no command, so options may follow them. */
static struct tally_error *parse(struct request *request, int argc, char **argv, char ***operands)
{
	struct command command = profile_command;
	TRY(options_parse(&command, argc, argv, take_option, request, operands));
	if (request->report || request->compare) {
		command.wraps_command = false;
		TRY(options_parse(&command, argc, argv, take_option, request, operands));
		if (request->measuring)
			return usage_error(
				&command,
				"--%s cannot go with --report or --compare, which run nothing",
				request->measuring->name);
	}
	size_t count = (size_t)(argv + argc - *operands);
	bool measures = !request->report && !request->compare;
	const struct usage_check checks[] = {
		{ request->report && request->compare,
		  "--report and --compare cannot go together" },
		{ request->report && count > 1, "--report takes one folder; --compare takes two" },
		{ request->compare && count != 2, "--compare takes two folders" },
		{ measures && !count, "no command to profile" },
		{ request->job.once && request->job.repeats > 1, "--once cannot go with -r" },
		{ measures && text_equal(request->output, "-"),
		  "-o names a folder; the findings go to standard output anyway" },
	};
	return usage_check(&command, checks, COUNT_OF(checks));
}

static struct tally_error *save_findings(const struct diagnosis *diagnosis, const char *name,
					 enum format format)
{
	AUTO(report_free) struct report report = { 0 };
	TRY(profile_report(diagnosis, format, &report));
	return folder_save(diagnosis->folder, name, &report, (struct style){ format });
}

/* Of the first of @sides, or of both if there are two. */
static struct tally_error *send_findings(struct delivery *delivery,
					 const struct diagnosis *const sides[2],
					 struct ending *ending)
{
	AUTO(report_free) struct report report = { 0 };
	for (int i = 0; i < 2 && sides[i]; i++) {
		folder_claim(sides[i]->folder);
		if (sides[i]->saved.damage.count && !ending->status)
			ending->status = EXIT_DAMAGED;
	}
	TRY(sides[1] ? profile_compare(sides, &report)
		     : profile_report(sides[0], delivery->format, &report));
	return delivery_send(delivery, &report);
}

static struct tally_error *join_job(struct request *request)
{
	struct profile_job *job = &request->job;
	TRY(membership_find(&job->member, &job->arena, 0));
	if (text_equal(launcher_in((const char *const *)job->argv), "srun"))
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "Slurm's daemons start the tasks of srun, so none of "
					      "them would be measured"),
				    "srun perftally profile --once -o FOLDER/ -- PROGRAM");
	if (!job->member.label)
		return NULL;
	if (!job->once)
		return error_advise(membership_refuse_rerun("profile"),
				    "add --once; or profile the launcher, which can be run again: "
				    "perftally profile -- mpirun ...");
	/* Lines of progress from every rank would run into each other. */
	job->quiet = true;
	request->delivery.member = &job->member;
	return membership_own_folder(&job->member, &job->arena, &job->path);
}

static struct tally_error *measure(struct request *request, struct ending *ending)
{
	struct profile_job *job = &request->job;
	TRY(join_job(request));
	job->repeats = job->repeats ?: job->once ? 1 : USUAL_REPEATS;
	job->output_is_taken = request->delivery.format != FORMAT_TEXT;
	struct tally_error *error = profile_measure(job);
	*ending = job->ending;
	if (!job->yielded)
		return error;
	const struct diagnosis *sides[2] = { 0 };
	struct tally_error *unread = diagnosis_make(&job->arena, job->path, &sides[0]);
	if (unread)
		return error_first(error, unread);
	struct tally_error *unsaved = save_findings(sides[0], FOLDER_FINDINGS, FORMAT_JSON)
					      ?: save_findings(sides[0], FOLDER_PAGE, FORMAT_HTML);
	if (!job->quiet)
		fputc('\n', stderr);
	error = error_first(error, send_findings(&request->delivery, sides, ending));
	if (!unsaved && !job->quiet) {
		fputs("\nThe page with everything: ", stderr);
		escape_write(folder_file(&job->arena, job->path, FOLDER_PAGE) ?: FOLDER_PAGE,
			     ESCAPE_TERMINAL, stderr);
		fputc('\n', stderr);
		if (geteuid() == 0 && getenv("SUDO_USER"))
			fputs("Only root can open that folder; 'sudo chown -R \"$USER\"' makes it "
			      "yours.\n",
			      stderr);
	}
	return error_first(error, unsaved);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	static const char usual_folder[] = "perftally-profile";
	AUTO(request_free) struct request request = { 0 };
	char **operands;
	TRY(parse(&request, argc, argv, &operands));
	bool measures = !request.report && !request.compare;
	request.delivery.path = measures ? NULL : request.output;
	TRY(delivery_open(&request.delivery, STDOUT_FILENO));
	if (!measures) {
		const struct diagnosis *sides[2] = { 0 };
		for (int i = 0; i <= request.compare; i++)
			TRY(diagnosis_make(&request.job.arena, operands[i] ?: usual_folder,
					   &sides[i]));
		return send_findings(&request.delivery, sides, ending);
	}
	request.job.argv = operands;
	request.job.path = request.output ?: usual_folder;
	return measure(&request, ending);
}

const struct command profile_command = {
	"profile",
	"[--] COMMAND [ARGUMENT]...",
	"Find out why a command is slow, and say what to try",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
	.more_help = list_steps,
};
