#include "count/counters/survey.h"

#include <errno.h>

#include "count/counters/group.h"
#include "count/plan/rules.h"

struct tally_error *survey_start(struct survey *survey)
{
	*survey = (struct survey){ 0 };
	TRY(access_probe(&survey->access));
	if (survey->access.level == ACCESS_KERNEL)
		return NULL;
	return access_explain_level(&survey->access, &survey->arena, &survey->restriction);
}

void survey_free(struct survey *survey)
{
	group_close(survey->keepers.items, survey->keepers.count);
	access_free(&survey->access);
	arena_free(&survey->arena);
}

struct tally_error *survey_shortage(int number)
{
	if (number == EMFILE)
		return error_advise(
			error_new(
				TALLY_ERROR_LIMIT,
				"too many open files: each event needs one for each thread or CPU"),
			"raise the hard limit with 'ulimit -n', as root, or count fewer events");
	return number == ENFILE || number == ENOMEM ? error_system(number, "cannot open an event")
						    : NULL;
}

static bool is_software(const struct event *event, uint64_t config)
{
	return event->source == SOURCE_SOFTWARE && event->codes.items[0].config[0] == config;
}

/* The kernel reports these from kernel mode, so with ":u" they would always read 0. */
static bool happens_in_kernel(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static struct tally_error *fit_to_access(struct survey *survey, struct arena *arena,
					 struct event *event, bool has_usage)
{
	unsigned modes = event->modifiers & MODIFIER_MODES;
	bool clock = event->usage == USAGE_CPU_TIME;
	if (modes && (clock || happens_in_kernel(event))) {
		survey->widened |= clock || !event_counts_kernel(event);
		event->modifiers &= ~(unsigned)MODIFIER_MODES;
		modes = 0;
	}
	enum access_level level = survey->access.level;
	if (level == ACCESS_KERNEL || (level == ACCESS_USER && !event_counts_kernel(event)))
		return NULL;

	bool can_narrow = !modes && !happens_in_kernel(event) &&
			  event->source != SOURCE_TRACEPOINT && event->source != SOURCE_DEVICE;
	if (level == ACCESS_USER && clock) {
		event->modifiers |= MODIFIER_USER;
	} else if (has_usage && event->usage && !modes) {
		event->source = SOURCE_USAGE;
		event->codes.count = 0;
	} else if (level == ACCESS_USER && can_narrow) {
		event->modifiers |= MODIFIER_USER;
		event->asked_name = event->name;
		TRY_ALLOC(event->name = event_name_with(arena, event->name, "u"));
	} else {
		event_rule_out(event, access_status(&survey->access), survey->restriction);
	}
	return NULL;
}

/* Opens one code by itself. Gives 0 and the descriptor, or an errno. */
static int try_code(const struct event *event, const struct event_code *code, int *fd)
{
	bool led = rules_needs_slots(code);
	struct member members[] = { { event, led ? rules_slots(code->pmu) : *code },
				    { event, *code } };
	int fds[2], number = group_open(members, 1 + led, site_to_try(code->pmu),
					(struct group_mode){ 0 }, fds);
	group_close(fds + 1, led);
	*fd = fds[0];
	return number;
}

static struct tally_error *rule_out(struct survey *survey, struct event *event,
				    const struct event_code *code, int number)
{
	enum tally_status status = TALLY_UNSUPPORTED;
	struct reason reason = { "this CPU has no such event",
				 "'perftally list' shows what can be counted here" };
	bool system_wide = code && code->pmu && code->pmu->system_wide;
	bool host_only = code && code->pmu && code->pmu->host_only;
	bool filtered = event->modifiers & MODIFIER_SCOPE;

	if (event->source == SOURCE_CORE && survey->no_pmu) {
		reason = access_explain_no_pmu();
	} else if (number == EACCES || (number == EPERM && event->source == SOURCE_TRACEPOINT)) {
		status = TALLY_DENIED;
		TRY(access_explain(&survey->arena, EACCES, system_wide ? 0 : -1,
				   system_wide ? "counting a whole CPU or device" : "this event",
				   &reason));
	} else if (number == ENOSPC) {
		status = TALLY_NOT_COUNTED;
		reason = (struct reason){ "the CPU has no breakpoint register left",
					  "ask for fewer breakpoints; most CPUs have four" };
	} else if (number == EBUSY) {
		status = TALLY_NOT_COUNTED;
		reason = (struct reason){
			"another program or the firmware has reserved the whole PMU",
			"'perftally holders' shows who uses counters"
		};
	} else if (event->source == SOURCE_BREAKPOINT) {
		reason = (struct reason){ "the CPU cannot watch this address in this way",
					  "align the address to the length; x86 can watch w, rw "
					  "and x, but not r alone" };
	} else if (filtered &&
		   (number == EPERM || number == EOPNOTSUPP ||
		    (number == EINVAL && (event->source == SOURCE_DEVICE || host_only)))) {
		/* Arm answers EPERM to a filter that it does not have. */
		reason = (struct reason){ "this PMU cannot filter by these modifiers",
					  "count the event without them" };
	} else if (event->source != SOURCE_CORE) {
		TRY_ALLOC(reason.cause =
				  arena_printf(&survey->arena, "the kernel refuses this event (%s)",
					       strerror(number)));
	}
	/* No mode of it was counted, so it keeps the name that was asked for. */
	if (event->asked_name)
		event->name = TAKE(event->asked_name);
	event_rule_out(event, status, reason);
	return NULL;
}

static struct tally_error *try_codes(struct survey *survey, struct event *event,
				     int_vec *breakpoints)
{
	int refusal = ENOENT;
	struct event_code refused = { 0 };
	size_t kept = 0;
	VEC_EACH(code, &event->codes) {
		int fd, number = try_code(event, code, &fd);
		TRY(survey_shortage(number));
		if (number == EINVAL && event->filter)
			return error_advise(
				error_new(TALLY_ERROR_INVALID,
					  "the kernel refuses the filter '%.200s' for %s",
					  event->filter, event->name),
				"the tracepoint's fields are in its file 'format', under "
				"/sys/kernel/tracing/events");
		if (number) {
			refusal = number;
			refused = *code;
			continue;
		}
		event->codes.items[kept++] = *code;
		/* Breakpoints run out when they are opened, so the earlier ones stay open. */
		int_vec *keep = event->source == SOURCE_TRACEPOINT   ? &survey->keepers
				: event->source == SOURCE_BREAKPOINT ? breakpoints
								     : NULL;
		if (keep && VEC_PUSH(&survey->arena, keep, fd))
			continue;
		host_perf_close(fd);
		TRY_ALLOC(!keep);
	}
	/* The sum over some of a device's instances would pass for the whole. */
	if (!kept || (kept < event->codes.count && event->source != SOURCE_CORE))
		return rule_out(survey, event, &refused, refusal);
	event->codes.count = kept;
	return NULL;
}

static struct tally_error *find_pmu(struct survey *survey, struct machine *machine)
{
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	if (!cores->items[0]->assumed)
		return NULL;
	int fd = -1;
	struct event cycles = { .modifiers = MODIFIER_USER };
	struct event_code code = { .type = PERF_TYPE_HARDWARE,
				   .config = { PERF_COUNT_HW_CPU_CYCLES } };
	/* Where nothing opens, sysfs has the last word, if it can be seen. */
	survey->no_pmu = survey->access.level == ACCESS_NONE
				 ? machine_pmu_names(machine)->count > 0
				 : try_code(&cycles, &code, &fd) == ENOENT;
	host_perf_close(fd);
	return NULL;
}

static struct tally_error *survey_event(struct survey *survey, struct event_list *events,
					struct event *event, bool has_usage, int_vec *breakpoints)
{
	if (event->source == SOURCE_USAGE || event_is_absent(event))
		return NULL;
	if (event->source == SOURCE_CORE && (survey->no_pmu || !event->codes.count))
		return rule_out(survey, event, NULL, ENOENT);
	/* The kernel's own events ignore this filter, and would pass the host off as a guest. */
	if (event->source != SOURCE_CORE && event->source != SOURCE_DEVICE &&
	    (event->modifiers & (MODIFIER_GUEST | MODIFIER_HOST)) == MODIFIER_GUEST)
		return rule_out(survey, event, NULL, EOPNOTSUPP);
	TRY(fit_to_access(survey, &events->arena, event, has_usage));
	if (!event->codes.count)
		return NULL;
	/* Every kernel has the older software events, and an open is time that shows. */
	bool certain = event->source == SOURCE_SOFTWARE &&
		       event->codes.items[0].config[0] <= PERF_COUNT_SW_DUMMY;
	return certain ? NULL : try_codes(survey, event, breakpoints);
}

struct tally_error *survey_events(struct survey *survey, struct machine *machine,
				  struct event_list *events, bool has_usage)
{
	VEC_EACH(event, &events->events) {
		if (event->source == SOURCE_CORE) {
			TRY(find_pmu(survey, machine));
			break;
		}
	}
	int_vec breakpoints = { 0 };
	struct tally_error *error = NULL;
	for (size_t i = 0; !error && i < events->events.count; i++)
		error = survey_event(survey, events, &events->events.items[i], has_usage,
				     &breakpoints);
	group_close(breakpoints.items, breakpoints.count);
	return machine_check(machine, error);
}
