#include "count/holders/sources.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "events/arm.h"
#include "events/generic.h"

void search_free(struct search *search)
{
	event_list_free(&search->aliases);
	machine_free(&search->machine);
	arena_free(&search->scratch);
}

struct tally_error *search_add(struct search *search, struct holder who, struct held_event event)
{
	struct holders *holders = search->holders;
	/* From the end: a holder's events mostly come in a row. */
	size_t after = holders->all.count;
	for (; after; after--) {
		const struct holder *known = &holders->all.items[after - 1];
		if (known->kind == who.kind && known->pid == who.pid &&
		    text_equal(known->comm, who.comm))
			break;
	}
	if (!after) {
		TRY_ALLOC(!who.comm || (who.comm = arena_copy(&holders->arena, who.comm)));
		TRY_ALLOC(VEC_PUSH(&holders->arena, &holders->all, who));
		after = holders->all.count;
	}
	TRY_ALLOC(VEC_PUSH(&holders->arena, &holders->all.items[after - 1].events, event));
	return NULL;
}

/* *@found is NULL for the PMUs that sysfs does not show, such as the software clocks'. */
static struct tally_error *find_pmu(struct search *search, uint32_t type, struct named_pmu **found)
{
	*found = NULL;
	if (!search->pmus.count) {
		VEC_EACH(name, machine_pmu_names(&search->machine)) {
			struct named_pmu named = { 0 };
			TRY(machine_pmu(&search->machine, *name, &named.pmu));
			TRY_ALLOC(!named.pmu || VEC_PUSH(&search->scratch, &search->pmus, named));
		}
	}
	VEC_EACH(named, &search->pmus)
		if (named->pmu->type == type)
			*found = named;
	return NULL;
}

static struct tally_error *parse_aliases(struct search *search, struct named_pmu *named)
{
	named->parsed = true;
	named->first = search->aliases.events.count;
	machine_describe_pmu(&search->machine, named->pmu);
	VEC_EACH(alias, &named->pmu->aliases) {
		const char *name =
			arena_printf(&search->scratch, "%s/%s/", named->pmu->name, *alias);
		TRY_ALLOC(name);
		/* One that wants a value from the user names no single event. */
		TRY(error_ignore_unless_memory(
			event_list_parse(&search->aliases, &search->machine, name)));
	}
	named->end = search->aliases.events.count;
	return NULL;
}

static const char *name_on_pmu(struct search *search, const struct named_pmu *named,
			       const struct perf_event_attr *attr)
{
	struct arena *arena = &search->holders->arena;
	const char *pmu = named->pmu->name;
	for (size_t i = named->first; i < named->end; i++) {
		const struct event *alias = &search->aliases.events.items[i];
		VEC_EACH(code, &alias->codes)
			if (code->config[0] == attr->config &&
			    (!code->config[1] || code->config[1] == attr->config1))
				return arena_copy(arena, alias->name);
	}
	const struct arm_event *arm =
		pmu_is_arm_core(named->pmu) ? arm_event_by_code(attr->config) : NULL;
	if (arm)
		return arena_printf(arena, "%s/%s/", pmu, arm->name);
	if (attr->config1)
		return arena_printf(arena, "%s/config=%#llx,config1=%#llx/", pmu, attr->config,
				    attr->config1);
	return arena_printf(arena, "%s/config=%#llx/", pmu, attr->config);
}

static const char *name_of(struct search *search, const struct named_pmu *named,
			   const struct perf_event_attr *attr, const char *traced)
{
	struct arena *arena = &search->holders->arena;
	/* The upper half of a generic hardware event chooses a PMU. */
	uint32_t config = (uint32_t)attr->config;
	const struct generic_event *generic =
		attr->type == PERF_TYPE_HARDWARE   ? generic_by_config(SOURCE_CORE, config)
		: attr->type == PERF_TYPE_SOFTWARE ? generic_by_config(SOURCE_SOFTWARE, config)
						   : NULL;
	struct cache_event cache;
	if (generic)
		return generic->name;
	if (attr->type == PERF_TYPE_HW_CACHE && cache_event_describe(config, &cache))
		return arena_copy(arena, cache.name);
	if (attr->type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_BPF_OUTPUT)
		return "bpf-output";
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return arena_printf(arena, "mem:%#llx/%llu%s%s%s%s", attr->bp_addr, attr->bp_len,
				    attr->bp_type ? ":" : "",
				    attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
				    attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
				    attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	if (traced)
		return arena_copy(arena, traced);
	if (named)
		return name_on_pmu(search, named, attr);
	if (attr->type == PERF_TYPE_RAW)
		return arena_printf(arena, "r%llx", attr->config);
	return arena_printf(arena, "type %" PRIu32 ", config %#llx", attr->type, attr->config);
}

/* These devices have registers that always count, for any number of readers. */
static bool runs_free(const struct pmu *pmu)
{
	return text_after(pmu->name, "power") || text_after(pmu->name, "cstate_") ||
	       text_after(pmu->name, "i915") || strstr(pmu->name, "free_running");
}

enum held_counter held_counter_on(const struct pmu *pmu)
{
	if (pmu && pmu->core)
		return COUNTER_CORE;
	/* Arm's sampling unit has a CPU mask, like a device, and no counters. */
	return pmu && pmu->system_wide && !runs_free(pmu) && !pmu_name_is_tracer(pmu->name)
		       ? COUNTER_DEVICE
		       : COUNTER_NONE;
}

static enum held_counter counter_of(const struct pmu *pmu, uint32_t type)
{
	if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
		return COUNTER_CORE;
	return !pmu && type >= PERF_TYPE_MAX ? COUNTER_UNKNOWN : held_counter_on(pmu);
}

struct tally_error *search_name(struct search *search, const struct perf_event_attr *attr,
				uint32_t pmu_type, const char *traced, struct held_event *event)
{
	struct arena *arena = &search->holders->arena;
	struct named_pmu *named;
	TRY(find_pmu(search, attr->type == PERF_TYPE_SOFTWARE ? attr->type : pmu_type, &named));
	if (named && !named->parsed && attr->type >= PERF_TYPE_RAW)
		TRY(parse_aliases(search, named));
	if (named)
		TRY_ALLOC(event->pmu = arena_copy(arena, named->pmu->name));
	event->counter = counter_of(named ? named->pmu : NULL, attr->type);
	TRY_ALLOC(event->name = name_of(search, named, attr, traced));
	if (attr->exclude_user != attr->exclude_kernel)
		TRY_ALLOC(event->name = event_name_with(arena, event->name,
							attr->exclude_user ? "k" : "u"));
	return NULL;
}
