#include "lib/self/setup.h"

#include "events/arm.h"
#include "host/files.h"

void setup_free(struct setup *setup)
{
	arrangement_free(&setup->arrangement);
	survey_free(&setup->survey);
	event_list_free(&setup->events);
	machine_free(&setup->machine);
}

void setup_rule_out_foreign(struct event_list *events, bool later_threads)
{
	VEC_EACH(event, &events->events) {
		const char *cause = NULL;
		if (event_is_system_wide(event))
			cause = "it counts a whole device, and not a thread";
		else if (event->probe)
			cause = "a probe has to be set in the kernel first";
		else if (event->level || event->usage == USAGE_PEAK_MEMORY)
			cause = "it is a level, and does not add up over a stretch of code";
		else if (later_threads && event->source == SOURCE_USAGE &&
			 event->usage != USAGE_WALL_TIME)
			cause = "the kernel keeps no such account of a thread with its later "
				"threads";
		if (cause)
			event_rule_out(event, TALLY_UNSUPPORTED,
				       (struct reason){ cause,
							"count it over a whole command, with "
							"'perftally stat'" });
	}
}

/* Before the plan is made, since such an event cannot have the dedicated instruction counter. */
static void ask_arm_for_registers(struct misread *misread, struct event_list *events)
{
	int64_t allowed;
	if (!host_read_number(misread, &allowed, "/proc/sys/kernel/perf_user_access") || !allowed)
		return;
	VEC_EACH(event, &events->events)
		VEC_EACH(code, &event->codes)
			if (event->source == SOURCE_CORE && pmu_is_arm_core(code->pmu) &&
			    !(code->config[1] & ARM_LONG_COUNTER))
				code->config[1] |= ARM_USER_ACCESS;
}

static struct tally_error *make_plan(struct setup *setup)
{
	struct arrangement *arrangement = &setup->arrangement;
	enum pinning pinning = setup->flags & TALLY_PIN	     ? PIN_ALWAYS
			       : setup->flags & TALLY_NO_PIN ? PIN_NEVER
							     : PIN_IF_NEEDED;
	TRY(arrange(arrangement, &setup->machine, &setup->events,
		    (struct arrange_options){ pinning }));
	if (!arrangement->pinned || !setup_rotates(setup))
		return NULL;
	if (pinning == PIN_ALWAYS)
		return error_advise(error_new(TALLY_ERROR_LIMIT,
					      "the events need %zu passes, and the kernel does not "
					      "rotate pinned counters",
					      arrangement->plan.passes),
				    "count them in passes, or do not pin them");
	arrangement_free(arrangement);
	return arrange(arrangement, &setup->machine, &setup->events,
		       (struct arrange_options){ PIN_NEVER });
}

static struct tally_error *require(const struct setup *setup, const struct event *event)
{
	if (!event_is_absent(event) && !event->asked_name)
		return NULL;
	struct reason reason =
		event_is_absent(event) ? event->why_absent : setup->survey.restriction;
	enum tally_error_code code = event->absence == TALLY_UNSUPPORTED   ? TALLY_ERROR_UNSUPPORTED
				     : event->absence == TALLY_NOT_COUNTED ? TALLY_ERROR_LIMIT
									   : TALLY_ERROR_DENIED;
	struct tally_error *error = error_new(code, "cannot count %s: %s",
					      event->asked_name ?: event->name, reason.cause);
	return reason.remedy ? error_advise(error, "%s", reason.remedy) : error;
}

static struct tally_error *make(struct setup *setup, const char *events, uint64_t flags,
				bool optional)
{
	bool later_threads = flags & TALLY_LATER_THREADS;
	*setup = (struct setup){ .flags = flags };
	if (events)
		TRY(event_list_parse(&setup->events, &setup->machine, events));
	VEC_EACH(event, &setup->events.events)
		event->optional = optional;
	setup_rule_out_foreign(&setup->events, later_threads);
	if (!later_threads && !(flags & TALLY_NO_DIRECT_READS))
		ask_arm_for_registers(&setup->machine.misread, &setup->events);

	TRY(survey_start(&setup->survey));
	TRY(survey_events(&setup->survey, &setup->machine, &setup->events, !later_threads));
	TRY(make_plan(setup));
	VEC_EACH(event, &setup->events.events)
		if (flags & TALLY_REQUIRE_ALL)
			TRY(require(setup, event));
	return NULL;
}

struct tally_error *setup_make(struct setup *setup, const char *events, uint64_t flags,
			       bool optional)
{
	return machine_check(&setup->machine, make(setup, events, flags, optional));
}
