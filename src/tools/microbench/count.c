#include "tools/microbench/count.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/stats/spread.h"
#include "tools/bench/schedule.h"
#include "tools/microbench/generator.h"

enum {
	SHORTER_BY = 8,
	SIMULATED_INSTRUCTIONS = 4000000,
	SIMULATED_ITERATIONS = 10000, /* where the instructions are not known */
};

#define MOST_ITERATIONS 1e11L

enum length {
	SHORTER,
	LONGER,
	LENGTHS
};

struct measurement {
	const struct microbench_request *request;
	struct launcher *launcher;
	struct microbench_result *result;

	/* Each has one for each event, and then one for the CPU time. */
	struct reading *runs[LENGTHS], *readings;
	struct spread *spreads;
	size_t time; /* the place of that */
};

void microbench_result_free(struct microbench_result *result)
{
	instruments_free(&result->instruments);
	arena_free(&result->arena);
}

static const char *explain_signal(int signal, bool simulated)
{
	switch (signal) {
	case SIGILL:
		if (simulated)
			return "Valgrind lacks one of its instructions, as all of AVX-512 and SVE";
		return "this CPU lacks one of its instructions, or keeps it from programs; "
		       "/proc/cpuinfo lists the extensions";
	case SIGSEGV:
	case SIGBUS:
		return "keep addresses aligned, and within 1 MiB of where base registers start; a "
		       "privileged instruction does this too";
	case SIGFPE:
		return "a divisor became 0, or a quotient too large: set the operands in the loop";
	default:
		return NULL;
	}
}

static struct tally_error *explain_ending(const struct measurement *measurement, int status,
					  const char *said)
{
	AUTO(report_free) struct report scratch = { 0 };
	const char *name = measurement->result->program.name, *remedy = NULL;
	measurement->launcher->ending->status = exit_status_of(status);
	if (!WIFSIGNALED(status) && text_after(said, "the kernel left"))
		return error_advise(error_new(TALLY_ERROR_INVALID, "%.200s", said),
				    "set what the branch tests, with --init-regs or -p");
	if (WIFSIGNALED(status))
		remedy = explain_signal(WTERMSIG(status), measurement->request->simulates);
	struct tally_error *error =
		error_new(TALLY_ERROR_SYSTEM, "%.200s %s%s%.400s", name,
			  describe_failure(&scratch, status), *said ? ": " : "", said);
	return remedy ? error_advise(error, "%s", remedy) : error;
}

static struct tally_error *command_for(const struct loop_program *loop, uint64_t iterations,
				       struct arena *arena, char *const **argv)
{
	string_vec words = { 0 };
	TRY_ALLOC(VEC_APPEND(arena, &words, &loop->command));
	/* Of one length, so that every run starts alike. */
	const char *count =
			   arena_printf(arena, "%0*" PRIu64, loop->is_foreign ? 1 : 12, iterations),
		   *bytes = arena_printf(arena, "%" PRIu64, loop->memory);
	TRY_ALLOC(count && bytes && VEC_PUSH(arena, &words, count) &&
		  VEC_PUSH(arena, &words, loop->memory ? bytes : NULL) &&
		  VEC_PUSH(arena, &words, NULL));
	*argv = (char *const *)words.items;
	return NULL;
}

static struct tally_error *count_run(struct measurement *measurement, uint64_t iterations,
				     struct reading *readings)
{
	struct microbench_result *result = measurement->result;
	struct instruments *instruments = &result->instruments;
	struct launcher *launcher = measurement->launcher;
	AUTO(outcome_free) struct outcome outcome = { 0 };
	struct experiment experiment = { .plan = &instruments->arrangement.plan,
					 .machine = &instruments->machine,
					 .rounds = 1,
					 .run_each_pass = true };
	const char *complaint;
	TRY(command_for(&result->program, iterations, &launcher->arena, &experiment.argv));
	if (instruments->simulates)
		TRY(simulation_wrap(&instruments->simulation, experiment.argv, &experiment.argv));
	TRY(launcher_run(launcher, &experiment, &outcome, &complaint));
	if (complaint)
		return explain_ending(measurement, outcome.wait_status, complaint);
	if (instruments->simulates) {
		simulation_take(&instruments->simulation, &instruments->events, 0, readings);
		return NULL;
	}
	const struct row *row = outcome.results.rows.items;
	for (size_t i = 0; i <= measurement->time; i++) {
		readings[i] =
			i < measurement->time ? row->counts[i].reading : row->cpu_time.reading;
		/* They outlast the outcome. */
		struct reason *why = &readings[i].reason;
		TRY_ALLOC(!why->cause || (why->cause = arena_copy(&result->arena, why->cause)));
		TRY_ALLOC(!why->remedy || (why->remedy = arena_copy(&result->arena, why->remedy)));
	}
	return NULL;
}

/* The least length from 2 at which the innermost loop has @wanted iterations, or a little more. */
static uint64_t length_for(const struct reckoning *reckoning, long double wanted)
{
	uint64_t length = 2;
	while (reckoning_between(reckoning, 0, length).iterations < wanted)
		length += length / 8 + 1;
	return length;
}

/* Lengthens the run until it takes long enough, beside its start, for that to drop out. */
static struct tally_error *choose_length(struct measurement *measurement)
{
	struct microbench_result *result = measurement->result;
	const struct reckoning *reckoning = &result->program.reckoning;
	if (measurement->request->simulates) {
		result->longer = length_for(
			reckoning, reckoning->instructions ? (long double)SIMULATED_INSTRUCTIONS /
								     reckoning->instructions
							   : SIMULATED_ITERATIONS);
		return NULL;
	}
	struct reading *readings = measurement->runs[LONGER], *time = &readings[measurement->time];
	TRY(count_run(measurement, 1, readings));
	long double start = time->value, goal = MAX(measurement->request->duration, start),
		    spent = 0;
	for (long double done = 1; spent < goal;) {
		if (done > MOST_ITERATIONS)
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "%.200s takes no longer for more iterations",
						      measurement->result->program.name),
					    "a kernel takes their number as its first argument");
		result->longer = length_for(reckoning,
					    done * (spent > goal / 16 ? 1.2L * goal / spent : 16));
		TRY(count_run(measurement, result->longer, readings));
		done = reckoning_between(reckoning, 0, result->longer).iterations;
		spent = time->value - start;
	}
	return NULL;
}

static const struct reason lost_in_start = {
	"the runs differ too little, beside how much the program's start varies",
	"give more --iterations, if this is what you want to know",
};

/* No iteration counts less than nothing. A start's time varies by much of its own size. */
static bool is_lost_in_start(const struct reading *few, const struct reading *many, bool is_time)
{
	return many->value < (is_time ? 1.5L : 1) * few->value;
}

static struct tally_error *take_turn(void *owner, const struct turn *turn)
{
	struct measurement *measurement = owner;
	const struct microbench_result *result = measurement->result;
	return count_run(measurement, turn->contender == LONGER ? result->longer : result->shorter,
			 measurement->runs[turn->contender]);
}

static struct tally_error *end_round(void *owner, __attribute__((unused)) struct round_end *end)
{
	struct measurement *measurement = owner;
	for (size_t i = 0; i <= measurement->time; i++) {
		const struct reading *few = &measurement->runs[SHORTER][i],
				     *many = &measurement->runs[LONGER][i];
		struct reading both = reading_combine(few, many), *all = &measurement->readings[i];
		struct spread *spread = &measurement->spreads[i];
		*all = spread->count ? reading_combine(all, &both) : both;
		/* The difference of two lower bounds is no bound. */
		if (both.status == TALLY_PARTIAL)
			reading_demote(all, TALLY_NOT_COUNTED, both.reason);
		if (is_lost_in_start(few, many, i == measurement->time))
			reading_demote(all, TALLY_ESTIMATED, lost_in_start);
		spread_add(spread,
			   (many->value - few->value) / measurement->result->computed.iterations);
		double margin = spread->count > 1 ? spread_margin(spread) : 0;
		all->value = spread->mean;
		all->has_interval = spread->count > 1 && reading_has_value(all);
		all->low = (double)all->value - margin;
		all->high = (double)all->value + margin;
	}
	return NULL;
}

static struct tally_error *count_rounds(struct measurement *measurement)
{
	const struct microbench_request *request = measurement->request;
	struct microbench_result *result = measurement->result;
	result->longer = request->iterations;
	if (!result->longer)
		TRY(choose_length(measurement));
	result->shorter = MAX(result->longer / SHORTER_BY, 1);
	result->computed =
		reckoning_between(&result->program.reckoning, result->shorter, result->longer);
	result->rounds = request->simulates ? 1 : request->rounds;
	return schedule_run(&(struct schedule){ .most_rounds = result->rounds },
			    &(struct contenders){ LENGTHS, take_turn, end_round, measurement,
						  &measurement->launcher->ending->signal });
}

static struct tally_error *choose_events(const struct microbench_request *request,
					 struct machine *machine, struct event_list *events)
{
	VEC_EACH(list, &request->events)
		TRY(event_list_parse(events, machine, *list));
	if (request->events.count)
		return NULL;
	TRY(event_list_parse(events, machine,
			     request->simulates
				     ? "instructions:u,branch-misses:u"
				     : "cycles:u,instructions:u,branches:u,branch-misses:u"));
	for (size_t i = 0; request->builtin && i < BUILTIN_MOST_EXPECTATIONS; i++) {
		const char *event = request->builtin->expectations[i].event;
		if (!strstr(event, "cache"))
			continue;
		TRY_ALLOC(event = event_name_with(&events->arena, event, "u"));
		TRY(event_list_parse(events, machine, event));
	}
	return NULL;
}

static struct tally_error *find_program(const struct microbench_request *request,
					struct launcher *launcher, struct loop_program *loop)
{
	TRY(request->builtin   ? loop_program_of_builtin(launcher, request->builtin, loop)
	    : request->program ? loop_program_of_file(launcher, request->program, loop)
			       : loop_program_build(launcher, &request->recipe, loop));
	loop->memory = request->recipe.memory;
	/* What is expected holds only for the usual size. */
	loop->builtin = loop->memory ? NULL : request->builtin;
	return NULL;
}

static struct tally_error *measure(struct measurement *measurement)
{
	static const struct reason unsized = {
		"sysfs gives no size of the cache that the kernel is for"
	};
	const struct microbench_request *request = measurement->request;
	struct loop_program *loop = &measurement->result->program;
	struct tally_error *error =
		loop->builtin ? builtin_memory(loop->builtin, request->cpu, &loop->memory) : NULL;
	if (error && error->code == TALLY_ERROR_UNSUPPORTED && request->may_skip) {
		for (size_t i = 0; i < measurement->time; i++)
			measurement->readings[i] = reading_missing(TALLY_NOT_COUNTED, unsized);
		tally_error_free(error);
		return NULL;
	}
	TRY(error ?: instruments_plan(&measurement->result->instruments, NULL));
	bool any_left = false;
	for (size_t i = 0; i < measurement->time; i++) {
		const struct event *event =
			&measurement->result->instruments.events.events.items[i];
		any_left |= !event_is_absent(event);
		measurement->readings[i] = reading_missing(event->absence, event->why_absent);
	}
	return any_left || !request->may_skip ? count_rounds(measurement) : NULL;
}

static struct tally_error *conclude(const struct measurement *measurement)
{
	struct microbench_result *result = measurement->result;
	bool simulated = measurement->request->simulates;
	const struct reading *cycles = NULL, *instructions = NULL;
	for (size_t i = 0; i < measurement->time; i++) {
		const struct event *event = &result->instruments.events.events.items[i];
		const struct reading *reading = &measurement->readings[i];
		bool has_user =
			!(event->modifiers & MODIFIER_MODES) || event->modifiers & MODIFIER_USER;
		const char *meaning = has_user ? event->meaning : NULL;
		struct iteration_count count = { event->name, event->unit, *reading };
		/* Valgrind counts no branch that always goes one way. */
		if (!simulated || !text_equal(meaning, "branches"))
			count.expected =
				expected_of(meaning, &result->computed, result->program.builtin);
		if (reading_has_value(reading)) {
			cycles = text_equal(meaning, "cycles") ? reading : cycles;
			instructions = text_equal(meaning, "instructions") ? reading : instructions;
		}
		count.miscounts = reading == instructions && count.expected.high > 0 &&
				  !event_counts_kernel(event) &&
				  !expected_holds(&count.expected, reading);
		TRY_ALLOC(VEC_PUSH(&result->arena, &result->counts, count));
	}
	struct iteration_count time = { "time", "ns", measurement->readings[measurement->time] };
	if (!simulated && result->rounds)
		TRY_ALLOC(VEC_PUSH(&result->arena, &result->counts, time));
	if (!cycles || !instructions)
		return NULL;
	struct iteration_count ipc = { "ipc", "", reading_ratio(instructions, cycles) };
	TRY_ALLOC(VEC_PUSH(&result->arena, &result->counts, ipc));
	return NULL;
}

struct tally_error *microbench_count(const struct microbench_request *request,
				     struct launcher *launcher, struct microbench_result *result)
{
	struct measurement measurement = { request, launcher, result };
	struct instruments *instruments = &result->instruments;
	struct arena *arena = &result->arena;
	instruments->simulates = request->simulates;
	TRY(choose_events(request, &instruments->machine, &instruments->events));
	measurement.time = instruments->events.events.count;
	TRY_ALLOC(ARENA_NEW(arena, measurement.runs[SHORTER], measurement.time + 1) &&
		  ARENA_NEW(arena, measurement.runs[LONGER], measurement.time + 1) &&
		  ARENA_NEW(arena, measurement.readings, measurement.time + 1) &&
		  ARENA_NEW(arena, measurement.spreads, measurement.time + 1));
	TRY(launcher_move(launcher, request->cpu));
	TRY(find_program(request, launcher, &result->program));
	result->computed = reckoning_between(&result->program.reckoning, 1, 2);
	return measure(&measurement) ?: conclude(&measurement);
}

struct tally_error *microbench_write(const struct microbench_request *request, char *const *origin,
				     FILE *out)
{
	AUTO(microbench_free) struct microbench microbench = { 0 };
	struct recipe recipe = request->recipe;
	if (request->builtin) {
		TRY(builtin_recipe(request->builtin, recipe.arch, &microbench.arena, &recipe));
		recipe.memory = request->recipe.memory;
		if (!recipe.memory)
			TRY(builtin_memory(request->builtin, request->cpu, &recipe.memory));
	}
	TRY(microbench_make(&microbench, &recipe));
	microbench_write_program(&microbench, origin, out);
	return NULL;
}
