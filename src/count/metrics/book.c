/* Filling the book. Nothing here parses a vendor's formula. */
#include "count/metrics/book.h"

#include "events/vendor.h"

/* Of two with one name and PMU, or if the later is a user's for every PMU, only the later stays. */
static struct tally_error *merge(struct arena *arena, metric_vec *list, const struct roster *later,
				 bool vendors_stay)
{
	metric_vec kept = { 0 };
	VEC_EACH(metric, list) {
		const struct metric *rival =
			roster_find(later, (*metric)->name, (*metric)->pmu, true);
		if (!rival || (vendors_stay && rival->by_user > (*metric)->by_user) ||
		    rival->by_user < (*metric)->by_user)
			TRY_ALLOC(VEC_PUSH(arena, &kept, *metric));
	}
	*list = kept;
	return NULL;
}

/* Leaves the book as it was if one of users' @fresh metrics is refused. */
static struct tally_error *enter(struct book *book, const metric_vec *fresh)
{
	if (!fresh->count)
		return NULL;
	struct arena *arena = &book->arena;
	struct roster later = { 0 }, roster = book->roster;
	metric_vec metrics = book->metrics;
	TRY_ALLOC(VEC_APPEND(arena, &later.sorted, fresh));
	roster_sort(&later);
	if (!metrics.count) {
		roster = later;
		metrics = *fresh;
	} else {
		TRY(merge(arena, &metrics, &later, false));
		TRY(merge(arena, &roster.sorted, &later, true));
		TRY_ALLOC(VEC_APPEND(arena, &metrics, fresh));
		TRY_ALLOC(VEC_APPEND(arena, &roster.sorted, fresh));
		roster_sort(&roster);
	}
	AUTO(linker_free) struct linker linker = { .roster = &roster };
	VEC_EACH(metric, fresh)
		if ((*metric)->by_user)
			TRY(link_check(&linker, *metric));
	book->metrics = metrics;
	book->roster = roster;
	return NULL;
}

static bool has_kind(const struct book *book, const char *pmu)
{
	VEC_EACH(kind, &book->kinds)
		if (text_equal(kind->pmu, pmu))
			return true;
	return false;
}

/* Every Arm model has the metrics of all systems' devices. */
static bool lacks_device(struct machine *machine, const struct metric *metric)
{
	if (!machine || !metric->pmu || text_after(metric->pmu, "cpu_"))
		return false;
	VEC_EACH(pmu, machine_pmu_names(machine))
		if (vendor_is_instance(*pmu, metric->pmu))
			return false;
	return true;
}

/* The model's metrics that name no PMU are for @pmu. That and @machine may be NULL. */
static struct tally_error *take_model(struct book *book, struct machine *machine, const char *id,
				      const char *pmu, metric_vec *fresh)
{
	const struct catalog_model *model;
	TRY(catalog_match(&book->catalog, id, &model));
	if (!model)
		return NULL;
	bool first = !book->models.count, known = false;
	bool kinds_known = book->only_big_cores || book->kinds.count ||
			   (machine && !machine->cores.items[0]->assumed);
	VEC_EACH(other, &book->models)
		known |= (*other)->tables == model->tables;
	struct metric *metrics;
	TRY_ALLOC((known || VEC_PUSH(&book->arena, &book->models, model)) &&
		  ARENA_NEW(&book->arena, metrics, model->metric_count));
	for (size_t i = 0; i < model->metric_count; i++) {
		struct metric *metric = &metrics[i];
		*metric = model_metric(model, i);
		/* Saved counts may name a hybrid's big cores without their PMU. */
		if (book->only_big_cores && text_equal(metric->pmu, "cpu_core"))
			metric->pmu = NULL;
		if (metric->pmu && kinds_known && text_after(metric->pmu, "cpu_") &&
		    !has_kind(book, metric->pmu))
			continue;
		if ((!first && metric->pmu) || lacks_device(machine, metric))
			continue;
		metric->pmu = metric->pmu ?: pmu;
		TRY_ALLOC(VEC_PUSH(&book->arena, fresh, metric));
	}
	return NULL;
}

static struct tally_error *find_kinds(struct book *book, const pmu_vec *cores)
{
	const struct pmu *first = cores->items[0];
	if (cores->count == 1 && !text_after(first->name, "cpu_"))
		return NULL;
	VEC_EACH(core, cores) {
		struct core_kind kind = { arena_copy(&book->arena, (*core)->name) };
		if (pmu_is_arm_core(*core))
			TRY_ALLOC(kind.cpu_id = arena_copy(
					  &book->arena, cpu_identify((*core)->misread,
								     cpus_next(&(*core)->cpus, 0))
								.text));
		TRY_ALLOC(kind.pmu && VEC_PUSH(&book->arena, &book->kinds, kind));
	}
	return NULL;
}

static bool has_tree(const struct book *book, const char *pmu)
{
	VEC_EACH(metric, &book->metrics)
		if ((*metric)->level == 1 && (!(*metric)->pmu || text_equal((*metric)->pmu, pmu)))
			return true;
	return false;
}

struct tally_error *book_open(struct book *book, struct machine *machine)
{
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	TRY(find_kinds(book, cores));
	TRY(catalog_open(&book->catalog));

	/* Intel's kinds of core are one model; each of Arm's is its own. */
	metric_vec fresh = { 0 };
	if (book->kinds.count && book->kinds.items[0].cpu_id) {
		VEC_EACH(kind, &book->kinds)
			TRY(take_model(book, machine, kind->cpu_id ?: "", kind->pmu, &fresh));
	} else {
		int cpu = cpus_next(machine_online(machine), 0);
		TRY(take_model(book, machine, cpu_identify(&machine->misread, cpu).text, NULL,
			       &fresh));
	}
	TRY(enter(book, &fresh));
	VEC_EACH(core, cores) {
		if ((*core)->assumed || has_tree(book, (*core)->name))
			continue;
		struct core_traits traits = core_traits_of(machine, *core);
		TRY(book_add_builtin(book, &traits));
	}
	return machine_check(machine, NULL);
}

struct tally_error *book_open_model(struct book *book, const char *id)
{
	metric_vec fresh = { 0 };
	TRY(catalog_open(&book->catalog));
	TRY(take_model(book, NULL, id, NULL, &fresh));
	return enter(book, &fresh);
}

struct tally_error *book_add_builtin(struct book *book, const struct core_traits *core)
{
	metric_vec fresh = { 0 };
	if (!has_tree(book, core->pmu))
		TRY(builtin_metrics(&book->arena, core, &fresh));
	return enter(book, &fresh);
}

void book_close(struct book *book)
{
	catalog_close(&book->catalog);
	arena_free(&book->arena);
	*book = (struct book){ 0 };
}

/* Adds to @pmus those for which @name is a metric, if it is not one for all. */
static struct tally_error *note_pmus(struct book *book, const char *name, string_vec *pmus)
{
	const struct metric *const *named;
	size_t count = roster_named(&book->roster, name, &named);
	for (size_t i = 0; i < count && !roster_find(&book->roster, name, NULL, true); i++)
		if (!texts_have(pmus, named[i]->pmu))
			TRY_ALLOC(VEC_PUSH(&book->arena, pmus, named[i]->pmu));
	return NULL;
}

/* The kinds of core whose own metrics users' @metrics for no particular kind build on. */
static struct tally_error *find_pmus(struct book *book, const struct roster *own, string_vec *pmus)
{
	VEC_EACH(metric, &own->sorted) {
		if ((*metric)->pmu)
			continue;
		if ((*metric)->parent && !roster_find(own, (*metric)->parent, NULL, true))
			TRY(note_pmus(book, (*metric)->parent, pmus));
		const char *texts[] = { (*metric)->formula, (*metric)->threshold };
		for (size_t i = 0; i < COUNT_OF(texts) && texts[i]; i++) {
			AUTO(arena_free) struct arena scratch = { 0 };
			struct formula formula = { 0 };
			/* enter() reports what does not parse. */
			tally_error_free(formula_parse(&scratch, texts[i], &formula));
			VEC_EACH(node, &formula.nodes)
				if (node->operation == OP_NAME &&
				    !roster_find(own, node->name, NULL, true))
					TRY(note_pmus(book, node->name, pmus));
		}
	}
	return NULL;
}

struct tally_error *book_add(struct book *book, struct metric *metrics, size_t count,
			     metric_vec *added)
{
	struct roster own;
	for (size_t i = 0; i < count; i++)
		metrics[i].by_user = true;
	TRY(roster_of(&book->arena, metrics, count, &own));
	for (size_t i = 1; i < count; i++)
		if (!roster_order(own.sorted.items[i - 1], own.sorted.items[i]))
			return error_advise(error_new(TALLY_ERROR_INVALID, "%s is defined twice",
						      own.sorted.items[i]->name),
					    "letter case does not tell names apart");

	string_vec pmus = { 0 };
	metric_vec fresh = { 0 };
	TRY(find_pmus(book, &own, &pmus));
	for (size_t i = 0; i < count; i++) {
		if (metrics[i].pmu || !pmus.count) {
			TRY_ALLOC(VEC_PUSH(&book->arena, &fresh, &metrics[i]));
			continue;
		}
		VEC_EACH(pmu, &pmus) {
			if (roster_find(&own, metrics[i].name, *pmu, true) != &metrics[i])
				continue;
			struct metric *copy;
			TRY_ALLOC(ARENA_NEW(&book->arena, copy, 1) &&
				  VEC_PUSH(&book->arena, &fresh, copy));
			*copy = metrics[i];
			copy->pmu = *pmu;
		}
	}
	TRY(enter(book, &fresh));
	TRY_ALLOC(VEC_APPEND(&book->arena, added, &fresh));
	return NULL;
}
