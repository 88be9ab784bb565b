#include "tools/bench/contest.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/stats/random.h"
#include "count/engine/job.h"
#include "host/storage/claims.h"

struct referee {
	struct arena arena;
	const struct contest *contest;
	const struct supervisor *supervisor;
	struct contest_outcome *outcome;
	struct series series;
	struct tap_reader *readers;	   /* for each phase */
	struct reading *counts, *computed; /* in this turn: for each event, and each formula */
	double least_work, most_work;	   /* of its passes */
	struct work_by_kind *by_kind;	   /* for each of them */
	struct trial *round;		   /* that is under way */
	struct looks looks;
	bool counting; /* the warm-up is over, and the cleanup has not begun */
	size_t set_up; /* the contender whose setup is in force, or SIZE_MAX */
	bool sets_up_each_turn;
};

static void referee_free(struct referee *referee)
{
	series_free(&referee->series);
	arena_free(&referee->arena);
}

static bool are_same(char *const *a, char *const *b)
{
	for (; a && b && *a && text_equal(*a, *b); a++, b++)
		continue;
	return a && b ? !*a && !*b : a == b;
}

bool contest_sets_up_each_turn(const struct contest *contest)
{
	for (size_t i = 1; i < contest->trials->contenders.count; i++)
		if (!are_same(contest->entries[i].hooks[HOOK_SETUP],
			      contest->entries[0].hooks[HOOK_SETUP]))
			return true;
	return false;
}

static struct tally_error *failure(struct referee *referee, const char *what, const char *line,
				   int status, const char *output)
{
	referee->outcome->command_failed = true;
	const char *signal = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) ?: "NAL" : NULL;
	struct tally_error *error =
		signal ? error_new(TALLY_ERROR_SYSTEM, "%s '%.200s' was killed by SIG%s", what,
				   line, signal)
		       : error_new(TALLY_ERROR_SYSTEM, "%s '%.200s' exited with status %d", what,
				   line, WEXITSTATUS(status));
	int length = (int)strlen(output);
	while (length && output[length - 1] == '\n')
		length--;
	if (referee->counting)
		error = error_reword(error, "%s in round %zu", error->cause,
				     referee->contest->trials->rounds.count + 1);
	return length ? error_reword(error, "%s. Its last output:\n%.*s", error->cause, length,
				     output)
		      : error;
}

static struct tally_error *run_hook(struct referee *referee, size_t contender, enum hook hook)
{
	static const char names[HOOKS][24] = { "the setup command", "the prepare command",
					       "the conclude command", "the cleanup command" };
	char *const *argv = referee->contest->entries[contender].hooks[hook];
	if (!argv || (referee->outcome->interrupted_by && hook != HOOK_CLEANUP))
		return NULL;
	AUTO(job_free) struct job job = { 0 };
	int status;
	TRY(job_run(&job, referee->supervisor, argv, -1, &status));
	referee->outcome->interrupted_by = referee->outcome->interrupted_by ?: job.interrupted_by;
	while (argv[1])
		argv++;
	return status && !job.interrupted_by ? failure(referee, names[hook], *argv, status, "")
					     : NULL;
}

static struct tally_error *clean_up(struct referee *referee)
{
	const struct entry *entries = referee->contest->entries;
	size_t set_up = referee->set_up;
	referee->set_up = SIZE_MAX;
	if (set_up == SIZE_MAX || referee->sets_up_each_turn)
		return set_up == SIZE_MAX ? NULL : run_hook(referee, set_up, HOOK_CLEANUP);
	for (size_t i = 0; i < referee->contest->trials->contenders.count; i++)
		if (!i ||
		    !are_same(entries[i].hooks[HOOK_CLEANUP], entries[i - 1].hooks[HOOK_CLEANUP]))
			TRY(run_hook(referee, i, HOOK_CLEANUP));
	return NULL;
}

/* Setups that differ may undo each other, as two builds of one program do. */
static struct tally_error *set_up(struct referee *referee, size_t contender)
{
	if (referee->set_up == contender ||
	    (referee->set_up != SIZE_MAX && !referee->sets_up_each_turn))
		return NULL;
	TRY(clean_up(referee));
	referee->set_up = contender;
	return run_hook(referee, contender, HOOK_SETUP);
}

static struct tally_error *read_gauge(const struct referee *referee, size_t contender,
				      size_t metric, struct reading *reading)
{
	const struct gauge *gauge = &referee->contest->gauges[metric];
	const char *name = referee->contest->trials->metrics.items[metric].name;
	struct stat file;
	if (gauge->kind == GAUGE_EVENT) {
		*reading = referee->counts[gauge->event];
	} else if (gauge->kind == GAUGE_FORMULA) {
		*reading = referee->computed[gauge->formula];
	} else if (gauge->kind == GAUGE_FILE) {
		const char *path = referee->contest->entries[contender].files[metric];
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
	return contest->simulation ? 0 : MAX(contest->series.plan->pass_of[event], 0);
}

static struct tally_error *compute_formulas(struct referee *referee)
{
	const struct contest *contest = referee->contest;
	const struct plan *plan = contest->series.plan;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct work_check work = { 0 };
	work_check_add(&work, plan, referee->least_work, referee->most_work);
	struct binding_inputs inputs = { referee->counts,
					 contest->simulation ? NULL : plan->pass_of,
					 work_is_same(&work) ? PASSES_ALIKE : PASSES_UNLIKE };
	if (!contest->simulation)
		TRY(kinds_compare(plan, referee->by_kind, work.tolerance, &scratch, &inputs));
	return contest->compute(contest->owner, &inputs, referee->computed);
}

/* Keeps the counts that belong to this pass. After the last, the formulas get their values. */
static struct tally_error *take_counts(struct referee *referee, int pass,
				       const struct series_run *run)
{
	static const struct reason outlived = { .cause = "a command left processes running, and "
							 "what they went on to do is not counted" };
	const struct contest *contest = referee->contest;
	for (size_t i = 0; i < contest->events->events.count; i++) {
		if (pass_of(contest, i) != pass)
			continue;
		if (!contest->simulation)
			referee->counts[i] = run->results.rows.items[0].counts[i].reading;
		if (run->left_processes &&
		    contest->events->events.items[i].usage != USAGE_WALL_TIME)
			reading_demote(&referee->counts[i], TALLY_PARTIAL, outlived);
	}
	referee->least_work = pass ? MIN(referee->least_work, run->work) : run->work;
	referee->most_work = pass ? MAX(referee->most_work, run->work) : run->work;
	if (!contest->formula_count)
		return NULL;
	referee->by_kind[pass] = run->by_kind;
	return (size_t)pass + 1 < contest->series.plan->passes ? NULL : compute_formulas(referee);
}

/* Takes the metrics that belong to this run of the round. */
static struct tally_error *take_values(struct referee *referee, size_t contender, size_t phase,
				       int pass, const struct series_run *run, struct trial *trial)
{
	const struct contest *contest = referee->contest;
	if (contest->simulation)
		simulation_take(contest->simulation, contest->events, run->wait_status,
				referee->counts);
	if (!phase)
		TRY(take_counts(referee, pass, run));
	for (size_t i = 0; i < contest->trials->metrics.count; i++) {
		const struct gauge *gauge = &contest->gauges[i];
		int own_pass = gauge->kind == GAUGE_EVENT ? pass_of(contest, gauge->event)
			       : gauge->kind == GAUGE_FORMULA
				       ? (int)contest->series.plan->passes - 1
				       : 0;
		if (gauge->phase != phase || pass != own_pass)
			continue;
		struct reading reading;
		TRY(read_gauge(referee, contender, i, &reading));
		struct measure *metric = &contest->trials->metrics.items[i];
		trial->values[i] = reading_has_value(&reading) ? (double)reading.value : NAN;
		if (referee->counting && reading.status != TALLY_EXACT)
			metric->only_approximate =
				reading.only_approximate &&
				(metric->status == TALLY_EXACT || metric->only_approximate);
		if (referee->counting && reading.status > metric->status) {
			metric->status = reading.status;
			metric->reason = reading.reason;
		}
	}
	return NULL;
}

static struct tally_error *run_command(struct referee *referee, size_t contender, size_t phase,
				       int pass, size_t padding, struct trial *trial)
{
	const struct contest *contest = referee->contest;
	struct contest_outcome *outcome = referee->outcome;
	const char *line = contest->trials->contenders.items[contender].line;
	struct tap_reader *reader = &referee->readers[phase];
	AUTO(arena_free) struct arena scratch = { 0 };
	struct series_run run;
	taps_begin(reader);
	TRY(series_run(&referee->series,
		       (struct series_request){ contender * contest->phases + phase, padding, pass,
						reader->taps.count ? taps_read : NULL, reader },
		       &scratch, &run));
	taps_end(reader);
	outcome->interrupted_by = run.interrupted_by;
	outcome->many_processes |= run.many_processes;
	if (run.interrupted_by)
		return NULL;
	outcome->command_failed = run.exec_error;
	if (run.exec_error)
		return error_system(run.exec_error, "cannot run '%.200s'", line);
	if (run.wait_status && !contest->ignores_failure)
		return error_advise(failure(referee, "the command", line, run.wait_status,
					    referee->series.tail),
				    "--ignore-failure measures it all the same");
	if (run.wait_status) {
		outcome->failures += referee->counting;
		trial->signalled = WIFSIGNALED(run.wait_status);
		trial->exit_status = trial->signalled ? 128 + WTERMSIG(run.wait_status)
						      : WEXITSTATUS(run.wait_status);
	}
	return take_values(referee, contender, phase, pass, &run, trial);
}

/* All of one contender's runs of a round: one for each pass, and one for each further phase. */
static struct tally_error *run_turn(struct referee *referee, size_t contender, size_t padding,
				    struct trial *trial)
{
	const struct contest *contest = referee->contest;
	size_t passes = contest->series.plan->passes;
	TRY(set_up(referee, contender));
	for (size_t run = 0; run + 1 < passes + contest->phases; run++) {
		TRY(run_hook(referee, contender, HOOK_PREPARE));
		if (referee->outcome->interrupted_by)
			break;
		TRY(run_command(referee, contender, run < passes ? 0 : run + 1 - passes,
				run < passes ? (int)run : 0, padding, trial));
		TRY(run_hook(referee, contender, HOOK_CONCLUDE));
	}
	return NULL;
}

static struct tally_error *take_turn(void *owner, const struct turn *turn)
{
	struct referee *referee = owner;
	struct trials *trials = referee->contest->trials;
	referee->counting = turn->counts;
	/* A warm-up's round is used again. */
	if (!referee->round)
		TRY_ALLOC(ARENA_NEW(&trials->arena, referee->round, trials->contenders.count));
	struct trial *trial = &referee->round[turn->contender];
	*trial = (struct trial){ trial->values, turn->position, .started = turn->started };
	TRY_ALLOC(trial->values || ARENA_NEW(&trials->arena, trial->values, trials->metrics.count));
	/* Where the stack starts decides alignments. A lucky one must not favour a command. */
	uint64_t random = turn->seed;
	return run_turn(referee, turn->contender, random_below(&random, SERIES_PADDING_MAX), trial);
}

static struct tally_error *end_round(void *owner, struct round_end *end)
{
	struct referee *referee = owner;
	struct trials *trials = referee->contest->trials;
	TRY_ALLOC(VEC_PUSH(&trials->arena, &trials->rounds, referee->round));
	referee->round = NULL;
	trials->seconds = end->seconds;
	if (end->last)
		return NULL;
	double share;
	TRY(verdicts_look(trials, referee->contest->baseline, &referee->looks, &share));
	end->last = share > 0;
	referee->outcome->risk_share = end->last ? share : looks_left(&referee->looks);
	return NULL;
}

static struct tally_error *prepare(struct referee *referee)
{
	const struct contest *contest = referee->contest;
	struct arena *arena = &referee->arena;
	struct series_setup setup = contest->series;
	struct spawn *commands;
	setup.command_count = contest->trials->contenders.count * contest->phases;
	TRY_ALLOC(ARENA_NEW(arena, commands, setup.command_count));
	for (size_t i = 0; i < setup.command_count; i++) {
		char *const *argv = contest->entries[i / contest->phases].argv[i % contest->phases];
		TRY(claims_check_command(argv));
		if (contest->simulation)
			TRY(simulation_wrap(contest->simulation, argv, &argv));
		/* A hook may yet make a missing one, which is then looked for as it runs. */
		struct tally_error *missing = child_find_program(arena, argv[0], &commands[i].path);
		commands[i] = (struct spawn){ missing ? argv[0] : commands[i].path, argv };
		tally_error_free(missing);
	}
	for (size_t i = 0; i < contest->trials->contenders.count; i++)
		for (enum hook hook = 0; hook < HOOKS; hook++)
			if (contest->entries[i].hooks[hook])
				TRY(claims_check_hook(contest->entries[i].hooks[hook]));
	setup.commands = commands;
	TRY(series_start(&referee->series, referee->supervisor, &setup));

	/* After the spawner has been forked, so that it does not get these. */
	TRY_ALLOC(ARENA_NEW(arena, referee->readers, contest->phases) &&
		  ARENA_NEW(arena, referee->counts, contest->events->events.count) &&
		  ARENA_NEW(arena, referee->computed, contest->formula_count) &&
		  ARENA_NEW(arena, referee->by_kind, contest->series.plan->passes));
	for (size_t i = 0; i < contest->trials->metrics.count; i++)
		if (contest->gauges[i].tap)
			TRY_ALLOC(VEC_PUSH(arena, &referee->readers[contest->gauges[i].phase].taps,
					   contest->gauges[i].tap));
	return contest->on_ready ? contest->on_ready(contest->owner) : NULL;
}

struct tally_error *contest_run(const struct contest *contest, const struct supervisor *supervisor,
				struct contest_outcome *outcome)
{
	*outcome = (struct contest_outcome){ .risk_share = 1 };
	AUTO(referee_free)
	struct referee referee = {
		.contest = contest,
		.supervisor = supervisor,
		.outcome = outcome,
		.looks.next = contest->schedule.least_rounds,
		.set_up = SIZE_MAX,
		.sets_up_each_turn = contest_sets_up_each_turn(contest),
	};
	struct contenders contenders = { contest->trials->contenders.count, take_turn, end_round,
					 &referee, &outcome->interrupted_by };
	struct tally_error *error =
		prepare(&referee) ?: schedule_run(&contest->schedule, &contenders);
	referee.counting = false;
	bool command_failed = outcome->command_failed;
	struct tally_error *unclean = clean_up(&referee);
	if (error)
		outcome->command_failed = command_failed;
	return error_first(error, unclean);
}
