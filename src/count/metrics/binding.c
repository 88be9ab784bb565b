#include "count/metrics/binding.h"

#include <math.h>
#include <sys/param.h>

#include "count/plan/rules.h"
#include "events/edit.h"
#include "host/files.h"

struct binder {
	struct binding *binding;
	struct machine *machine;
	struct event_list *events;
	struct binding_options options;
	size_t asked;		/* events that were there before */
	struct event *resolved; /* for each operand; without a name if it has no event */
};

void binding_free(struct binding *binding)
{
	metric_set_free(&binding->set);
}

const struct event *binding_event(const struct binding *binding, size_t operand)
{
	size_t event = binding->operands[operand].event;
	return event == SIZE_MAX ? NULL : &binding->events->events.items[event];
}

/* The user's name= lets a formula use any event, however hard it is to spell there. */
static const struct event *find_named(const struct binder *binder, const char *name)
{
	for (size_t i = 0; i < binder->asked; i++) {
		const struct event *event = &binder->events->events.items[i];
		const char *rest = event->spelling ? text_after(event->name, name) : NULL;
		if (rest &&
		    (!*rest || text_equal(rest, event_scope_letters(event->modifiers).text)))
			return event;
	}
	return NULL;
}

static struct tally_error *keep_to_core(struct binder *binder, struct event_list *list,
					const struct operand *operand)
{
	struct pmu *pmu;
	struct event *event = list->events.items;
	TRY(machine_pmu(binder->machine, operand->pmu, &pmu));
	if (!pmu || !plan_code_on(event, pmu))
		return error_new(TALLY_ERROR_UNSUPPORTED, "%s has no event %s", operand->pmu,
				 operand->event);
	return event_list_split_by_pmu(list, pmu);
}

/* Hybrids' formulas have msr/tsc,cpu=cpu_atom/ for an event on the CPUs of one kind of core. */
static struct tally_error *parse_with_cpus(struct machine *machine, struct event_list *list,
					   const char *text)
{
	static const char term[] = ",cpu=";
	const char *start = strstr(text, term), *end = start ? strchr(start, '/') : NULL;
	struct pmu *kind = NULL;
	if (end) {
		const char *name = arena_copy_n(&list->arena, start + strlen(term),
						(size_t)(end - start) - strlen(term));
		TRY_ALLOC(name);
		TRY(machine_pmu(machine, name, &kind));
	}
	if (!kind)
		return event_list_parse(list, machine, text);
	const char *plain = arena_printf(&list->arena, "%.*s%s", (int)(start - text), text, end);
	TRY_ALLOC(plain);
	TRY(event_list_parse(list, machine, plain));
	VEC_EACH(event, &list->events) {
		event->cpus = &kind->cpus;
		TRY_ALLOC(event->name = arena_copy(&list->arena, text));
	}
	return NULL;
}

static struct tally_error *parse(struct binder *binder, struct event_list *list,
				 const struct operand *operand)
{
	const struct binding_options *options = &binder->options;
	TRY(parse_with_cpus(binder->machine, list, operand->event));
	if (list->events.count != 1)
		return error_new(TALLY_ERROR_INVALID, "'%.80s' names more than one event",
				 operand->event);
	struct event *event = list->events.items;
	unsigned modes = event->modifiers & MODIFIER_MODES;
	if (options->modes && modes && modes != options->modes)
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%s has other modes than the rest would be counted in",
				  event->name),
			"leave out --all-user or --all-kernel");
	const char *objection = options->object ? options->object(event) : NULL;
	if (objection)
		return error_new(TALLY_ERROR_UNSUPPORTED, "%s %s", event->name, objection);
	if (options->modes)
		TRY(event_list_set_modes(list, options->modes, options->names_modes));
	return operand->pmu && event->source == SOURCE_CORE ? keep_to_core(binder, list, operand)
							    : NULL;
}

static struct tally_error *resolve(struct binder *binder, size_t index)
{
	struct binding *binding = binder->binding;
	const struct operand *operand = &binding->set.operands.items[index];
	const struct event *named = find_named(binder, operand->event);
	if (named) {
		binder->resolved[index] = *named;
		binding->operands[index].event = (size_t)(named - binder->events->events.items);
		return NULL;
	}
	/* The list lends its memory, and gets the event only if a metric can use it. */
	struct event_list *list = binder->events;
	__auto_type asked = list->events;
	memset(&list->events, 0, sizeof(list->events));
	struct tally_error *error = parse(binder, list, operand);
	if (!error)
		binder->resolved[index] = list->events.items[0];
	list->events = asked;
	if (!error || error->code == TALLY_ERROR_MEMORY)
		return error;

	/* Further lines point into the name. */
	struct arena *arena = &binding->set.arena;
	struct bound_operand *bound = &binding->operands[index];
	struct reason why = { arena_copy_n(arena, error->cause, strcspn(error->cause, "\n")),
			      error->remedy ? arena_copy(arena, error->remedy) : NULL };
	bound->absence = reading_missing(
		error->code == TALLY_ERROR_DENIED ? TALLY_DENIED : TALLY_UNSUPPORTED, why);
	tally_error_free(error);
	TRY_ALLOC(why.cause);
	return NULL;
}

static struct reading refusal_of(const struct binder *binder, const struct chosen_metric *chosen)
{
	if (chosen->refusal.cause)
		return reading_missing(TALLY_UNSUPPORTED, chosen->refusal);
	VEC_EACH(operand, &chosen->operands)
		if (!binder->resolved[*operand].name)
			return binder->binding->operands[*operand].absence;
	return (struct reading){ 0 };
}

static bool count_alike(const struct event *a, const struct event *b)
{
	bool alike = a->source == b->source && a->usage == b->usage && a->scale == b->scale &&
		     !((a->modifiers ^ b->modifiers) & MODIFIER_SCOPE) &&
		     a->codes.count == b->codes.count && !a->filter && !a->cgroup &&
		     a->cpus == b->cpus;
	if (a->probe || (!a->codes.count && a->source != SOURCE_USAGE))
		return alike && text_equal(a->name, b->name);
	for (size_t i = 0; alike && i < a->codes.count; i++) {
		const struct event_code *x = &a->codes.items[i], *y = &b->codes.items[i];
		alike = x->pmu == y->pmu && x->type == y->type &&
			x->breakpoint_type == y->breakpoint_type &&
			memcmp(x->config, y->config, sizeof(x->config)) == 0;
	}
	return alike;
}

static struct tally_error *count_operands(struct binder *binder, const index_vec *operands)
{
	struct event_list *list = binder->events;
	VEC_EACH(operand, operands) {
		const struct event *event = &binder->resolved[*operand];
		size_t *bound = &binder->binding->operands[*operand].event;
		if (!event->name)
			continue;
		for (size_t i = 0; *bound == SIZE_MAX && i < list->events.count; i++)
			if (count_alike(&list->events.items[i], event))
				*bound = i;
		if (*bound == SIZE_MAX) {
			if (list->events.count >= EVENT_COUNT_MAX)
				return error_new(TALLY_ERROR_LIMIT, "more than %d events",
						 EVENT_COUNT_MAX);
			*bound = list->events.count;
			TRY_ALLOC(VEC_PUSH(&list->arena, &list->events, *event));
		}
		list->events.items[*bound].optional = false;
	}
	return NULL;
}

struct tally_error *binding_bind(struct binding *binding, struct machine *machine,
				 struct event_list *events, struct binding_options options)
{
	struct metric_set *set = &binding->set;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct binder binder = { binding, machine, events, options, events->events.count };
	binding->events = events;
	binding->first_own_event = events->events.count;
	binding->modes = options.modes;
	TRY_ALLOC(ARENA_NEW(&set->arena, binding->operands, set->operands.count) &&
		  ARENA_NEW(&set->arena, binding->metrics, set->chosen.count) &&
		  ARENA_NEW(&scratch, binder.resolved, set->operands.count));
	for (size_t i = 0; i < set->operands.count; i++) {
		binding->operands[i] = (struct bound_operand){
			SIZE_MAX,
			reading_missing(TALLY_NOT_COUNTED,
					(struct reason){ .cause = "it was not asked for" })
		};
		TRY(resolve(&binder, i));
	}
	for (size_t i = 0; i < set->chosen.count; i++) {
		binding->metrics[i].refusal = refusal_of(&binder, &set->chosen.items[i]);
		if (!binding_refuses(binding, i))
			TRY(count_operands(&binder, &set->chosen.items[i].operands));
	}
	for (size_t i = 0; i < set->chosen.count && !options.no_thresholds; i++)
		if (!binding_refuses(binding, i))
			TRY(count_operands(&binder, &set->chosen.items[i].threshold_operands));
	return machine_check(machine, NULL);
}

static bool may_be_grouped(struct misread *misread, const struct binding *binding,
			   const struct metric *metric)
{
	int64_t watchdog = 0;
	switch (metric->ungrouping) {
	case UNGROUP_WITH_WATCHDOG:
		host_read_number(misread, &watchdog, "/proc/sys/kernel/nmi_watchdog");
		return !watchdog;
	case UNGROUP_WITH_SMT:
		return !binding->set.circumstances.smt_on;
	default:
		return metric->ungrouping == UNGROUP_NEVER;
	}
}

/* Ties @event to *@first, or makes it that. */
static bool tie(struct arena *arena, pair_vec *ties, size_t *first, size_t event)
{
	*first = *first == SIZE_MAX ? event : *first;
	return *first == event || VEC_PUSH(arena, ties, (struct event_pair){ *first, event });
}

struct tally_error *binding_tie(const struct binding *binding, struct arena *arena, pair_vec *ties,
				pair_vec *wishes)
{
	struct misread misread = { 0 };
	/* These are shares of one reading of slots, and take no general counter. */
	size_t slots = SIZE_MAX;
	for (size_t i = 0; i < binding->set.operands.count; i++) {
		const struct event *event = binding_event(binding, i);
		if (event && rules_uses_slots(event))
			TRY_ALLOC(tie(arena, ties, &slots, binding->operands[i].event));
	}
	for (size_t i = 0; wishes && i < binding->set.chosen.count; i++) {
		const struct chosen_metric *chosen = &binding->set.chosen.items[i];
		size_t first = SIZE_MAX;
		if (binding_refuses(binding, i) ||
		    !may_be_grouped(&misread, binding, chosen->metric))
			continue;
		VEC_EACH(operand, &chosen->operands) {
			const struct event *event = binding_event(binding, *operand);
			if (event->source == SOURCE_CORE && !event_is_absent(event))
				TRY_ALLOC(tie(arena, wishes, &first,
					      binding->operands[*operand].event));
		}
	}
	return misread_check(&misread, NULL);
}

unsigned binding_modes(const struct binding *binding, size_t metric)
{
	unsigned modes = 0;
	VEC_EACH(operand, &binding->set.chosen.items[metric].operands) {
		const struct event *event = binding_event(binding, *operand);
		if (event && !binding_refuses(binding, metric) && event->usage != USAGE_CPU_TIME &&
		    (event->asked_name || binding->modes))
			modes |= event->modifiers & MODIFIER_MODES;
	}
	return modes;
}

const char *binding_label(const struct binding *binding, size_t metric, struct arena *arena)
{
	const struct metric *definition = binding->set.chosen.items[metric].metric;
	struct modifier_letters letters = event_scope_letters(binding_modes(binding, metric));
	if (definition->pmu)
		return arena_printf(arena, "%s/%s/%s", definition->pmu, definition->name,
				    letters.text + !!*letters.text);
	return arena_printf(arena, "%s%s", definition->name, letters.text);
}

static bool counted_apart(const struct binding *binding, const struct binding_inputs *inputs,
			  const index_vec *operands)
{
	int first = PASS_NONE;
	VEC_EACH(operand, operands) {
		int pass = inputs->pass_of[binding->operands[*operand].event];
		/* What needs no turn is taken from the first run. */
		pass = inputs->passes == PASSES_ROTATED ? pass : MAX(pass, 0);
		if (pass >= 0 && first >= 0 && pass != first)
			return true;
		first = pass >= 0 ? pass : first;
	}
	return false;
}

/* @operands as they would be, had every pass given each kind of core the same work. */
static struct tally_error *even_out(const struct binding *binding, const double *factors,
				    struct arena *arena, struct reading **operands)
{
	static const struct reason moved = {
		"its operands are from runs that shared the work differently among the kinds of "
		"core, and were scaled by the work on each",
		"keep the command on one kind, with taskset",
	};
	static const struct reason idle = {
		"nothing ran on this kind of core while one of its events was counted",
		"keep the command on one kind, with taskset",
	};
	size_t count = binding->set.operands.count;
	struct reading *scaled;
	TRY_ALLOC(ARENA_NEW(arena, scaled, count));
	for (size_t i = 0; i < count; i++) {
		double factor = binding_event(binding, i) ? factors[binding->operands[i].event] : 1;
		scaled[i] = (*operands)[i];
		if (isnan(factor)) {
			reading_demote(&scaled[i], TALLY_NOT_COUNTED, idle);
		} else if (factor != 1) {
			reading_scale(&scaled[i], factor);
			reading_demote(&scaled[i], TALLY_ESTIMATED, moved);
		}
	}
	*operands = scaled;
	return NULL;
}

struct tally_error *binding_compute(const struct binding *binding,
				    const struct binding_inputs *inputs, struct arena *arena,
				    struct metric_result **results)
{
	const struct metric_set *set = &binding->set;
	struct reading *operands;
	TRY_ALLOC(ARENA_NEW(arena, operands, set->operands.count) &&
		  ARENA_NEW(arena, *results, set->chosen.count));
	for (size_t i = 0; i < set->operands.count; i++) {
		const struct event *event = binding_event(binding, i);
		operands[i] = event ? inputs->readings[binding->operands[i].event]
				    : binding->operands[i].absence;
		if (event && text_equal(event->unit, "ns"))
			reading_scale(&operands[i], 1e-9);
	}
	struct reading *evened = operands;
	if (inputs->factors)
		TRY(even_out(binding, inputs->factors, arena, &evened));
	for (size_t i = 0; i < set->chosen.count; i++) {
		struct metric_result *result = &(*results)[i];
		if (binding_refuses(binding, i)) {
			result->reading = binding->metrics[i].refusal;
			continue;
		}
		bool apart = inputs->pass_of &&
			     counted_apart(binding, inputs, &set->chosen.items[i].operands);
		*result = metric_compute(set, i, apart ? evened : operands);
		if (apart)
			reading_from_several_passes(&result->reading, inputs->passes);
	}
	return NULL;
}
