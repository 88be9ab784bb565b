#include "binary/code/chain.h"

#include <elf.h>

#include "binary/code/ratio.h"
#include "binary/code/slots.h"

/* In cycles: round figures for the large cores of recent years, and no one CPU's. */
struct model {
	uint8_t load, forwarding, accumulate, lock;
	uint8_t operations[OPERATION_COUNT];
};

static const struct model x86_model = { .load = 5, .forwarding = 5, .lock = 18, .operations = {
	[OPERATION_SIMPLE] = 1,
	[OPERATION_MULTIPLY] = 3,
	[OPERATION_BITS] = 3,
	[OPERATION_DIVIDE] = 16,
	[OPERATION_VECTOR] = 1,
	[OPERATION_CROSSING] = 3,
	[OPERATION_VECTOR_MULTIPLY] = 5,
	[OPERATION_FLOAT_ADD] = 3,
	[OPERATION_FLOAT_MULTIPLY] = 4,
	[OPERATION_FLOAT_DIVIDE] = 13,
	[OPERATION_CONVERT] = 5,
	[OPERATION_CRYPTO] = 4,
}, };

static const struct model arm64_model = { .load = 4, .forwarding = 4, .accumulate = 1, .lock = 18, .operations = {
	[OPERATION_SIMPLE] = 1,
	[OPERATION_SHIFTED] = 2,
	[OPERATION_MULTIPLY] = 3,
	[OPERATION_BITS] = 2,
	[OPERATION_DIVIDE] = 12,
	[OPERATION_VECTOR] = 2,
	[OPERATION_CROSSING] = 3,
	[OPERATION_VECTOR_MULTIPLY] = 4,
	[OPERATION_FLOAT_ADD] = 2,
	[OPERATION_FLOAT_MULTIPLY] = 4,
	[OPERATION_FLOAT_DIVIDE] = 12,
	[OPERATION_CONVERT] = 3,
	[OPERATION_CRYPTO] = 2,
}, };

enum {
	MISS_CYCLES = 200,
	SAMPLED_MISSES = 50, /* that a load is worth if it has all the samples */
	/* An instruction has a node for its result, one for the second of a pair, and one for the
	 * base that it steps. */
	NODES_EACH = 3,
};

enum way {
	BY_REGISTER,
	BY_ADDRESS,
	BY_SMALL_INDEX, /* into a table that is too small to miss */
	BY_SLOT
};

struct tracer {
	struct arena *arena;
	const struct model *model;
	unsigned machine;
	const instruction_path *path;
	struct slots slots;
	uint32_t *writers; /* the latest node to write each register, and then each slot */
	bool linking;	   /* in the second lap; the first only finds what is handed on */
	link_vec links;
};

static struct tally_error *add_link(struct tracer *tracer, uint32_t node, uint32_t writer,
				    unsigned time, enum way way)
{
	if (!tracer->linking || writer == NOWHERE)
		return NULL;
	bool is_result = writer % NODES_EACH == 0;
	if (way == BY_ADDRESS && is_result &&
	    tracer->path->items[writer / NODES_EACH]->traits & TRAIT_NARROW)
		way = BY_SMALL_INDEX;
	TRY_ALLOC(VEC_PUSH(tracer->arena, &tracer->links,
			   (struct link){ writer, node, time,
					  writer / NODES_EACH >= node / NODES_EACH, way }));
	return NULL;
}

static struct tally_error *wait_for(struct tracer *tracer, uint32_t node, uint32_t place,
				    unsigned time, enum way way)
{
	return place ? add_link(tracer, node, tracer->writers[place], time, way) : NULL;
}

static struct tally_error *link_result(struct tracer *tracer, const struct instruction *at,
				       uint32_t node, register_set reads, uint32_t slot)
{
	const struct model *model = tracer->model;
	unsigned time = at->traits & TRAIT_LOCK ? model->lock : model->operations[at->operation];
	for (unsigned number; (number = register_take(&reads));) {
		bool late = number == at->accumulator;
		unsigned adding = model->accumulate * (number >= REGISTER_VECTOR ? 2 : 1);
		TRY(wait_for(tracer, node, number, late ? adding : time, BY_REGISTER));
	}
	if (!(at->traits & TRAIT_LOAD))
		return NULL;
	if (slot != NOWHERE)
		return wait_for(tracer, node, REGISTER_COUNT + slot, model->forwarding + time,
				BY_SLOT);
	uint32_t feeder = tracer->slots.feeders[node / NODES_EACH];
	if (feeder != NOWHERE)
		TRY(add_link(tracer, node, NODES_EACH * feeder, model->forwarding + time, BY_SLOT));
	TRY(wait_for(tracer, node, at->memory.base, model->load + time, BY_ADDRESS));
	return wait_for(tracer, node, at->memory.index, model->load + time, BY_ADDRESS);
}

static void set_writer(struct tracer *tracer, register_set writes, uint32_t node)
{
	for (unsigned number; (number = register_take(&writes));)
		tracer->writers[number] = node;
}

static struct tally_error *trace(struct tracer *tracer, const struct instruction *at,
				 uint32_t position)
{
	uint32_t node = NODES_EACH * position;
	const uint32_t *slots = tracer->slots.of[position];
	if (at->branch || at->traits & TRAIT_OPAQUE) {
		set_writer(tracer, instruction_clobbers(at, tracer->machine), NOWHERE);
		return NULL;
	}
	bool pair = at->traits & TRAIT_PAIR;
	register_set parts[] = { pair ? register_bit(at->first) : ~(register_set)0,
				 register_bit(at->second) };
	for (unsigned i = 0; i <= pair; i++)
		TRY(link_result(tracer, at, node + i, at->reads & parts[i], slots[i]));
	if (at->traits & TRAIT_WRITEBACK) {
		TRY(wait_for(tracer, node + 2, at->memory.base, 1, BY_REGISTER));
		tracer->writers[at->memory.base] = node + 2;
	}
	for (unsigned i = 0; i <= pair; i++) {
		set_writer(tracer, at->writes & parts[i], node + i);
		if (at->traits & TRAIT_STORE && slots[i] != NOWHERE)
			tracer->writers[REGISTER_COUNT + slots[i]] = node + i;
	}
	return NULL;
}

static struct tally_error *link_path(struct tracer *tracer)
{
	const instruction_path *path = tracer->path;
	TRY(slots_find(&tracer->slots, tracer->arena, tracer->machine, path));
	size_t places = REGISTER_COUNT + tracer->slots.count;
	TRY_ALLOC(ARENA_NEW(tracer->arena, tracer->writers, places));
	for (size_t i = 0; i < places; i++)
		tracer->writers[i] = NOWHERE;
	for (int lap = 0; lap < 2; lap++) {
		tracer->linking = lap;
		for (uint32_t i = 0; i < path->count; i++)
			TRY(trace(tracer, path->items[i], i));
	}
	return NULL;
}

static int by_position(const void *a, const void *b)
{
	const struct chain_step *first = a, *second = b;
	return ORDER_OF(first->position, second->position);
}

/* What is added to a link to find the chase. It is 0 without @shares. */
static unsigned penalty(const struct link *link, const double *shares)
{
	if (!shares || link->tag != BY_ADDRESS)
		return 0;
	return (unsigned)(MISS_CYCLES * (1 + SAMPLED_MISSES * shares[link->to / NODES_EACH]));
}

/* The penalties are not counted in the result. */
static struct tally_error *slowest_chain(struct tracer *tracer, size_t length, const double *shares,
					 struct chain *chain)
{
	link_vec cycle;
	TRY(slowest_cycle(tracer->arena, &tracer->links, NODES_EACH * length, &cycle));
	*chain = (struct chain){ 0 };
	VEC_EACH(link, &cycle) {
		bool chases = link->tag == BY_ADDRESS;
		TRY_ALLOC(VEC_PUSH(tracer->arena, &chain->steps,
				   (struct chain_step){ link->to / NODES_EACH, chases }));
		chain->cycles += link->time - penalty(link, shares);
		chain->iterations += link->laps;
		chain->chases |= chases;
		chain->through_load |= chases || link->tag == BY_SMALL_INDEX;
		chain->through_slot |= link->tag == BY_SLOT;
	}
	if (chain->iterations)
		chain->cycles /= chain->iterations;
	VEC_SORT(&chain->steps, by_position);
	return NULL;
}

struct tally_error *chains_find(struct arena *arena, unsigned machine, const instruction_path *path,
				const double *shares, struct chain *longest, struct chain *chase)
{
	struct tracer tracer = { arena, machine == EM_X86_64 ? &x86_model : &arm64_model, machine,
				 path };
	TRY(link_path(&tracer));
	TRY(slowest_chain(&tracer, path->count, NULL, longest));
	VEC_EACH(link, &tracer.links)
		link->time += penalty(link, shares);
	TRY(slowest_chain(&tracer, path->count, shares, chase));
	if (!chase->chases)
		*chase = (struct chain){ 0 };
	return NULL;
}
