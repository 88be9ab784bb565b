#include "cli/topdown/import.h"

#include <math.h>

#include "events/catalog/names.h"
#include "tools/imports/archive.h"
#include "tools/imports/printed.h"
#include "tools/imports/surroundings.h"

struct import {
	struct archive *archive;
	struct book book;
	struct matcher matcher;
	struct surroundings surroundings;
	struct cpu_id cpu_id;
	struct import_row row;
	bool ends_in_name; /* of an event, which is cut short */
};

static const char source_count[] = "source_count";

static struct tally_error *unknown_assumption(const char *text)
{
	AUTO(arena_free) struct arena arena = { 0 };
	string_vec names = { 0 };
	for (enum literal literal = 0; literal <= LITERAL_COUNT; literal++)
		TRY_ALLOC(VEC_PUSH(&arena, &names,
				   literal < LITERAL_COUNT ? fact_name(literal) : source_count));
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "--assume takes NAME=VALUE, not '%s'", text),
		"the names are %s", text_list(&arena, &names, names.count) ?: "in the manual");
}

/* *@literal is LITERAL_COUNT for source_count. */
static struct tally_error *parse_assumption(const char *text, enum literal *literal, double *value)
{
	const char *number = NULL;
	for (*literal = 0; *literal <= LITERAL_COUNT; ++*literal) {
		number = text_after(text + (*text == '#'),
				    *literal < LITERAL_COUNT ? fact_name(*literal) : source_count);
		if (number && *number++ == '=')
			break;
	}
	if (*literal > LITERAL_COUNT)
		return unknown_assumption(text);
	char *end;
	*value = strtod(number, &end);
	bool yes_or_no = *literal <= LITERAL_CORE_WIDE || *literal == LITERAL_HAS_PMEM;
	if (end > number && !*end &&
	    (yes_or_no ? *value == 0 || *value == 1 : *value >= 1 && *value < 1e12))
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "--assume %s: the value must be %s", text,
			 yes_or_no ? "0 or 1" : "a number from 1 to 1e12");
}

struct tally_error *import_option(struct import_options *options, const struct option_spec *option,
				  const char *argument)
{
	if (option->id == OPTION_IMPORT) {
		if (options->path)
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "--import takes one file"),
				"join them: cat FILE... | perftally topdown --import -");
		options->path = argument;
	} else if (option->id == OPTION_CPU_MODEL) {
		options->cpu_model = argument;
	} else if (option->id == OPTION_ASSUME) {
		if (options->assumption_count == COUNT_OF(options->assumptions))
			return error_new(TALLY_ERROR_LIMIT, "--assume is given more than %zu times",
					 options->assumption_count);
		options->assumptions[options->assumption_count++] = argument;
	} else if (text_equal(argument, "point") || text_equal(argument, ".")) {
		options->decimal_mark = '.';
	} else if (text_equal(argument, "comma") || text_equal(argument, ",")) {
		options->decimal_mark = ',';
	} else {
		return error_new(TALLY_ERROR_INVALID, "--decimal-mark is point or comma, not '%s'",
				 argument);
	}
	return NULL;
}

struct tally_error *import_options_check(const struct import_options *options)
{
	const char *given = options->cpu_model		? "--cpu-model"
			    : options->assumption_count ? "--assume"
			    : options->decimal_mark	? "--decimal-mark"
							: NULL;
	if (!given || options->path)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s describes a saved file", given),
			    "add --import FILE");
}

static struct tally_error *load(const struct import_options *options, struct import *import)
{
	TRY(archive_open(options->path, options->decimal_mark, &import->archive));
	const struct archive_outline *outline = archive_outline(import->archive);
	struct circumstances *known = &import->surroundings.circumstances;
	*known = outline->stated;
	if (options->cpu_model || known->cpu_id) {
		TRY(cpu_id_parse_or_look_up(options->cpu_model ?: known->cpu_id, &import->cpu_id));
		known->cpu_id = import->cpu_id.text;
	}
	for (size_t i = 0; i < options->assumption_count; i++) {
		enum literal literal;
		double value;
		TRY(parse_assumption(options->assumptions[i], &literal, &value));
		if (literal == LITERAL_COUNT)
			import->matcher.assumed_sources = (size_t)value;
		else
			*fact_in(known, literal) = value;
	}
	import->matcher.outline = outline;
	TRY(surroundings_find(&import->surroundings, &import->book, &import->matcher));
	/* Only a catalog can tell that there is no such event. */
	import->ends_in_name = outline->last_line && import->book.models.count &&
			       !import->matcher.keys[outline->last_event].known;
	return NULL;
}

struct tally_error *import_open(const struct import_options *options, struct import **out)
{
	struct import *import = calloc(1, sizeof(*import));
	TRY_ALLOC(import);
	struct tally_error *error = load(options, import);
	if (error)
		import_close(import);
	else
		*out = import;
	return error;
}

void import_close(struct import *import)
{
	if (!import)
		return;
	matcher_free(&import->matcher);
	book_close(&import->book);
	archive_close(import->archive);
	free(import);
}

struct book *import_book(struct import *import)
{
	return &import->book;
}

struct circumstances import_circumstances(struct import *import)
{
	return import->surroundings.circumstances;
}

struct import_outline import_outline(const struct import *import)
{
	const struct archive_outline *outline = archive_outline(import->archive);
	return (struct import_outline){
		outline->name,
		outline->subject,
		outline->rows,
		outline->has_times,
		outline->has_places,
		outline->runs > 1,
		outline->damaged_lines || import->ends_in_name,
		archive_has_printed_metrics(outline),
		!outline->all_system_wide && !outline->stated.cpu_id,
	};
}

struct tally_error *import_printed(const struct import *import, struct book *book,
				   metric_vec *added)
{
	return book_add_printed(book, archive_outline(import->archive), added);
}

bool import_covers(struct import *import, const struct metric_set *set, size_t index)
{
	const struct chosen_metric *chosen = &set->chosen.items[index];
	VEC_EACH(operand, &chosen->operands)
		if (!matcher_has(&import->matcher, &set->operands.items[*operand]))
			return false;
	return !chosen->refusal.cause;
}

struct tally_error *import_next(struct import *import, const struct metric_set *set,
				const struct import_row **out)
{
	const struct archive_row *row;
	*out = NULL;
	TRY(archive_next(import->archive, &row));
	if (!row)
		return NULL;
	import->row = (struct import_row){ row->run, row->time, row->place };
	TRY(matcher_compute(&import->matcher, set, row, &import->row.results));
	*out = &import->row;
	return NULL;
}

static void tell_damage(const struct import *import, struct report *report)
{
	const struct archive_outline *outline = archive_outline(import->archive);
	for (size_t i = 0; i < outline->damaged_lines && i < ARCHIVE_DAMAGE_SHOWN; i++) {
		const struct damage *damage = &outline->damage[i];
		report_warn(report,
			    report_printf(report, "line %zu of %s is left out, since %s: %s",
					  damage->line, outline->name, damage->cause, damage->text),
			    NULL);
	}
	if (outline->damaged_lines > ARCHIVE_DAMAGE_SHOWN)
		report_warn(report,
			    report_printf(report, "%zu damaged lines in all are left out",
					  outline->damaged_lines),
			    NULL);
	if (import->ends_in_name)
		report_warn(report,
			    report_printf(report,
					  "line %zu of %s seems cut short: it has no newline, and "
					  "this CPU has no %s",
					  outline->last_line, outline->name,
					  outline->events.items[outline->last_event].name),
			    NULL);
}

void import_notes(const struct import *import, struct report *report)
{
	if (*import->cpu_id.text && !import->book.models.count)
		report_note(report,
			    report_printf(report,
					  "the catalog has nothing for %s, so no vendor's name or "
					  "formula is known",
					  import->cpu_id.text),
			    "check --cpu-model; `perftally catalog import` adds a CPU");
	VEC_EACH(inference, &import->surroundings.inferences)
		report_note(report, inference->cause, inference->remedy);
	for (unsigned scope = 1; scope <= MODIFIER_SCOPE; scope++)
		if (import->matcher.scopes >> scope & 1)
			report_note(
				report,
				report_printf(
					report, "the values are of what was counted with %s%s",
					event_scope_letters(scope).text,
					scope == MODIFIER_USER ? ", which is user mode alone" : ""),
				NULL);
	tell_damage(import, report);
}
