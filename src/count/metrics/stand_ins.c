#include "count/metrics/stand_ins.h"

#include <sys/param.h>

#define SLOTS "TOPDOWN.SLOTS_P"
#define FRONT_END                                                                                  \
	"(IDQ_BUBBLES.CORE if has_event(IDQ_BUBBLES.CORE) else IDQ_UOPS_NOT_DELIVERED.CORE)"
#define BACK_END "TOPDOWN.BACKEND_BOUND_SLOTS"
#define RETIRING "UOPS_RETIRED.SLOTS"

/*
 * Intel's method has a general event for each byte of PERF_METRICS but one, and corrects both in
 * the same way. Ice Lake has only the first five.
 */
static const struct stand_in slot_events[] = {
	{ { "TOPDOWN.SLOTS", .formula = SLOTS } },
	{ { "topdown-fe-bound", .formula = FRONT_END }, 1 << 0 },
	{ { "topdown-be-bound", .formula = BACK_END }, 1 << 1 },
	{ { "topdown-retiring", .formula = RETIRING }, 1 << 2 },
	{ { "topdown-bad-spec",
	    .formula = "max(" SLOTS " - " FRONT_END " - " BACK_END " - " RETIRING ", 0)" },
	  1 << 3 },
	/* Both count cycles: the first from Lion Cove on, the second on cores with six slots. */
	{ { "topdown-fetch-lat", .formula = SLOTS
				 " * IDQ_BUBBLES.FETCH_LATENCY / CPU_CLK_UNHALTED.THREAD "
				 "if has_event(IDQ_BUBBLES.FETCH_LATENCY) "
				 "else 6 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE" } },
	{ { "topdown-mem-bound", .formula = "TOPDOWN.MEMORY_BOUND_SLOTS" } },
	{ { "topdown-br-mispredict", .formula = "TOPDOWN.BR_MISPREDICT_SLOTS" } },
	{ { "topdown-heavy-ops", .formula = "UOPS_RETIRED.HEAVY" } },
};

struct event_name bare_event_name(const char *event)
{
	const char *slash = strchr(event, '/');
	const char *start = slash && text_after(event, "cpu") ? slash + 1 : event;
	struct event_name name = { "" };
	memcpy(name.text, start, MIN(strcspn(start, ",/:"), FORMULA_NAME_MAX));
	return name;
}

static bool has_only_general_slots(const struct circumstances *known, const char *pmu)
{
	return known->sources && !known->sources(known->context, "topdown-retiring", pmu) &&
	       known->sources(known->context, SLOTS, pmu);
}

const struct stand_in *stand_in_for_event(const struct circumstances *known, const char *event,
					  const char *pmu)
{
	struct event_name name = bare_event_name(event);
	for (size_t i = 0; i < COUNT_OF(slot_events); i++)
		if (text_equal_any_case(name.text, slot_events[i].metric.name))
			return has_only_general_slots(known, pmu) ? &slot_events[i] : NULL;
	return NULL;
}

const struct metric *stand_in_for_all_slots(void)
{
	return &slot_events[0].metric;
}

/*
 * Deep nodes turn nanoseconds into cycles with this one. The Linux tree takes the TSC's rate from
 * msr/tsc/ over the run's duration, which is right only for one thread that never waits, and which
 * only a privileged user can count.
 */
const struct metric *stand_in_for_metric(const struct circumstances *known,
					 const struct metric *metric)
{
	static const struct metric frequency = {
		"tma_info_system_core_frequency",
		.formula = "CPU_CLK_UNHALTED.THREAD / CPU_CLK_UNHALTED.REF_TSC * #system_tsc_freq "
			   "/ 1e9",
	};
	bool applies = !metric->by_user && metric != &frequency && known->system_tsc_freq > 0;
	return applies && text_equal(metric->name, frequency.name) ? &frequency : NULL;
}

bool names_retire_latency(const char *event)
{
	const char *modifiers = strrchr(event, '/') ?: strrchr(event, ':');
	return modifiers && text_equal(modifiers + 1, "R");
}

static double latency_in(const struct catalog_model *model, const char *name, const char *pmu)
{
	size_t first = 0, count = model_find_event(model, name, &first);
	for (size_t i = first; i < first + count; i++) {
		struct vendor_event event = model_event(model, i);
		if (!event.pmu || text_equal(event.pmu, pmu ?: "cpu_core"))
			return event.retire_latency;
	}
	return 0;
}

double mean_retire_latency(const struct book *book, const char *event, const char *pmu)
{
	if (!book || !book->models.count)
		return 0;
	const struct catalog_model *model = book->models.items[0];
	struct event_name name = bare_event_name(event);
	double cycles = latency_in(model, name.text, pmu);
	/* An import that says nothing of latencies does not take them away. */
	for (size_t i = 0; cycles == 0 && i < model->layer_count; i++)
		cycles = latency_in(&model->layers[i], name.text, pmu);
	return cycles;
}
