#include "tools/topdown/breakdown.h"

#include <math.h>

#include "tools/stat/metrics.h"

struct tally_error *topdown_plant(struct topdown_result *topdown)
{
	const struct metric_request *asked = &topdown->request->stat.metrics.asked;
	struct book *book = &topdown->book;
	metric_vec own = { 0 };
	VEC_EACH(path, &asked->files)
		TRY(book_read(book, *path, &own));
	size_t filed = own.count;
	VEC_EACH(definition, &asked->formulas)
		TRY(book_define(book, *definition, &own));
	TRY(tree_build(&topdown->tree, book, &own));

	/* A file that has nodes may have other formulas for their sake. */
	bool has_nodes = false;
	for (size_t i = 0; i < filed; i++)
		has_nodes |= own.items[i]->level != 0;
	for (size_t i = has_nodes ? filed : 0; i < own.count; i++) {
		const struct metric *metric = own.items[i];
		if (!metric->level && book_find(book, metric->name, metric->pmu) == metric)
			TRY_ALLOC(VEC_PUSH(&topdown->arena, &topdown->extras, metric));
	}
	metric_vec named = { 0 };
	VEC_EACH(names, &asked->names)
		TRY(book_select(book, *names, &named));
	VEC_EACH(metric, &named)
		TRY_ALLOC(VEC_HAS(&topdown->extras, *metric) ||
			  VEC_PUSH(&topdown->arena, &topdown->extras, *metric));
	return NULL;
}

struct tally_error *topdown_need_tree(const struct topdown_result *topdown)
{
	if (topdown->tree.nodes.count)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
				      "no top-down tree is known for this CPU: no catalog has one, "
				      "and there are no events to make one of"),
			    "'perftally catalog import' takes the vendor's files, and --formulas a "
			    "tree of your own");
}

struct tally_error *topdown_want(struct topdown_result *topdown)
{
	struct tree *tree = &topdown->tree;
	tree_want_level(tree, topdown->request->drill ? 1 : (unsigned)topdown->request->level ?: 1);
	VEC_EACH(names, &topdown->request->node_lists)
		TRY(tree_want_nodes(tree, *names));
	VEC_EACH(node, &tree->nodes)
		if (node->wanted)
			return NULL;
	return error_new(TALLY_ERROR_INVALID, "--nodes leaves no node to measure");
}

/* A name that the nodes use already takes no further counter. */
static const char *name_of_cycles(const struct metric_set *set, const char *pmu)
{
	static const char names[][24] = { "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE",
					  "cpu_cycles" };
	VEC_EACH(operand, &set->operands) {
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			const char *found = strcasestr(operand->event, names[i]);
			if (found && strchr("/", found[strlen(names[i])]) &&
			    (text_equal(operand->pmu, pmu) || text_after(operand->event, pmu)))
				return names[i];
		}
	}
	return "cycles";
}

struct tally_error *topdown_choose(struct topdown_result *topdown, struct metric_set *set,
				   bool first)
{
	const string_vec *kinds = &topdown->tree.kinds;
	TRY(tree_make_rules(&topdown->tree, set->circumstances));
	TRY(tree_choose(&topdown->tree, set));
	if (!first)
		return NULL;
	TRY_ALLOC(ARENA_NEW(&topdown->arena, topdown->extra_places, topdown->extras.count) &&
		  ARENA_NEW(&topdown->arena, topdown->work_places, kinds->count));
	for (size_t i = 0; i < topdown->extras.count; i++)
		TRY(metric_set_add(set, topdown->extras.items[i], &topdown->extra_places[i]));
	for (size_t i = 0; kinds->count > 1 && i < kinds->count; i++) {
		struct metric *work;
		TRY_ALLOC(ARENA_NEW(&topdown->arena, work, 1));
		*work = (struct metric){ "share of the work", kinds->items[i],
					 name_of_cycles(set, kinds->items[i] ?: ""), .unit = "",
					 .scale = 1 };
		TRY(metric_set_add(set, work, &topdown->work_places[i]));
	}
	return NULL;
}

struct tally_error *breakdown_start(struct breakdown *breakdown,
				    const struct topdown_result *topdown, struct arena *arena)
{
	*breakdown = (struct breakdown){ .time = NAN };
	TRY_ALLOC(ARENA_NEW(arena, breakdown->shares, topdown->tree.nodes.count) &&
		  ARENA_NEW(arena, breakdown->kinds, topdown->tree.kinds.count) &&
		  ARENA_NEW(arena, breakdown->extras, topdown->extras.count));
	return NULL;
}

static void take_work(struct breakdown *breakdown, const struct topdown_result *topdown,
		      const struct metric_result *results)
{
	size_t count = topdown->tree.kinds.count;
	double total = count > 1 ? 0 : NAN;
	for (size_t i = 0; count > 1 && i < count; i++) {
		const struct reading *cycles = &results[topdown->work_places[i]].reading;
		total += breakdown->kinds[i].percent =
			reading_has_value(cycles) ? (double)cycles->value : NAN;
	}
	for (size_t i = 0; i < count; i++)
		breakdown->kinds[i].percent =
			total > 0 ? 100 * breakdown->kinds[i].percent / total : NAN;
}

void breakdown_take(struct breakdown *breakdown, const struct topdown_result *topdown,
		    const struct metric_result *results, bool first)
{
	for (size_t i = 0; i < topdown->tree.nodes.count; i++) {
		const struct node *node = &topdown->tree.nodes.items[i];
		if (node->chosen != NO_NODE)
			breakdown->shares[i] = share_of(node, &results[node->chosen]);
	}
	for (size_t i = 0; first && i < topdown->extras.count; i++)
		breakdown->extras[i] = results[topdown->extra_places[i]];
	if (first)
		take_work(breakdown, topdown, results);
}

void breakdown_judge(struct breakdown *breakdown, const struct tree *tree)
{
	shares_judge(tree, breakdown->shares);
	for (size_t i = 0; i < tree->kinds.count; i++)
		breakdown->kinds[i].finding =
			shares_find_bottleneck(tree, breakdown->shares, tree->kinds.items[i]);
}

static struct tally_error *name_zero_events(const struct binding *binding, const struct row *row,
					    size_t chosen, struct arena *arena, struct share *share)
{
	string_vec names = { 0 };
	bool zero = reading_has_value(&share->reading) ? share->reading.value == 0
						       : share->reading.status == TALLY_NOT_COUNTED;
	if (!zero || binding_refuses(binding, chosen))
		return NULL;
	VEC_EACH(operand, &binding->set.chosen.items[chosen].operands) {
		const struct reading *count =
			&row->counts[binding->operands[*operand].event].reading;
		if (binding_event(binding, *operand)->usage != USAGE_WALL_TIME &&
		    reading_has_value(count) && count->value == 0)
			TRY_ALLOC(VEC_PUSH(arena, &names, binding_event(binding, *operand)->name));
	}
	TRY_ALLOC(!names.count || (share->zero_events = text_list(arena, &names, 3)));
	return NULL;
}

struct tally_error *breakdown_measure(struct breakdown *breakdown,
				      const struct topdown_result *topdown,
				      const struct results *results, const struct row *row,
				      struct arena *arena)
{
	const struct subject *subject = &row->subject;
	struct metric_result *computed;
	TRY(stat_compute_metrics(topdown->counts, results, row, arena, &computed));
	breakdown_take(breakdown, topdown, computed, topdown->steps.count == 1);
	for (size_t i = 0; i < topdown->tree.nodes.count; i++) {
		size_t chosen = topdown->tree.nodes.items[i].chosen;
		if (chosen == NO_NODE)
			continue;
		breakdown->shares[i].measured = stat_metric_applies(topdown->counts, row, chosen);
		TRY(name_zero_events(&topdown->counts->binding, row, chosen, arena,
				     &breakdown->shares[i]));
	}
	breakdown_judge(breakdown, &topdown->tree);
	breakdown->place = subject->place ?: subject->cgroup;
	if (subject->tid)
		TRY_ALLOC(breakdown->place =
				  arena_printf(arena, "%s-%d", subject->comm, subject->tid));
	else if (subject->place && subject->cgroup)
		TRY_ALLOC(breakdown->place =
				  arena_printf(arena, "%s %s", subject->place, subject->cgroup));
	return NULL;
}

bool breakdown_is_idle(const struct breakdown *breakdown, const struct tree *tree, const char *pmu)
{
	for (size_t i = 0; i < tree->kinds.count; i++)
		if (text_equal(tree->kinds.items[i], pmu))
			return breakdown->kinds[i].percent == 0;
	return false;
}

bool breakdown_is_exact(const struct breakdown *breakdown, const struct tree *tree)
{
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct share *share = &breakdown->shares[i];
		if (share->measured && (share->reading.status != TALLY_EXACT || share->doubts) &&
		    !breakdown_is_idle(breakdown, tree, tree->nodes.items[i].pmu))
			return false;
	}
	return true;
}
