#include "tools/topdown/saved.h"

#include <math.h>

#include "events/catalog/names.h"
#include "host/storage/claims.h"
#include "tools/imports/archive.h"
#include "tools/imports/printed.h"
#include "tools/imports/surroundings.h"
#include "tools/topdown/breakdown.h"
#include "tools/topdown/notes.h"
#include "tools/topdown/tables.h"

struct import {
	struct archive *archive;
	const struct archive_outline *outline;
	struct matcher matcher;
	struct surroundings surroundings;
	struct cpu_id cpu_id;
	struct book spare; /* for formulas of our own, in place of the vendor's */
	struct metric_set
		set; /* its book is that of the tree; it is empty until the nodes are chosen */
	bool ends_in_name; /* of an event, which is cut short */
	bool any_value;
};

void import_close(struct import *import)
{
	if (!import)
		return;
	metric_set_free(&import->set);
	book_close(&import->spare);
	matcher_free(&import->matcher);
	archive_close(import->archive);
}

/* LITERAL_COUNT stands for the one that is no fact of the machine. */
static const char *assumption_name(enum literal literal)
{
	return literal < LITERAL_COUNT ? fact_name(literal) : "source_count";
}

static struct tally_error *unknown_assumption(const char *text)
{
	AUTO(arena_free) struct arena arena = { 0 };
	string_vec names = { 0 };
	for (enum literal literal = 0; literal <= LITERAL_COUNT; literal++)
		TRY_ALLOC(VEC_PUSH(&arena, &names, assumption_name(literal)));
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "--assume takes NAME=VALUE, not '%s'", text),
		"the names are %s", text_list(&arena, &names, names.count) ?: "in the manual");
}

static struct tally_error *assume(struct import *import, const char *text)
{
	const char *number = NULL;
	enum literal literal = 0;
	for (; literal <= LITERAL_COUNT; literal++) {
		number = text_after(text + (*text == '#'), assumption_name(literal));
		if (number && *number++ == '=')
			break;
	}
	if (literal > LITERAL_COUNT)
		return unknown_assumption(text);
	char *end;
	double value = strtod(number, &end);
	bool yes_or_no = literal <= LITERAL_CORE_WIDE || literal == LITERAL_HAS_PMEM;
	bool in_range = yes_or_no ? value == 0 || value == 1 : value >= 1 && value < 1e12;
	if (end == number || *end || !in_range)
		return error_new(TALLY_ERROR_INVALID, "--assume %s: the value must be %s", text,
				 yes_or_no ? "0 or 1" : "a number from 1 to 1e12");
	if (literal == LITERAL_COUNT)
		import->matcher.assumed_sources = (size_t)value;
	else
		import->surroundings.circumstances.facts[literal] = value;
	return NULL;
}

static struct tally_error *load(const struct import_options *options, struct book *book,
				struct import *import)
{
	TRY(archive_open(options->path, options->decimal_mark, &import->archive));
	const struct archive_outline *outline = import->outline = archive_outline(import->archive);
	struct circumstances *known = &import->surroundings.circumstances;
	*known = outline->stated;
	if (options->cpu_model || known->cpu_id) {
		TRY(cpu_id_parse_or_look_up(options->cpu_model ?: known->cpu_id, &import->cpu_id));
		known->cpu_id = import->cpu_id.text;
	}
	for (size_t i = 0; i < options->assumption_count; i++)
		TRY(assume(import, options->assumptions[i]));
	import->matcher.outline = outline;
	TRY(surroundings_find(&import->surroundings, book, &import->matcher));
	/* Only a catalog can tell that there is no such event. */
	import->ends_in_name = outline->last_line && book->models.count &&
			       !import->matcher.keys[outline->last_event].known;
	return NULL;
}

/* Whether the file has every event that the metric needs for its value. */
static bool import_covers(struct import *import, const struct metric_set *set, size_t index)
{
	const struct chosen_metric *chosen = &set->chosen.items[index];
	VEC_EACH(operand, &chosen->operands)
		if (!matcher_has(&import->matcher, &set->operands.items[*operand]))
			return false;
	return !chosen->refusal.cause;
}

static struct tally_error *covers_first_level(struct import *import, const struct book *book,
					      struct tree *tree, bool *covers)
{
	AUTO(metric_set_free)
	struct metric_set set = { .book = book, .circumstances = import->set.circumstances };
	tree_want_level(tree, 1);
	TRY(tree_choose(tree, &set));
	*covers = set.chosen.count;
	for (size_t i = 0; i < set.chosen.count; i++)
		*covers &= import_covers(import, &set, i);
	return NULL;
}

/*
 * A plain `perf stat` saves Intel's topdown-* events, but not those with which the vendor's
 * formulas correct them. Our own formulas need no more. Later versions save only the shares.
 * If one of these serves, the tree becomes that of the spare book.
 */
static struct tally_error *fall_back(struct topdown_result *topdown)
{
	const char *events[] = { "topdown-retiring", "topdown-mem-bound" };
	struct import *import = topdown->import;
	struct book *spare = &import->spare;
	AUTO(tree_free) struct tree own = { 0 };
	bool covers;
	TRY(covers_first_level(import, &topdown->book, &topdown->tree, &covers));
	bool has_printed = archive_has_printed_metrics(import->outline);
	if (covers || (!has_printed && topdown->tree.kinds.count > 1))
		return NULL;
	metric_vec printed = { 0 };
	struct core_traits core = { "cpu", .events = &(string_vec){ events, COUNT_OF(events) } };
	TRY(has_printed ? book_add_printed(spare, import->outline, &printed)
			: book_add_builtin(spare, &core));
	TRY(tree_build(&own, spare, NULL));
	VEC_EACH(metric, &printed)
		TRY_ALLOC((*metric)->level || VEC_PUSH(&topdown->arena, &topdown->extras, *metric));
	if (!has_printed) {
		TRY(covers_first_level(import, spare, &own, &topdown->fell_back));
		if (!topdown->fell_back)
			return NULL;
	}
	tree_free(&topdown->tree);
	topdown->tree = own;
	own = (struct tree){ 0 };
	import->set.book = spare;
	return NULL;
}

static const char add_model[] = "add --cpu-model ID, as sapphirerapids, amdzen4, GenuineIntel-6-6A "
				"or a MIDR; `perftally catalog show` prints it on that machine";

static struct tally_error *needs_model(const struct archive_outline *outline, const char *for_what)
{
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "%s does not say which CPU it is from, and %s", outline->name,
				      for_what),
			    "%s", add_model);
}

/* Makes the tree and the other metrics. */
static struct tally_error *plant(struct topdown_result *topdown)
{
	const struct metric_request *asked = &topdown->request->stat.metrics.asked;
	const struct archive_outline *outline = topdown->import->outline;
	if (!topdown->cpu_id && asked->names.count && !asked->files.count &&
	    !asked->formulas.count && !topdown->book.metrics.count)
		return needs_model(outline, "the metrics of -M depend on that");
	TRY(topdown_plant(topdown));
	if (!metric_request_is_made(asked))
		TRY(fall_back(topdown));
	if (topdown->extras.count || topdown->tree.nodes.count)
		return NULL;
	return topdown->cpu_id ? topdown_need_tree(topdown)
			       : needs_model(outline, "the top-down formulas depend on that");
}

/* Without -l or --nodes, the tree is as deep as the file's events allow. */
static struct tally_error *want_covered(struct topdown_result *topdown, struct import *import)
{
	AUTO(metric_set_free) struct metric_set all = import->set;
	struct tree *tree = &topdown->tree;
	tree_want_level(tree, LEVEL_MAX);
	TRY(tree_choose(tree, &all));
	struct node *nodes = tree->nodes.items;
	/* Whoever asks for other metrics has no use for a tree without a value. */
	bool shown = !topdown->extras.count;
	for (size_t i = 0; i < tree->nodes.count; i++)
		shown |= import_covers(import, &all, nodes[i].chosen);
	tree_want_level(tree, shown ? 1 : 0);
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (import_covers(import, &all, nodes[i].chosen))
			for (size_t at = i; at != NO_NODE; at = nodes[at].parent)
				nodes[at].wanted = true;
	return NULL;
}

struct tally_error *topdown_import(const struct topdown_request *request,
				   const struct import_options *options,
				   struct topdown_result *topdown)
{
	topdown->request = request;
	topdown->only_pmu = "cpu";
	TRY_ALLOC(ARENA_NEW(&topdown->arena, topdown->import, 1));
	struct import *import = topdown->import;
	claim_input(options->path);
	TRY(load(options, &topdown->book, import));
	topdown->cpu_id = import->surroundings.circumstances.cpu_id;
	import->set = (struct metric_set){ .book = &topdown->book,
					   .circumstances = import->surroundings.circumstances };
	TRY(plant(topdown));
	if (topdown->tree.nodes.count)
		TRY(topdown_want(topdown));
	if (!request->level && !request->node_lists.count)
		TRY(want_covered(topdown, import));
	return topdown_choose(topdown, &import->set, true);
}

struct tally_error *topdown_import_streams(const struct topdown_result *topdown, enum format format,
					   bool *streams)
{
	const struct archive_outline *outline = topdown->import->outline;
	size_t values = outline->rows * topdown->import->set.chosen.count,
	       most = format == FORMAT_JSON ? 50000 : 200000;
	*streams = format == FORMAT_CSV && (outline->has_times || values > most);
	if (*streams || values <= most)
		return NULL;
	return error_advise(error_new(TALLY_ERROR_LIMIT,
				      "%s gives %zu values, and this format takes at most %zu",
				      outline->name, values, most),
			    "--format csv takes any number; -l 1 asks for fewer");
}

/* Scaled cycles do not tell how the work was divided, unless one kind of core did it all. */
static void forget_scaled_work(const struct topdown_result *topdown,
			       const struct metric_result *results, struct breakdown *breakdown)
{
	size_t kinds = topdown->tree.kinds.count;
	bool scaled = false;
	for (size_t i = 0; kinds > 1 && i < kinds; i++)
		scaled |= results[topdown->work_places[i]].reading.status == TALLY_ESTIMATED;
	for (size_t i = 0; scaled && i < kinds; i++)
		if (breakdown->kinds[i].percent > 0 && breakdown->kinds[i].percent < 100)
			breakdown->kinds[i].percent = NAN;
}

static struct tally_error *take_row(struct topdown_result *topdown, const struct archive_row *row,
				    struct arena *arena, struct breakdown *breakdown)
{
	struct import *import = topdown->import;
	const struct metric_result *results;
	TRY(matcher_compute(&import->matcher, &import->set, row, &results));
	TRY(breakdown_start(breakdown, topdown, arena));
	breakdown->run = row->run;
	breakdown->time = row->time;
	breakdown->place = row->place;
	breakdown_take(breakdown, topdown, results, true);
	/* perf scales a task's counts as if each kind of core had all its time. */
	if (!import->outline->all_system_wide && !import->outline->stated.cpu_id)
		forget_scaled_work(topdown, results, breakdown);
	breakdown_judge(breakdown, &topdown->tree);
	topdown->inexact |= !breakdown_is_exact(breakdown, &topdown->tree);
	for (size_t i = 0; i < topdown->tree.nodes.count; i++)
		import->any_value |= share_has_value(&breakdown->shares[i]);
	for (size_t i = 0; i < topdown->extras.count; i++) {
		import->any_value |= reading_has_value(&breakdown->extras[i].reading);
		topdown->inexact |= breakdown->extras[i].reading.status != TALLY_EXACT;
	}
	return NULL;
}

/* Only its notes stay in @whole. */
static struct tally_error *send_row(struct view *whole, const struct breakdown *breakdown,
				    part_sender *send, void *to)
{
	const struct topdown_result *topdown = whole->topdown;
	AUTO(report_free) struct report report = { 0 };
	struct view view = { topdown,	      whole->options,	&report,
			     whole->has_runs, whole->has_times, whole->has_places };
	TRY(view_start(&view));
	TRY(view_add(&view, breakdown));
	for (size_t i = 0; i < topdown->tree.nodes.count; i++)
		if (breakdown->shares[i].measured &&
		    !breakdown_is_idle(breakdown, &topdown->tree, topdown->tree.nodes.items[i].pmu))
			view_gather_notes(whole, breakdown, i);
	return send(to, &report);
}

static void tell_damage(const struct import *import, struct report *report)
{
	const struct archive_outline *outline = import->outline;
	for (size_t i = 0; i < outline->damaged_lines && i < ARCHIVE_DAMAGE_SHOWN; i++) {
		const struct damage *damage = &outline->damage[i];
		REPORT_WARN(report, NULL, "line %zu of %s is left out, since %s: %s", damage->line,
			    outline->name, damage->cause, damage->text);
	}
	if (outline->damaged_lines > ARCHIVE_DAMAGE_SHOWN)
		REPORT_WARN(report, NULL, "%zu damaged lines in all are left out",
			    outline->damaged_lines);
	if (import->ends_in_name)
		REPORT_WARN(
			report, NULL,
			"line %zu of %s seems cut short: it has no newline, and this CPU has no %s",
			outline->last_line, outline->name,
			outline->events.items[outline->last_event].name);
}

/* What was inferred, and which lines were damaged. */
static void add_notes(const struct import *import, const struct book *book, struct report *report)
{
	if (*import->cpu_id.text && !book->models.count)
		REPORT_NOTE(
			report, "check --cpu-model; `perftally catalog import` adds a CPU",
			"the catalog has nothing for %s, so no vendor's name or formula is known",
			import->cpu_id.text);
	VEC_EACH(inference, &import->surroundings.inferences)
		report_note(report, inference->cause, inference->remedy);
	for (unsigned scope = 1; scope <= MODIFIER_SCOPE; scope++)
		if (import->matcher.scopes >> scope & 1)
			REPORT_NOTE(report, NULL, "the values are of what was counted with %s%s",
				    event_scope_letters(scope).text,
				    scope == MODIFIER_USER ? ", which is user mode alone" : "");
	tell_damage(import, report);
}

struct tally_error *topdown_import_report(struct topdown_result *topdown,
					  struct topdown_view options, part_sender *send, void *to,
					  struct report *report)
{
	struct import *import = topdown->import;
	const struct archive_outline *outline = import->outline;
	struct view view = {
		topdown, options, report, outline->runs > 1, outline->has_times, outline->has_places
	};
	report->title = report_printf(report, "Top-down for: %s  (from %s)",
				      outline->subject ?: "saved counts", outline->name);
	TRY(view_start(&view));
	for (;;) {
		AUTO(arena_free) struct arena scratch = { 0 };
		const struct archive_row *row;
		struct breakdown breakdown;
		TRY(archive_next(import->archive, &row));
		if (!row)
			break;
		TRY(take_row(topdown, row, &scratch, &breakdown));
		TRY(send ? send_row(&view, &breakdown, send, to) : view_add(&view, &breakdown));
	}
	view_finish(&view);
	add_notes(import, &topdown->book, report);
	topdown->ending.status = outline->damaged_lines || import->ends_in_name;
	return NULL;
}

struct tally_error *topdown_import_check(const struct topdown_result *topdown)
{
	const struct archive_outline *outline = topdown->import->outline;
	if (topdown->import->any_value || topdown->ending.status)
		return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s gives no node or metric a value", outline->name),
		"the report names what it lacks; %s",
		archive_has_printed_metrics(outline)
			? "perf printed metrics, and hides counts that perf stat -M TopdownL1 saves"
		: topdown->cpu_id ? "is --cpu-model right?"
				  : add_model);
}
