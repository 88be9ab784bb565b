/*
 * Howard's policy iteration. Each node follows one of its links, which leads it to a cycle. It
 * changes to another link while that leads to a slower cycle, or by a longer way to one as slow.
 */
#include "binary/code/ratio.h"

#define SLACK 1e-7

struct node {
	struct link followed;
	double ratio, distance;
	uint32_t walk; /* that reached it first; 0 before any */
};

struct graph {
	struct node *nodes;
	uint32_t *trail;
	uint32_t count;
};

static double distance_by(const struct graph *graph, const struct link *link)
{
	const struct node *from = &graph->nodes[link->from];
	return from->distance + link->time - from->ratio * link->laps;
}

/* @start keeps its distance, without which the method may not end. */
static void rate_cycle(struct graph *graph, uint32_t start)
{
	double time = 0, laps = 0;
	uint32_t at = start;
	do {
		const struct link *link = &graph->nodes[at].followed;
		time += link->time;
		laps += link->laps;
		at = link->from;
	} while (at != start);
	graph->nodes[start].ratio = time / laps;
}

static void evaluate(struct graph *graph)
{
	struct node *nodes = graph->nodes;
	for (uint32_t i = 0; i < graph->count; i++)
		nodes[i].walk = 0;
	for (uint32_t i = 0; i < graph->count; i++) {
		uint32_t length = 0, at = i;
		for (; !nodes[at].walk; at = nodes[at].followed.from) {
			nodes[at].walk = i + 1;
			graph->trail[length++] = at;
		}
		if (nodes[at].walk == i + 1)
			rate_cycle(graph, at);
		while (length--) {
			struct node *node = &nodes[graph->trail[length]];
			if (node == &nodes[at])
				continue;
			node->ratio = nodes[node->followed.from].ratio;
			node->distance = distance_by(graph, &node->followed);
		}
	}
}

/* Gains are passed on at once, so that one round takes them down a whole chain. */
static bool improve(struct graph *graph, const link_vec *links)
{
	bool improved = false;
	VEC_EACH(link, links) {
		struct node *to = &graph->nodes[link->to];
		double ratio = graph->nodes[link->from].ratio, distance = distance_by(graph, link);
		if (ratio < to->ratio || (ratio == to->ratio && distance <= to->distance + SLACK))
			continue;
		*to = (struct node){ *link, ratio, distance };
		improved = true;
	}
	return improved;
}

struct tally_error *slowest_cycle(struct arena *arena, const link_vec *links, uint32_t node_count,
				  link_vec *cycle)
{
	struct graph graph = { .count = node_count };
	*cycle = (link_vec){ 0 };
	TRY_ALLOC(ARENA_NEW(arena, graph.nodes, node_count) &&
		  ARENA_NEW(arena, graph.trail, node_count));
	for (uint32_t i = 0; i < node_count; i++)
		graph.nodes[i].followed = (struct link){ i, i, .laps = 1 };
	do
		evaluate(&graph);
	while (improve(&graph, links));

	uint32_t start = 0;
	for (uint32_t i = 0; i < node_count; i++)
		if (graph.nodes[i].ratio > graph.nodes[start].ratio)
			start = i;
	if (!node_count || !(graph.nodes[start].ratio > 0))
		return NULL;
	for (uint32_t i = 0; i < node_count; i++)
		start = graph.nodes[start].followed.from;
	uint32_t at = start;
	do {
		TRY_ALLOC(VEC_PUSH(arena, cycle, graph.nodes[at].followed));
		at = graph.nodes[at].followed.from;
	} while (at != start);
	return NULL;
}
