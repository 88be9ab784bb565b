/* Each vendor's way to say, in a metric's groups, where in the top-down tree it is. */
#include <ctype.h>

#include "events/catalog/reader.h"

/* HiSilicon and Ampere give only levels. Parents follow from their formulas and descriptions. */
static const char families[] =
	"frontend_bound: fetch_latency_bound fetch_bandwidth_bound frontend_bandwidth "
	"frontend_latency \n"
	"bad_speculation: branch_mispredicts machine_clears \n"
	"backend_bound: core_bound memory_bound backend_core backend_memory \n"
	"fetch_latency_bound: idle_by_itlb_miss idle_by_icache_miss bp_misp_flush ooo_flush "
	"sp_flush \n"
	"branch_mispredicts: indirect_branch push_branch pop_branch other_branch \n"
	"machine_clears: nuke_flush other_flush \n"
	"core_bound: sync_stall rob_stall ptag_stall saveopq_stall pc_buffer_stall divider "
	"fsu_stall exe_ports_util \n"
	"memory_bound: l1_bound l2_bound mem_bound store_bound \n"
	"slots_lost_misspeculation_fraction: branch_mispredict other_miss_pred \n"
	"retired_fraction: pipe_utilization \n"
	"frontend_latency: i_cache_miss_rate i_tlb_miss_rate stall_recovery_rate \n"
	"backend_memory: d_cache_l2_miss_rate d_cache_miss_rate d_tlb_miss_rate \n"
	"pipe_utilization: fsu_pipe_utilization ixu_pipe_utilization \n"
	"backend_core: stall_fsu_sched_rate stall_ixu_sched_rate stall_lob_id_rate "
	"stall_rob_id_rate stall_sob_id_rate \n";

/* A part of a longer text. */
struct span {
	const char *start;
	size_t length;
};

static struct span known_parent(struct span name)
{
	char word[64];
	snprintf(word, sizeof(word), " %.*s ", (int)name.length, name.start);
	const char *line = name.length + 3 <= sizeof(word) ? strstr(families, word) : NULL;
	if (!line)
		return (struct span){ 0 };
	while (line > families && line[-1] != '\n')
		line--;
	return (struct span){ line, strcspn(line, ":") };
}

static unsigned level_of_group(struct span group)
{
	const char *digit =
		text_after(group.start, "TopdownL") ?: text_after(group.start, "PipelineL");
	return digit && digit + 1 == group.start + group.length && isdigit((unsigned char)*digit)
		       ? (unsigned)(*digit - '0')
		       : 0;
}

/* "tma_L2_group" is a level's, and has more than its nodes. */
static struct span parent_of_group(struct span group)
{
	static const char ending[] = "_group";
	size_t length = group.length - strlen(ending);
	const char *level = text_after(group.start, "tma_L");
	if (group.length <= strlen(ending) || !text_after(group.start + length, ending) ||
	    (level && level + 1 == group.start + length))
		return (struct span){ 0 };
	return (struct span){ group.start, length };
}

static struct tally_error *place(struct arena *arena, struct metric *metric)
{
	struct span parent = { 0 };
	for (const char *at = metric->groups ?: ""; *at; at += strspn(at, "; ")) {
		struct span group = { at, strcspn(at, "; ") };
		metric->level = metric->level ?: level_of_group(group);
		parent = parent.length ? parent : parent_of_group(group);
		at += group.length;
	}
	if (metric->level > 1 && !parent.length) {
		parent = known_parent((struct span){ metric->name, strlen(metric->name) });
		metric->level = parent.length != 0;
		for (struct span above = parent; above.length; above = known_parent(above))
			metric->level++;
	}
	if (metric->level > 1)
		TRY_ALLOC(metric->parent = arena_copy_n(arena, parent.start, parent.length));
	return NULL;
}

struct tally_error *place_in_tree(struct arena *arena, struct collected *table)
{
	VEC_EACH(metric, &table->metrics) {
		if (!metric->level)
			TRY(place(arena, metric));
		if (!metric->level)
			continue;
		/* Nodes are shares, as "percent of slots", "%slots" or a bare fraction. */
		bool fraction = !*metric->unit && metric->scale == 1;
		metric->scale = fraction ? 100 : metric->scale;
		if (fraction || *metric->unit == '%' || text_after(metric->unit, "percent"))
			metric->unit = "%";
	}
	return NULL;
}
