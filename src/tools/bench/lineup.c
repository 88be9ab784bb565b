#include "tools/bench/lineup.h"

#include "base/words.h"

enum {
	CONTENDERS_MAX = 1000,
};

struct maker {
	const struct bench_request *request;
	struct lineup *lineup;
	struct trials *trials;
	struct arena *arena;
	VEC(string_vec) values; /* of each parameter */
};

static struct tally_error *too_many(void)
{
	return error_new(TALLY_ERROR_LIMIT, "the parameters make more than %d commands",
			 CONTENDERS_MAX);
}

static struct tally_error *add_values(struct maker *maker, const char *name, string_vec values)
{
	if (texts_have(&maker->trials->parameter_names, name))
		return error_new(TALLY_ERROR_INVALID, "there are two parameters called '%.40s'",
				 name);
	TRY_ALLOC(VEC_PUSH(maker->arena, &maker->values, values) &&
		  VEC_PUSH(maker->arena, &maker->trials->parameter_names, name));
	return NULL;
}

/* A backslash keeps a comma in a value. */
static struct tally_error *add_list(struct maker *maker, const char *name, const char *list)
{
	string_vec values = { 0 };
	char *to = arena_copy(maker->arena, list);
	TRY_ALLOC(to && VEC_PUSH(maker->arena, &values, to));
	for (; *list; list++) {
		bool escaped = *list == '\\' && (list[1] == ',' || list[1] == '\\');
		list += escaped;
		*to++ = (char)(*list == ',' && !escaped ? '\0' : *list);
		TRY_ALLOC(to[-1] || VEC_PUSH(maker->arena, &values, to));
	}
	*to = '\0';
	return add_values(maker, name, values);
}

static struct tally_error *add_scan(struct maker *maker, const struct parameter_scan *scan)
{
	const char *texts[] = { scan->least, scan->most, scan->step ?: "1" };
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
	string_vec values = { 0 };
	for (int step = 0; step <= (int)steps; step++) {
		const char *value = arena_printf(maker->arena, "%.*f", decimals,
						 numbers[0] + step * numbers[2]);
		TRY_ALLOC(value && VEC_PUSH(maker->arena, &values, value));
	}
	return add_values(maker, scan->name, values);
}

const char *lineup_fill_in(struct arena *arena, const struct trials *trials,
			   const struct contender *contender, const char *text)
{
	for (size_t i = 0; text && i < contender->parameter_values.count; i++)
		text = words_substitute(arena, text, trials->parameter_names.items[i],
					contender->parameter_values.items[i]);
	return text;
}

static const char *fill_in(const struct maker *maker, const struct contender *contender,
			   const char *text)
{
	return lineup_fill_in(maker->arena, maker->trials, contender, text);
}

bool lineup_hooks_are_same(const struct lineup *lineup, enum hook hook, size_t a, size_t b)
{
	char *const *x = lineup->entries[a].hooks[hook], *const *y = lineup->entries[b].hooks[hook];
	for (; x && y && *x && text_equal(*x, *y); x++, y++)
		continue;
	return x && y ? !*x && !*y : x == y;
}

/* A hook reads nothing, and of its output only the errors are shown. */
static struct tally_error *make_hook(struct maker *maker, const char *line, char *const **argv)
{
	const char *quieten[] = { "sh", "-c",
				  maker->request->series.output == OUTPUT_SHOW
					  ? "exec \"$@\" </dev/null"
					  : "exec \"$@\" </dev/null >/dev/null",
				  "sh" };
	string_vec words = { 0 };
	TRY_ALLOC(line);
	for (size_t i = 0; i < COUNT_OF(quieten); i++)
		TRY_ALLOC(VEC_PUSH(maker->arena, &words, quieten[i]));
	TRY(words_add_shell_call(maker->arena, maker->request->shell, line, &words));
	*argv = (char *const *)words.items;
	return NULL;
}

static struct tally_error *make_entry(struct maker *maker, size_t index, struct entry *entry)
{
	const struct bench_request *request = maker->request;
	struct contender *contender = &maker->trials->contenders.items[index];
	const char *line = contender->line;
	TRY_ALLOC(ARENA_NEW(maker->arena, entry->argv, maker->lineup->phases));
	for (size_t phase = maker->lineup->phases; phase--;) {
		const char *arguments =
			phase ? fill_in(maker, contender, request->phases.items[phase - 1]) : "";
		TRY_ALLOC(arguments);
		bool placed = request->phases.count && strstr(line, "{phase}"), in_shell;
		contender->line = placed  ? words_substitute(maker->arena, line, "phase", arguments)
				  : phase ? arena_printf(maker->arena, "%s %s", line, arguments)
					  : line;
		TRY_ALLOC(contender->line);
		TRY(words_of_command(maker->arena, request->shell, contender->line,
				     &entry->argv[phase], &in_shell));
		maker->lineup->shell_users += in_shell && !phase;
	}
	for (enum hook hook = 0; hook < HOOKS; hook++) {
		const string_vec *given = &request->hooks[hook];
		/* One for each command as typed, or for each that the parameters make of them. */
		size_t own = given->count == maker->trials->contenders.count
				     ? index
				     : contender->typed % (given->count ?: 1);
		if (given->count > 1 && given->count != maker->trials->contenders.count &&
		    given->count != request->lines.count + !!request->reference)
			return BENCH_MISUSE("give --setup, --prepare, --conclude and --cleanup "
					    "once, or once for each command");
		if (given->count)
			TRY(make_hook(maker, fill_in(maker, contender, given->items[own]),
				      &entry->hooks[hook]));
	}
	return NULL;
}

/* As in hyperfine: the commands change fastest, then the first parameter. */
static struct tally_error *add_combination(struct maker *maker, size_t number)
{
	const struct bench_request *request = maker->request;
	struct contender contender = { .typed = number % request->lines.count +
						!!request->reference };
	const char *line = request->lines.items[number % request->lines.count], *unused = "";
	size_t rest = number / request->lines.count;
	for (size_t i = 0; i < maker->values.count; i++) {
		const string_vec *values = &maker->values.items[i];
		const char *name = maker->trials->parameter_names.items[i],
			   *value = values->items[rest % values->count];
		const char *mark = arena_printf(maker->arena, "{%s}", name);
		TRY_ALLOC(mark && VEC_PUSH(maker->arena, &contender.parameter_values, value));
		if (!strstr(line, mark))
			TRY_ALLOC(unused = arena_printf(maker->arena, "%s%s%s = %s", unused,
							*unused ? ", " : "", name, value));
		rest /= values->count;
	}
	TRY_ALLOC(contender.line = fill_in(maker, &contender, line));
	const string_vec *names = &request->names;
	size_t named = maker->values.count && names->count <= request->lines.count
			       ? number % request->lines.count
			       : number;
	contender.name = named < names->count ? fill_in(maker, &contender, names->items[named])
			 : *unused ? arena_printf(maker->arena, "%s (%s)", contender.line, unused)
				   : contender.line;
	TRY_ALLOC(contender.name && VEC_PUSH(maker->arena, &maker->trials->contenders, contender));
	return NULL;
}

struct tally_error *lineup_make(struct lineup *lineup, const struct bench_request *request,
				struct trials *trials)
{
	struct maker maker = { request, lineup, trials, &trials->arena };
	VEC_EACH(parameter, &request->parameters)
		TRY(add_list(&maker, parameter->name, parameter->list));
	if (request->scan.name)
		TRY(add_scan(&maker, &request->scan));
	size_t count = request->lines.count;
	VEC_EACH(values, &maker.values)
		count = count > CONTENDERS_MAX ? count : count * values->count;
	if (count > CONTENDERS_MAX)
		return too_many();
	if (request->names.count > count)
		return BENCH_MISUSE("there are more names than commands");
	if (request->reference)
		TRY_ALLOC(
			VEC_PUSH(&trials->arena, &trials->contenders,
				 (struct contender){ request->reference_name ?: request->reference,
						     request->reference }));
	for (size_t number = 0; number < count; number++)
		TRY(add_combination(&maker, number));

	lineup->phases = 1 + request->phases.count;
	TRY_ALLOC(ARENA_NEW(&trials->arena, lineup->entries, trials->contenders.count));
	for (size_t i = 0; i < trials->contenders.count; i++) {
		TRY(make_entry(&maker, i, &lineup->entries[i]));
		lineup->setups_differ |= !lineup_hooks_are_same(lineup, HOOK_SETUP, i, 0);
	}
	return NULL;
}
