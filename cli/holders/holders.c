/* perftally holders: who has perf events open, and what they count. */
#include "cli/common/delivery.h"
#include "tools/inventory/holdings.h"

enum {
	COMMAND_WIDTH = 72, /* in bytes, for people; machines get all of it */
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
	{ "unit or cgroup", FOR_PEOPLE, .most = COMMAND_WIDTH },
	{ "command", FOR_ALL, .most = COMMAND_WIDTH },
	{ "remedy", FOR_MACHINES },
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

static struct cell pid_cell(pid_t pid)
{
	return pid ? cell_id(pid) : CELL_NO_VALUE;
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
			   pid_cell(holder->pid),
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

static void summarize(struct report *report, struct table *table, struct holder *holder)
{
	for (struct holding alike = { 0 }; holding_next(holder, &alike);) {
		const struct held_event *event = alike.event;
		bool known = event->state != HELD_UNKNOWN;
		const char *where =
			event->cpu < 0
				? "any"
				: report_keep(report, cpus_format(&report->arena, &alike.cpus));
		report_row(
			report, table,
			(struct cell[]){
				pid_cell(holder->pid),
				cell_text(holder->comm),
				cell_number(alike.count, 0),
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

static void add_holder(struct report *report, struct table *table, const struct holder *holder,
		       const struct table *events)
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
			   pid_cell(holder->pid),
			   cell_text(holder->comm),
			   cell_text_or_null(holder->user),
			   number_or_null(holder->events.count, holder->events.count),
			   number_or_null(known, hardware),
			   cell_text_or_null(holder->cgroup),
			   cell_text_or_null(holder->unit),
			   cell_text(place),
			   cell_unseen_if(!holder->command, cell_text_or_null(holder->command)),
			   cell_text_or_null(holder->remedy),
			   cell_rows(events),
		   });
}

static void add_tables(struct report *report, struct holders *holders, enum format format)
{
	struct table event_table = { "events", COLUMNS(event_columns), FOR_CSV };
	struct table *table = report_table(
			     report, (struct table){ "holders", COLUMNS(holder_columns), FOR_ALL }),
		     *events = report_table(report, event_table),
		     *summary = report_table(
			     report,
			     (struct table){ "summary", COLUMNS(summary_columns), FOR_PEOPLE });
	event_table.audience = FOR_JSON;
	VEC_EACH(holder, &holders->all) {
		if (format == FORMAT_JSON)
			events = report_inner_table(report, event_table);
		add_holder(report, table, holder, events);
		if (audience_of(format) == FOR_PEOPLE)
			summarize(report, summary, holder);
		else
			VEC_EACH(event, &holder->events)
				add_event(report, events, holder, event);
	}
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
	holders_explain(&holders, &report);
	return delivery_send(&delivery, &report);
}

const struct command holders_command = {
	"holders",
	"",
	"Show who has perf events open, and who takes hardware counters",
	OPTIONS(options),
	.run = run,
};
