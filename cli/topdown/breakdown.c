/* From a book to a tree, and from the results of its metrics to judged breakdowns. */
#include <math.h>
#include <sys/param.h>

#include "cli/topdown/topdown.h"

static struct tally_error *add_named(struct topdown_job *job, struct book *book)
{
	metric_vec named = { 0 };
	VEC_EACH(names, &job->stat.request.names)
		TRY(book_select(book, *names, &named));
	VEC_EACH(metric, &named) {
		bool known = false;
		VEC_EACH(extra, &job->extras)
			known |= *extra == *metric;
		TRY_ALLOC(known || VEC_PUSH(&job->stat.arena, &job->extras, *metric));
	}
	return NULL;
}

struct tally_error *topdown_plant(struct topdown_job *job, struct book *book)
{
	metric_vec own = { 0 };
	VEC_EACH(path, &job->stat.request.files)
		TRY(book_read(book, *path, &own));
	size_t filed = own.count;
	VEC_EACH(definition, &job->stat.request.formulas)
		TRY(book_define(book, *definition, &own));
	TRY(tree_build(&job->tree, book, &own));

	/* A file that has nodes may have other formulas for their sake. */
	bool has_nodes = false;
	for (size_t i = 0; i < filed; i++)
		has_nodes |= own.items[i]->level != 0;
	for (size_t i = has_nodes ? filed : 0; i < own.count; i++) {
		const struct metric *metric = own.items[i];
		if (!metric->level && book_find(book, metric->name, metric->pmu) == metric)
			TRY_ALLOC(VEC_PUSH(&job->stat.arena, &job->extras, metric));
	}
	TRY(add_named(job, book));
	TRY_ALLOC(ARENA_NEW(&job->stat.arena, job->extra_places, job->extras.count) &&
		  ARENA_NEW(&job->stat.arena, job->work_places, job->tree.kinds.count));
	return NULL;
}

struct tally_error *topdown_need_tree(const struct topdown_job *job)
{
	if (job->tree.nodes.count)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
				      "no top-down tree is known for this CPU: no catalog has one, "
				      "and there are no events to make one of"),
			    "'perftally catalog import' takes the vendor's files, and --formulas a "
			    "tree of your own");
}

struct tally_error *topdown_want(struct topdown_job *job)
{
	struct tree *tree = &job->tree;
	tree_want_level(tree, job->drill ? 1 : (unsigned)job->level ?: 1);
	VEC_EACH(names, &job->node_lists)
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

struct tally_error *topdown_choose(struct topdown_job *job, struct metric_set *set, bool first)
{
	const string_vec *kinds = &job->tree.kinds;
	TRY(tree_make_rules(&job->tree, set->circumstances));
	TRY(tree_choose(&job->tree, set));
	for (size_t i = 0; first && i < job->extras.count; i++)
		TRY(metric_set_add(set, job->extras.items[i], &job->extra_places[i]));
	for (size_t i = 0; first && kinds->count > 1 && i < kinds->count; i++) {
		struct metric *work;
		TRY_ALLOC(ARENA_NEW(&job->stat.arena, work, 1));
		*work = (struct metric){ "share of the work", kinds->items[i],
					 name_of_cycles(set, kinds->items[i] ?: ""), .unit = "",
					 .scale = 1 };
		TRY(metric_set_add(set, work, &job->work_places[i]));
	}
	return NULL;
}

struct tally_error *breakdown_start(struct breakdown *breakdown, const struct topdown_job *job,
				    struct arena *arena)
{
	*breakdown = (struct breakdown){ .time = NAN };
	TRY_ALLOC(ARENA_NEW(arena, breakdown->shares, job->tree.nodes.count) &&
		  ARENA_NEW(arena, breakdown->kinds, job->tree.kinds.count) &&
		  ARENA_NEW(arena, breakdown->extras, job->extras.count));
	return NULL;
}

static void take_work(struct breakdown *breakdown, const struct topdown_job *job,
		      const struct metric_result *results)
{
	size_t count = job->tree.kinds.count;
	double total = count > 1 ? 0 : NAN;
	for (size_t i = 0; count > 1 && i < count; i++) {
		const struct reading *cycles = &results[job->work_places[i]].reading;
		total += breakdown->kinds[i].percent =
			reading_has_value(cycles) ? (double)cycles->value : NAN;
	}
	for (size_t i = 0; i < count; i++)
		breakdown->kinds[i].percent =
			total > 0 ? 100 * breakdown->kinds[i].percent / total : NAN;
}

void breakdown_take(struct breakdown *breakdown, const struct topdown_job *job,
		    const struct metric_result *results, bool first)
{
	for (size_t i = 0; i < job->tree.nodes.count; i++) {
		const struct node *node = &job->tree.nodes.items[i];
		if (node->chosen != NO_NODE)
			breakdown->shares[i] = share_of(node, &results[node->chosen]);
	}
	for (size_t i = 0; first && i < job->extras.count; i++)
		breakdown->extras[i] = results[job->extra_places[i]];
	if (first)
		take_work(breakdown, job, results);
}

void breakdown_judge(struct breakdown *breakdown, const struct tree *tree)
{
	shares_judge(tree, breakdown->shares);
	for (size_t i = 0; i < tree->kinds.count; i++)
		breakdown->kinds[i].finding =
			shares_find_bottleneck(tree, breakdown->shares, tree->kinds.items[i]);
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
