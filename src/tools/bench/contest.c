#include "tools/bench/contest.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/stats/random.h"
#include "count/engine/job.h"
#include "host/storage/claims.h"
#include "tools/bench/saved.h"
#include "tools/common/endings.h"

static struct tally_error *failure(struct contest *contest, const char *what, const char *line,
				   int status, const char *output)
{
	contest->command_failed = true;
	const char *signal = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) ?: "NAL" : NULL;
	struct tally_error *error =
		signal ? error_new(TALLY_ERROR_SYSTEM, "%s '%.200s' was killed by SIG%s", what,
				   line, signal)
		       : error_new(TALLY_ERROR_SYSTEM, "%s '%.200s' exited with status %d", what,
				   line, WEXITSTATUS(status));
	int length = (int)strlen(output);
	while (length && output[length - 1] == '\n')
		length--;
	if (contest->counting)
		error = error_reword(error, "%s in round %zu", error->cause,
				     contest->trials->rounds.count + 1);
	return length ? error_reword(error, "%s. Its last output:\n%.*s", error->cause, length,
				     output)
		      : error;
}

static struct tally_error *run_hook(struct contest *contest, size_t contender, enum hook hook)
{
	static const char names[HOOKS][24] = { "the setup command", "the prepare command",
					       "the conclude command", "the cleanup command" };
	char *const *argv = contest->lineup.entries[contender].hooks[hook];
	if (!argv || (contest->interrupted_by && hook != HOOK_CLEANUP))
		return NULL;
	AUTO(job_free) struct job job = { 0 };
	int status;
	TRY(job_run(&job, contest->supervisor, argv, -1, &status));
	contest->interrupted_by = contest->interrupted_by ?: job.interrupted_by;
	while (argv[1])
		argv++;
	return status && !job.interrupted_by ? failure(contest, names[hook], *argv, status, "")
					     : NULL;
}

static struct tally_error *clean_up(struct contest *contest)
{
	size_t set_up = contest->set_up;
	contest->set_up = SIZE_MAX;
	if (set_up == SIZE_MAX)
		return NULL;
	if (contest->lineup.setups_differ)
		return run_hook(contest, set_up, HOOK_CLEANUP);
	for (size_t i = 0; i < contest->trials->contenders.count; i++)
		if (!i || !lineup_hooks_are_same(&contest->lineup, HOOK_CLEANUP, i, i - 1))
			TRY(run_hook(contest, i, HOOK_CLEANUP));
	return NULL;
}

/* Setups that differ may undo each other, as two builds of one program do. */
static struct tally_error *set_up(struct contest *contest, size_t contender)
{
	if (contest->set_up == contender ||
	    (contest->set_up != SIZE_MAX && !contest->lineup.setups_differ))
		return NULL;
	TRY(clean_up(contest));
	contest->set_up = contender;
	return run_hook(contest, contender, HOOK_SETUP);
}

/* Of any but a formula. */
static struct tally_error *read_gauge(const struct contest *contest, size_t contender,
				      size_t metric, struct reading *reading)
{
	const struct trials *trials = contest->trials;
	const struct gauge *gauge = &contest->gauges.all.items[metric];
	const char *name = trials->metrics.items[metric].name;
	if (gauge->kind == GAUGE_EVENT) {
		*reading = contest->counts[gauge->index];
	} else if (gauge->kind == GAUGE_FILE) {
		AUTO(arena_free) struct arena scratch = { 0 };
		struct stat file;
		const char *path = lineup_fill_in(
			&scratch, trials, &trials->contenders.items[contender], gauge->path);
		TRY_ALLOC(path);
		if (stat(path, &file))
			return error_system(errno, "%s: cannot find the size of %.200s", name,
					    path);
		*reading = reading_exact(file.st_size);
	} else if (*gauge->tap->misfit) {
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%s: the pattern matched '%s', which is no plain number", name,
				  gauge->tap->misfit),
			"put just the number in the pattern's first brackets, as in 'took "
			"([0-9.]+) ms'");
	} else {
		*reading = reading_exact(gauge->tap->total);
	}
	return NULL;
}

static int pass_of(const struct contest *contest, size_t event)
{
	return contest->request->simulate ? 0 : MAX(contest->plan->pass_of[event], 0);
}

static struct tally_error *compute_formulas(const struct contest *contest, struct arena *arena,
					    struct metric_result **results)
{
	const struct plan *plan = contest->plan;
	bool simulated = contest->request->simulate;
	struct work_check work = { 0 };
	work_check_add(&work, plan, contest->least_work, contest->most_work);
	struct binding_inputs inputs = { contest->counts, simulated ? NULL : plan->pass_of,
					 work_is_same(&work) ? PASSES_ALIKE : PASSES_UNLIKE };
	if (!simulated)
		TRY(kinds_compare(plan, contest->by_kind, work.tolerance, arena, &inputs));
	return binding_compute(&contest->gauges.binding, &inputs, arena, results);
}

/* Keeps the counts that belong to this pass. */
static void take_counts(struct contest *contest, int pass, const struct series_run *run)
{
	static const struct reason outlived = { .cause = "a command left processes running, and "
							 "what they went on to do is not counted" };
	const struct event_list *list = &contest->gauges.instruments.events;
	for (size_t i = 0; i < list->events.count; i++) {
		if (pass_of(contest, i) != pass)
			continue;
		if (!contest->request->simulate)
			contest->counts[i] = run->results.rows.items[0].counts[i].reading;
		if (run->left_processes && list->events.items[i].usage != USAGE_WALL_TIME)
			reading_demote(&contest->counts[i], TALLY_PARTIAL, outlived);
	}
	contest->least_work = pass ? MIN(contest->least_work, run->work) : run->work;
	contest->most_work = pass ? MAX(contest->most_work, run->work) : run->work;
	contest->by_kind[pass] = run->by_kind;
}

/* Takes the metrics that belong to this run of the round. The last pass has the formulas. */
static struct tally_error *take_values(struct contest *contest, size_t contender, size_t phase,
				       int pass, const struct series_run *run)
{
	struct instruments *instruments = &contest->gauges.instruments;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct metric_result *computed = NULL;
	if (instruments->simulates)
		simulation_take(&instruments->simulation, &instruments->events, run->wait_status,
				contest->counts);
	if (!phase)
		take_counts(contest, pass, run);
	for (size_t i = 0; i < contest->trials->metrics.count; i++) {
		const struct gauge *gauge = &contest->gauges.all.items[i];
		int own_pass = gauge->kind == GAUGE_EVENT     ? pass_of(contest, gauge->index)
			       : gauge->kind == GAUGE_FORMULA ? (int)contest->plan->passes - 1
							      : 0;
		if (gauge->phase != phase || pass != own_pass)
			continue;
		struct reading reading;
		if (gauge->kind == GAUGE_FORMULA) {
			if (!computed)
				TRY(compute_formulas(contest, &scratch, &computed));
			reading = computed[gauge->index].reading;
		} else {
			TRY(read_gauge(contest, contender, i, &reading));
		}
		struct measure *metric = &contest->trials->metrics.items[i];
		contest->round[contender].values[i] =
			reading_has_value(&reading) ? (double)reading.value : NAN;
		if (contest->counting && reading.status != TALLY_EXACT)
			metric->only_approximate =
				reading.only_approximate &&
				(metric->status == TALLY_EXACT || metric->only_approximate);
		if (contest->counting && reading.status > metric->status) {
			metric->status = reading.status;
			metric->reason = reading.reason;
		}
	}
	return NULL;
}

/* A run empties the file for its output, and so should not be tried if it cannot start. */
static struct tally_error *check_program(struct contest *contest, size_t contender, size_t phase)
{
	if (contest->request->series.output != OUTPUT_TO_FILE)
		return NULL;
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *path;
	struct tally_error *error = child_find_program(
		&scratch, contest->lineup.entries[contender].argv[phase][0], &path);
	contest->command_failed = error && error->code != TALLY_ERROR_MEMORY;
	return error;
}

static struct tally_error *run_command(struct contest *contest, size_t contender, size_t phase,
				       int pass, size_t padding)
{
	struct trial *trial = &contest->round[contender];
	const char *line = contest->trials->contenders.items[contender].line;
	struct tap_reader *reader = &contest->readers[phase];
	AUTO(arena_free) struct arena scratch = { 0 };
	struct series_run run;
	TRY(check_program(contest, contender, phase));
	taps_begin(reader);
	TRY(series_run(&contest->series,
		       (struct series_request){ contender * contest->lineup.phases + phase, padding,
						pass, reader->taps.count ? taps_read : NULL,
						reader },
		       &scratch, &run));
	taps_end(reader);
	contest->interrupted_by = run.interrupted_by;
	contest->many_processes |= run.many_processes;
	if (run.interrupted_by)
		return NULL;
	contest->command_failed = run.exec_error;
	if (run.exec_error)
		return error_system(run.exec_error, "cannot run '%.200s'", line);
	if (run.wait_status && !contest->request->ignores_failure)
		return error_advise(failure(contest, "the command", line, run.wait_status,
					    contest->series.tail),
				    "--ignore-failure measures it all the same");
	if (run.wait_status) {
		contest->failures += contest->counting;
		trial->signalled = WIFSIGNALED(run.wait_status);
		trial->exit_status = exit_status_of(run.wait_status);
	}
	return take_values(contest, contender, phase, pass, &run);
}

/* All of one contender's runs of a round: one for each pass, and one for each further phase. */
static struct tally_error *take_turn(void *owner, const struct turn *turn)
{
	struct contest *contest = owner;
	struct trials *trials = contest->trials;
	contest->counting = turn->counts;
	/* A warm-up's round is used again. */
	if (!contest->round)
		TRY_ALLOC(ARENA_NEW(&trials->arena, contest->round, trials->contenders.count));
	struct trial *trial = &contest->round[turn->contender];
	*trial = (struct trial){ trial->values, turn->position, .started = turn->started };
	TRY_ALLOC(trial->values || ARENA_NEW(&trials->arena, trial->values, trials->metrics.count));
	/* Where the stack starts decides alignments. A lucky one must not favour a command. */
	size_t padding = random_below(&(uint64_t){ turn->seed }, SERIES_PADDING_MAX);
	size_t passes = contest->plan->passes;
	TRY(set_up(contest, turn->contender));
	for (size_t run = 0; run + 1 < passes + contest->lineup.phases; run++) {
		TRY(run_hook(contest, turn->contender, HOOK_PREPARE));
		if (contest->interrupted_by)
			break;
		TRY(run_command(contest, turn->contender, run < passes ? 0 : run + 1 - passes,
				run < passes ? (int)run : 0, padding));
		TRY(run_hook(contest, turn->contender, HOOK_CONCLUDE));
	}
	return NULL;
}

static struct tally_error *end_round(void *owner, struct round_end *end)
{
	struct contest *contest = owner;
	struct trials *trials = contest->trials;
	TRY_ALLOC(VEC_PUSH(&trials->arena, &trials->rounds, contest->round));
	contest->round = NULL;
	trials->seconds = end->seconds;
	if (end->last)
		return NULL;
	double share;
	TRY(verdicts_look(trials, contest->baseline, &contest->looks, &share));
	end->last = share > 0;
	contest->risk_share = end->last ? share : looks_left(&contest->looks);
	return NULL;
}

static struct tally_error *find_command(struct contest *contest, char *const *argv,
					struct spawn *command)
{
	TRY(claims_check_command(argv));
	if (contest->request->simulate)
		TRY(simulation_wrap(&contest->gauges.instruments.simulation, argv, &argv));
	/* A hook may yet make a missing one, which is then looked for as it runs. */
	struct tally_error *missing =
		child_find_program(&contest->trials->arena, argv[0], &command->path);
	*command = (struct spawn){ missing ? argv[0] : command->path, argv };
	tally_error_free(missing);
	return NULL;
}

static struct tally_error *start_series(struct contest *contest)
{
	const struct lineup *lineup = &contest->lineup;
	size_t count = contest->trials->contenders.count;
	struct series_setup setup = contest->request->series;
	struct spawn *commands;
	TRY_ALLOC(setup.commands =
			  ARENA_NEW(&contest->trials->arena, commands, count * lineup->phases));
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = &lineup->entries[i];
		for (size_t phase = 0; phase < lineup->phases; phase++)
			TRY(find_command(contest, entry->argv[phase],
					 &commands[setup.command_count++]));
		for (enum hook hook = 0; hook < HOOKS; hook++)
			if (entry->hooks[hook])
				TRY(claims_check_hook(entry->hooks[hook]));
	}
	/* Without a hook to make it, one that is missing stays so. */
	for (size_t i = 0; i < count; i++)
		if (!lineup->entries[i].hooks[HOOK_SETUP] &&
		    !lineup->entries[i].hooks[HOOK_PREPARE])
			TRY(check_program(contest, i, 0));
	setup.plan = contest->plan;
	setup.machine = &contest->gauges.instruments.machine;
	setup.pads = !contest->request->simulate;
	return series_start(&contest->series, contest->supervisor, &setup);
}

static struct tally_error *prepare(struct contest *contest)
{
	struct arena *arena = &contest->trials->arena;
	/* First, since memory that the spawner inherits would show in the commands' peaks. */
	TRY(start_series(contest));
	TRY_ALLOC(ARENA_NEW(arena, contest->readers, contest->lineup.phases) &&
		  ARENA_NEW(arena, contest->counts,
			    contest->gauges.instruments.events.events.count) &&
		  ARENA_NEW(arena, contest->by_kind, contest->plan->passes));
	VEC_EACH(gauge, &contest->gauges.all)
		if (gauge->tap)
			TRY_ALLOC(
				VEC_PUSH(arena, &contest->readers[gauge->phase].taps, gauge->tap));
	const char *saved = contest->request->baseline;
	return saved ? saved_load(saved, contest->trials, &contest->baseline) : NULL;
}

struct tally_error *contest_run(struct contest *contest)
{
	const struct schedule *schedule = &contest->request->schedule;
	struct contenders contenders = { contest->trials->contenders.count, take_turn, end_round,
					 contest, &contest->interrupted_by };
	contest->plan = &contest->gauges.instruments.arrangement.plan;
	contest->looks.next = schedule->least_rounds;
	contest->set_up = SIZE_MAX;
	contest->risk_share = 1;
	struct tally_error *error = prepare(contest) ?: schedule_run(schedule, &contenders);
	contest->counting = false;
	bool command_failed = contest->command_failed;
	struct tally_error *unclean = clean_up(contest);
	series_free(&contest->series);
	if (error)
		contest->command_failed = command_failed;
	return error_first(error, unclean);
}
