/* Targets for what users type: events, CPU lists and formulas. */
#include <math.h>

#include "../unit/fixture.h"
#include "base/words.h"
#include "count/metrics/tree.h"
#include "fuzz.h"
#include "host/machine/cpu.h"
#include "tools/imports/spelling.h"
#include "tools/imports/surroundings.h"

static struct tally_error *spell(const char *name)
{
	static const struct book no_book;
	AUTO(speller_free) struct speller speller = { &no_book };
	struct event_key key;
	return speller_key(&speller, name, NULL, &key);
}

/* An x86 machine has the CPU that the seeds' catalog is for. */
static void make_machine(enum fixture_machine kind)
{
	fixture_use(kind);
	if (kind != ARM_HYBRID)
		fixture_put("vendor_id: GenuineIntel\ncpu family: 6\nmodel: 106\nstepping: 6",
			    "/proc/cpuinfo");
}

static struct tally_error *parse_on(enum fixture_machine kind, struct input_bytes input)
{
	static bool made;
	if (!made)
		make_machine(kind);
	made = true;
	struct event_list *list;
	fuzz_forgive(spell(input.text));
	TRY(fixture_try(input.text, &list));
	EXPECT(list->events.count <= EVENT_COUNT_MAX);
	VEC_EACH(event, &list->events) {
		fuzz_touch(event->name);
		fuzz_touch(event->unit);
		EXPECT(isfinite(event->scale));
		VEC_EACH(code, &event->codes)
			EXPECT(event_attr(event, code).type == code->type);
	}
	return NULL;
}

struct tally_error *fuzz_events(struct input_bytes input)
{
	return parse_on(SERVER, input);
}

struct tally_error *fuzz_events_hybrid(struct input_bytes input)
{
	return parse_on(INTEL_HYBRID, input);
}

struct tally_error *fuzz_events_arm(struct input_bytes input)
{
	return parse_on(ARM_HYBRID, input);
}

/* And the other short texts: a CPU's identifier with a pattern for it, and a command line. */
struct tally_error *fuzz_cpus(struct input_bytes input)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *line = fuzz_line(&input);
	struct cpus set, again;
	if (cpus_parse(line, &set))
		EXPECT(cpus_parse(cpus_format(&arena, &set), &again) &&
		       !memcmp(&set, &again, sizeof(set)));

	string_vec words = { 0 };
	bool needs_shell;
	fuzz_forgive(words_split(&arena, line, &words, &needs_shell));
	VEC_EACH(word, &words)
		fuzz_touch(*word);
	fuzz_touch(words_substitute(&arena, line, "n", "1"));

	struct cpu_id id;
	TRY(cpu_id_parse(line, &id));
	cpu_pattern_is_valid(input.text);
	cpu_id_matches(input.text, id.text);
	return NULL;
}

static size_t one_source(void *context, const char *event, const char *pmu)
{
	(void)context, (void)pmu;
	return *event != 'x';
}

/* Whatever a formula does with estimates, it must not come out as exact. */
static struct tally_error *compute_all(struct book *book)
{
	AUTO(metric_set_free)
	struct metric_set set = { .book = book, .circumstances = facts_unknown() };
	set.circumstances.cpu_id = "GenuineIntel-6-6A-6";
	set.circumstances.smt_on = 0;
	set.circumstances.num_cpus = 4;
	set.circumstances.sources = one_source;
	fuzz_choose_metrics(&set);
	struct reading *operands;
	TRY_ALLOC(ARENA_NEW(&book->arena, operands, set.operands.count));
	for (size_t i = 0; i < set.operands.count; i++)
		operands[i] = (struct reading){ .value = i % 3 * 1e9,
						.low = (double)(i % 3) * 0.9e9,
						.high = (double)(i % 3) * 1.1e9 + 1,
						.coverage = 0.5,
						.reason = { "it was rotated" },
						.status = TALLY_ESTIMATED,
						.has_interval = true };
	for (size_t i = 0; i < set.chosen.count; i++) {
		struct reading result = metric_compute(&set, i, operands).reading;
		EXPECT(result.status != TALLY_EXACT || !set.chosen.items[i].operands.count);
		EXPECT(reading_has_value(&result) ? isfinite(result.value) : !!result.reason.cause);
		EXPECT(!reading_has_value(&result) || !result.has_interval ||
		       result.low <= result.high);
	}
	AUTO(tree_free) struct tree tree = { 0 };
	return tree_build(&tree, book, &book->metrics);
}

/* As NAME=FORMULA, and as a file of metrics. */
struct tally_error *fuzz_formulas(struct input_bytes input)
{
	AUTO(book_close) struct book book = { 0 };
	metric_vec added = { 0 };
	fuzz_forgive(book_define(&book, input.text, &added));
	fuzz_forgive(book_read(&book, fuzz_file("metrics", input), &added));
	return compute_all(&book);
}
