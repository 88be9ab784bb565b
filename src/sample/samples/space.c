#include "sample/samples/space.h"

#include "base/stats/random.h"

/* A treap of boundaries, whose changed paths are copied. */
struct space {
	uint64_t start;
	struct space *below, *above;
	struct mapped *mapped; /* from here to the next boundary; or NULL */
	uint32_t priority, edition;
};

struct mapped *space_find(const struct space *space, uint64_t address)
{
	struct mapped *found = NULL;
	while (space) {
		bool past = space->start <= address;
		found = past ? space->mapped : found;
		space = past ? space->above : space->below;
	}
	return found;
}

/* Parts @space into the boundaries under @address and the others. Their facing edges are new. */
static bool split(struct space_maker *maker, struct space *space, uint64_t address,
		  struct space **below, struct space **rest)
{
	while (space) {
		struct space *node = space;
		if (node->edition != maker->edition) {
			if (!ARENA_NEW(maker->arena, node, 1))
				return false;
			*node = *space;
			node->edition = maker->edition;
		}
		if (node->start < address) {
			*below = node;
			below = &node->above;
			space = node->above;
		} else {
			*rest = node;
			rest = &node->below;
			space = node->below;
		}
	}
	*below = *rest = NULL;
	return true;
}

/* Changes only the facing edges, which split() has made new. */
static struct space *join(struct space *below, struct space *above)
{
	struct space *joined, **link = &joined;
	while (below && above) {
		if (below->priority > above->priority) {
			*link = below;
			link = &below->above;
			below = *link;
		} else {
			*link = above;
			link = &above->below;
			above = *link;
		}
	}
	*link = below ?: above;
	return joined;
}

bool space_add(struct space_maker *maker, struct space **space, uint64_t start, uint64_t end,
	       struct mapped *mapped)
{
	if (end == UINT64_MAX)
		end--;
	if (start >= end)
		return true;
	struct space *bounds, *below, *covered, *above;
	if (!ARENA_NEW(maker->arena, bounds, 2))
		return false;
	bounds[0] = (struct space){ start, .mapped = mapped };
	bounds[1] = (struct space){ end, .mapped = space_find(*space, end) };
	for (int i = 0; i < 2; i++) {
		bounds[i].priority = (uint32_t)random_next(&maker->random);
		bounds[i].edition = maker->edition;
	}
	if (!split(maker, *space, start, &below, &above) ||
	    !split(maker, above, end + 1, &covered, &above))
		return false;
	*space = join(join(below, &bounds[0]), join(&bounds[1], above));
	return true;
}
