#include "cli/compat/perf_sheet.h"

#include <sys/param.h>

#include "report/escape.h"

/* perf writes names as they are, and breaks its columns. We quote just those that would. */
void perf_write_csv_field(const struct sheet_state *sheet, const char *text, const char *ending)
{
	const char *separator = sheet->perf->separator;
	bool quoted = strpbrk(text, "\"\r\n") || (*separator && strstr(text, separator));
	fputs(quoted ? "\"" : "", sheet->out);
	escape_write(text, ESCAPE_CSV, sheet->out);
	fprintf(sheet->out, "%s%s", ending, quoted ? "\"" : "");
}

void perf_write_csv_text(const struct sheet_state *sheet, const char *text, const char *ending)
{
	perf_write_csv_field(sheet, text, ending);
	fputs(sheet->perf->separator, sheet->out);
}

static void start_csv(const struct sheet_state *sheet, const struct subject *subject)
{
	const char *separator = sheet->perf->separator;
	FILE *out = sheet->out;
	char tid[16];
	if (*sheet->time)
		fprintf(out, "%*s%s", sheet->version->csv_time_width, sheet->time, separator);
	snprintf(tid, sizeof(tid), "-%d", subject->tid);
	if (sheet->stat->experiment.split.threads)
		perf_write_csv_text(sheet, subject->comm ?: NO_THREAD, tid);
	if (subject->place)
		fprintf(out, "%s%s", subject->place, separator);
	if (subject->place && subject->cpu < 0)
		fprintf(out, "%u%s", subject->cpu_count, separator);
}

void perf_write_json_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\" : \"", key);
	escape_write(text, ESCAPE_JSON, out);
	fputs("\", ", out);
}

static void start_json(const struct sheet_state *sheet, const struct subject *subject)
{
	FILE *out = sheet->out;
	char text[128];
	fputc('{', out);
	if (*sheet->time)
		fprintf(out, "\"interval\" : %s, ", sheet->time);
	if (sheet->stat->experiment.split.threads) {
		snprintf(text, sizeof(text), "%s-%d", subject->comm ?: NO_THREAD, subject->tid);
		perf_write_json_text(out, "thread", text);
	}
	if (subject->cpu >= 0)
		fprintf(out, "\"cpu\" : \"%d\", ", subject->cpu);
	else if (subject->place)
		fprintf(out, "\"%s\" : \"%s\", \"%s\" : %u, ",
			scope_name(sheet->stat->experiment.split.scope), subject->place,
			sheet->version->sum_key, subject->cpu_count);
}

void perf_write_padded(FILE *out, const char *text, int width)
{
	int length = (int)escape_write(text, ESCAPE_TERMINAL, NULL);
	fprintf(out, "%*s", MAX(width - length, 0), "");
	escape_write(text, ESCAPE_TERMINAL, out);
	fprintf(out, "%*s", MAX(-width - length, 0), "");
}

static void start_text(const struct sheet_state *sheet, const struct subject *subject)
{
	FILE *out = sheet->out;
	if (*sheet->time)
		fprintf(out, "%16s ", sheet->time);
	if (sheet->stat->experiment.split.threads) {
		perf_write_padded(out, subject->comm ?: NO_THREAD, 16);
		fprintf(out, "-%-*d ", sheet->version->tid_width, subject->tid);
	}
	if (subject->place)
		fprintf(out, "%-*s ",
			sheet->version->place_widths[sheet->stat->experiment.split.scope],
			subject->place);
	if (subject->place && subject->cpu < 0)
		fprintf(out, "%4u ", subject->cpu_count);
}

void perf_write_subject(const struct sheet_state *sheet, const struct subject *subject)
{
	const struct perf_options *perf = sheet->perf;
	(perf->json ? start_json : perf->separator ? start_csv : start_text)(sheet, subject);
}

void perf_write_subject_titles(const struct sheet_state *sheet)
{
	const struct perf_version *version = sheet->version;
	struct split split = sheet->stat->experiment.split;
	const char *separator = sheet->perf->separator;
	FILE *out = sheet->out;
	if (separator) {
		const char *titles[] = { *sheet->time ? version->csv_time_title : NULL,
					 split.threads ? "comm-pid" : NULL,
					 split.scope != SCOPE_ALL ? scope_name(split.scope) : NULL,
					 split.scope > SCOPE_CPU ? version->sum_title : NULL };
		for (size_t i = 0; i < COUNT_OF(titles); i++)
			if (titles[i])
				fprintf(out, "%s%s", titles[i], separator);
		return;
	}
	fputs(*sheet->time ? "#           time " : "", out);
	bool named = *sheet->time || version->titles_places;
	const char *place = split.scope == SCOPE_CPU ? version->cpu_title : scope_name(split.scope);
	if (split.threads)
		fprintf(out, "%20s%*s", named ? "comm-pid" : "", version->tid_width - 2, "");
	if (split.scope != SCOPE_ALL)
		fprintf(out, "%-*s ", version->place_widths[split.scope], named ? place : "");
	if (split.scope > SCOPE_CPU)
		fprintf(out, "%4s ", named ? version->sum_title : "");
}
