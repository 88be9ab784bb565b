#include "tools/bench/instruments.h"

struct tally_error *instruments_plan(struct instruments *instruments,
				     const struct binding *formulas)
{
	static const struct event_list none;
	struct event_list *events = &instruments->events;
	if (instruments->simulates)
		return simulation_start(&instruments->simulation, events)
			       ?: plan_build(&instruments->arrangement.plan, &none,
					     &(struct plan_layout){ 0 });
	TRY(survey_start(&instruments->survey));
	TRY(survey_events(&instruments->survey, &instruments->machine, events, true));
	struct arrange_options options = { PIN_IF_NEEDED };
	if (formulas)
		TRY(binding_tie(formulas, &events->arena, &options.ties, &options.wishes));
	return arrange(&instruments->arrangement, &instruments->machine, events, options);
}

void instruments_free(struct instruments *instruments)
{
	simulation_free(&instruments->simulation);
	arrangement_free(&instruments->arrangement);
	survey_free(&instruments->survey);
	event_list_free(&instruments->events);
	machine_free(&instruments->machine);
}
