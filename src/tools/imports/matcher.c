#include "tools/imports/matcher.h"

#include <math.h>

#include "tools/imports/grouping.h"

enum {
	LAYOUTS_KEPT = 64,
	CORE_KINDS_MAX = 8,
};

struct wanted {
	struct event_key key;
	enum archive_clock clock;
	struct reason absent, mismatched;
};

/* The counts of a row that add up to one operand of one metric. */
struct pick {
	size_t operand;
	index_vec counts;
	const struct reason *absence; /* if there are none */
};

typedef VEC(struct pick) pick_vec;

/* While a layout is made. */
struct survey {
	struct matcher *matcher;
	const struct archive_row *row;
	unsigned scope;	   /* of the operands that name none */
	index_vec *copies; /* for each operand */
	size_t *groups;
	double *scores; /* by group; 0 between metrics */
};

static const struct reason mixed_cores = {
	"the file has it for several kinds of core, whose counts do not add up",
	"count on one kind, or name it in a formula, as cpu_core@cycles@",
};

struct tally_error *matcher_start(struct matcher *matcher)
{
	const struct archive_outline *outline = matcher->outline;
	TRY_ALLOC(ARENA_NEW(&matcher->arena, matcher->keys, outline->events.count));
	for (size_t i = 0; i < outline->events.count; i++) {
		struct event_key *key = &matcher->keys[i];
		TRY(speller_key(&matcher->speller, outline->events.items[i].name, NULL, key));
		if (key->of_core && key->where && matcher->cores.count < CORE_KINDS_MAX &&
		    !VEC_HAS(&matcher->cores, key->where))
			TRY_ALLOC(VEC_PUSH(&matcher->arena, &matcher->cores, key->where));
	}
	if (matcher->cores.count > 1 || !matcher->speller.book->only_big_cores)
		return NULL;
	/* The only kind of core needs no name, and Arm's has many. */
	matcher->speller.one_core = true;
	for (size_t i = 0; i < outline->events.count; i++)
		matcher->keys[i].where *= !matcher->keys[i].of_core;
	matcher->cores.count = 0;
	TRY_ALLOC(VEC_PUSH(&matcher->arena, &matcher->cores, 0));
	return NULL;
}

void matcher_free(struct matcher *matcher)
{
	dictionary_free(&matcher->layouts);
	speller_free(&matcher->speller);
	arena_free(&matcher->arena);
}

/* The first of the file's events from @start on that stands for @key, or their number. */
static size_t find_event(const struct matcher *matcher, const struct event_key *key, size_t start)
{
	while (start < matcher->outline->events.count &&
	       !key_stands_for(&matcher->keys[start], key))
		start++;
	return start;
}

static bool key_of(struct matcher *matcher, const char *event, const char *pmu,
		   struct event_key *key)
{
	struct tally_error *error = speller_key(&matcher->speller, event, pmu, key);
	matcher->out_of_memory |= error != NULL;
	tally_error_free(error);
	return !error;
}

size_t matcher_sources(void *context, const char *event, const char *pmu)
{
	struct matcher *matcher = context;
	const struct archive_outline *outline = matcher->outline;
	struct event_key key;
	if (archive_clock_of(event) != ARCHIVE_CLOCKS)
		return 1;
	if (!key_of(matcher, event, pmu, &key))
		return 0;
	size_t sources = 0;
	for (size_t i = 0; (i = find_event(matcher, &key, i)) < outline->events.count; i++) {
		struct event_key instance = key;
		instance.where = matcher->keys[i].where;
		if (!key.of_uncore)
			return 1;
		if (!instance.where)
			return outline->events.items[i].sources ?: matcher->assumed_sources;
		sources += find_event(matcher, &instance, 0) == i;
	}
	return sources;
}

bool matcher_has(struct matcher *matcher, const struct operand *operand)
{
	struct event_key key;
	return archive_clock_of(operand->event) != ARCHIVE_CLOCKS ||
	       (key_of(matcher, operand->event, operand->pmu, &key) &&
		find_event(matcher, &key, 0) < matcher->outline->events.count);
}

static struct tally_error *prepare_operand(struct matcher *matcher, const struct operand *operand,
					   struct wanted *wanted)
{
	struct arena *arena = &matcher->arena;
	TRY(speller_key(&matcher->speller, operand->event, operand->pmu, &wanted->key));
	wanted->clock = archive_clock_of(operand->event);
	bool elsewhere = find_event(matcher, &wanted->key, 0) < matcher->outline->events.count;
	wanted->absent = (struct reason){ arena_printf(
		arena,
		elsewhere ? "the file has %s only for other CPUs or times"
			  : "the file has no count of %s",
		operand->event) };
	wanted->mismatched = (struct reason){
		arena_printf(
			arena,
			"the file has %s only with other modifiers than the rest of its events",
			operand->event),
		"count all events alike, with or without :u",
	};
	TRY_ALLOC(wanted->absent.cause && wanted->mismatched.cause);
	return NULL;
}

/* A fact that the set could not know is one that the user can give. */
static struct tally_error *advise(struct matcher *matcher, const struct metric_set *set,
				  struct reason *refusal)
{
	const char *cause = refusal->cause ?: "", *hash = strchr(cause, '#');
	const char *assumption = strstr(cause, "source_count") ? "source_count=N" : NULL;
	for (enum literal literal = 0; hash && literal < LITERAL_COUNT; literal++) {
		const char *rest = text_after(hash, literal_name(literal));
		if (!rest || *rest == '_')
			continue;
		bool smt_first = literal == LITERAL_CORE_WIDE && isnan(set->circumstances.smt_on);
		const char *name = fact_name(smt_first ? LITERAL_SMT_ON : literal);
		bool yes_or_no = literal <= LITERAL_CORE_WIDE || literal == LITERAL_HAS_PMEM;
		TRY_ALLOC(assumption = arena_printf(&matcher->arena, "%s=%s", name,
						    yes_or_no ? "0 or =1" : "N"));
	}
	if (assumption)
		TRY_ALLOC(refusal->remedy = arena_printf(&matcher->arena,
							 "the file does not say: add --assume %s",
							 assumption));
	return NULL;
}

static struct tally_error *prepare(struct matcher *matcher, const struct metric_set *set)
{
	struct arena *arena = &matcher->arena;
	TRY_ALLOC(ARENA_NEW(arena, matcher->wanted, set->operands.count) &&
		  ARENA_NEW(arena, matcher->readings, set->operands.count) &&
		  ARENA_NEW(arena, matcher->results, set->chosen.count) &&
		  ARENA_NEW(arena, matcher->refusals, set->chosen.count));
	for (size_t i = 0; i < set->operands.count; i++)
		TRY(prepare_operand(matcher, &set->operands.items[i], &matcher->wanted[i]));
	for (size_t i = 0; i < set->chosen.count; i++) {
		matcher->refusals[i] = set->chosen.items[i].refusal;
		TRY(advise(matcher, set, &matcher->refusals[i]));
	}
	return NULL;
}

static const struct event_key *key_at(const struct survey *survey, size_t at)
{
	return &survey->matcher->keys[survey->row->counts[at].event];
}

/* Finds each operand's copies, and the one scope in which the row has the most operands. */
static struct tally_error *find_copies(struct survey *survey, struct arena *arena, size_t operands)
{
	size_t tally[MODIFIER_SCOPE + 1] = { 0 };
	for (size_t i = 0; i < operands; i++) {
		const struct event_key *key = &survey->matcher->wanted[i].key;
		uint64_t scopes = 0;
		for (size_t at = 0; at < survey->row->count; at++) {
			if (!key_stands_for(key_at(survey, at), key))
				continue;
			TRY_ALLOC(VEC_PUSH(arena, &survey->copies[i], at));
			unsigned scope = key_at(survey, at)->scope;
			tally[scope] += key->of_core && !key->scope && !(scopes >> scope & 1);
			scopes |= UINT64_C(1) << scope;
		}
	}
	for (unsigned scope = 0; scope < COUNT_OF(tally); scope++)
		if (tally[scope] > tally[survey->scope])
			survey->scope = scope;
	survey->matcher->scopes |= UINT64_C(1) << survey->scope;
	return NULL;
}

static bool is_in_scope(const struct survey *survey, size_t operand, size_t at)
{
	const struct event_key *key = &survey->matcher->wanted[operand].key;
	return !key->of_core || key_at(survey, at)->scope == (key->scope ?: survey->scope);
}

/* The first of the groups with most of @operands. Between equals, the rarer events decide. */
static size_t find_home(const struct survey *survey, const index_vec *operands)
{
	size_t home = 0;
	VEC_EACH(operand, operands) {
		const index_vec *copies = &survey->copies[*operand];
		size_t last = SIZE_MAX;
		VEC_EACH(at, copies) {
			size_t group = survey->groups[*at];
			if (group != last && is_in_scope(survey, *operand, *at))
				survey->scores[last = group] += 1 + 0x1p-10 / (double)copies->count;
		}
	}
	for (size_t group = 0; group < survey->row->count; group++)
		if (survey->scores[group] > survey->scores[home])
			home = group;
	memset(survey->scores, 0, survey->row->count * sizeof(*survey->scores));
	return home;
}

static size_t distance(const struct survey *survey, size_t at, size_t home)
{
	return survey->groups[at] == home ? 0 : at > home ? at - home : home - at;
}

/* The copy nearest to @home on each PMU, or the one that perf has added up over them. */
static struct tally_error *choose_copies(const struct survey *survey, size_t home,
					 struct pick *pick)
{
	struct matcher *matcher = survey->matcher;
	const index_vec *copies = &survey->copies[pick->operand];
	bool merged = false;
	VEC_EACH(at, copies)
		merged |= is_in_scope(survey, pick->operand, *at) && !key_at(survey, *at)->where;
	VEC_EACH(at, copies) {
		uint32_t where = key_at(survey, *at)->where;
		if (!is_in_scope(survey, pick->operand, *at) || (merged && where))
			continue;
		size_t *rival = NULL;
		VEC_EACH(other, &pick->counts)
			rival = key_at(survey, *other)->where == where ? other : rival;
		if (!rival)
			TRY_ALLOC(VEC_PUSH(&matcher->layouts.arena, &pick->counts, *at));
		else if (distance(survey, *at, home) < distance(survey, *rival, home))
			*rival = *at;
	}
	const struct wanted *wanted = &matcher->wanted[pick->operand];
	pick->absence = copies->count ? &wanted->mismatched : &wanted->absent;
	return NULL;
}

static struct tally_error *pick_operands(const struct survey *survey,
					 const struct chosen_metric *chosen, pick_vec *picks)
{
	struct matcher *matcher = survey->matcher;
	size_t home = find_home(survey, &chosen->operands);
	bool narrowed = false;
	VEC_EACH(operand, &chosen->operands)
		narrowed |= survey->scope && matcher->wanted[*operand].key.of_core &&
			    !matcher->wanted[*operand].key.scope;
	const index_vec *parts[] = { &chosen->operands, &chosen->threshold_operands };
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		VEC_EACH(operand, parts[i]) {
			const struct wanted *wanted = &matcher->wanted[*operand];
			struct pick pick = { *operand };
			TRY(choose_copies(survey, home, &pick));
			/* The kernel's share of a count in user mode alone means nothing. */
			if (narrowed && wanted->key.scope && wanted->key.scope != survey->scope)
				pick.counts.count = 0;
			/* A vendor's formula is for one kind of core. */
			if (wanted->key.of_core && pick.counts.count > 1 &&
			    !chosen->metric->by_user)
				pick = (struct pick){ *operand, .absence = &mixed_cores };
			TRY_ALLOC(VEC_PUSH(&matcher->layouts.arena, picks, pick));
		}
	}
	return NULL;
}

static struct tally_error *make_layout(struct matcher *matcher, const struct metric_set *set,
				       const struct archive_row *row, pick_vec *picks)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct survey survey = { matcher, row };
	TRY_ALLOC(ARENA_NEW(&scratch, survey.copies, set->operands.count) &&
		  ARENA_NEW(&scratch, survey.groups, row->count) &&
		  ARENA_NEW(&scratch, survey.scores, row->count));
	TRY(find_copies(&survey, &scratch, set->operands.count));
	if (row_repeats_an_event(row, matcher->keys)) {
		if (!matcher->grouping)
			TRY(grouping_make(&matcher->arena, &matcher->speller, &set->circumstances,
					  &matcher->grouping));
		TRY(grouping_apply(matcher->grouping, row, matcher->keys, survey.groups));
	}
	for (size_t i = 0; i < set->chosen.count; i++)
		TRY(pick_operands(&survey, &set->chosen.items[i], &picks[i]));
	return NULL;
}

/* Rows with the same events in the same order are matched once. */
static struct tally_error *find_layout(struct matcher *matcher, const struct metric_set *set,
				       const struct archive_row *row, pick_vec **picks)
{
	matcher->events.count = 0;
	for (size_t i = 0; i < row->count; i++)
		TRY_ALLOC(VEC_PUSH(&matcher->arena, &matcher->events, row->counts[i].event));
	if (matcher->layouts.texts.count > LAYOUTS_KEPT)
		dictionary_free(&matcher->layouts);
	size_t known = matcher->layouts.texts.count;
	TRY_ALLOC(*picks = dictionary_value(&matcher->layouts, matcher->events.items,
					    row->count * sizeof(*matcher->events.items),
					    set->chosen.count * sizeof(**picks)));
	return matcher->layouts.texts.count > known ? make_layout(matcher, set, row, *picks) : NULL;
}

static struct reading reading_of(const struct wanted *wanted, const struct pick *pick,
				 const struct archive_row *row)
{
	if (wanted->clock != ARCHIVE_CLOCKS)
		return row->clocks[wanted->clock];
	if (!pick->counts.count)
		return reading_missing(TALLY_NOT_COUNTED, *pick->absence);
	struct reading sum = row->counts[pick->counts.items[0]].reading;
	for (size_t i = 1; i < pick->counts.count; i++)
		sum = reading_sum(&sum, &row->counts[pick->counts.items[i]].reading);
	/* perf scales each kind of core's count as if the task had run there all the time. */
	if (pick->counts.count > 1 && wanted->key.of_core && sum.status == TALLY_ESTIMATED)
		return reading_missing(TALLY_NOT_COUNTED, mixed_cores);
	return sum;
}

struct tally_error *matcher_compute(struct matcher *matcher, const struct metric_set *set,
				    const struct archive_row *row,
				    const struct metric_result **results)
{
	pick_vec *picks;
	if (!matcher->wanted)
		TRY(prepare(matcher, set));
	TRY(find_layout(matcher, set, row, &picks));
	TRY_ALLOC(!matcher->out_of_memory);
	for (size_t i = 0; i < set->chosen.count; i++) {
		VEC_EACH(pick, &picks[i])
			matcher->readings[pick->operand] =
				reading_of(&matcher->wanted[pick->operand], pick, row);
		matcher->results[i] = metric_compute(set, i, matcher->readings);
		if (matcher->refusals[i].cause)
			matcher->results[i].reading.reason = matcher->refusals[i];
	}
	*results = matcher->results;
	return NULL;
}
