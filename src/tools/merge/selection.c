#include "tools/merge/selection.h"

#include <math.h>
#include <sys/param.h>

enum {
	GROUPS_SHOWN = 6,
	FILES_SHOWN = 3,
	SLOWEST_LAUNCH = 60, /* seconds between the end of one rank and the start of another */
};

void selection_free(struct selection *selection)
{
	lookup_free(&selection->cpus.index);
	lookup_free(&selection->programs.index);
	lookup_free(&selection->warnings.index);
}

const char *selection_noun(const struct selection *selection)
{
	return selection->in_job ? "rank" : "file";
}

/* @text is one of the parts'. Ranks must come in order. False without memory. */
static bool rank_groups_add(struct rank_groups *groups, struct arena *arena, const char *text,
			    unsigned rank)
{
	uint32_t index;
	return lookup_number(&groups->index, (uintptr_t)text, 0, &index) &&
	       (index < groups->all.count ||
		VEC_PUSH(arena, &groups->all, (struct rank_group){ text })) &&
	       rank_set_add(&groups->all.items[index].ranks, arena, rank, rank);
}

const char *selection_list_groups(const struct selection *selection,
				  const struct rank_groups *groups)
{
	string_vec items = { 0 };
	VEC_EACH(group, &groups->all) {
		const char *item = "";
		if (items.count <= GROUPS_SHOWN) {
			item = rank_set_text(&group->ranks, selection->arena,
					     selection_noun(selection));
			item = item ? arena_printf(selection->arena, "%.100s (%s)",
						   group->text ?: "unknown", item)
				    : NULL;
		}
		if (!item || !VEC_PUSH(selection->arena, &items, item))
			return NULL;
	}
	return text_list(selection->arena, &items, GROUPS_SHOWN);
}

static bool is_of_same_campaign(const struct part *a, const struct part *b)
{
	return a->in_job == b->in_job &&
	       (!a->in_job ||
		(a->ranks == b->ranks && a->plan == b->plan && a->passes == b->passes));
}

static struct tally_error *refuse_launches(struct selection *selection, const struct part *newest,
					   const string_vec *stale)
{
	const char *files = text_list(selection->arena, stale, FILES_SHOWN);
	TRY_ALLOC(files);
	return error_advise(
		error_new(TALLY_ERROR_INVALID,
			  "these are the results of more than one job: %s %s not from the latest, "
			  "which wrote %.200s",
			  files, stale->count == 1 ? "is" : "are", newest->file),
		"--latest leaves the earlier ones out; give each job a folder of its own");
}

/* Each pass is a launch of its own, but all have one plan and one size. */
static struct tally_error *keep_latest(struct selection *selection, struct parts *parts,
				       bool allowed)
{
	const struct part *newest = parts->all.items, **newest_in_pass;
	VEC_EACH(part, &parts->all)
		newest = part->launched > newest->launched ? part : newest;
	selection->in_job = newest->in_job;
	selection->size = selection->in_job ? newest->ranks : 0;
	selection->size_is_known = selection->size || !selection->in_job;
	selection->passes = newest->passes ?: 1;
	TRY_ALLOC(ARENA_NEW(selection->arena, newest_in_pass, selection->passes) &&
		  ARENA_NEW(selection->arena, selection->rolls, selection->passes));
	VEC_EACH(part, &parts->all) {
		if (!is_of_same_campaign(part, newest))
			continue;
		const struct part **known = &newest_in_pass[part_pass_index(part)];
		*known = !*known || part->launched > (*known)->launched ? part : *known;
	}
	string_vec stale = { 0 };
	VEC_EACH(part, &parts->all) {
		const struct part *peer = is_of_same_campaign(part, newest)
						  ? newest_in_pass[part_pass_index(part)]
						  : NULL;
		bool apart = peer && part->in_job && !part->launch && part->launched &&
			     part->launched + part->wall_time + SLOWEST_LAUNCH < peer->launched;
		if (!peer || (part->in_job && part->launch != peer->launch) || (apart && allowed)) {
			TRY_ALLOC(VEC_PUSH(selection->arena, &stale, part->file));
			continue;
		}
		selection->apart_in_time |= apart;
		TRY_ALLOC(VEC_PUSH(selection->arena, &selection->parts, part));
	}
	selection->stale = stale.count;
	return stale.count && !allowed ? refuse_launches(selection, newest, &stale) : NULL;
}

static struct tally_error *number_files(struct selection *selection, struct parts *parts)
{
	AUTO(lookup_free) struct lookup seen = { 0 };
	unsigned next = 0;
	VEC_EACH(kept, &selection->parts) {
		struct part *part = &parts->all.items[*kept - parts->all.items];
		uint32_t device = (uint32_t)(part->device ^ part->device >> 32),
			 earlier = part->inode ? lookup_find(&seen, part->inode, device) : NO_INDEX;
		part->rank = earlier == NO_INDEX ? next++ : earlier;
		TRY_ALLOC(lookup_set(&seen, part->inode, device, part->rank));
	}
	return NULL;
}

/* Of two for one place, the later comes first. */
static int by_rank(const void *left, const void *right)
{
	const struct part *a = *(const struct part *const *)left,
			  *b = *(const struct part *const *)right;
	return ORDER_OF(a->rank, b->rank) ?: ORDER_OF(a->pass, b->pass) ?: ORDER_OF(b->launched, a->launched) ?: ORDER_OF(a, b);
}

static struct tally_error *call_roll(struct selection *selection)
{
	unsigned *expected;
	size_t kept = 0;
	TRY_ALLOC(ARENA_NEW(selection->arena, expected, selection->passes));
	VEC_SORT(&selection->parts, by_rank);
	VEC_EACH(each, &selection->parts) {
		const struct part *part = *each;
		unsigned pass = part_pass_index(part);
		if (part->rank < expected[pass]) {
			TRY_ALLOC(VEC_PUSH(selection->arena, &selection->duplicates, part));
			continue;
		}
		TRY_ALLOC(part->rank == expected[pass] ||
			  rank_set_add(&selection->rolls[pass].missing, selection->arena,
				       expected[pass], part->rank - 1));
		expected[pass] = part->rank + 1;
		selection->size = MAX(selection->size, part->rank + 1);
		selection->parts.items[kept++] = part;
	}
	selection->parts.count = kept;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		TRY_ALLOC(expected[pass] == selection->size ||
			  rank_set_add(&selection->rolls[pass].missing, selection->arena,
				       expected[pass], selection->size - 1));
	return NULL;
}

/* The stepping may be left out. */
static bool is_of_model(const struct part *part, const char *model)
{
	const char *rest = text_after(part->cpu ?: "unknown", model);
	return rest && (!*rest || (*rest == '-' && !strchr(rest + 1, '-')));
}

static struct tally_error *sort_out_cpus(struct selection *selection,
					 struct selection_choice choice)
{
	AUTO(selection_free) struct selection all = { 0 };
	size_t kept = 0;
	VEC_EACH(each, &selection->parts) {
		const struct part *part = *each;
		TRY_ALLOC(rank_groups_add(&all.cpus, selection->arena, part->cpu, part->rank));
		if (choice.cpu && !is_of_model(part, choice.cpu)) {
			TRY_ALLOC(rank_set_add(&selection->left_out, selection->arena, part->rank,
					       part->rank));
			continue;
		}
		TRY_ALLOC(
			rank_groups_add(&selection->cpus, selection->arena, part->cpu, part->rank));
		selection->parts.items[kept++] = part;
	}
	selection->parts.count = kept;
	if (selection->cpus.all.count == 1 || (kept && choice.mix_cpus))
		return NULL;
	const char *models = selection_list_groups(selection, &all.cpus);
	TRY_ALLOC(models);
	if (!kept)
		return error_advise(error_new(TALLY_ERROR_INVALID, "no %s ran on a '%.60s'",
					      selection_noun(selection), choice.cpu),
				    "they ran on %s", models);
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "the results are from different CPU models, on which an "
				      "event need not mean the same: %s",
				      models),
			    "--cpu-model ID merges those of one; --mix-cpus adds them all up");
}

static struct tally_error *take_attendance(struct selection *selection)
{
	AUTO(lookup_free) struct lookup hosts = { 0 };
	const struct part *previous = NULL;
	VEC_EACH(each, &selection->parts) {
		const struct part *part = *each;
		struct roll *roll = &selection->rolls[part_pass_index(part)];
		selection->ranks += !previous || previous->rank != part->rank;
		previous = part;
		roll->present++;
		roll->hosts += !part->host ||
			       lookup_find(&hosts, (uintptr_t)part->host, part->pass) == NO_INDEX;
		TRY_ALLOC(lookup_set(&hosts, (uintptr_t)part->host, part->pass, 0) &&
			  rank_groups_add(&selection->programs, selection->arena, part->program,
					  part->rank));
		VEC_EACH(warning, &part->warnings)
			TRY_ALLOC(rank_groups_add(&selection->warnings, selection->arena, *warning,
						  part->rank));
	}
	return NULL;
}

/* By the ranks that have all passes, so that a missing rank does not look like less work. */
static void compare_work(struct selection *selection)
{
	const struct part **parts = selection->parts.items, *model = parts[0];
	size_t passes = 0;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		passes += selection->rolls[pass].present > 0;
	selection->same_work = passes < 2;
	for (size_t first = 0, end; passes > 1 && first < selection->parts.count; first = end) {
		size_t comparable = 0;
		for (end = first;
		     end < selection->parts.count && parts[end]->rank == parts[first]->rank; end++)
			comparable += parts[end]->anchor == model->anchor && parts[end]->work > 0;
		for (size_t i = first; comparable == passes && i < end; i++)
			selection->rolls[part_pass_index(parts[i])].work += parts[i]->work;
	}
	double least = INFINITY, most = 0;
	for (const struct roll *roll = selection->rolls;
	     roll < selection->rolls + selection->passes; roll++) {
		least = roll->present ? MIN(least, roll->work) : least;
		most = MAX(most, roll->work);
	}
	if (!most || !model->anchor)
		return;
	selection->anchor = model->anchor;
	selection->difference = 2 * (most - least) / (most + least);
	selection->same_work = selection->difference <= model->tolerance;
}

struct tally_error *selection_make(struct selection *selection, struct parts *parts,
				   struct selection_choice choice)
{
	*selection = (struct selection){ &parts->arena };
	TRY(keep_latest(selection, parts, choice.latest));
	if (!selection->in_job)
		TRY(number_files(selection, parts));
	TRY(call_roll(selection));
	TRY(sort_out_cpus(selection, choice));
	TRY(take_attendance(selection));
	compare_work(selection);
	return NULL;
}
