#include "sample/branches/branches.h"

#include <sys/param.h>

#include "base/stats/spread.h"
#include "binary/code/decoder.h"
#include "sample/samples/load.h"

enum {
	/* More code than this between two taken branches means that some are missing. */
	STRAIGHT_NAMED_MAX = 65536,
	STRAIGHT_NAMELESS_MAX = 4096,
};

static enum stack_filter filter_of(const struct perf_event_attr *attr)
{
	uint64_t asked = attr->branch_sample_type;
	if (asked & PERF_SAMPLE_BRANCH_CALL_STACK)
		return FILTER_CALL_STACK;
	bool by_transaction = asked & (PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX);
	return asked & PERF_SAMPLE_BRANCH_ANY && !by_transaction ? FILTER_NONE : FILTER_KINDS;
}

static enum transfer transfer_of_entry(const struct perf_branch_entry *entry)
{
	static const uint8_t transfers[] = {
		[PERF_BR_UNKNOWN] = TRANSFER_UNKNOWN, [PERF_BR_COND] = TRANSFER_CONDITIONAL,
		[PERF_BR_UNCOND] = TRANSFER_JUMP,     [PERF_BR_IND] = TRANSFER_INDIRECT_JUMP,
		[PERF_BR_CALL] = TRANSFER_CALL,	      [PERF_BR_IND_CALL] = TRANSFER_INDIRECT_CALL,
		[PERF_BR_RET] = TRANSFER_RETURN,      [PERF_BR_SYSCALL] = TRANSFER_SYSTEM,
		[PERF_BR_SYSRET] = TRANSFER_SYSTEM,   [PERF_BR_COND_CALL] = TRANSFER_CALL,
		[PERF_BR_COND_RET] = TRANSFER_RETURN,
	};
	return entry->type < COUNT_OF(transfers) && !entry->abort ? transfers[entry->type]
								  : TRANSFER_SYSTEM;
}

static void count_entry(struct branch_history *history, struct edge *edge,
			const struct perf_branch_entry *entry)
{
	uint32_t trail = (uint32_t)history->trails.count + 1;
	edge->taken++;
	edge->stacks += edge->last_trail != trail;
	edge->last_trail = trail;
	edge->judged += entry->mispred || entry->predicted;
	edge->mispredicted += entry->mispred;
	/* The top half of the addresses is the kernel's. */
	bool crosses = (entry->from ^ entry->to) >> 63;
	edge->transfer = crosses ? TRANSFER_SYSTEM : transfer_of_entry(entry) ?: edge->transfer;
	history->timed |= entry->cycles != 0;
}

static struct tally_error *add_trail(struct branches *branches, struct branch_history *history,
				     struct sample_sums *sums, const struct sample *sample,
				     uint32_t place)
{
	struct trail trail = { .place = place };
	TRY_ALLOC(ARENA_NEW(&branches->arena, trail.hops, sample->branch_count));
	bool follows = false;
	for (size_t i = sample->branch_count; i--;) {
		const struct perf_branch_entry *entry = &sample->branches[i];
		if (entry->spec == PERF_BR_SPEC_WRONG_PATH)
			continue;
		/* An empty slot, or an address that the kernel hides from this user. */
		if (!entry->from || !entry->to) {
			follows = false;
			continue;
		}
		uint32_t from, to, edge;
		TRY(sample_sums_place(sums, sample, entry->from, &from));
		TRY(sample_sums_place(sums, sample, entry->to, &to));
		TRY_ALLOC(lookup_number(&history->edge_numbers, from, to, &edge));
		if (edge == history->edges.count)
			TRY_ALLOC(VEC_PUSH(&branches->arena, &history->edges,
					   (struct edge){ from, to }));
		count_entry(history, &history->edges.items[edge], entry);
		trail.hops[trail.count++] = (struct hop){ edge, entry->cycles, follows };
		follows = history->filter == FILTER_NONE;
	}
	history->depth = MAX(history->depth, trail.count);
	history->samples += trail.count != 0;
	TRY_ALLOC(!trail.count || VEC_PUSH(&branches->arena, &history->trails, trail));
	return NULL;
}

static struct tally_error *take_sample(void *listener, struct sample_sums *sums,
				       const struct sample *sample, uint32_t stack)
{
	struct branches *branches = listener;
	if (!sample->branch_count)
		return NULL;
	while (branches->histories.count <= sample->event)
		TRY_ALLOC(VEC_PUSH(&branches->arena, &branches->histories,
				   (struct branch_history){ 0 }));
	struct branch_history *history = &branches->histories.items[sample->event];
	history->filter = filter_of(&sums->recording.events.items[sample->event].attr);
	if (history->filter != FILTER_CALL_STACK)
		return add_trail(branches, history, sums, sample, sums->stacks.items[stack].place);
	history->samples++;
	return NULL;
}

void branches_listen(struct branches *branches, struct sample_sums_request *request)
{
	request->on_sample = take_sample;
	request->listener = branches;
	request->listens_for = PERF_SAMPLE_BRANCH_STACK;
}

void branches_free(struct branches *branches)
{
	VEC_EACH(history, &branches->histories)
		lookup_free(&history->edge_numbers);
	decoder_free(branches->decoder);
	arena_free(&branches->arena);
}

static struct tally_error *decode_transfer(struct branches *branches, struct sample_sums *sums,
					   struct edge *edge)
{
	/* What leaves from an instruction that is no branch was interrupted. */
	static const uint8_t transfers[] = {
		[BRANCH_NONE] = TRANSFER_SYSTEM,   [BRANCH_CONDITIONAL] = TRANSFER_CONDITIONAL,
		[BRANCH_JUMP] = TRANSFER_JUMP,	   [BRANCH_INDIRECT_JUMP] = TRANSFER_INDIRECT_JUMP,
		[BRANCH_CALL] = TRANSFER_CALL,	   [BRANCH_INDIRECT_CALL] = TRANSFER_INDIRECT_CALL,
		[BRANCH_RETURN] = TRANSFER_RETURN, [BRANCH_SYSTEM_CALL] = TRANSFER_SYSTEM,
		[BRANCH_TRAP] = TRANSFER_SYSTEM,
	};
	const struct place *from = &sums->places.items[edge->from];
	struct module *module = sums->functions.items[from->function].module;
	struct instruction instruction;
	TRY(decoder_read_module(&branches->decoder, module, from->address, &instruction));
	if (!(instruction.traits & TRAIT_UNDECODED))
		edge->transfer = transfers[instruction.branch];
	return NULL;
}

static void settle_trail(const struct sample_sums *sums, const struct branch_history *history,
			 struct trail *trail)
{
	const struct place *places = sums->places.items, *start = NULL;
	for (struct hop *hop = trail->hops; hop < trail->hops + trail->count; hop++) {
		const struct edge *edge = &history->edges.items[hop->edge];
		const struct place *end = &places[edge->from];
		uint64_t most =
			place_is_named(sums, end) ? STRAIGHT_NAMED_MAX : STRAIGHT_NAMELESS_MAX;
		hop->follows = hop->follows && start && start->function == end->function &&
			       end->address - start->address <= most;
		start = &places[edge->to];
		trail->functions |= function_bit(start->function) | function_bit(end->function);
	}
}

struct tally_error *branches_history(struct branches *branches, struct sample_sums *sums,
				     size_t event, const struct branch_history **history)
{
	*history = NULL;
	if (event >= branches->histories.count || !branches->histories.items[event].samples)
		return NULL;
	struct branch_history *own = &branches->histories.items[event];
	VEC_EACH(edge, &own->edges)
		if (!edge->transfer)
			TRY(decode_transfer(branches, sums, edge));
	VEC_EACH(trail, &own->trails)
		settle_trail(sums, own, trail);
	*history = own;
	return NULL;
}

struct reading branch_share(uint64_t part, uint64_t whole, uint64_t stacks)
{
	if (!whole)
		return reading_missing(TALLY_NOT_COUNTED,
				       (struct reason){ .cause = "the stacks do not tell" });
	return proportion_reading((double)part / (double)whole, (double)stacks);
}
