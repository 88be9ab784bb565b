#include "sample/hotspots/flames.h"

#include "report/flame.h"

enum {
	FRAMES_MAX = 30000,
	NAME_MAX_SHOWN = 200, /* bytes */
};

/* The least power of two that leaves few enough calls. */
static uint64_t least_total(const struct calltree *tree)
{
	size_t by_bit[64] = { 0 }, kept = 0;
	for (size_t i = 0; i < tree->count; i++)
		by_bit[63 - __builtin_clzll(tree->calls[i].total | 1)]++;
	int bit = 64;
	while (bit && kept + by_bit[bit - 1] <= FRAMES_MAX)
		kept += by_bit[--bit];
	return bit < 64 ? UINT64_C(1) << bit : UINT64_MAX;
}

struct tally_error *flames_add(struct report *report, const struct calltree *tree,
			       const char *title, const char *worth)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	listed_call_vec list = { 0 };
	uint32_t *after_name;
	struct flame *flame = report_flame(report, title, worth);
	TRY_ALLOC(flame && ARENA_NEW(&scratch, after_name, tree->labels->all.count));
	TRY(calltree_list(tree, least_total(tree), UINT32_MAX, &scratch, &list));
	flame->left_out = tree->count - list.count;
	flame->whole = calltree_total(tree);
	/* The graph has a root of its own, which can stand for the only runner. */
	bool nameless_root = !(tree->labels->keys & ~BY_CODE);
	VEC_EACH(listed, &list) {
		const struct call *call = &tree->calls[listed->call];
		if (nameless_root && !listed->depth)
			continue;
		if (!after_name[call->label]) {
			const struct module *module = label_at(tree->labels, call->label)->module;
			const char *text =
				report_keep(report, label_text(tree->labels, call->label));
			struct flame_name name = { report_shorten(report, text, NAME_MAX_SHOWN),
						   module ? module_name(module) : "" };
			TRY_ALLOC(VEC_PUSH(&report->arena, &flame->names, name));
			after_name[call->label] = (uint32_t)flame->names.count;
		}
		struct flame_frame frame = { after_name[call->label] - 1,
					     listed->depth + !nameless_root, call->total };
		TRY_ALLOC(VEC_PUSH(&report->arena, &flame->frames, frame));
	}
	return NULL;
}
