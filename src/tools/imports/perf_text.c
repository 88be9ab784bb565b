/* [TIME] [PLACE [CPUS]] VALUE [UNIT] EVENT [CGROUP] [# METRIC] [( +- NOISE )] [(PERCENT)] */
#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "tools/imports/numbers.h"
#include "tools/imports/record.h"

enum {
	WORDS_MAX = 24,
	WIDE = 3, /* spaces, which prose does not have between words */
};

struct word {
	char *text;
	size_t gap; /* before it */
};

/* The part of a line before its remarks. Words past the last are "". */
struct words {
	struct word items[WORDS_MAX + 4];
	struct word *next, *end;
	bool has_remark;
};

static bool split(struct words *words, char *text)
{
	words->next = words->end = words->items;
	for (size_t gap = 0; *text;) {
		for (; *text == ' ' || *text == '\t'; text++)
			gap += *text == ' ' ? 1 : 8;
		if (!*text)
			break;
		if (words->end == words->items + WORDS_MAX)
			return false;
		*words->end++ = (struct word){ text, gap };
		text += *text == '<' && text_after(text, "<not ") ? strlen("<not ") : 0;
		text += strcspn(text, " \t");
		gap = *text == '\t' ? 8 : 1;
		if (*text)
			*text++ = '\0';
	}
	for (size_t i = 0; i < 4; i++)
		words->end[i] = (struct word){ text };
	return true;
}

/* Makes one word of the next two. */
static void join(struct words *words)
{
	struct word *first = words->next++;
	char *end = strchr(first->text, '\0');
	*end = ' ';
	memmove(end + 1, words->next->text, strlen(words->next->text) + 1);
	*words->next = *first;
}

/* Cuts off "(50.00%)", or the "[50.00%]" and "(scaled from 50.00%)" of older versions. */
static void take_percent(struct record *record, char *text)
{
	char *sign = strrchr(text, '%'), *start = sign;
	if (!sign || (sign[1] != ')' && sign[1] != ']'))
		return;
	while (start > text && !strchr("([", start[-1]))
		start--;
	const char *number = text_after(start, "scaled from") ?: start;
	number += strspn(number, " ");
	if (start == text || !isdigit((unsigned char)*number))
		return;
	record->decimal = record_keep(record, number, (size_t)(sign - number));
	record->percent = number_ungrouped(record->decimal);
	if (!isnan(record->percent))
		start[-1] = '\0';
}

/* False if what is cut off has a percentage that is damaged or incomplete. */
static bool cut_remarks(struct record *record, struct words *words, char *text)
{
	take_percent(record, text);
	const char *open = strrchr(text, '(');
	bool whole = !open ||
		     (strchr(open, ')') && !(isdigit((unsigned char)open[1]) && strchr(open, '%')));
	char *noise = strstr(text, "( +-") ?: strstr(text, "(+-");
	if (noise)
		*noise = '\0';
	for (char *hash = text; (hash = strchr(hash, '#')); hash++) {
		if (hash[1] && !isblank((unsigned char)hash[1]) &&
		    hash > text + strspn(text, " \t"))
			continue;
		const char *metric = hash + 1 + strspn(hash + 1, " \t");
		if (!record->decimal)
			record->decimal =
				record_keep(record, metric, strspn(metric, "0123456789.,"));
		const char *unit = metric + strcspn(metric, " %");
		record_take_share(record, record_keep(record, metric, (size_t)(unit - metric)),
				  unit + strspn(unit, " "));
		words->has_remark = true;
		*hash = '\0';
		break;
	}
	return whole;
}

/* Leaves the line as if it only went on with the metrics of the one above. */
static void cut_title(struct record *record, struct words *words, char *text)
{
	char *title = strstr(text, "TopdownL") ?: strstr(text, "PipelineL");
	if (!title || (title > text && !isblank((unsigned char)title[-1])))
		return;
	const char *rest = title + record_take_title(record, title);
	if (rest[strspn(rest, " \t")]) {
		record->title_pmu = NULL;
		return;
	}
	*title = '\0';
	words->has_remark = true;
}

static bool read_seconds(struct record *record, const struct word *words)
{
	const struct word *unit = words + (text_equal(words[1].text, "+-") ? 3 : 1);
	if (!text_equal(unit->text, "seconds") || !number_like(words->text))
		return false;
	const char *which = unit[1].text;
	record->event = text_equal(which, "user")  ? "user_time"
			: text_equal(which, "sys") ? "system_time"
			: text_equal(which, "time") && text_equal(unit[2].text, "elapsed")
				? "duration_time"
				: NULL;
	record->decimal = record->value = words->text;
	record->kind = record->event && !isnan(number_ungrouped(words->text)) ? RECORD_SECONDS
									      : RECORD_UNREADABLE;
	return true;
}

static void read_place(struct record *record, struct words *words)
{
	struct word *word = words->next;
	if (word_is_cpu(word->text) || word_is_cpu_group(word->text)) {
		record->place = words->next++->text;
		/* With spaces in numbers, only the columns tell the CPUs from the thousands. */
		bool before_value =
			word_is_value(word[2].text) && (word[2].gap > 1 || word[1].gap == 1);
		if (!word_is_cpu(word->text) && number_like(word[1].text) &&
		    (before_value || (word + 2 == words->end && words->has_remark)))
			words->next++;
		return;
	}
	/* A thread's name can have spaces. */
	for (; word < words->end && (word == words->next || word->gap < WIDE); word++) {
		if (!word_is_thread(word->text) ||
		    !(word_is_value(word[1].text) ||
		      (word + 1 == words->end && word == words->next)))
			continue;
		while (words->next < word)
			join(words);
		record->place = words->next++->text;
		return;
	}
}

static bool is_alphabetic(const char *text)
{
	while (isalpha((unsigned char)*text) || *text == '/')
		text++;
	return !*text;
}

static bool read_count(struct record *record, struct words *words)
{
	if (!word_is_value(words->next->text))
		return false;
	while (words->next[1].gap == 1 && number_like(words->next[1].text))
		join(words);
	record->value = words->next++->text;
	struct word *word = words->next;
	if (word + 1 < words->end && word->gap == 1 &&
	    (word_is_unit(word->text) ||
	     (word[-1].gap >= WIDE && word[1].gap < 5 && is_alphabetic(word->text) &&
	      !word_is_like_event(word->text) && word_is_like_event(word[1].text))))
		record->unit = words->next++->text;
	record->aligned = words->next->gap >= WIDE;
	if (!word_may_be_event(words->next->text) || word_is_unit(words->next->text))
		return false;
	if (*words->next[1].text == '[')
		join(words);
	record->event = words->next++->text;
	if (text_equal(words->next->text, "(msec)")) {
		record->unit = "msec";
		words->next++;
	}
	if (words->next < words->end && !number_like(words->next->text))
		record->cgroup = words->next++->text;
	return words->next == words->end;
}

/* Something with a digit, the columns' gap, and an event's name at the end. */
static bool has_shape_of_count(const struct words *words)
{
	const struct word *last = words->end - 1;
	return last > words->items && last->gap >= WIDE && strpbrk(last[-1].text, "0123456789>") &&
	       word_may_be_event(last->text) && word_is_like_event(last->text);
}

static bool read_heading(struct record *record, const char *line)
{
	static const char heading[] = "Performance counter stats for ";
	const char *subject = strstr(line, heading);
	if (subject) {
		subject += strlen(heading);
		const char *end = strrchr(subject, '\'');
		bool plain = *subject == '\'' && end > subject;
		record->event = record_keep(
			record, subject + plain,
			strnlen(subject + plain,
				!end ? RECORD_MAX : (size_t)(end - subject) + 1 - 2 * plain));
		record->kind = RECORD_HEADING;
	} else if (strstr(line, "# started on ")) {
		record->kind = RECORD_START;
	} else if (strstr(line, "# Table of individual")) {
		record->kind = RECORD_TABLE;
	}
	return record->kind != RECORD_OTHER;
}

void perf_text_read(struct record *record, const char *line)
{
	record_clear(record);
	size_t length = strnlen(line, RECORD_MAX);
	if (read_heading(record, line) || length == RECORD_MAX) {
		if (record->kind == RECORD_OTHER &&
		    word_is_value(record_keep(record, line + strspn(line, " "), 1)))
			record->kind = RECORD_UNREADABLE;
		return;
	}
	struct words words;
	words.has_remark = false;
	char *text = record_keep(record, line, length);
	bool whole = cut_remarks(record, &words, text);
	cut_title(record, &words, text);
	if (!split(&words, text) || read_seconds(record, words.items))
		return;
	const char *first = words.next->text, *point = find_interval_time(first);
	if (point && !point[10] && !isnan(record->time = number_ungrouped(first)))
		words.next++;
	bool shaped = has_shape_of_count(&words), timed = !isnan(record->time);
	read_place(record, &words);
	bool remarked = words.has_remark || !isnan(record->percent);
	bool numeric = words.next < words.end && strchr("0123456789<-", *words.next->text) &&
		       strpbrk(words.next->text, "0123456789<");
	if (words.next == words.end && remarked) {
		record->kind = whole ? RECORD_SEQUEL : RECORD_UNREADABLE;
	} else if (read_count(record, &words) && whole) {
		record->kind = RECORD_COUNT;
		record->firm = timed || *record->value == '<' ||
			       ((record->aligned || record->unit || record->place || remarked) &&
				word_is_like_event(record->event));
	} else if (!numeric && !shaped && remarked && whole) {
		/* The title of a group of metrics; or the rest of a line that mail has folded. */
		record->kind = words.has_remark ? RECORD_OTHER : RECORD_SEQUEL;
	} else if (numeric || shaped || timed || record->place ||
		   (!whole && strchr(line, '(') == line + strspn(line, " "))) {
		record->kind = RECORD_UNREADABLE;
		record->firm = shaped;
	}
}
