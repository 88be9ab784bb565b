/* Random counts are written in every style that perf and its users have, and read back. */
#include <inttypes.h>
#include <stdio.h>

#include "base/stats/random.h"
#include "saved.h"

enum {
	FILES = 3000,
	EVENTS_MAX = 6,
};

enum layout {
	TEXT,
	SEPARATED,
	JSON,
};

static const struct locale {
	const char *group;
	char mark;
	bool indian;
} locales[] = {
	{ "", '.' },	   { ",", '.' },      { ",", '.', true }, { ".", ',' },	     { " ", ',' },
	{ "\u202f", ',' }, { "\u00a0", ',' }, { "\xa0", ',' },	  { "\u2009", ',' }, { "'", '.' },
	{ "\u2019", '.' }, { "", ',' },	      { " ", '.' },
};

static const struct place {
	const char *key, *names[2];
	bool has_cpus;
} places[] = {
	{ NULL },
	{ "cpu", { "CPU0", "CPU117" } },
	{ "core", { "S0-D0-C0", "S1-D0-C12" }, true },
	{ "socket", { "S0", "S1" }, true },
	{ "cache", { "S0-D0-L3-ID0", "S0-D0-L3-ID8" }, true },
	{ "thread", { "Web Content-4711", "7z-12" } },
};

static const char *const events[] = {
	"task-clock",
	"cycles:u",
	"instructions",
	"cpu/event=0x3c,umask=0x0,cmask=1/u",
	"cpu_core/TOPDOWN.SLOTS/",
	"de_no_dispatch_per_slot.no_ops_from_frontend",
	"r01c2",
	"sched:sched_switch",
	"L1-dcache-load-misses",
};

struct style {
	enum layout layout;
	const struct locale *locale;
	const struct place *place;
	const char *separator, *newline, *margin, *cgroup;
	size_t intervals, runs, first_event, event_count;
	bool repeated, headed, chatter, colour, squeezed;
};

struct sample {
	const char *event, *place;
	double time;
	uint64_t value;	  /* in hundredths for task-clock */
	unsigned percent; /* in hundredths */
	bool missing;
};

#define PICK(seed, array) (&(array)[random_below(seed, COUNT_OF(array))])

static struct style random_style(uint64_t *seed)
{
	static const char *const separators[] = { ",", ",", ";", "\t", "|", " ;", "||", "#" };
	static const char *const newlines[] = { "\n", "\r\n", "\r" };
	static const char *const margins[] = { "", "", "> ", "> > ", "    " };
	struct style style = { random_below(seed, 3) };
	style.locale = PICK(seed, locales);
	style.place = PICK(seed, places);
	style.separator = *PICK(seed, separators);
	style.newline = *PICK(seed, newlines);
	style.margin = *PICK(seed, margins);
	style.intervals = random_below(seed, 2) * 3;
	style.runs = 1 + random_below(seed, 2);
	style.first_event = random_below(seed, COUNT_OF(events));
	style.event_count = 2 + random_below(seed, EVENTS_MAX - 1);
	uint64_t bits = random_next(seed);
	style.cgroup = bits & 3 ? NULL : "system.slice/cron.service";
	style.repeated = bits & 4;
	style.headed = bits & 8 && style.layout == TEXT && !style.intervals;
	style.chatter = bits & 16;
	style.colour = bits & 32;
	style.squeezed = !(bits & 192) && style.layout == TEXT;
	return style;
}

/* Each value is a function of its position, so that the reader's side can make it again. */
static struct sample sample_at(const struct style *style, uint64_t seed, size_t run,
			       size_t interval, size_t place, size_t event)
{
	seed += ((run * 8 + interval) * 8 + place) * 8 + event;
	struct sample sample = { events[(style->first_event + event) % COUNT_OF(events)],
				 style->place->names[place],
				 style->intervals ? 1.25 * (double)(interval + 1) : NAN };
	sample.value = random_next(&seed) >> 8;
	sample.value >>= random_below(&seed, 56);
	sample.percent = random_below(&seed, 2) ? 10000 : 1 + (unsigned)random_below(&seed, 9999);
	sample.missing = !random_below(&seed, 12);
	return sample;
}

static void write_value(FILE *out, const struct style *style, const struct sample *sample)
{
	bool clock = sample->event == events[0];
	char digits[24];
	if (sample->missing) {
		fputs("<not counted>", out);
		return;
	}
	int left = snprintf(digits, sizeof(digits), "%" PRIu64, sample->value / (clock ? 100 : 1));
	for (const char *digit = digits; left--; digit++) {
		fputc(*digit, out);
		if (style->layout == TEXT && left >= 3 &&
		    (style->locale->indian ? left % 2 : left % 3 == 0))
			fputs(style->locale->group, out);
	}
	if (clock || style->layout == JSON)
		fprintf(out, "%c%02u%s", style->locale->mark,
			clock ? (unsigned)(sample->value % 100) : 0,
			style->layout == JSON ? "0000" : "");
}

static void write_percent(FILE *out, const struct style *style, const struct sample *sample)
{
	fprintf(out, "%u%c%02u", sample->percent / 100, style->locale->mark, sample->percent % 100);
}

static void write_text(FILE *out, const struct style *style, const struct sample *sample)
{
	const char *gap = style->squeezed ? " " : "      ";
	char labels[64] = "", mark = style->locale->mark;
	if (style->intervals)
		snprintf(labels, sizeof(labels), "%16.9f ", sample->time);
	fprintf(out, "%s%s%s%s", labels, sample->place ?: "", style->place->has_cpus ? " 2" : "",
		gap);
	write_value(out, style, sample);
	fprintf(out, "%s%s %s", sample->event == events[0] ? " msec " : gap, sample->event,
		style->cgroup ?: "");
	if (sample->value & 1)
		fprintf(out, "%s# %s1%c25%s insn per cycle", gap, style->colour ? "\033[31m" : "",
			mark, style->colour ? "\033[m" : "");
	if ((sample->value & 3) == 3)
		fprintf(out, "%s%s%s%s# 12%c5 %%  tma_retiring", style->newline, style->margin,
			labels, gap, mark);
	if (style->repeated)
		fprintf(out, "  ( +-  0%c43%% )", mark);
	if (sample->percent < 10000) {
		fputs("  (", out);
		write_percent(out, style, sample);
		fputs("%)", out);
	}
}

static void write_separated(FILE *out, const struct style *style, const struct sample *sample)
{
	const char *separator = style->separator;
	if (style->intervals)
		fprintf(out, "%16.9f%s", sample->time, separator);
	if (sample->place)
		fprintf(out, "%s%s", sample->place, separator);
	if (style->place->has_cpus)
		fprintf(out, "2%s", separator);
	write_value(out, style, sample);
	fprintf(out, "%s%s%s%s%s", separator, sample->event == events[0] ? "msec" : "", separator,
		sample->event, separator);
	if (style->cgroup)
		fprintf(out, "%s%s", style->cgroup, separator);
	if (style->repeated)
		fprintf(out, "1%c35%%%s", style->locale->mark, separator);
	fprintf(out, "800175%s", separator);
	write_percent(out, style, sample);
	fprintf(out, "%s%s%s%s", separator, sample->value & 1 ? "26" : "", separator,
		sample->value & 1 ? "K/sec" : "");
}

static void write_json(FILE *out, const struct style *style, const struct sample *sample)
{
	fputc('{', out);
	if (style->intervals)
		fprintf(out, "\"interval\" : %.9f, ", sample->time);
	if (sample->place)
		fprintf(out, "\"%s\" : \"%s\", ", style->place->key,
			sample->place + (style->place == &places[1] ? 3 : 0));
	fputs("\"counter-value\" : \"", out);
	write_value(out, style, sample);
	fprintf(out, "\", \"unit\" : \"%s\", \"event\" : \"%s\", ",
		sample->event == events[0] ? "msec" : "", sample->event);
	if (style->cgroup)
		fprintf(out, "\"cgroup\" : \"%s\", ", style->cgroup);
	fputs("\"event-runtime\" : 791243, \"pcnt-running\" : ", out);
	write_percent(out, style, sample);
	fprintf(out, ", \"metric-value\" : 0%c037539, \"metric-unit\" : \"K/sec\"}",
		style->locale->mark);
}

static void write_line(FILE *out, const struct style *style, const char *text)
{
	fprintf(out, "%s%s%s", style->margin, text, style->newline);
}

static void write_run(FILE *out, const struct style *style, uint64_t seed, size_t run)
{
	static const char *const chatter[] = { "$ perf stat -e cycles,instructions ./a.out",
					       "42 files",
					       "1,2,3",
					       "   10    0.5    0.3",
					       "{\"done\": 1}",
					       "1000 iterations in 2.5 s" };
	for (size_t i = 0; style->chatter && !run && i < COUNT_OF(chatter); i++)
		write_line(out, style, chatter[i]);
	if (style->headed)
		write_line(out, style, " Performance counter stats for './a.out':");
	size_t place_count = style->place->key ? 2 : 1,
	       per_interval = place_count * style->event_count;
	for (size_t i = 0; i < (style->intervals ?: 1) * per_interval; i++) {
		struct sample sample = sample_at(style, seed, run, i / per_interval,
						 i % place_count, i % per_interval / place_count);
		fputs(style->margin, out);
		(style->layout == TEXT	 ? write_text
		 : style->layout == JSON ? write_json
					 : write_separated)(out, style, &sample);
		fputs(style->newline, out);
	}
	if (style->headed)
		write_line(out, style,
			   style->locale->mark == '.' ? "   1.500000000 seconds time elapsed"
						      : "   1,500000000 seconds time elapsed");
}

static bool count_is(const struct archive *archive, const struct archive_count *count,
		     const struct sample *sample)
{
	const struct reading *reading = &count->reading;
	if (!text_equal(archive_outline(archive)->events.items[count->event].name, sample->event))
		return false;
	if (sample->missing)
		return reading->status == TALLY_NOT_COUNTED;
	long double expected = sample->value;
	return (sample->event == events[0]
			? fabsl(reading->value * 1e5L - expected) <= expected * 1e-12
			: reading->value == expected) &&
	       fabs(reading->coverage * 1e4 - sample->percent) < 1e-6 &&
	       reading->status == (sample->percent < 10000 ? TALLY_ESTIMATED : TALLY_EXACT);
}

/* What is wrong, or NULL. */
static const char *check(struct archive *archive, const struct style *style, uint64_t seed)
{
	size_t place_count = style->place->key ? 2 : 1,
	       per_run = place_count * (style->intervals ?: 1);
	if (archive_outline(archive)->damaged_lines)
		return archive_outline(archive)->damage[0].text;
	if (archive_outline(archive)->rows != style->runs * per_run)
		return "the number of rows";
	for (size_t i = 0; i < style->runs * per_run; i++) {
		const struct archive_row *row;
		assert_succeeds(archive_next(archive, &row));
		if (row->count != style->event_count || row->run != 1 + i / per_run)
			return "the run, or its number of counts";
		for (size_t event = 0; event < row->count; event++) {
			struct sample sample =
				sample_at(style, seed, i / per_run, i % per_run / place_count,
					  i % place_count, event);
			char place[96];
			snprintf(place, sizeof(place), "%s%s%s", sample.place ?: "",
				 sample.place && style->cgroup ? " " : "", style->cgroup ?: "");
			if (!text_equal(row->place ?: "", place) ||
			    (style->intervals ? row->time != sample.time : !isnan(row->time)))
				return "the place or time";
			if (!count_is(archive, &row->counts[event], &sample))
				return sample.event;
		}
		const struct reading *elapsed = &row->clocks[ARCHIVE_ELAPSED];
		if ((reading_has_value(elapsed) ? elapsed->value : 0) != (style->intervals ? 1.25
									  : style->headed  ? 1.5
											   : 0))
			return "the elapsed time";
	}
	return NULL;
}

TEST(every_style_reads_back)
{
	for (uint64_t file = 0, seed = 7; file < FILES; file++) {
		struct style style = random_style(&seed);
		AUTO_FREE char *text = NULL;
		size_t length;
		FILE *out = open_memstream(&text, &length);
		fputs(file % 5 ? "" : "\ufeff", out);
		for (size_t run = 0; run < style.runs; run++)
			write_run(out, &style, seed, run);
		fclose(out);
		struct archive *archive = NULL;
		struct tally_error *error = open_text(text, length, 0, &archive);
		const char *wrong = error ? error->cause : check(archive, &style, seed);
		REQUIRE(!wrong, "file %" PRIu64 ": %s, in:\n%s", file, wrong, text);
		archive_close(archive);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_style_reads_back) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
