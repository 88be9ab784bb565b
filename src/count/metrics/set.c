/* Draws each metric's programs from the compiler's pool, and finds what stands in their way. */
#include <math.h>

#include "count/metrics/compiler.h"
#include "count/metrics/set.h"
#include "count/metrics/stand_ins.h"

static bool has_term(const char *terms, const char *term)
{
	size_t length = strlen(term);
	for (const char *at = terms; (at = strstr(at, term)); at += length)
		if ((at == terms || strchr(",/", at[-1])) && strchr(",/", at[length]))
			return true;
	return false;
}

static bool has_any_thread(const char *terms)
{
	return has_term(terms, "any") || has_term(terms, "any=1") || has_term(terms, "any=0x1");
}

/* Whether @event has Intel's AnyThread bit, by its own terms, the kernel's or the catalog's. */
static bool counts_both_siblings(const struct book *book, const char *event)
{
	const char *slash = strchr(event, '/');
	if (slash && has_any_thread(slash))
		return true;
	struct event_name bare = bare_event_name(event);
	const char *name = bare.text;
	/* The kernel sets the bit in these two of its own whenever SMT is on. */
	if (text_equal_any_case(name, "topdown-total-slots") ||
	    text_equal_any_case(name, "topdown-recovery-bubbles"))
		return true;
	if (!book)
		return false;
	VEC_EACH(model, &book->models) {
		size_t first;
		if (model_find_event(*model, name, &first) &&
		    has_any_thread(model_event(*model, first).terms))
			return true;
	}
	return false;
}

static struct reason obstacle_in(struct compiler *compiler, const struct pooled *pooled)
{
	struct named_event *source = pooled->source;
	if (!source)
		return pooled->unknown ? *pooled->unknown : (struct reason){ 0 };
	if (source->examined)
		return source->obstacle;
	source->examined = true;
	const char *event = source->operand.event;
	const struct circumstances *known = compiler->circumstances;
	if (known->smt_on > 0 && known->core_wide == 0 && !source->sibling_allowed_for &&
	    counts_both_siblings(compiler->book, event))
		source->obstacle = (struct reason){
			compiler_cause(compiler,
				       "with SMT on, %s counts both threads of a core, and this "
				       "run does not cover both",
				       event),
			"count whole cores, with -a or with -C and all their siblings; or turn SMT "
			"off",
		};
	return source->obstacle;
}

static int by_index(const void *a, const void *b)
{
	return ORDER_OF(*(const size_t *)a, *(const size_t *)b);
}

/* The steps of the pool that @root needs, in the pool's order. */
static struct tally_error *gather(struct compiler *compiler, struct arena *scratch,
				  const struct metric *metric, uint32_t root, index_vec *needed)
{
	compiler->pool[root].visit = ++compiler->visit;
	TRY_ALLOC(VEC_PUSH(scratch, needed, root));
	for (size_t i = 0; i < needed->count; i++) {
		const struct step *step = &compiler->pool[needed->items[i]].step;
		for (unsigned input = 0; input < operation_arity(step->operation); input++) {
			struct pooled *pooled = &compiler->pool[step->inputs[input]];
			if (pooled->visit != compiler->visit)
				TRY_ALLOC(VEC_PUSH(scratch, needed, step->inputs[input]));
			pooled->visit = compiler->visit;
		}
	}
	if (needed->count > PROGRAM_STEPS_MAX)
		return error_new(TALLY_ERROR_LIMIT,
				 "%s has more than %d terms, with the metrics that it refers to",
				 metric->name, PROGRAM_STEPS_MAX);
	compiler->drawn += needed->count;
	if (compiler->drawn > SET_STEPS_MAX)
		return error_advise(error_new(TALLY_ERROR_LIMIT,
					      "the metrics have more than %d terms in all",
					      SET_STEPS_MAX),
				    "ask for fewer at a time");
	VEC_SORT(needed, by_index);
	return NULL;
}

static struct tally_error *use_source(struct metric_set *set, struct chosen_metric *chosen,
				      struct named_event *source, index_vec *operands)
{
	if (!source->place) {
		TRY_ALLOC(VEC_PUSH(&set->arena, &set->operands, source->operand));
		source->place = set->operands.count;
	}
	if (operands == &chosen->operands || !VEC_HAS(&chosen->operands, source->place - 1))
		TRY_ALLOC(VEC_PUSH(&set->arena, operands, source->place - 1));
	return NULL;
}

/* An obstacle refuses a value. In a threshold it is a gap, which other terms may make up for. */
static struct tally_error *draw(struct metric_set *set, struct chosen_metric *chosen,
				bool threshold)
{
	struct compiler *compiler = set->compiler;
	struct linked_formula *linked;
	uint32_t root;
	AUTO(arena_free) struct arena scratch = { 0 };
	index_vec needed = { 0 };
	TRY((threshold ? link_threshold : link_formula)(&compiler->linker, chosen->metric,
							&linked));
	TRY(compiler_translate(compiler, linked, NULL, &root));
	TRY(gather(compiler, &scratch, chosen->metric, root, &needed));
	for (size_t i = 0; !threshold && i < needed.count; i++) {
		const struct pooled *pooled = &compiler->pool[needed.items[i]];
		/* An unknown may be all that keeps an event with an obstacle in the formula. */
		if (!chosen->refusal.cause || pooled->unknown)
			chosen->refusal = obstacle_in(compiler, pooled);
		if (pooled->unknown)
			break;
	}
	if (chosen->refusal.cause)
		return NULL;

	struct program *program = threshold ? &chosen->threshold : &chosen->value;
	TRY_ALLOC(ARENA_NEW(&set->arena, program->steps, needed.count));
	VEC_EACH(index, &needed) {
		struct pooled *pooled = &compiler->pool[*index];
		pooled->place = (uint32_t)program->count++;
		struct step *step = &program->steps[pooled->place];
		*step = pooled->step;
		if (pooled->approximation && !threshold)
			chosen->approximation = pooled->approximation;
		for (unsigned input = 0; input < operation_arity(step->operation); input++)
			step->inputs[input] = compiler->pool[step->inputs[input]].place;
		if (obstacle_in(compiler, pooled).cause) {
			*step = (struct step){ OP_NUMBER, .number = NAN };
		} else if (pooled->source) {
			TRY(use_source(set, chosen, pooled->source,
				       threshold ? &chosen->threshold_operands
						 : &chosen->operands));
			step->operand = (uint32_t)(pooled->source->place - 1);
		}
	}
	return NULL;
}

struct tally_error *metric_set_add(struct metric_set *set, const struct metric *metric,
				   size_t *index)
{
	static const struct roster nobody;
	for (*index = 0; *index < set->chosen.count; ++*index)
		if (set->chosen.items[*index].metric == metric)
			return NULL;
	if (!set->compiler)
		TRY_ALLOC(ARENA_NEW(&set->arena, set->compiler, 1));
	/* The set may have moved since the last call. */
	set->compiler->book = set->book;
	set->compiler->circumstances = &set->circumstances;
	set->compiler->linker.roster = set->book ? &set->book->roster : &nobody;

	struct chosen_metric chosen = { metric };
	TRY(draw(set, &chosen, false));
	if (metric->threshold && !chosen.refusal.cause)
		TRY(draw(set, &chosen, true));
	TRY_ALLOC(VEC_PUSH(&set->arena, &set->chosen, chosen));
	return NULL;
}

void metric_set_free(struct metric_set *set)
{
	if (set->compiler)
		compiler_free(set->compiler);
	arena_free(&set->arena);
	*set = (struct metric_set){ 0 };
}
