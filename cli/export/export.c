/* perftally export: keeps counts in a file for Prometheus's node exporter. */
#include "tools/export/export.h"
#include "cli/common/command.h"
#include "host/sched.h"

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

struct call {
	struct arena *arena;
	struct export_request request;
	struct cpus cpus;
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	struct export_request *request = &call->request;
	struct watch_request *watch = &request->watch;
	switch (option->id) {
	case 'o':
		request->path = argument;
		break;
	case 'e':
	case 'G':
		if (!*argument)
			return usage_error(&export_command, "--%s is given nothing", option->name);
		string_vec *list = option->id == 'e' ? &watch->events : &watch->cgroups;
		TRY_ALLOC(VEC_PUSH(call->arena, list, argument));
		break;
	case 'C':
		watch->cpus = &call->cpus;
		return option_any_cpus(argument, &call->cpus);
	case OPTION_MAX_CGROUPS:
		return option_number(option, argument, 1, CGROUPS_MAX, &watch->most_cgroups);
	case OPTION_INTERVAL:
		return option_time(option, argument, SECOND, &watch->interval);
	case OPTION_ONCE:
		request->as_gauges = true;
		break;
	case OPTION_ROUNDS:
		return option_number(option, argument, 1, UINT32_MAX, &request->rounds);
	case OPTION_COUNTERS:
		return option_number(option, argument, 1, 32, &watch->ration);
	case OPTION_PIN:
		watch->pinned = true;
		break;
	case OPTION_INVENTORY:
		return option_time(option, argument, SECOND, &request->inventory_interval);
	default:
		request->inventory_interval = 0;
	}
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct call call = {
		&arena,
		{ .watch = { .most_cgroups = 256, .ration = 2, .complain = error_print },
		  .inventory_interval = 300 * SECOND },
	};
	struct export_request *request = &call.request;
	char **operands;
	TRY(options_parse(&export_command, argc, argv, take_option, &call, &operands));
	if (*operands)
		return usage_error(&export_command, "unexpected argument '%.80s'", *operands);
	bool once = request->as_gauges;
	const struct usage_check checks[] = {
		{ once && request->rounds, "--once cannot go with --rounds" },
		{ !request->path && !once,
		  "-o must name the file to keep; --once prints one round" },
	};
	TRY(usage_check(&export_command, checks, COUNT_OF(checks)));
	request->rounds = once ? 1 : request->rounds;
	request->watch.interval = request->watch.interval ?: (once ? 1 : 15) * SECOND;
	TRY_ALLOC(request->watch.events.count ||
		  VEC_PUSH(&arena, &request->watch.events, DEFAULT_EVENTS));
	return export_run(request, ending);
}

const struct command export_command = {
	"export",
	"",
	"Keep the counts of CPUs and cgroups in a file for Prometheus",
	OPTIONS(options),
	.run = run,
};
