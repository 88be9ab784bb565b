#include "count/metrics/compiler.h"

#include <math.h>
#include <stdio.h>

#include "count/metrics/stand_ins.h"
#include "host/machine/cpu.h"

static const struct reason for_one_thread = {
	"SMT is on, and the formula approximates one thread's part of its core",
	"count whole cores, with -a or with -C and all their siblings; or turn SMT off",
};
static const struct reason by_guest_topology = {
	"the formula takes this CPU for a whole core, and a virtual machine may not be told that "
	"it "
	"shares one",
};
static const struct reason by_mean_latency = {
	"the formula takes the vendor's mean retire latency, measured on other programs, for this "
	"one's",
};
static const struct reason by_fixed_cost = {
	"the vendor gives no mean retire latency for this CPU, so the formula takes its upper "
	"limit",
};

/* One formula on its way into the pool. */
struct translator {
	struct compiler *compiler;
	const struct linked_formula *linked;
	const char *pmu;
};

const char *compiler_cause(struct compiler *compiler, const char *format, ...)
{
	char text[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	const char *kept = text;
	struct tally_error *error = dictionary_intern(&compiler->causes, &kept);
	tally_error_free(error);
	return error ? "out of memory" : kept;
}

static struct tally_error *add(struct compiler *compiler, struct pooled pooled, uint32_t *index)
{
	if (compiler->pool_count >= SET_STEPS_MAX)
		return error_new(TALLY_ERROR_LIMIT, "the metrics have more than %d terms in all",
				 SET_STEPS_MAX);
	if (compiler->pool_count == compiler->pool_capacity)
		TRY_ALLOC(large_grow(&compiler->pool, &compiler->pool_capacity, sizeof(pooled)));
	*index = (uint32_t)compiler->pool_count++;
	compiler->pool[*index] = pooled;
	return NULL;
}

static struct tally_error *add_number(struct compiler *compiler, long double number,
				      uint32_t *index)
{
	return add(compiler, (struct pooled){ { OP_NUMBER, .number = number } }, index);
}

static struct tally_error *add_unknown(struct compiler *compiler, struct reason reason,
				       uint32_t *index)
{
	struct reason *kept;
	TRY_ALLOC(ARENA_NEW(&compiler->arena, kept, 1));
	*kept = reason;
	return add(compiler, (struct pooled){ { OP_NUMBER, .number = NAN }, .unknown = kept },
		   index);
}

/* @number is what the machine says to @node, or NaN. */
static struct tally_error *add_fact(const struct translator *translator,
				    const struct formula_node *node, double number, uint32_t *index)
{
	if (!isnan(number))
		return add_number(translator->compiler, number, index);
	const char *cause = compiler_cause(
		translator->compiler, "its formula needs %.*s, which is not known here",
		node->end - node->start, translator->linked->formula.text + node->start);
	return add_unknown(translator->compiler, (struct reason){ cause }, index);
}

static const struct core_kind *kind_of(const struct translator *translator)
{
	if (translator->compiler->book)
		VEC_EACH(kind, &translator->compiler->book->kinds)
			if (text_equal(kind->pmu, translator->pmu))
				return kind;
	return NULL;
}

static double cpu_is(const struct translator *translator, const char *pattern)
{
	const struct core_kind *kind = kind_of(translator);
	const char *id =
		kind && kind->cpu_id ? kind->cpu_id : translator->compiler->circumstances->cpu_id;
	return id ? (double)cpu_id_matches(pattern, id) : NAN;
}

/* Times are the whole run's, and no kind of core's. */
static struct operand operand_of(const struct translator *translator, const char *event)
{
	bool is_time = word_is_listed("duration_time user_time system_time", event);
	return (struct operand){ event, is_time ? NULL : translator->pmu };
}

static double count_sources(const struct translator *translator, const char *event)
{
	const struct circumstances *known = translator->compiler->circumstances;
	return known->sources ? (double)known->sources(known->context, event,
						       operand_of(translator, event).pmu)
			      : NAN;
}

static bool is_metric(const struct translator *translator, const char *name)
{
	const struct metric *metric = translator->linked->metric;
	return roster_find(translator->compiler->linker.roster, name, metric->pmu, metric->by_user);
}

/* Refuses a name such as a-b if it reads as a difference at least as well. */
static struct tally_error *check_hyphens(const struct translator *translator,
					 const struct formula_node *node, bool names_metric)
{
	bool known = names_metric || count_sources(translator, node->name) > 0;
	char left[FORMULA_NAME_MAX + 1];
	snprintf(left, sizeof(left), "%s", node->name);
	for (char *hyphen = left; (hyphen = strchr(hyphen, '-')); *hyphen++ = '-') {
		*hyphen = '\0';
		const char *right = hyphen + 1;
		bool left_metric = is_metric(translator, left),
		     right_metric = is_metric(translator, right);
		/* To look for an event that is not there takes time. */
		if ((known && !left_metric && !right_metric) ||
		    !(left_metric || count_sources(translator, left) > 0) ||
		    !(right_metric || count_sources(translator, right) > 0))
			continue;
		const char *text = translator->linked->formula.text;
		struct tally_error *error = error_new(
			TALLY_ERROR_INVALID, "in %s, this could be one name or a difference",
			translator->linked->metric->name);
		return error_advise(
			error_point_at(error, text, text + node->start, node->end - node->start),
			"for a difference write '%s - %s'; in a name, write '\\-'", left, right);
	}
	return NULL;
}

static struct tally_error *add_event(const struct translator *translator, const char *event,
				     bool sibling_allowed_for, uint32_t *index)
{
	struct compiler *compiler = translator->compiler;
	const struct metric *const *others;
	if (translator->linked->metric->by_user &&
	    roster_named(compiler->linker.roster, event, &others))
		return add_unknown(compiler,
				   (struct reason){ compiler_cause(
					   compiler, "it needs %s, which is defined only for %s",
					   event, others[0]->pmu) },
				   index);

	if (compiler->book && compiler->book->only_big_cores && text_after(event, "cpu_core/"))
		TRY_ALLOC(event = arena_printf(&compiler->arena, "cpu%s", strchr(event, '/')));
	struct operand operand = operand_of(translator, event);
	char key[2 * FORMULA_NAME_MAX + 3];
	snprintf(key, sizeof(key), "%d%s %s", sibling_allowed_for, event, operand.pmu ?: "");
	struct named_event *source =
		dictionary_value(&compiler->sources, key, strlen(key), sizeof(*source));
	TRY_ALLOC(source);
	if (!source->operand.event) {
		TRY(add(compiler, (struct pooled){ { OP_NAME }, source }, &source->step));
		source->operand = operand;
		source->sibling_allowed_for = sibling_allowed_for;
	}
	*index = source->step;
	return NULL;
}

/* The step's value if it is a constant, or NaN. */
static long double constant(const struct compiler *compiler, uint32_t index)
{
	const struct step *step = &compiler->pool[index].step;
	return step->operation == OP_NUMBER ? step->number : NAN;
}

/* Settles what constants settle. 0 * x stays: vendors write it to have x counted too. */
static struct tally_error *add_operation(struct compiler *compiler, struct step step,
					 uint32_t *index)
{
	long double inputs[3] = { 0 };
	for (unsigned i = 0; i < operation_arity(step.operation); i++)
		inputs[i] = constant(compiler, step.inputs[i]);
	if (step.operation == OP_CHOICE && (!isnan(inputs[0]) || inputs[1] == inputs[2])) {
		*index = step.inputs[inputs[0] != 0 ? 1 : 2];
		return NULL;
	}
	long double value = step.operation == OP_RATIO && inputs[1] == 0
				    ? 0
				    : operation_apply(step.operation, inputs);
	return isnan(value) ? add(compiler, (struct pooled){ step }, index)
			    : add_number(compiler, value, index);
}

/* Users' formulas mean what they say. */
static bool is_for_one_thread(const struct translator *translator)
{
	const struct circumstances *known = translator->compiler->circumstances;
	return !translator->linked->metric->by_user && known->smt_on != 0 && known->core_wide == 0;
}

/* Makes *@index a step of its own, @factor times as large, that marks whatever is built on it. */
static struct tally_error *approximate(struct compiler *compiler, const struct reason *why,
				       double factor, uint32_t *index)
{
	struct step step = { OP_MULTIPLY, .inputs = { *index } };
	TRY(add_number(compiler, factor, &step.inputs[1]));
	return add(compiler, (struct pooled){ step, .approximation = why }, index);
}

static struct tally_error *add_latency(const struct translator *translator, const char *event,
				       uint32_t *index)
{
	struct compiler *compiler = translator->compiler;
	double mean = mean_retire_latency(compiler->book, event, translator->pmu);
	if (mean > 0) {
		TRY(add_number(compiler, mean, index));
		return approximate(compiler, &by_mean_latency, 1, index);
	}
	const char *cause = compiler_cause(
		compiler,
		"it needs the retire latency of %s, and the vendor gives no mean for this CPU",
		bare_event_name(event).text);
	TRY(add_unknown(compiler, (struct reason){ cause }, index));
	compiler->pool[*index].is_latency = true;
	return NULL;
}

static struct tally_error *add_stand_in(struct compiler *compiler, const struct metric *stand_in,
					const char *pmu, uint32_t *index)
{
	struct linked_formula *linked;
	TRY(link_formula(&compiler->linker, stand_in, &linked));
	return compiler_translate(compiler, linked, pmu, index);
}

/* The sum of all four kinds of slot is counted directly, so that a share needs only its own. */
static struct tally_error *add_sum(const struct translator *translator, struct step step,
				   uint32_t *index)
{
	struct compiler *compiler = translator->compiler;
	uint8_t left = compiler->pool[step.inputs[0]].slot_kinds,
		right = compiler->pool[step.inputs[1]].slot_kinds;
	if (!left || !right || left & right)
		return add_operation(compiler, step, index);
	if ((left | right) == ALL_SLOT_KINDS)
		return add_stand_in(compiler, stand_in_for_all_slots(), translator->pmu, index);
	return add(compiler, (struct pooled){ step, .slot_kinds = left | right }, index);
}

/* Intel limits most retire latencies to a fixed cost, and takes that where they are not known. */
static struct tally_error *add_minimum(const struct translator *translator, struct step step,
				       uint32_t *index)
{
	struct compiler *compiler = translator->compiler;
	if (translator->linked->metric->by_user || !compiler->pool[step.inputs[0]].is_latency)
		return add_operation(compiler, step, index);
	*index = step.inputs[1];
	return approximate(compiler, &by_fixed_cost, 1, index);
}

/*
 * Before Ice Lake, Intel gives each thread half of the cycles in which either recovers. A thread's
 * own are the better measure, leave out what a stranger on the sibling does, and need no privilege.
 * Counts that perf has saved lack them.
 */
static struct tally_error *add_count(const struct translator *translator, const char *name,
				     uint32_t *index)
{
	static const char own[] = "INT_MISC.RECOVERY_CYCLES";
	if (!is_for_one_thread(translator) ||
	    !text_equal_any_case(text_after(name, own) ?: "", "_ANY"))
		return add_event(translator, name, false, index);
	bool has_own = count_sources(translator, own) > 0;
	TRY(add_event(translator, has_own ? own : name, !has_own, index));
	return approximate(translator->compiler, &for_one_thread, has_own ? 2 : 1, index);
}

static struct tally_error *add_name(const struct translator *translator, const char *name,
				    uint32_t *index)
{
	struct compiler *compiler = translator->compiler;
	if (names_retire_latency(name))
		return add_latency(translator, name, index);
	const struct stand_in *stand_in =
		translator->linked->metric->by_user
			? NULL
			: stand_in_for_event(compiler->circumstances, name, translator->pmu);
	if (!stand_in)
		return add_count(translator, name, index);
	TRY(add_stand_in(compiler, &stand_in->metric, translator->pmu, index));
	compiler->pool[*index].slot_kinds = (uint8_t)stand_in->slot_kinds;
	return NULL;
}

static bool chooses_by(const struct formula *formula, const struct formula_node *node,
		       enum literal literal)
{
	if (node->operation != OP_CHOICE)
		return false;
	const struct formula_node *condition = &formula->nodes.items[node->inputs[0]];
	VEC_EACH(part, &formula->nodes)
		if (part->operation == OP_LITERAL && part->literal == literal &&
		    part->start >= condition->start && part->end <= condition->end)
			return true;
	return false;
}

/* @steps has the step of each earlier node, and gets this one's. */
static struct tally_error *translate(const struct translator *translator, size_t at,
				     uint32_t *steps)
{
	struct compiler *compiler = translator->compiler;
	const struct formula *formula = &translator->linked->formula;
	const struct formula_node *node = &formula->nodes.items[at];
	const struct linked_formula *referred = translator->linked->referred[at];
	uint32_t *index = &steps[at];
	double sources;
	switch (node->operation) {
	case OP_NUMBER:
		return add_number(compiler, node->number, index);
	case OP_NAME:
		if (node->bare_hyphen)
			TRY(check_hyphens(translator, node, referred));
		return referred ? compiler_translate(compiler, referred, translator->pmu, index)
				: add_name(translator, node->name, index);
	case OP_LITERAL:
		return add_fact(translator, node, compiler->circumstances->facts[node->literal],
				index);
	case OP_HAS_EVENT:
		sources = count_sources(translator, node->name);
		return add_fact(translator, node, sources > 0 ? 1 : sources, index);
	case OP_SOURCE_COUNT:
		sources = count_sources(translator, node->name);
		return add_fact(translator, node, sources > 0 ? sources : NAN, index);
	case OP_CPU_IS:
		return add_fact(translator, node, cpu_is(translator, node->name), index);
	default:
		break;
	}
	struct step step = { node->operation, .text = formula->text + node->start,
			     .text_length = node->end - node->start };
	for (unsigned i = 0; i < operation_arity(node->operation); i++)
		step.inputs[i] = steps[node->inputs[i]];
	/* A share of nothing is not 0%: a node of a tree says what read zero. */
	if (step.operation == OP_RATIO && at + 1 == formula->nodes.count &&
	    translator->linked->metric->level)
		step.operation = OP_DIVIDE;
	if (step.operation == OP_ADD)
		return add_sum(translator, step, index);
	if (step.operation == OP_MIN)
		return add_minimum(translator, step, index);
	TRY(add_operation(compiler, step, index));
	if (is_for_one_thread(translator) && chooses_by(formula, node, LITERAL_CORE_WIDE))
		return approximate(compiler, &for_one_thread, 1, index);
	if (compiler->circumstances->may_hide_smt && !translator->linked->metric->by_user &&
	    chooses_by(formula, node, LITERAL_SMT_ON))
		return approximate(compiler, &by_guest_topology, 1, index);
	return NULL;
}

struct tally_error *compiler_translate(struct compiler *compiler,
				       const struct linked_formula *linked, const char *pmu,
				       uint32_t *root)
{
	pmu = linked->metric->pmu ?: pmu;
	const struct metric *stand_in =
		stand_in_for_metric(compiler->circumstances, linked->metric);
	if (stand_in)
		return add_stand_in(compiler, stand_in, pmu, root);
	const void *key[] = { linked, pmu };
	uint32_t *root_after =
		dictionary_value(&compiler->translations, key, sizeof(key), sizeof(*root_after));
	TRY_ALLOC(root_after);
	if (!*root_after) {
		const struct translator translator = { compiler, linked, pmu };
		size_t count = linked->formula.nodes.count;
		AUTO_FREE uint32_t *steps = calloc(count, sizeof(*steps));
		TRY_ALLOC(steps);
		for (size_t i = 0; i < count; i++)
			TRY(translate(&translator, i, steps));
		if (linked->metric->approximation)
			TRY(approximate(compiler, linked->metric->approximation, 1,
					&steps[count - 1]));
		*root_after = steps[count - 1] + 1;
	}
	*root = *root_after - 1;
	return NULL;
}

void compiler_free(struct compiler *compiler)
{
	dictionary_free(&compiler->sources);
	dictionary_free(&compiler->translations);
	dictionary_free(&compiler->causes);
	free(compiler->pool);
	linker_free(&compiler->linker);
	arena_free(&compiler->arena);
}
