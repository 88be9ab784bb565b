/* The contenders of `perftally bench`: every command, with every combination of parameters. */

#include "base/words.h"
#include "cli/bench/bench.h"

static struct tally_error *too_many(void)
{
	return error_new(TALLY_ERROR_LIMIT, "the parameters make more than %d commands",
			 CONTENDERS_MAX);
}

static struct tally_error *add_values(struct bench_job *job, struct parameter parameter)
{
	VEC_EACH(known, &job->parameters)
		if (text_equal(known->name, parameter.name))
			return error_new(TALLY_ERROR_INVALID,
					 "there are two parameters called '%.40s'", parameter.name);
	TRY_ALLOC(VEC_PUSH(&job->arena, &job->parameters, parameter) &&
		  VEC_PUSH(&job->trials.arena, &job->trials.parameter_names, parameter.name));
	return NULL;
}

/* A backslash keeps a comma in a value. */
struct tally_error *bench_add_parameter(struct bench_job *job, const char *name, const char *list)
{
	struct parameter parameter = { name };
	char *to = arena_copy(&job->arena, list);
	TRY_ALLOC(to && VEC_PUSH(&job->arena, &parameter.values, to));
	for (; *list; list++) {
		bool escaped = *list == '\\' && (list[1] == ',' || list[1] == '\\');
		list += escaped;
		*to++ = (char)(*list == ',' && !escaped ? '\0' : *list);
		TRY_ALLOC(to[-1] || VEC_PUSH(&job->arena, &parameter.values, to));
	}
	*to = '\0';
	return add_values(job, parameter);
}

static struct tally_error *add_scan(struct bench_job *job)
{
	const char *texts[] = { job->scan[1], job->scan[2], job->step ?: "1" };
	double numbers[COUNT_OF(texts)];
	int decimals = 0;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		char *end;
		numbers[i] = strtod(texts[i], &end);
		if (*end || end == texts[i] || texts[i][strspn(texts[i], "-.0123456789")])
			return error_new(TALLY_ERROR_INVALID,
					 "--parameter-scan: '%.40s' is no plain number", texts[i]);
		int own = (int)strlen(strchrnul(texts[i], '.')) - 1;
		decimals = own > decimals ? own : decimals;
	}
	double steps = (numbers[1] - numbers[0]) / numbers[2] + 1e-9;
	if (numbers[2] <= 0 || steps < 0)
		return error_new(
			TALLY_ERROR_INVALID,
			"--parameter-scan needs a step above 0, and its least value first");
	if (steps >= CONTENDERS_MAX)
		return too_many();
	struct parameter parameter = { job->scan[0] };
	for (int step = 0; step <= (int)steps; step++) {
		const char *value =
			arena_printf(&job->arena, "%.*f", decimals, numbers[0] + step * numbers[2]);
		TRY_ALLOC(value && VEC_PUSH(&job->arena, &parameter.values, value));
	}
	return add_values(job, parameter);
}

const char *bench_fill_in(struct bench_job *job, const struct contender *contender,
			  const char *text)
{
	for (size_t i = 0; text && i < contender->parameter_values.count; i++)
		text = words_substitute(&job->arena, text, job->parameters.items[i].name,
					contender->parameter_values.items[i]);
	return text;
}

/* A hook reads nothing, and of its output only the errors are shown. */
static struct tally_error *make_hook(struct bench_job *job, const char *line, char *const **argv)
{
	const char *quieten[] = { "sh", "-c",
				  job->contest.series.output == OUTPUT_SHOW
					  ? "exec \"$@\" </dev/null"
					  : "exec \"$@\" </dev/null >/dev/null",
				  "sh" };
	string_vec words = { 0 };
	TRY_ALLOC(line);
	for (size_t i = 0; i < COUNT_OF(quieten); i++)
		TRY_ALLOC(VEC_PUSH(&job->arena, &words, quieten[i]));
	TRY(words_add_shell_call(&job->arena, job->shell, line, &words));
	*argv = (char *const *)words.items;
	return NULL;
}

static struct tally_error *make_entry(struct bench_job *job, size_t index, struct entry *entry)
{
	struct contender *contender = &job->trials.contenders.items[index];
	const char *line = contender->line;
	TRY_ALLOC(ARENA_NEW(&job->arena, entry->argv, job->contest.phases) &&
		  ARENA_NEW(&job->arena, entry->files, METRICS_MAX));
	for (size_t phase = job->contest.phases; phase--;) {
		const char *arguments =
			phase ? bench_fill_in(job, contender, job->phases.items[phase - 1]) : "";
		TRY_ALLOC(arguments);
		bool placed = job->phases.count && strstr(line, "{phase}"), in_shell;
		contender->line = placed  ? words_substitute(&job->arena, line, "phase", arguments)
				  : phase ? arena_printf(&job->arena, "%s %s", line, arguments)
					  : line;
		TRY_ALLOC(contender->line);
		TRY(words_of_command(&job->arena, job->shell, contender->line, &entry->argv[phase],
				     &in_shell));
		job->shell_users += in_shell && !phase;
	}
	for (enum hook hook = 0; hook < HOOKS; hook++) {
		const string_vec *given = &job->hooks[hook];
		/* One for each command as typed, or for each that the parameters make of them. */
		size_t own = given->count == job->trials.contenders.count
				     ? index
				     : contender->typed % (given->count ?: 1);
		if (given->count > 1 && given->count != job->trials.contenders.count &&
		    given->count != job->lines.count + !!job->reference)
			return usage_error(&bench_command,
					   "give --setup, --prepare, --conclude and --cleanup "
					   "once, or once for each command");
		if (given->count)
			TRY(make_hook(job, bench_fill_in(job, contender, given->items[own]),
				      &entry->hooks[hook]));
	}
	return NULL;
}

/* As in hyperfine: the commands change fastest, then the first parameter. */
static struct tally_error *add_combination(struct bench_job *job, size_t number)
{
	struct contender contender = { .typed = number % job->lines.count + !!job->reference };
	const char *line = job->lines.items[number % job->lines.count], *unused = "";
	size_t rest = number / job->lines.count;
	VEC_EACH(parameter, &job->parameters) {
		const char *value = parameter->values.items[rest % parameter->values.count];
		const char *mark = arena_printf(&job->arena, "{%s}", parameter->name);
		TRY_ALLOC(mark && VEC_PUSH(&job->arena, &contender.parameter_values, value));
		if (!strstr(line, mark))
			TRY_ALLOC(unused = arena_printf(&job->arena, "%s%s%s = %s", unused,
							*unused ? ", " : "", parameter->name,
							value));
		rest /= parameter->values.count;
	}
	TRY_ALLOC(contender.line = bench_fill_in(job, &contender, line));
	const string_vec *names = &job->names;
	size_t named = job->parameters.count && names->count <= job->lines.count
			       ? number % job->lines.count
			       : number;
	contender.name = named < names->count ? bench_fill_in(job, &contender, names->items[named])
			 : *unused ? arena_printf(&job->arena, "%s (%s)", contender.line, unused)
				   : contender.line;
	TRY_ALLOC(contender.name &&
		  VEC_PUSH(&job->trials.arena, &job->trials.contenders, contender));
	return NULL;
}

struct tally_error *bench_make_contenders(struct bench_job *job)
{
	if (job->scan[0])
		TRY(add_scan(job));
	size_t count = job->lines.count;
	VEC_EACH(parameter, &job->parameters)
		count = count > CONTENDERS_MAX ? count : count * parameter->values.count;
	if (count > CONTENDERS_MAX)
		return too_many();
	if (job->names.count > count)
		return usage_error(&bench_command, "there are more names than commands");
	if (job->reference)
		TRY_ALLOC(VEC_PUSH(&job->trials.arena, &job->trials.contenders,
				   (struct contender){ job->reference_name ?: job->reference,
						       job->reference }));
	for (size_t number = 0; number < count; number++)
		TRY(add_combination(job, number));

	struct entry *entries;
	job->contest.phases = 1 + job->phases.count;
	TRY_ALLOC(ARENA_NEW(&job->arena, entries, job->trials.contenders.count));
	job->contest.entries = entries;
	for (size_t i = 0; i < job->trials.contenders.count; i++)
		TRY(make_entry(job, i, &entries[i]));
	return NULL;
}
