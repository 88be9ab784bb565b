#include "tools/imports/surroundings.h"

#include <math.h>

static bool file_has(struct matcher *matcher, const char *event)
{
	return matcher_sources(matcher, event, NULL) || matcher_sources(matcher, event, "cpu_core");
}

static bool model_has(const struct book *book, const char *event)
{
	size_t first;
	return book->models.count && model_find_event(book->models.items[0], event, &first);
}

static struct tally_error *infer(struct surroundings *surroundings, struct matcher *matcher,
				 double *fact, double value, struct reason reason)
{
	*fact = value;
	TRY_ALLOC(VEC_PUSH(&matcher->arena, &surroundings->inferences, reason));
	return NULL;
}

/* perf chooses Intel's events by whether SMT is on. Old versions count both choices. */
static struct tally_error *infer_smt(struct surroundings *surroundings, struct matcher *matcher)
{
	double *smt = &surroundings->circumstances.smt_on;
	if (!isnan(*smt))
		return NULL;
	bool for_core = file_has(matcher, "INT_MISC.RECOVERY_CYCLES_ANY") ||
			file_has(matcher, "CPU_CLK_UNHALTED.THREAD_ANY") ||
			file_has(matcher, "CPU_CLK_UNHALTED.DISTRIBUTED");
	bool for_thread = model_has(matcher->speller.book, "INT_MISC.RECOVERY_CYCLES_ANY") &&
			  file_has(matcher, "INT_MISC.RECOVERY_CYCLES");
	if (for_core == for_thread)
		return NULL;
	struct reason
		on = { "SMT is taken to have been on: the file has the events for whole cores",
		       "--assume smt_on=0, if it was off" },
		off = { "SMT is taken to have been off: the file has INT_MISC.RECOVERY_CYCLES, and "
			"no event for whole cores",
			"--assume smt_on=1, if it was on" };
	return infer(surroundings, matcher, smt, for_core, for_core ? on : off);
}

static struct tally_error *infer_width(struct surroundings *surroundings, struct matcher *matcher)
{
	const struct archive_outline *outline = matcher->outline;
	struct circumstances *known = &surroundings->circumstances;
	if (!isnan(known->core_wide))
		return NULL;
	bool narrow = outline->all_tasks || outline->splits_cores;
	if (known->smt_on == 0 || (outline->all_system_wide && !narrow))
		known->core_wide = 1;
	else if (narrow && known->smt_on > 0)
		known->core_wide = 0;
	if (!isnan(known->core_wide) || isnan(known->smt_on))
		return NULL;
	bool wide = file_has(matcher, "CPU_CLK_UNHALTED.THREAD_ANY");
	if (wide == file_has(matcher, "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE"))
		return NULL;
	struct reason whole = { "whole cores are taken to have been counted: the file has "
				"CPU_CLK_UNHALTED.THREAD_ANY",
				"--assume core_wide=0, if a command or single threads were" },
		      part = { "single threads are taken to have been counted: the file has "
			       "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE",
			       "--assume core_wide=1, if whole cores were" };
	return infer(surroundings, matcher, &known->core_wide, wide, wide ? whole : part);
}

/* The widths that Arm gives for its Neoverse N2, V1 and V2. */
static double slots_of(uint32_t midr)
{
	uint32_t part = midr & 0xff00fff0;
	return part == 0x4100d490 ? 5 : part == 0x4100d400 || part == 0x4100d4f0 ? 8 : NAN;
}

static struct core_traits traits_of(const struct circumstances *known)
{
	struct core_traits core = { "cpu", .slots = known->slots > 0 ? (unsigned)known->slots : 0 };
	if (known->cpu_id && !cpu_id_to_midr(known->cpu_id, &core.midr))
		core.model = cpu_id_to_model(known->cpu_id);
	return core;
}

/* Where the catalog has no tree, the file's events stand for what sysfs would have listed. */
static struct tally_error *add_builtin(struct book *book, struct matcher *matcher,
				       const struct circumstances *known)
{
	size_t count = matcher->outline->events.count;
	VEC_EACH(where, &matcher->cores) {
		string_vec names = { 0 };
		struct core_traits core = traits_of(known);
		core.events = &names;
		core.one_of_several = *where;
		core.pmu = *where ? matcher->speller.texts.texts.items[*where] : core.pmu;
		for (const struct event_key *key = matcher->keys; key < matcher->keys + count;
		     key++)
			if (key->of_core && key->name && (key->where == *where || !*where))
				TRY_ALLOC(VEC_PUSH(&matcher->arena, &names, key->name));
		TRY(book_add_builtin(book, &core));
	}
	return NULL;
}

static bool names_kinds_of_core(const struct archive_outline *outline)
{
	VEC_EACH(event, &outline->events)
		if (strcasestr(event->name, "cpu_core") || strcasestr(event->name, "cpu_atom"))
			return true;
	return false;
}

static bool is_hybrid(const struct book *book)
{
	size_t first;
	return model_has(book, "TOPDOWN.SLOTS") &&
	       model_find_event(book->models.items[0], "INST_RETIRED.ANY", &first) > 1;
}

struct tally_error *surroundings_find(struct surroundings *surroundings, struct book *book,
				      struct matcher *matcher)
{
	struct circumstances *known = &surroundings->circumstances;
	book->only_big_cores = !names_kinds_of_core(matcher->outline);
	TRY(book_open_model(book, known->cpu_id ?: ""));
	matcher->speller = (struct speller){ book, known->cpu_id };
	if (book->only_big_cores && is_hybrid(book)) {
		matcher->speller.only_core = "cpu_core";
		TRY_ALLOC(VEC_PUSH(
			&matcher->arena, &surroundings->inferences,
			(struct reason){ "the counts are taken to be of P-cores: the file names no "
					 "kind of core",
					 "if both kinds ran, count without --hybrid-merge" }));
	}
	TRY(matcher_start(matcher));
	known->sources = matcher_sources;
	known->context = matcher;
	uint32_t midr;
	if (isnan(known->slots) && known->cpu_id && cpu_id_to_midr(known->cpu_id, &midr))
		known->slots = slots_of(midr);
	TRY(infer_smt(surroundings, matcher));
	TRY(infer_width(surroundings, matcher));
	return add_builtin(book, matcher, known);
}
