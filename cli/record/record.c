/* perftally record: its options, and its summary's way out. */
#include <errno.h>

#include "cli/common/ranks.h"
#include "events/edit.h"
#include "host/sched.h"
#include "tools/common/tasks.h"
#include "tools/record/record.h"

enum {
	OPTION_CALL_GRAPH = OPTION_LONG_ONLY,
	OPTION_LOADS,
	OPTION_WALL,
	OPTION_FILTER,
	OPTION_DURATION,
	OPTION_LEVEL,
	OPTION_SUMMARY,

	LARGEST_STACK = 65528, /* the kernel's limit */
	MOST_RING_PAGES = 1 << 18,
	HIGHEST_LEVEL = 22,
};

static const struct option_spec options[] = {
	{ 'e', "event", "EVENTS", "sample these; otherwise cycles, or cpu-clock without a PMU" },
	{ OPTION_FILTER, "filter", "FILTER",
	  "sample the tracepoints of the last -e only where FILTER holds" },
	{ 'F', "freq", "HZ", "take this many samples a second; 'max' for the kernel's limit" },
	{ 'c', "count", "PERIOD", "take a sample every PERIOD events" },
	{ 'g', NULL, NULL, "record whole stacks, however the program was built" },
	{ OPTION_CALL_GRAPH, "call-graph", "METHOD", "record stacks by fp, dwarf[,BYTES] or lbr" },
	{ OPTION_WALL, "wall", NULL, "also record where and how long threads wait; implies -g" },
	{ 'b', "branch-any", NULL, "record the last taken branches with each sample" },
	{ 'j', "branch-filter", "KINDS", "only these branches, as in any_call,u" },
	{ 'd', "data", NULL, "record data addresses, and where the data came from" },
	{ 'W', "weight", NULL, "record latencies" },
	{ OPTION_LOADS, "loads", NULL, "sample loads, with both of those (Intel PEBS, AMD IBS)" },

	{ 'p', "pid", "LIST", "sample these running processes, by id or name" },
	{ 't', "tid", "LIST", "sample these running threads" },
	{ 'a', "all-cpus", NULL, "sample everything on all CPUs" },
	{ 'C', "cpu", "LIST", "sample everything on these CPUs; with -p or -t, only those tasks" },
	{ 'i', "no-inherit", NULL, "leave out the threads and processes that they start" },
	{ OPTION_DURATION, "duration", "SECONDS", "stop after this time, and end the command" },

	{ 'o', "output", "FILE", "write the recording to FILE, not perf.data; - for a pipe" },
	{ 'z', "compress", NULL, "compress it with zstd" },
	{ OPTION_LEVEL, "compression-level", "LEVEL", "the same, at a level from 1 to 22" },
	{ 'm', "mmap-pages", "PAGES", "the size of each CPU's buffer" },
	{ 'N', "no-buildid-cache", NULL, "do not keep the binaries for later reports" },
	{ OPTION_FORMAT, "format", "FORMAT", "text, json, csv, markdown or html" },
	{ OPTION_SUMMARY, "summary", "FILE", "write the summary to FILE, not to standard error" },
	{ 'q', "quiet", NULL, "give no summary, only warnings" },
};

struct record_job {
	struct arena arena;
	struct machine machine;
	struct event_list events;
	size_t last_events; /* where those of the last -e begin */
	struct cpus cpus;
	bool system_wide, quiet;
	struct record_request request;
	struct delivery delivery;
	struct membership member;
};

static void record_job_free(struct record_job *job)
{
	delivery_free(&job->delivery);
	event_list_free(&job->events);
	machine_free(&job->machine);
	arena_free(&job->arena);
}

static struct tally_error *parse_stacks(const char *text, struct sampling *sampling)
{
	const char *size = text_after(text, "dwarf,");
	uint64_t bytes = 0;
	sampling->stacks = text_equal(text, "fp")	       ? STACKS_FRAME_POINTERS
			   : text_equal(text, "dwarf") || size ? STACKS_DWARF
			   : text_equal(text, "lbr")	       ? STACKS_LBR
			   : text_equal(text, "auto")	       ? STACKS_AUTO
							       : STACKS_NONE;
	if (!sampling->stacks)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "unknown way to record stacks '%.40s'", text),
				    "fp, dwarf, dwarf,BYTES, lbr or auto");
	if (size && !(text_to_u64(size, 10, &bytes) && bytes && bytes <= LARGEST_STACK))
		return error_new(TALLY_ERROR_INVALID,
				 "a sample takes from 1 to %d bytes of the stack, not '%.40s'",
				 LARGEST_STACK, size);
	sampling->stack_size = (uint32_t)(bytes + 7) & ~7U;
	return NULL;
}

static struct tally_error *parse_branches(const char *text, struct sampling *sampling)
{
	/* In the order of the PERF_SAMPLE_BRANCH_ bits. */
	static const char names[][12] = { "u",	       "k",	   "hv",       "any",	"any_call",
					  "any_ret",   "ind_call", "abort_tx", "in_tx", "no_tx",
					  "cond",      "stack",	   "ind_jmp",  "call",	"no_flags",
					  "no_cycles", "save_type" };
	for (const char *name = text, *end = ","; *end; name = end + 1) {
		end = strchrnul(name, ',');
		size_t bit = 0, length = (size_t)(end - name);
		while (bit < COUNT_OF(names) && !(strlen(names[bit]) == length &&
						  strncasecmp(names[bit], name, length) == 0))
			bit++;
		if (bit == COUNT_OF(names))
			return error_advise(error_point_at(error_new(TALLY_ERROR_INVALID,
								     "unknown kind of branch"),
							   text, name, length),
					    "any, any_call, any_ret, call, ind_call, ind_jmp or "
					    "cond, and u or k");
		sampling->branches |= UINT64_C(1) << bit;
	}
	uint64_t no_kind = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS |
			   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE;
	if (!(sampling->branches & ~no_kind))
		sampling->branches |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

static struct tally_error *take_sampling(struct sampling *sampling,
					 const struct option_spec *option, const char *argument)
{
	switch (option->id) {
	case 'F':
		sampling->frequency = FREQUENCY_HIGHEST;
		return text_equal(argument, "max") ? NULL
						   : option_number(option, argument, 1, INT32_MAX,
								   &sampling->frequency);
	case 'c':
		return option_number(option, argument, 1, INT64_MAX, &sampling->period);
	case OPTION_CALL_GRAPH:
		return parse_stacks(argument, sampling);
	case 'b':
		return parse_branches("any", sampling);
	case 'j':
		return parse_branches(argument, sampling);
	default:
		if (option->id == 'g' && !sampling->stacks)
			sampling->stacks = STACKS_AUTO;
		sampling->addresses |= option->id == 'd';
		sampling->latencies |= option->id == 'W';
		sampling->wall |= option->id == OPTION_WALL;
		sampling->loads |= option->id == OPTION_LOADS;
		return NULL;
	}
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct record_job *job = state;
	struct record_request *request = &job->request;
	uint64_t number;
	switch (option->id) {
	case 'e':
		job->last_events = job->events.events.count;
		return event_list_parse(&job->events, &job->machine, argument);
	case OPTION_FILTER:
		return event_list_filter(&job->events, job->last_events, argument);
	case 'p':
	case 't':
		return target_add_tasks(&job->arena, &request->target, argument, option->id == 'p');
	case 'C':
		request->target.cpus = &job->cpus;
		return option_cpus(&job->machine, argument, &job->cpus);
	case OPTION_DURATION:
		return option_time(option, argument, SECOND, &request->duration);
	case 'o':
		request->path = argument;
		return NULL;
	case OPTION_LEVEL:
		TRY(option_number(option, argument, 1, HIGHEST_LEVEL, &number));
		request->compression = (int)number;
		return NULL;
	case 'm':
		TRY(option_number(option, argument, 1, MOST_RING_PAGES, &number));
		for (request->ring_pages = 1; request->ring_pages < number;)
			request->ring_pages *= 2;
		return NULL;
	case OPTION_FORMAT:
		return delivery_option(&job->delivery, option, argument);
	case OPTION_SUMMARY:
		job->delivery.path = argument;
		return NULL;
	default:
		job->system_wide |= option->id == 'a';
		job->quiet |= option->id == 'q';
		request->target.no_inherit |= option->id == 'i';
		request->keeps_no_binaries |= option->id == 'N';
		request->compression = request->compression ?: option->id == 'z';
		return take_sampling(&request->sampling, option, argument);
	}
}

static struct tally_error *settle(struct record_job *job)
{
	struct record_request *request = &job->request;
	const struct sampling *sampling = &request->sampling;
	struct target *target = &request->target;
	if (target->pids.count || target->tids.count)
		target->kind = TARGET_TASKS;
	else if (job->system_wide || target->cpus)
		target->kind = TARGET_CPUS;
	const struct usage_check checks[] = {
		{ target->kind == TARGET_TASKS && job->system_wide, "-p and -t cannot go with -a" },
		{ target->kind == TARGET_COMMAND && !request->argv[0],
		  "no command to record; -a samples the whole system, and -p a process" },
		{ sampling->frequency && sampling->period, "-F and -c cannot go together" },
		{ sampling->branches && sampling->stacks == STACKS_LBR,
		  "-b and -j cannot go with --call-graph lbr: both need the branch records" },
		{ text_equal(request->path, job->delivery.path),
		  "the summary cannot go where the recording does" },
	};
	return usage_check(&record_command, checks, COUNT_OF(checks));
}

static struct tally_error *join_job(struct record_job *job)
{
	TRY(membership_find(&job->member, &job->arena, 0));
	if (job->member.label && text_equal(job->request.path, "-"))
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "the ranks' recordings cannot share standard output"),
				    "-o FOLDER/ gives each a file");
	TRY(membership_own_path(&job->member, &job->arena, ".data", &job->request.path, NULL));
	return membership_deliver(&job->member, &job->arena, &job->delivery, NULL);
}

static struct tally_error *run_record(int argc, char **argv, struct ending *ending)
{
	AUTO(record_job_free) struct record_job job = { .request.path = "perf.data" };
	struct record_request *request = &job.request;
	char **operands, **words;
	TRY(options_parse(&record_command, argc, argv, take_option, &job, &operands));
	TRY_ALLOC(ARENA_NEW(&job.arena, words, (size_t)argc + 2));
	words[0] = program_invocation_name;
	memcpy(words + 1, argv, (size_t)argc * sizeof(*words));
	request->command_line = words;
	request->argv = operands;
	request->machine = &job.machine;
	request->events = &job.events;
	TRY(join_job(&job));
	TRY(settle(&job));
	TRY(delivery_open(&job.delivery, STDERR_FILENO));

	AUTO(record_result_free) struct record_result result = { 0 };
	struct tally_error *error = record_execute(*request, &job.member, &result);
	*ending = result.ending;
	TRY(error);
	if (!job.quiet)
		return delivery_send(&job.delivery, &result.summary);
	delivery_warn(&job.delivery, &result.summary, true);
	return NULL;
}

const struct command record_command = {
	.name = "record",
	.operands = "[COMMAND [ARGUMENT]...]",
	.summary = "Sample where a command, a process or the system spends its time",
	OPTIONS(options),
	.wraps_command = true,
	.run = run_record,
};
