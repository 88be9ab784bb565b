#include "tools/record/record.h"

#include <inttypes.h>

#include "events/event.h"
#include "host/sched.h"
#include "report/complaints.h"

static int exit_status(const struct record_outcome *outcome)
{
	return outcome->interrupted_by ? EXIT_SIGNALLED + outcome->interrupted_by
				       : exit_status_of(outcome->wait_status);
}

static void add_notes(struct report *report, const struct record_outcome *outcome)
{
	VEC_EACH(choice, &outcome->choices)
		report_note(report, choice->cause, choice->remedy);
	VEC_EACH(warning, &outcome->warnings)
		report_warn(report, warning->cause, warning->remedy);
	if (outcome->wait_status && !outcome->interrupted_by)
		REPORT_WARN(report, NULL, "the command %s",
			    describe_failure(report, outcome->wait_status));
}

static const char *describe_rate(struct report *report, const struct record_outcome *outcome,
				 const struct sampled_event *event)
{
	if (event->period)
		return report_printf(report, "1 in %" PRIu64, event->period);
	if (!outcome->first_frequency)
		return report_printf(report, "%" PRIu64 " Hz", event->frequency);
	return report_printf(report, "%" PRIu64 " Hz (%" PRIu64 " at first)", event->frequency,
			     outcome->first_frequency);
}

static void add_events(struct report *report, const struct record_outcome *outcome,
		       enum tally_status status)
{
	static const struct column columns[] = {
		{ "samples", FOR_ALL, .right = true },
		{ "event", FOR_ALL },
		{ "rate", FOR_PEOPLE },
		{ "frequency", FOR_MACHINES },
		{ "period", FOR_MACHINES },
		{ "precision", FOR_ALL, .right = true },
		{ "coverage", FOR_MACHINES },
		{ "status", FOR_ALL },
	};
	struct table *table = report_table(
		report, (struct table){ .key = "events", COLUMNS(columns), .audience = FOR_ALL });
	VEC_EACH(event, &outcome->events)
		report_row(report, table,
			   (struct cell[]){
				   cell_number(event->samples, 0),
				   cell_text(event->name),
				   cell_text(describe_rate(report, outcome, event)),
				   event->frequency ? cell_number(event->frequency, 0) : CELL_NONE,
				   event->period ? cell_number(event->period, 0) : CELL_NONE,
				   cell_number(event->precision, 0),
				   cell_number(event->coverage * event->reach, 2),
				   cell_of_status(status),
			   });
}

static void add_times(struct report *report, const struct record_outcome *outcome)
{
	const uint64_t *times = outcome->times;
	report_field(report, "running_time", cell_number(times[WALL_PART_RUNNING], 0));
	report_field(report, "asleep_time", cell_number(times[WALL_PART_ASLEEP], 0));
	report_field(report, "queued_time", cell_number(times[WALL_PART_QUEUED], 0));
	REPORT_NOTE(
		report, NULL,
		"all threads together ran for %.3f s, slept for %.3f s and waited %.3f s for a CPU",
		(double)times[WALL_PART_RUNNING] / SECOND, (double)times[WALL_PART_ASLEEP] / SECOND,
		(double)times[WALL_PART_QUEUED] / SECOND);
}

void record_summarise(struct report *report, const struct record_request *request,
		      const struct record_outcome *outcome)
{
	static const char *const stacks[] = { [STACKS_NONE] = "none",
					      [STACKS_AUTO] = "auto",
					      [STACKS_FRAME_POINTERS] = "fp",
					      [STACKS_DWARF] = "dwarf",
					      [STACKS_LBR] = "lbr" };
	enum tally_status status = outcome->partial ? TALLY_PARTIAL : TALLY_EXACT;
	double seconds = (double)outcome->wall_time / SECOND,
	       megabytes = (double)outcome->bytes / 1e6;
	report->title = report_printf(
		report, "Recorded %.*f s to %s (%.*f MB)", (int)decimals_for(seconds), seconds,
		text_equal(request->path, "-") ? "standard output" : request->path,
		(int)decimals_for(megabytes), megabytes);
	report_field(report, "file", cell_text(request->path));
	report_field(report, "bytes", cell_number(outcome->bytes, 0));
	report_field(report, "wall_time", cell_number(outcome->wall_time, 0));
	if (outcome->usage.peak_memory)
		report_field(report, "cpu_time",
			     cell_number(usage_value(&outcome->usage, USAGE_CPU_TIME), 0));
	report_field(report, "samples", cell_number(outcome->samples, 0));
	report_field(report, "lost", cell_number(outcome->lost, 0));
	report_field(report, "throttled", cell_number(outcome->throttles, 0));
	report_field(report, "status", cell_text(tally_status_name(status)));
	report_field(report, "stacks", cell_text(stacks[outcome->stacks]));
	if (outcome->first_frequency)
		report_field(report, "first_frequency", cell_number(outcome->first_frequency, 0));
	report_field(report, "binaries_kept", cell_number(outcome->binaries_kept, 0));
	report_field(report, "exit_status", cell_number(exit_status(outcome), 0));
	add_events(report, outcome, status);
	if (request->sampling.wall)
		add_times(report, outcome);
	add_notes(report, outcome);
}

struct tally_error *record_execute(struct record_request request, const struct membership *member,
				   struct record_result *result)
{
	struct record_outcome *outcome = &result->outcome;
	struct target *target = &request.target;
	if (member->label && !member->rank.leads_node && target->kind == TARGET_CPUS &&
	    !target->cpus) {
		target->kind = TARGET_COMMAND;
		REPORT_NOTE(&result->summary, NULL, "the node's first rank records its CPUs; %s",
			    *request.argv ? "this has only its own command"
					  : "this one records nothing");
		if (!*request.argv)
			return NULL;
	}
	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	TRY(supervisor_start(&supervisor));
	struct tally_error *error = record_run(&request, &supervisor, outcome);
	result->ending.signal = outcome->interrupted_by;
	if (error && outcome->not_started)
		result->ending.status = exit_status_unstarted(error);
	TRY(error);
	result->ending.status = exit_status(outcome);
	record_summarise(&result->summary, &request, outcome);
	return NULL;
}

void record_result_free(struct record_result *result)
{
	report_free(&result->summary);
	record_outcome_free(&result->outcome);
}
