/* perftally export: keeps counts in a file for Prometheus's node exporter. */
#include <errno.h>
#include <sys/param.h>

#include "cli/common/command.h"
#include "host/sched.h"
#include "host/storage/output.h"
#include "tools/export/textfile.h"

#define DEFAULT_EVENTS "cycles,instructions,cpu-clock,context-switches,page-faults"

enum {
	CGROUPS_MAX = 4096,
};

enum {
	OPTION_INTERVAL = OPTION_LONG_ONLY,
	OPTION_ONCE,
	OPTION_ROUNDS,
	OPTION_MAX_CGROUPS,
	OPTION_COUNTERS,
	OPTION_PIN,
	OPTION_INVENTORY,
	OPTION_NO_INVENTORY,
};

static const struct option_spec options[] = {
	{ 'o', "output", "FILE", "the file to keep; the node exporter reads those named *.prom" },
	{ 'e', "event", "EVENTS",
	  "count these, not cycles, instructions and three software events" },
	{ 'C', "cpu", "LIST", "only on these CPUs" },
	{ 'G', "cgroup", "NAME", "count in these cgroups too, as in 'system.slice/*'; repeatable" },
	{ OPTION_MAX_CGROUPS, "max-cgroups", "N", "count no more than N of them (256)" },
	{ OPTION_INTERVAL, "interval", "SECONDS", "the length of a round (15; with --once, 1)" },
	{ OPTION_ONCE, "once", NULL, "count one round, write it as gauges, and end" },
	{ OPTION_ROUNDS, "rounds", "N", "end after N rounds" },
	{ OPTION_COUNTERS, "counters", "N", "take turns on at most N general counters (2)" },
	{ OPTION_PIN, "pin", NULL, "take them even from others who are not pinned" },
	{ OPTION_INVENTORY, "inventory", "SECONDS",
	  "how often to look for free counters and holders (300)" },
	{ OPTION_NO_INVENTORY, "no-inventory", NULL, "never look" },
};

struct exporter {
	struct arena arena;
	struct watch_request request;
	struct cpus cpus;
	const char *path;
	uint64_t rounds; /* or 0 */
	uint64_t inventory_interval;

	struct output output;
	struct supervisor supervisor;
	struct watch watch;
	struct inventory inventory;
	struct textfile textfile;
	uint64_t inventory_at, inventory_replans;
	bool inventory_failed, write_failed;
};

static void exporter_free(struct exporter *exporter)
{
	inventory_free(&exporter->inventory);
	watch_free(&exporter->watch);
	supervisor_free(&exporter->supervisor);
	output_free(&exporter->output);
	arena_free(&exporter->arena);
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct exporter *exporter = state;
	struct watch_request *request = &exporter->request;
	uint64_t number;
	switch (option->id) {
	case 'o':
		exporter->path = argument;
		break;
	case 'e':
	case 'G':
		if (!*argument)
			return usage_error(&export_command, "--%s is given nothing", option->name);
		string_vec *list = option->id == 'e' ? &request->events : &request->cgroups;
		TRY_ALLOC(VEC_PUSH(&exporter->arena, list, argument));
		break;
	case 'C':
		request->cpus = &exporter->cpus;
		return option_any_cpus(argument, &exporter->cpus);
	case OPTION_MAX_CGROUPS:
		TRY(option_number(option, argument, 1, CGROUPS_MAX, &number));
		request->most_cgroups = number;
		break;
	case OPTION_INTERVAL:
		return option_time(option, argument, SECOND, &request->interval);
	case OPTION_ONCE:
		exporter->textfile.one_round = true;
		break;
	case OPTION_ROUNDS:
		return option_number(option, argument, 1, UINT32_MAX, &exporter->rounds);
	case OPTION_COUNTERS:
		TRY(option_number(option, argument, 1, 32, &number));
		request->ration = (unsigned)number;
		break;
	case OPTION_PIN:
		request->pinned = true;
		break;
	case OPTION_INVENTORY:
		return option_time(option, argument, SECOND, &exporter->inventory_interval);
	default:
		exporter->inventory_interval = 0;
	}
	return NULL;
}

static struct tally_error *settle(struct exporter *exporter)
{
	struct watch_request *request = &exporter->request;
	bool once = exporter->textfile.one_round;
	const struct usage_check checks[] = {
		{ once && exporter->rounds, "--once cannot go with --rounds" },
		{ !exporter->path && !once,
		  "-o must name the file to keep; --once prints one round" },
	};
	TRY(usage_check(&export_command, checks, COUNT_OF(checks)));
	exporter->rounds = once ? 1 : exporter->rounds;
	request->interval = request->interval ?: (once ? 1 : 15) * SECOND;
	TRY_ALLOC(request->events.count ||
		  VEC_PUSH(&exporter->arena, &request->events, DEFAULT_EVENTS));
	return exporter->path ? output_to_file(&exporter->output, exporter->path, OUTPUT_PUBLISH)
			      : output_to_descriptor(&exporter->output, STDOUT_FILENO);
}

/* The file has each one's status; the causes are told here, once each. */
static struct tally_error *explain_absences(const struct event_list *list)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	VEC_EACH(event, &list->events) {
		struct reason reason = event->why_absent;
		string_vec names = { 0 };
		for (const struct event *other = list->events.items;
		     event_is_absent(event) && other <= VEC_LAST(&list->events); other++) {
			if (!event_is_absent(other) ||
			    !text_equal(other->why_absent.cause, reason.cause))
				continue;
			if (other < event)
				break;
			TRY_ALLOC(VEC_PUSH(&scratch, &names, other->name));
		}
		if (!names.count)
			continue;
		struct tally_error *error =
			error_new(TALLY_ERROR_UNSUPPORTED, "no counts of %s: %s",
				  text_list(&scratch, &names, 4) ?: event->name, reason.cause);
		/* What stands in for a PMU runs a command, which is no help here. */
		bool helps =
			reason.remedy && !text_equal(reason.cause, access_explain_no_pmu().cause);
		error_print(helps ? error_advise(error, "%s", reason.remedy) : error);
	}
	return NULL;
}

static struct tally_error *tell_of_start(const struct exporter *exporter)
{
	const struct watch *watch = &exporter->watch;
	if (exporter->output.fd < 0 && !text_equal(strrchr(exporter->path, '.'), ".prom"))
		error_print(error_new(
			TALLY_ERROR_INVALID,
			"the node exporter will pass over %s: its name does not end in .prom",
			exporter->path));
	if (watch->roster.root && !watch->roster.present && !watch->roster.left_out)
		error_print(error_new(TALLY_ERROR_INVALID, "no cgroup under %s matches yet",
				      watch->roster.root));
	return explain_absences(watch_planned_events(watch));
}

/* For what may fail in every round for days: only the first of a run of failures is printed. */
static void note_failure(struct tally_error *error, bool *failed_before)
{
	bool told = *failed_before;
	*failed_before = error;
	if (error && !told)
		error_print(error);
	else
		tally_error_free(error);
}

static void keep_inventory(struct exporter *exporter, uint64_t now)
{
	const struct watch *watch = &exporter->watch;
	if (!exporter->inventory_interval ||
	    (now < exporter->inventory_at && exporter->inventory_replans == watch->replans))
		return;
	note_failure(inventory_take(&exporter->inventory, watch), &exporter->inventory_failed);
	exporter->inventory_at = now + exporter->inventory_interval;
	exporter->inventory_replans = watch->replans;
}

static struct tally_error *compose(void *textfile, FILE *out)
{
	textfile_write(textfile, out);
	return NULL;
}

/* A full disk loses no count, since the next file that is written has the totals. */
static struct tally_error *publish(struct exporter *exporter, bool last)
{
	struct textfile *textfile = &exporter->textfile;
	textfile->date = host_date();
	textfile->running = !last;
	struct tally_error *error = output_compose(&exporter->output, compose, textfile);
	if (last || (error && error->system_error == EPIPE))
		return error;
	textfile->write_failures += error != NULL;
	note_failure(error, &exporter->write_failed);
	return NULL;
}

/* *@signal is an interrupt that came first, or 0. */
static struct tally_error *wait_until(struct exporter *exporter, uint64_t deadline, int *signal)
{
	struct watch *watch = &exporter->watch;
	for (;;) {
		*signal = host_wait(&exporter->supervisor, MIN(deadline, watch->turn_at), NULL, 0)
				  .interrupt.signal;
		uint64_t now = host_now();
		if (now >= watch->turn_at)
			TRY(watch_turn(watch));
		if (*signal || now >= deadline)
			return NULL;
	}
}

static struct tally_error *keep_file(struct exporter *exporter, struct ending *ending)
{
	struct watch *watch = &exporter->watch;
	uint64_t interval = exporter->request.interval, due = watch->round_began;
	for (bool last = false; !last;) {
		/* On a fixed grid. Rounds that are over before they could begin are merged. */
		uint64_t now = host_now();
		due += interval;
		due += now > due ? roundup(now - due, interval) : 0;
		int signal;
		TRY(wait_until(exporter, due, &signal));
		last = signal || watch->rounds + 1 == exporter->rounds;
		/* That is how a service is meant to end. */
		ending->signal = signal == SIGTERM && !exporter->rounds ? 0 : signal;
		TRY(watch_end_round(watch, last));
		if (!signal)
			keep_inventory(exporter, due);
		TRY(publish(exporter, last));
	}
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(exporter_free)
	struct exporter exporter = {
		.request = { .most_cgroups = 256, .ration = 2, .complain = error_print },
		.inventory_interval = 300 * SECOND,
		.textfile = { &exporter.watch, &exporter.inventory, host_date() },
	};
	char **operands;
	TRY(options_parse(&export_command, argc, argv, take_option, &exporter, &operands));
	if (*operands)
		return usage_error(&export_command, "unexpected argument '%.80s'", *operands);
	TRY(settle(&exporter));
	TRY(supervisor_start(&exporter.supervisor));
	TRY(watch_start(&exporter.watch, &exporter.request, &exporter.supervisor));
	TRY(tell_of_start(&exporter));
	return keep_file(&exporter, ending);
}

const struct command export_command = {
	"export",
	"",
	"Keep the counts of CPUs and cgroups in a file for Prometheus",
	OPTIONS(options),
	.run = run,
};
