/* perftally holders: who has perf events open, and what they count. */
#include "count/holders/holders.h"

#include "base/cpus.h"
#include "base/text.h"
#include "cli/common/delivery.h"

enum {
	COMMAND_WIDTH = 72, /* in bytes, for people; machines get all of it */
	MOST_REMEDIES = 8,
};

static const struct option_spec options[] = { REPORT_OPTIONS };

static const struct column holder_columns[] = {
	{ "kind", FOR_MACHINES },
	{ "pid", FOR_ALL, .right = true },
	{ "comm", FOR_ALL, "holder" },
	{ "user", FOR_ALL },
	{ "event_count", FOR_ALL, "events", .right = true },
	{ "hardware_count", FOR_ALL, "hardware", .right = true },
	{ "cgroup", FOR_MACHINES },
	{ "unit", FOR_MACHINES },
	{ "command", FOR_MACHINES },
	{ "remedy", FOR_MACHINES },
	{ "unit or cgroup", FOR_PEOPLE },
	{ "command", FOR_PEOPLE },
	{ "events", FOR_JSON },
};

/* Within each holder in JSON, and one table in CSV. */
static const struct column event_columns[] = {
	{ "pid", FOR_CSV },
	{ "comm", FOR_CSV },
	{ "name", FOR_MACHINES },
	{ "pmu", FOR_MACHINES },
	{ "hardware", FOR_MACHINES },
	{ "counter", FOR_MACHINES },
	{ "cpu", FOR_MACHINES },
	{ "target", FOR_MACHINES },
	{ "target_pid", FOR_MACHINES },
	{ "target_tid", FOR_MACHINES },
	{ "pinned", FOR_MACHINES },
	{ "inherited", FOR_MACHINES },
	{ "state", FOR_MACHINES },
	{ "kept_by", FOR_MACHINES },
	{ "id", FOR_MACHINES },
};

/* For people: a row for all events that differ only in their CPU. */
static const struct column summary_columns[] = {
	{ "pid", FOR_PEOPLE, .right = true },
	{ "holder", FOR_PEOPLE },
	{ "count", FOR_PEOPLE, .right = true },
	{ "event", FOR_PEOPLE },
	{ "counter", FOR_PEOPLE },
	{ "CPUs", FOR_PEOPLE },
	{ "target", FOR_PEOPLE },
	{ "pinned", FOR_PEOPLE },
	{ "state", FOR_PEOPLE },
	{ "kept by", FOR_PEOPLE },
};

static struct cell number_or_null(bool known, long double number)
{
	return known ? cell_number(number, 0) : CELL_NO_VALUE;
}

static struct cell boolean_or_null(bool known, bool boolean)
{
	return known ? cell_boolean(boolean) : CELL_NO_VALUE;
}

/* People get no commas in a pid, which they may want to paste. */
static struct cell pid_cell(struct report *report, pid_t pid, enum format format)
{
	return !pid || format == FORMAT_JSON || format == FORMAT_CSV
		       ? number_or_null(pid, pid)
		       : cell_text(report_printf(report, "%d", pid));
}

static const char *state_name(enum held_state state)
{
	static const char names[][9] = { "", "active", "waiting", "disabled", "failed", "ended" };
	return names[state];
}

static struct cell keepers_cell(struct report *report, unsigned kept_by)
{
	static const char names[][11] = { "descriptor", "mapping", "bpf-link",
					  "bpf-map",	"kernel",  "other" };
	string_vec *list;
	bool whole = ARENA_NEW(&report->arena, list, 1);
	for (size_t bit = 0; whole && bit < COUNT_OF(names); bit++)
		whole = !(kept_by & 1U << bit) || VEC_PUSH(&report->arena, list, names[bit]);
	report->out_of_memory |= !whole;
	return whole ? cell_list(list) : CELL_NONE;
}

static const char *target_of(struct report *report, const struct held_event *event)
{
	if (event->state == HELD_UNKNOWN)
		return NULL;
	if (event->cgroup)
		return report_printf(report, "cgroup %s", event->cgroup);
	if (!event->target_comm)
		return "all";
	if (!event->target_tid)
		return event->target_comm;
	return report_printf(report, "%s %d (%s)",
			     event->target_tid == event->target_pid ? "pid" : "thread",
			     event->target_tid, event->target_comm);
}

static void add_event(struct report *report, struct table *table, const struct holder *holder,
		      const struct held_event *event)
{
	bool known = event->state != HELD_UNKNOWN;
	report_row(report, table,
		   (struct cell[]){
			   number_or_null(holder->pid, holder->pid),
			   cell_text(holder->comm),
			   cell_text_or_null(event->name),
			   cell_text_or_null(event->pmu),
			   boolean_or_null(event->counter, event->counter != COUNTER_NONE),
			   cell_text_or_null(held_counter_name(event->counter)),
			   number_or_null(event->cpu >= 0, event->cpu),
			   cell_text_or_null(target_of(report, event)),
			   number_or_null(event->target_pid, event->target_pid),
			   number_or_null(event->target_tid, event->target_tid),
			   boolean_or_null(known, event->pinned),
			   boolean_or_null(known, event->inherited),
			   cell_text_or_null(state_name(event->state)),
			   keepers_cell(report, event->kept_by),
			   number_or_null(event->id, event->id),
		   });
}

static int compare_texts(const char *a, const char *b)
{
	return strverscmp(a ?: "", b ?: "");
}

/* Hardware first. Equal for events that share a row of the summary. */
static int by_likeness(const void *first, const void *second)
{
	const struct held_event *a = first, *b = second;
	const int orders[] = {
		ORDER_OF(a->counter == COUNTER_NONE, b->counter == COUNTER_NONE),
		compare_texts(a->name, b->name),
		ORDER_OF(a->target_tid, b->target_tid),
		compare_texts(a->target_comm, b->target_comm),
		compare_texts(a->cgroup, b->cgroup),
		ORDER_OF(a->cpu < 0, b->cpu < 0),
		ORDER_OF(b->pinned, a->pinned),
		ORDER_OF(a->state, b->state),
		ORDER_OF(a->kept_by, b->kept_by),
	};
	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

static void summarize(struct report *report, struct table *table, struct holder *holder)
{
	VEC_SORT(&holder->events, by_likeness);
	const struct held_event *events = holder->events.items;
	for (size_t first = 0, end; first < holder->events.count; first = end) {
		const struct held_event *event = &events[first];
		struct cpus cpus = { 0 };
		for (end = first; end < holder->events.count && !by_likeness(event, &events[end]);
		     end++)
			if (events[end].cpu >= 0)
				cpus_add(&cpus, events[end].cpu);
		bool known = event->state != HELD_UNKNOWN;
		const char *where =
			event->cpu < 0 ? "any"
				       : report_keep(report, cpus_format(&report->arena, &cpus));
		report_row(
			report, table,
			(struct cell[]){
				pid_cell(report, holder->pid, FORMAT_TEXT),
				cell_text(holder->comm),
				cell_number(end - first, 0),
				cell_text(event->name ?: "unknown"),
				cell_toned(cell_text(held_counter_name(event->counter)),
					   held_event_competes(event) ? TONE_WARNING : TONE_QUIET),
				cell_text(known ? where : NULL),
				cell_text(target_of(report, event)),
				known ? cell_boolean(event->pinned) : CELL_NONE,
				cell_text(state_name(event->state)),
				keepers_cell(report, event->kept_by),
			});
	}
}

static const char *shortened(struct report *report, const char *text)
{
	if (!text || strlen(text) <= COMMAND_WIDTH)
		return text;
	int length = COMMAND_WIDTH - 3;
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return report_printf(report, "%.*s...", length, text);
}

static void add_holder(struct report *report, struct table *table, const struct holder *holder,
		       const struct table *events, enum format format)
{
	size_t hardware = 0;
	bool known = holder->events.count;
	VEC_EACH(event, &holder->events) {
		hardware += event->counter != COUNTER_NONE;
		known &= event->counter != COUNTER_UNKNOWN;
	}
	const char *place = holder->unit ?: text_equal(holder->cgroup, "/") ? NULL : holder->cgroup;
	report_row(report, table,
		   (struct cell[]){
			   cell_text(holder_kind_name(holder->kind)),
			   pid_cell(report, holder->pid, format),
			   cell_text(holder->comm),
			   cell_text_or_null(holder->user),
			   number_or_null(holder->events.count, holder->events.count),
			   number_or_null(known, hardware),
			   cell_text_or_null(holder->cgroup),
			   cell_text_or_null(holder->unit),
			   cell_text_or_null(holder->command),
			   cell_text_or_null(holder->remedy),
			   cell_text(shortened(report, place)),
			   cell_text(shortened(report, holder->command)),
			   cell_rows(events),
		   });
}

static void add_tables(struct report *report, struct holders *holders, enum format format)
{
	const struct table event_table = { "events", COLUMNS(event_columns), FOR_CSV };
	struct table *table = report_table(
			     report, (struct table){ "holders", COLUMNS(holder_columns), FOR_ALL }),
		     *events = report_table(report, event_table),
		     *summary = report_table(
			     report,
			     (struct table){ "summary", COLUMNS(summary_columns), FOR_PEOPLE });
	VEC_EACH(holder, &holders->all) {
		if (format == FORMAT_JSON)
			events = report_inner_table(report, event_table);
		add_holder(report, table, holder, events, format);
		if (format != FORMAT_JSON && format != FORMAT_CSV)
			summarize(report, summary, holder);
		else
			VEC_EACH(event, &holder->events)
				add_event(report, events, holder, event);
	}
}

static void add_remedies(struct report *report, const struct holders *holders)
{
	size_t told = 0;
	bool flexible = false;
	VEC_EACH(holder, &holders->all) {
		bool certain = holder->kind == HOLDER_GOVERNOR;
		VEC_EACH(event, &holder->events) {
			if (!held_event_competes(event) || event->counter == COUNTER_UNKNOWN)
				continue;
			certain = true;
			flexible |=
				event->state && event->counter == COUNTER_CORE && !event->pinned;
		}
		if (!holder->remedy || told++ >= MOST_REMEDIES)
			continue;
		report_note(report,
			    report_printf(report, "%s%s %s hardware counters", holder->comm,
					  holder->pid
						  ? report_printf(report, " (pid %d)", holder->pid)
						  : "",
					  certain ? "uses" : "may use"),
			    holder->remedy);
	}
	if (told > MOST_REMEDIES)
		report_note(report, report_printf(report, "and %zu more", told - MOST_REMEDIES),
			    "--format json has a remedy for each");
	if (flexible)
		report_note(report, "holders that are not pinned give way to events that are",
			    "perftally stat --pin");
}

static void add_notes(struct report *report, const struct holders *holders)
{
	if (!holders->all.count)
		report_note(report,
			    holders->blind_spot.cause ? "no holder of perf events can be seen"
						      : "nobody has perf events open",
			    NULL);
	add_remedies(report, holders);
	if (holders->blind_spot.cause)
		report_warn(report, holders->blind_spot.cause, holders->blind_spot.remedy);
	if (holders->unreadable)
		report_warn(report,
			    report_printf(report, "%zu process%s could not be read",
					  holders->unreadable,
					  holders->unreadable == 1 ? "" : "es"),
			    NULL);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	(void)ending;
	AUTO(delivery_free) struct delivery delivery = { 0 };
	char **operands;
	TRY(options_parse(&holders_command, argc, argv, delivery_option, &delivery, &operands));
	if (*operands)
		return usage_error(&holders_command, "unexpected '%.80s'", *operands);
	TRY(delivery_open(&delivery, STDOUT_FILENO));

	AUTO(holders_free) struct holders holders = { 0 };
	AUTO(report_free) struct report report = { 0 };
	TRY(holders_find(&holders));
	report_field(&report, "source", cell_text(holders.inspected ? "bpf" : "procfs"));
	report_field(&report, "unreadable", cell_number(holders.unreadable, 0));
	add_tables(&report, &holders, delivery.format);
	add_notes(&report, &holders);
	return delivery_send(&delivery, &report);
}

const struct command holders_command = {
	"holders",
	"",
	"Show who has perf events open, and who takes hardware counters",
	OPTIONS(options),
	.run = run,
};
