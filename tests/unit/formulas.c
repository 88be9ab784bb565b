/* The expression language, and what evaluation says of a value's worth. */
#include <stdio.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "count/metrics/set.h"
#include "unit.h"

static struct metric_set set;
static struct metric metric;
static struct circumstances machine;

/* The events a to e, and a few of the kernel's. */
static struct reading counts[5];
#define COUNT(letter) counts[(letter) - 'a']

static size_t sources(__attribute__((unused)) void *context, const char *event,
		      __attribute__((unused)) const char *pmu)
{
	if (text_equal(event, "UNC_CHA_CLOCKTICKS"))
		return 40;
	return (*event >= 'a' && *event <= 'e' && !event[1]) || text_equal(event, "page-faults");
}

static int reset(__attribute__((unused)) void **state)
{
	metric_set_free(&set);
	machine = (struct circumstances){ "0x00000000410fd492", .smt_on = 1,
					  .core_wide = 1,	.slots = NAN,
					  .num_packages = 2,	.sources = sources };
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		counts[i] = reading_exact(10 * (i + 1));
	return 0;
}

static struct tally_error *try(const char *formula, const char *threshold)
{
	size_t index;
	metric_set_free(&set);
	set.circumstances = machine;
	metric = (struct metric){ "m", .formula = formula, .threshold = threshold, .unit = "",
				  .scale = 1 };
	return metric_set_add(&set, &metric, &index);
}

static struct metric_result again(void)
{
	struct reading operands[COUNT_OF(counts)];
	for (size_t i = 0; i < set.operands.count; i++)
		operands[i] = COUNT(*set.operands.items[i].event);
	return metric_compute(&set, 0, operands);
}

static struct reading compute(const char *formula)
{
	assert_succeeds(try(formula, NULL));
	return again().reading;
}

static enum threshold_state judge(const char *threshold)
{
	assert_succeeds(try("a / b", threshold));
	metric.scale = 100;
	return again().threshold;
}

static struct reading estimate(double value, double margin)
{
	return (struct reading){ value, value - margin, value + margin,
				 0.5,	{ "rotated" },	TALLY_ESTIMATED,
				 true };
}

static void assert_refused(const char *formula, const char *part)
{
	struct tally_error *error = try(formula, NULL);
	REQUIRE(error, "accepted: %.80s", formula);
	assert_contains(error->cause, part);
	tally_error_free(error);
}

TEST(values_follow_perfs_grammar)
{
	static const struct {
		const char *formula;
		double value;
	} cases[] = {
		{ "a + b * c", 610 },
		{ "(a + b) * c", 900 },
		{ "c - b - a", 0 },
		{ "d / b / 2", 1 },
		{ "-a * -2", 20 },
		{ "a - -b", 30 },
		{ "a-1", 9 },
		{ "e % 7.9", 1 },
		{ "-e % 7", -1 },
		{ "1e-3 * a + .5 + 2. + 1E+1", 12.51 },
		{ "0x10 * a", 160 },
		{ "min(a, b) + max(c, d)", 50 },
		{ "d_ratio(a, b)", 0.5 },
		{ "d_ratio(a, b - b)", 0 },
		{ "a < b", 1 },
		{ "a + b > c", 0 },
		{ "a + b >= c", 1 },
		{ "a > = b", 0 },
		{ "a <= a", 1 },
		{ "a == 10 && b != 10", 1 },
		{ "!a || !b", 0 },
		{ "a | b", 1 },
		{ "a & b", 1 },
		{ "a ^ b", 0 },
		{ "a | b ^ 1", 1 },
		{ "a ^ b & 0", 1 },
		{ "a > b & c | d", 1 },
		{ "a if b > c else d if c > b else e", 40 },
		{ "1 + a if 0 else b + 1", 21 },
		{ "max(a if b else c, 1)", 10 },
		{ "\ta\r\n+ b ", 30 },
		{ "#SMT_on + #num_packages", 3 },
		{ "source_count(UNC_CHA_CLOCKTICKS)", 40 },
		{ "has_event(page\\-faults) + 2 * has_event(cycles\\-t)", 1 },
		{ "strcmp_cpuid_str(0x410fd490) + 2 * strcmp_cpuid_str(0x410fd493)", 1 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct reading reading = compute(cases[i].formula);
		REQUIRE(reading.status == TALLY_EXACT &&
				fabsl(reading.value - cases[i].value) < 1e-12,
			"%s gives %Lg", cases[i].formula, reading.value);
	}
	COUNT('a') = reading_exact(UINT64_MAX);
	COUNT('b') = reading_exact(UINT64_MAX - 1);
	assert_near(compute("a - b").value, 1, 0);
}

TEST(only_the_events_that_matter_are_operands)
{
	static const char *const cases[][2] = {
		{ "cpu@UOPS.ANY\\,cmask\\=1@k / cycles:u", "cpu/UOPS.ANY,cmask=1/k cycles:u" },
		{ "cpu@event=0x3c,inv@-msr@tsc@", "cpu/event=0x3c,inv/ msr/tsc/" },
		{ "UNC_X.Y@thresh\\=1@ + x@chip\\=?@", "UNC_X.Y/thresh=1/ x/chip=0/" },
		{ "topdown\\-fe\\-bound / L1-dcache-load-misses",
		  "topdown-fe-bound L1-dcache-load-misses" },
		{ "page-faults:u-page-faults:k", "page-faults:u page-faults:k" },
		{ "UOPS.ANY-x + y-UOPS.ALL + op_spec-z", "UOPS.ANY x y UOPS.ALL op_spec z" },
		{ "x-max(y, 0) + 4k_alias + iffy + minor", "x y 4k_alias iffy minor" },
		{ "x + x / x + 0 * slots", "x slots" },
		{ "x if #smt_on else y", "x" },
		{ "x if #core_wide < 1 else (y if has_event(el\\-start) else z)", "z" },
		{ "(x if #slots else y) if 0 else z", "z" },
		{ "x if y else z", "x y z" },
		{ "(1 | x) + (y & 0) + d_ratio(z, 0) + (2 if w else 2)", "" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_succeeds(try(cases[i][0], NULL));
		const char *names = "";
		VEC_EACH(operand, &set.operands)
			names = arena_printf(&set.arena, "%s%s%s", names, *names ? " " : "",
					     operand->event);
		assert_string_equal(names, cases[i][1]);
		assert_null(set.chosen.items[0].refusal.cause);
	}
	assert_succeeds(try("a / b", "m > 1 & c > a"));
	assert_int_equal(set.chosen.items[0].operands.count, 2);
	assert_int_equal(set.chosen.items[0].threshold_operands.count, 1);
}

TEST(mistakes_are_pointed_at)
{
	static const char *const cases[][2] = {
		{ "a + * b",
		  "the formula of m: expected a number, a name or '('\n    a + * b\n        ^" },
		{ "", "ends where a value" },
		{ "a b", "expected an operator" },
		{ "(a", "expected ')'" },
		{ "a)", "closes nothing" },
		{ "min(a)", "expected ','" },
		{ "a if b", "expected 'else'" },
		{ "if a else b", "expected a value" },
		{ "sqrt(a)", "unknown function" },
		{ "#smt", "unknown literal\n    #smt\n    ^~~~" },
		{ "cpu@x", "exactly two '@'" },
		{ "a $ b", "expected an operator" },
		{ "a\\", "expected an operator" },
		{ "\\", "expected a name" },
		{ "1,000", "expected an operator" },
		{ "a \xe2\x88\x92 b", "expected an operator" },
		{ "1e999", "out of range" },
		{ "1e-999", "out of range" },
		{ "a-b", "one name or a difference" },
		{ "c * page-faults-a", "one name or a difference" },
		{ "m + 1", "ring: m -> m" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
	static const char *const slashed[] = { "cpu/event=0x3c/ / a", "msr/tsc/ / a",
					       "a / msr/tsc/" };
	for (size_t i = 0; i < COUNT_OF(slashed); i++) {
		struct tally_error *error = try(slashed[i], NULL);
		REQUIRE(error, "accepted: %s", slashed[i]);
		assert_contains(error->remedy, "'@'");
		tally_error_free(error);
	}
}

static const char *repeat(const char *before, size_t times, const char *after)
{
	static char text[1 << 16];
	char *end = text;
	for (size_t i = 0; i < times; i++)
		end = stpcpy(end, before);
	end = stpcpy(end, "a");
	for (size_t i = 0; i < times; i++)
		end = stpcpy(end, after);
	return text;
}

TEST(limits_are_as_stated)
{
	static const char *const nestings[][2] = {
		{ "(", ")" }, { "-", "" }, { "max(0,", ")" }, { "0 if 0 else ", "" }
	};
	for (size_t i = 0; i < COUNT_OF(nestings); i++) {
		assert_near(compute(repeat(nestings[i][0], 64, nestings[i][1])).value, 10, 0);
		assert_refused(repeat(nestings[i][0], 65, nestings[i][1]), "nested more than 64");
	}
	assert_near(compute(repeat("a+", 8191, "")).value, 81920, 0);
	assert_refused(repeat("a+", 8192, ""), "longer than 16384 bytes");
	assert_refused(repeat("a+1+", 4095, ""), "more than 8192 terms");
	assert_refused(repeat("x", 255, ""), "name is too long");
}

static void assert_missing(const char *formula, enum tally_status status, const char *part)
{
	struct reading reading = compute(formula);
	assert_int_equal(reading.status, status);
	assert_contains(reading.reason.cause, part);
}

TEST(no_value_comes_with_its_reason)
{
	COUNT('b') = COUNT('c') = reading_exact(0);
	assert_missing("a / b", TALLY_NOT_COUNTED, "its divisor is 0: b read 0");
	assert_missing("max(1 - c / (4 * b), 0)", TALLY_NOT_COUNTED, ": b read 0");
	assert_missing("a % (b + c)", TALLY_NOT_COUNTED, "b and c read 0");
	assert_missing("1 + d / (a - 10)", TALLY_NOT_COUNTED, "comes to 0 in d / (a - 10)");
	assert_missing("(a + d) / 0", TALLY_NOT_COUNTED, "comes to 0 in (a + d) / 0");
	assert_missing("1e308 * a", TALLY_NOT_COUNTED, "too large");
	assert_missing("1e30 % a", TALLY_NOT_COUNTED, "too large");
	assert_missing("NaN if a else 1", TALLY_NOT_COUNTED, "NaN");
	assert_near(compute("a / b if b > 0 else 7").value, 7, 0);

	assert_missing("a / #slots", TALLY_UNSUPPORTED, "needs #slots");
	assert_int_equal(set.operands.count, 0);
	assert_missing("a / source_count(UNC_X)", TALLY_UNSUPPORTED, "source_count(UNC_X)");
	assert_missing("a * cpu_core@X.Y@R", TALLY_UNSUPPORTED, "retire latency of X.Y,");
	machine.core_wide = 0;
	assert_missing("cpu@event=0x3c,any=1@", TALLY_UNSUPPORTED, "both threads of a core");
	machine.smt_on = 0;
	assert_int_equal(compute("cpu@event=0x3c,any=1@").status, TALLY_EXACT);
}

TEST(a_share_of_nothing_has_no_value)
{
	static const struct metric node = { "node", .formula = "d_ratio(a, 6 * b)", .scale = 100,
					    .level = 1 };
	size_t index;
	COUNT('b') = reading_exact(0);
	assert_succeeds(metric_set_add(&set, &node, &index));
	assert_contains(again().reading.reason.cause, "b read 0");
}

TEST(the_worst_input_gives_the_status)
{
	COUNT('a') = estimate(10, 1);
	COUNT('c') = reading_missing(TALLY_DENIED, (struct reason){ "forbidden" });
	COUNT('d').status = TALLY_PARTIAL;
	COUNT('d').coverage = 0.25;
	struct reading reading = compute("a / b");
	assert_true(reading.status == TALLY_ESTIMATED && reading.coverage == 0.5 &&
		    reading.has_interval);
	assert_string_equal(reading.reason.cause, "rotated");
	reading = compute("a / d");
	assert_true(reading.status == TALLY_PARTIAL && reading.coverage == 0.25 &&
		    !reading.has_interval);
	assert_missing("a + c + d", TALLY_DENIED, "forbidden");
	assert_missing("min(b, c)", TALLY_DENIED, "forbidden");
	assert_missing("b if c else e", TALLY_DENIED, "forbidden");
	assert_int_equal(compute("b if e else c").status, TALLY_EXACT);
}

TEST(a_negative_difference_of_estimates_is_marked)
{
	assert_succeeds(try("(a - b) / c", NULL));
	assert_false(again().negative);
	COUNT('a') = estimate(17, 5);
	struct metric_result result = again();
	assert_true(result.negative);
	assert_near(result.reading.value, -0.1, 1e-12);
	assert_contains(result.reading.reason.cause, "below 0");
	assert_contains(compute("max(a - b, 0) / c").reason.cause, "raises it to 0");
	assert_string_equal(compute("a - b + c").reason.cause, "rotated");
	assert_string_equal(compute("-a").reason.cause, "rotated");
}

static void assert_interval(const char *formula, double low, double high)
{
	struct reading reading = compute(formula);
	REQUIRE(reading.has_interval && fabs(reading.low - low) < 1e-9 &&
			fabs(reading.high - high) < 1e-9,
		"%s is from %g to %g", formula, reading.low, reading.high);
}

TEST(an_operand_that_repeats_does_not_widen_an_interval)
{
	COUNT('a') = estimate(10, 1);
	COUNT('b') = estimate(20, 2);
	assert_interval("a - a", 0, 0);
	assert_interval("a / b * b", 9, 11);
	assert_interval("a / (a + c)", 9. / 39, 11. / 41);
	assert_interval("a / b", 9. / 22, 11. / 18);
	assert_interval("-a", -11, -9);
	assert_interval(repeat("min(a, c) - a + ", 100, ""), 9, 11);
	assert_interval(repeat("min(a, c) - a + ", 300, ""), -591, 611);
	/* Neither operand alone turns these. */
	assert_interval("max(a + b - 32.5, 0)", 0, 0.5);
	assert_interval("c if a + b > 32.5 else d", 30, 40);
	assert_false(compute("c / (a + b - 32.5)").has_interval);
	assert_false(compute("1 + d_ratio(c, a - 9.5)").has_interval);
	COUNT('b').has_interval = false;
	assert_false(compute("a / b").has_interval);
}

TEST(thresholds_see_unscaled_values_and_intervals)
{
	assert_int_equal(judge("m > 0.4"), THRESHOLD_ABOVE);
	assert_int_equal(judge("m > 0.6"), THRESHOLD_BELOW);
	assert_int_equal(judge(NULL), THRESHOLD_NONE);
	COUNT('c') = reading_missing(TALLY_NOT_COUNTED, (struct reason){ "left out" });
	assert_int_equal(judge("m > 0.4 | c > 1"), THRESHOLD_ABOVE);
	assert_int_equal(judge("m > 0.6 & c > 1"), THRESHOLD_BELOW);
	assert_int_equal(judge("m > 0.4 & c > 1"), THRESHOLD_NONE);
	assert_int_equal(judge("m > 0.4 | #slots > 1"), THRESHOLD_ABOVE);
	COUNT('a') = estimate(10, 1);
	COUNT('d') = estimate(40, 2);
	assert_int_equal(judge("m > 0.44"), THRESHOLD_ABOVE);
	assert_int_equal(judge("m > 0.46"), THRESHOLD_UNSURE);
	assert_int_equal(judge("m > 0.54 & d > 41"), THRESHOLD_UNSURE);
	assert_int_equal(judge("m > 0.54 & d > 43"), THRESHOLD_BELOW);
	assert_int_equal(judge("m > 0.56"), THRESHOLD_BELOW);
}

/* Nearly normal, with a deviation of 1. */
static double noise(uint64_t *seed)
{
	double sum = -6;
	for (int i = 0; i < 12; i++)
		sum += random_share(seed);
	return sum;
}

TEST(intervals_hold_the_truth_however_errors_correlate)
{
	static const char *const formulas[] = {
		"a / (a + b + c + d) - e / 100 / d",
		"max(1 - (a + b) / (d - a + 1), 0)",
		"(1 - a / b) * (1 - c / (5 * e))",
		"min(a / b, c / e) if d > 39 else a / d",
		"(b - a) / e",
	};
	enum {
		TRIALS = 600
	};
	uint64_t seed = 7;
	for (size_t f = 0; f < COUNT_OF(formulas); f++) {
		reset(NULL);
		long double truth = compute(formulas[f]).value;
		/* Errors are independent, the same for all, or the same with alternating signs. */
		for (int kind = 0; kind < 3; kind++) {
			int held = 0;
			for (int trial = 0; trial < TRIALS; trial++) {
				double shared = noise(&seed);
				for (size_t i = 0; i < COUNT_OF(counts); i++) {
					double real = 10. * (double)(i + 1),
					       deviation = real * 0.03;
					double error = !kind		    ? noise(&seed)
						       : kind == 2 && i % 2 ? -shared
									    : shared;
					counts[i] = estimate(real + error * deviation,
							     1.96 * deviation);
				}
				struct reading got = again().reading;
				held += got.has_interval && got.low <= truth && truth <= got.high;
			}
			REQUIRE(held >= TRIALS * 0.925, "%s, kind %d: %d of %d", formulas[f], kind,
				held, TRIALS);
		}
	}
}

TEST(scrambled_formulas_are_refused_or_give_finite_values)
{
	static const char *const words[] = { "a",   "b",    "c",	"0",  "1e308", "(",
					     ")",   "(",    ")",	"+",  "-",     "*",
					     "/",   "%",    "<",	"&",  "|",     "^",
					     ",",   "max(", "d_ratio(", "if", "else",  "#slots",
					     "NaN", "!" };
	uint64_t seed = 1;
	unsigned computed = 0;
	COUNT('a') = estimate(1, 2);
	COUNT('b') = reading_exact(0);
	for (int trial = 0; trial < 40000; trial++) {
		char text[128], *end = text;
		for (uint64_t left = 1 + random_below(&seed, 7); left--;)
			end = stpcpy(stpcpy(end, words[random_below(&seed, COUNT_OF(words))]), " ");
		struct tally_error *error = try(text, text);
		if (error) {
			tally_error_free(error);
			continue;
		}
		struct reading got = again().reading;
		computed++;
		REQUIRE(reading_has_value(&got) ? isfinite(got.value) : !!got.reason.cause, "%s",
			text);
		REQUIRE(!got.has_interval ||
				(got.low <= (double)got.value && (double)got.value <= got.high),
			"%s", text);
	}
	assert_true(computed > 1000);
}

int main(void)
{
#define CASE(test) cmocka_unit_test_setup_teardown(test, reset, reset)
	const struct CMUnitTest tests[] = {
		CASE(values_follow_perfs_grammar),
		CASE(only_the_events_that_matter_are_operands),
		CASE(mistakes_are_pointed_at),
		CASE(limits_are_as_stated),
		CASE(no_value_comes_with_its_reason),
		CASE(a_share_of_nothing_has_no_value),
		CASE(the_worst_input_gives_the_status),
		CASE(a_negative_difference_of_estimates_is_marked),
		CASE(an_operand_that_repeats_does_not_widen_an_interval),
		CASE(thresholds_see_unscaled_values_and_intervals),
		CASE(intervals_hold_the_truth_however_errors_correlate),
		CASE(scrambled_formulas_are_refused_or_give_finite_values),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
