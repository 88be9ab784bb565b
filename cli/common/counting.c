#include "cli/common/counting.h"

#include "cli/common/ranks.h"
#include "events/edit.h"
#include "host/sched.h"
#include "tools/common/tasks.h"
#include "tools/stat/passes.h"
#include "tools/stat/ranks.h"

enum {
	ROUNDS_MAX = 100000000,
};

void counting_start(struct counting *counting, const struct command *command)
{
	counting->command = command;
	counting->control = CONTROL_NONE;
	counting->request.experiment.machine = &counting->machine;
	counting->request.experiment.rounds = 1;
	counting->request.saved.command = command->name;
}

void counting_free(struct counting *counting)
{
	event_list_free(&counting->request.events.named);
	machine_free(&counting->machine);
	control_close(&counting->control);
	delivery_free(&counting->delivery);
	arena_free(&counting->arena);
}

/* False unless the option only switches something on, or has a value that is only kept. */
static bool take_plain(struct counting *counting, int id, const char *argument)
{
	struct stat_request *request = &counting->request;
	struct experiment *experiment = &request->experiment;
	const struct {
		int id;
		bool *flag;
		const char **text;
	} plain[] = {
		{ 'n', &request->events.none },
		{ 'a', &request->target.system_wide },
		{ 'i', &experiment->target.no_inherit },
		{ 'S', &request->method.sync },
		{ OPTION_PER_THREAD, &experiment->split.threads },
		{ OPTION_PER_PMU, &request->events.per_pmu },
		{ OPTION_HIDE_ZEROS, &request->listing.hides_zeros },
		{ OPTION_REGIONS, &request->method.by_region },
		{ OPTION_TABLE, &experiment->keep_wall_times },
		{ OPTION_IGNORE_FAILURE, &experiment->ignore_failure },
		{ OPTION_WAIT_DESCENDANTS, &experiment->wait_for_descendants },
		{ OPTION_INTERVAL_CLEAR, &counting->clear },
		{ OPTION_CUMULATIVE, &experiment->timing.cumulative },
		{ OPTION_SUMMARY, &counting->summary },
		{ OPTION_PASSES, &experiment->run_each_pass },
		{ OPTION_PLAN, &request->method.only_plan },
		{ OPTION_SIMULATE, &request->method.simulate },
		{ OPTION_NO_SCALE, &request->listing.no_scale },
		{ OPTION_STRICT, &counting->strict },
		{ OPTION_METRIC_ONLY, &request->listing.only_metrics },
		{ OPTION_METRIC_NO_THRESHOLD, &request->metrics.no_thresholds },
		{ OPTION_METRIC_NO_GROUP, &request->metrics.no_groups },
		{ OPTION_PRE, .text = &experiment->before },
		{ OPTION_POST, .text = &experiment->after },
		{ OPTION_APP, .text = &request->target.app },
		{ OPTION_CPU_TYPE, .text = &request->events.cpu_type },
		{ OPTION_PMU_FILTER, .text = &request->events.pmu_filter },
		{ OPTION_USE_PLAN, .text = &request->saved.path },
	};
	for (size_t i = 0; i < COUNT_OF(plain); i++) {
		if (plain[i].id != id)
			continue;
		if (plain[i].flag)
			*plain[i].flag = true;
		if (plain[i].text)
			*plain[i].text = argument;
		return true;
	}
	return false;
}

struct tally_error *counting_split(struct counting *counting, enum scope scope,
				   const char *cache_level)
{
	struct split *split = &counting->request.experiment.split;
	if (split->scope != SCOPE_ALL && split->scope != scope)
		return usage_error(counting->command,
				   "rows can be split by %s or by %s, but not by both",
				   scope_name(split->scope), scope_name(scope));
	split->scope = scope;
	const char *digits = text_after(cache_level, "L") ?: "";
	uint64_t number = 0;
	if (cache_level && (!text_to_u64(digits, 10, &number) || number < 1 || number > 4))
		return usage_error(counting->command,
				   "--per-cache takes L1, L2, L3 or L4, not '%.40s'", cache_level);
	split->cache_level = (unsigned)number;
	return NULL;
}

struct tally_error *counting_add_events(struct counting *counting, const char *text)
{
	struct event_list *events = &counting->request.events.named;
	counting->last_events = events->events.count;
	return event_list_parse(events, &counting->machine, text);
}

static struct tally_error *take_timing(struct counting *counting, const struct option_spec *option,
				       const char *argument)
{
	struct timing *timing = &counting->request.experiment.timing;
	switch (option->id) {
	case 'D':
		timing->delay = text_equal(argument, "-1") ? NEVER : 0;
		return timing->delay || text_equal(argument, "0")
			       ? NULL
			       : option_time(option, argument, MILLISECOND, &timing->delay);
	case 'I':
		return option_time(option, argument, MILLISECOND, &timing->interval);
	case OPTION_INTERVAL_COUNT:
		return option_number(option, argument, 1, UINT32_MAX, &timing->interval_count);
	case OPTION_CONTROL:
		timing->control = &counting->control;
		return control_open(&counting->control, argument);
	case OPTION_IN_APP:
		return option_descriptor(option, argument, &timing->stop_fd);
	default:
		return option_time(option, argument,
				   option->id == OPTION_DURATION ? SECOND : MILLISECOND,
				   &timing->duration);
	}
}

struct tally_error *counting_option(struct counting *counting, const struct option_spec *option,
				    const char *argument)
{
	struct stat_request *request = &counting->request;
	struct experiment *experiment = &request->experiment;
	int id = option->id;
	if (take_plain(counting, id, argument))
		return NULL;
	if (id == 'M' || is_metric_option(id))
		return metric_request_option(&request->metrics.asked, &counting->arena, option,
					     argument);
	if (id > OPTION_PER_SCOPE)
		return counting_split(counting, (enum scope)(id - OPTION_PER_SCOPE), argument);
	switch (id) {
	case 'A':
		return counting_split(counting, SCOPE_CPU, NULL);
	case 'e':
	case OPTION_PFM_EVENTS:
		return counting_add_events(counting, argument);
	case OPTION_FILTER:
		return event_list_filter(&request->events.named, counting->last_events, argument);
	case 'p':
	case 't':
		*(id == 'p' ? &request->target.pids : &request->target.tids) = argument;
		return target_add_tasks(&counting->arena, &experiment->target, argument, id == 'p');
	case 'C':
		request->target.cpus = argument;
		experiment->target.cpus = &counting->cpus;
		return option_cpus(&counting->machine, argument, &counting->cpus);
	case 'G':
	case OPTION_FOR_EACH_CGROUP:
		if (experiment->target.cgroups.count &&
		    request->target.for_each_cgroup != (id != 'G'))
			return usage_error(counting->command,
					   "-G and --for-each-cgroup cannot go together");
		request->target.for_each_cgroup = id != 'G';
		return stat_add_cgroups(request, &counting->arena, argument);
	case OPTION_PASS:
		return option_number(option, argument, 1, EVENT_COUNT_MAX, &request->saved.pass);
	case OPTION_SORT:
		return stat_set_sort(request, &counting->arena, argument);
	case 'r':
		return option_number(option, argument, 1, ROUNDS_MAX, &experiment->rounds);
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(&counting->delivery, option, argument);
	case OPTION_SAVE_PLAN:
		request->method.only_plan = counting->delivery.format_chosen = true;
		counting->delivery.format = FORMAT_JSON;
		counting->delivery.path = argument;
		return NULL;
	case OPTION_PIN:
	case OPTION_NO_PIN:
		request->method.pinning = id == OPTION_PIN ? PIN_ALWAYS : PIN_NEVER;
		return NULL;
	case OPTION_ALL_USER:
	case OPTION_ALL_KERNEL:
		request->events.modes |= id == OPTION_ALL_USER ? MODIFIER_USER : MODIFIER_KERNEL;
		return NULL;
	case 'd':
		request->events.detail++;
		return NULL;
	case OPTION_SCALE:
		request->listing.no_scale = false;
		return NULL;
	default:
		return take_timing(counting, option, argument);
	}
}

/* So that a plan must save it. The last two are topdown's. */
static bool chooses_events(const struct option_spec *option)
{
	static const char names[] =
		"event pfm-events filter detailed null all-user all-kernel cputype "
		"pmu-filter per-pmu no-merge metrics metric-no-threshold metric-no-group level "
		"nodes";
	return is_metric_option(option->id) || word_is_listed(names, option->name);
}

struct parsing {
	struct counting *counting;
	option_handler *handler;
	void *state;
	bool of_plan;
};

static struct tally_error *hand_on(void *state, const struct option_spec *option,
				   const char *argument)
{
	const struct parsing *parsing = state;
	struct arena *arena = &parsing->counting->arena;
	struct saved_plan *saved = &parsing->counting->request.saved;
	if (chooses_events(option)) {
		const char *word = arena_printf(arena, "--%s%s%s", option->name,
						argument ? "=" : "", argument ?: "");
		TRY_ALLOC(word && VEC_PUSH(arena, &saved->options, word));
	} else if (parsing->of_plan) {
		/* A plan is data: it must not bring in, say, the command of --pre. */
		return saved_plan_refuse(saved, "it has an option that chooses no events");
	}
	return parsing->handler(parsing->state, option, argument);
}

struct tally_error *counting_parse(struct counting *counting, int argc, char **argv,
				   option_handler *handler, void *state)
{
	struct stat_request *request = &counting->request;
	const struct command *command = counting->command;
	struct saved_plan *saved = &request->saved;
	struct parsing parsing = { counting, handler, state };
	char **operands;
	TRY(options_parse(command, argc, argv, hand_on, &parsing, &operands));
	request->experiment.argv = operands;
	const struct usage_check checks[] = {
		{ saved->pass && !saved->path,
		  "--pass needs --use-plan FILE, which --save-plan FILE writes" },
		{ saved->path && !saved->pass, "--use-plan needs --pass K" },
		{ saved->path && (request->method.only_plan || request->experiment.run_each_pass ||
				  request->method.simulate || request->method.by_region),
		  "--pass cannot go with --plan, --save-plan, --passes, --simulate or --regions" },
	};
	TRY(usage_check(command, checks, COUNT_OF(checks)));
	if (!saved->path)
		return NULL;
	string_vec words = { 0 };
	TRY_ALLOC(VEC_PUSH(&counting->arena, &words, command->name));
	TRY(saved_plan_load(saved, &counting->arena, &words));
	/* Events that the user names again are checked against the plan's, as these will be. */
	if (saved->options.count)
		return NULL;
	TRY_ALLOC(VEC_PUSH(&counting->arena, &words, NULL));
	parsing.of_plan = true;
	return options_parse(command, (int)words.count - 1, (char **)words.items, hand_on, &parsing,
			     &operands);
}

struct tally_error *counting_check(const struct counting *counting)
{
	const struct stat_request *request = &counting->request;
	const struct timing *timing = &request->experiment.timing;
	const struct usage_check checks[] = {
		{ request->events.modes == (MODIFIER_USER | MODIFIER_KERNEL),
		  "--all-user and --all-kernel cannot go together" },
		{ counting->delivery.path && counting->delivery.descriptor && !timing->stop_fd,
		  "-o and --log-fd cannot go together" },
		{ !timing->interval &&
			  (timing->interval_count || timing->cumulative || counting->clear),
		  "--interval-count, --interval-clear and --cumulative need -I" },
		{ timing->interval && counting->delivery.format == FORMAT_HTML,
		  "-I writes as it goes, which an HTML page cannot be" },
		{ timing->delay == NEVER && !timing->control,
		  "with -D -1 and no --control, counting would never start" },
		{ request->experiment.keep_wall_times && request->experiment.rounds < 2,
		  "--table needs -r 2 or more" },
		{ request->events.none &&
			  (request->events.named.events.count || request->events.detail),
		  "-n cannot go with -e or -d" },
		{ request->events.none &&
			  (stat_has_metrics(request) || request->listing.only_metrics),
		  "-n cannot go with metrics" },
	};
	return usage_check(counting->command, checks, COUNT_OF(checks));
}

struct tally_error *counting_check_target(const struct counting *counting)
{
	const struct stat_request *request = &counting->request;
	const struct experiment *experiment = &request->experiment;
	const struct target *target = &experiment->target;
	bool of_command = stat_target_kind(request) == TARGET_COMMAND,
	     has_command = experiment->argv[0],
	     has_tasks = target->pids.count || target->tids.count || request->target.app;
	const struct usage_check checks[] = {
		{ has_tasks && (request->target.system_wide || target->cgroups.count),
		  "-p and -t cannot go with -a or a cgroup" },
		{ target->cgroups.count && experiment->split.threads,
		  "--per-thread cannot go with a cgroup" },
		{ of_command && !has_command && !request->method.only_plan,
		  "no command to count; -a counts the whole system, and -p a process" },
		{ experiment->rounds > 1 && !has_command, "-r needs a command to repeat" },
		{ experiment->run_each_pass && !of_command,
		  "--passes runs a command again, which cannot be done with -p, -t, -a, -C or a "
		  "cgroup; their events take turns" },
		{ experiment->run_each_pass && experiment->timing.interval,
		  "--passes cannot go with -I" },
		{ experiment->split.threads &&
			  (experiment->rounds > 1 || experiment->run_each_pass),
		  "--per-thread cannot go with -r or --passes: each run has other threads" },
	};
	return usage_check(counting->command, checks, COUNT_OF(checks));
}

struct tally_error *counting_join_job(struct counting *counting, bool drills, const char *ending)
{
	struct stat_request *request = &counting->request;
	struct delivery *delivery = &counting->delivery;
	TRY(membership_find(&request->member, &counting->arena, (unsigned)request->saved.pass));
	TRY(stat_refuse_reruns(request, drills));
	if (request->method.only_plan || counting->writes_no_counts)
		return NULL;
	TRY(membership_deliver(&request->member, &counting->arena, delivery, ending));
	/* merge reads the totals, and needs every count. */
	counting->summary |= delivery->in_folder && delivery->format == FORMAT_JSON;
	request->listing.hides_zeros &= !delivery->in_folder;
	return NULL;
}

struct tally_error *counting_open(struct counting *counting, int fd)
{
	counting->delivery.streams |= counting->request.experiment.timing.interval;
	return delivery_open(&counting->delivery,
			     counting->request.method.only_plan ? STDOUT_FILENO : fd);
}

struct tally_error *counting_end(const struct counting *counting, struct tally_error *error,
				 struct tally_error *unshown, bool inexact, struct ending *ending)
{
	bool fails_strictly = counting->strict && inexact && !counting->request.method.only_plan;
	if (!error && (unshown || (!ending->status && fails_strictly)))
		ending->status = EXIT_OWN_FAILURE;
	return error_first(error, unshown);
}
