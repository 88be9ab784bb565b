#include "count/plan/rules.h"

#include "events/apple.h"
#include "events/arm.h"

enum {
	INTEL_SLOTS = 0x0400,
	INTEL_FIRST_METRIC = 0x8000,
	INTEL_METRICS = 8,
	INTEL_SLOTS_COUNTER = 3,
	AMD_RETIRED_FLOPS = 0x003,
	AMD_FIRST_PAIR_FAMILY = 0x17,
	INTEL_CYCLES_AT_TSC_RATE = 0x013c,
	UNCORE_FIXED_EVENT = 0xff,
};

static bool is_generic(const struct event_code *code)
{
	return code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE;
}

static bool is_hardware(const struct event_code *code, uint32_t config)
{
	return code->type == PERF_TYPE_HARDWARE && (uint32_t)code->config[0] == config;
}

/* A threshold, an inversion or an edge in the config keeps an event off the fixed counters. */
static const struct {
	uint16_t config;
	uint8_t counter;
	bool only_fixed;
} intel_fixed[] = {
	{ 0x00c0, 0, false }, { 0x003c, 1, false },
	{ 0x0300, 2, true },  { INTEL_SLOTS, INTEL_SLOTS_COUNTER, true },
	{ 0x0073, 4, false }, { 0x019c, 5, false },
	{ 0x02c2, 6, false }, { 0x0100, 0, true },
};

static bool has_slots(const struct event_code *code)
{
	const struct pmu *pmu = code->pmu;
	if (!pmu || !pmu->core || is_generic(code))
		return false;
	return pmu->described ? texts_have(&pmu->aliases, "slots")
			      : host_exists(pmu->misread, PMU_FOLDER "/%s/events/slots", pmu->name);
}

bool rules_is_slots(const struct event_code *code)
{
	return code->config[0] == INTEL_SLOTS && has_slots(code);
}

bool rules_needs_slots(const struct event_code *code)
{
	return (code->config[0] & ~(uint64_t)((INTEL_METRICS - 1) << 8)) == INTEL_FIRST_METRIC &&
	       has_slots(code);
}

static struct event_code raw_code(struct pmu *pmu, uint64_t config)
{
	return (struct event_code){ .pmu = pmu, .type = pmu->type, .config = { config } };
}

struct event_code rules_slots(struct pmu *pmu)
{
	return raw_code(pmu, INTEL_SLOTS);
}

static enum extra_register intel_extra(const struct event_code *code)
{
	uint64_t cache = code->config[0] & 0xff;
	if (code->type == PERF_TYPE_HW_CACHE)
		return cache == PERF_COUNT_HW_CACHE_LL || cache == PERF_COUNT_HW_CACHE_NODE
			       ? EXTRA_OFFCORE
			       : EXTRA_NONE;
	if (!code->config[1])
		return EXTRA_NONE;
	switch (code->config[0] & 0xff) {
	case 0x2a:
	case 0x2b:
	case 0xb7:
	case 0xbb:
		return EXTRA_OFFCORE;
	case 0xcd:
	case 0xd0:
		return EXTRA_LOAD_LATENCY;
	case 0xad:
	case 0xc2:
	case 0xc6:
		return EXTRA_FRONTEND;
	default:
		return EXTRA_NONE;
	}
}

/* Since Golden Cove and Gracemont, ref-cycles is an ordinary event that fixed counter 2 counts. */
static bool has_general_ref_cycles(const struct pmu *pmu)
{
	char terms[64];
	return host_read(pmu->misread, terms, sizeof(terms), PMU_FOLDER "/%s/events/ref-cycles",
			 pmu->name) &&
	       strstr(terms, "event=0x3c");
}

static struct demand intel_demand(const struct event *event, const struct event_code *code)
{
	struct demand demand = { .counters = GENERAL_COUNTERS, .extra = intel_extra(code) };
	if (demand.extra)
		demand.extra_value = is_generic(code) ? ~code->config[0] : code->config[1];

	uint64_t config = is_hardware(code, PERF_COUNT_HW_INSTRUCTIONS)	    ? 0x00c0
			  : is_hardware(code, PERF_COUNT_HW_CPU_CYCLES)	    ? 0x003c
			  : is_hardware(code, PERF_COUNT_HW_REF_CPU_CYCLES) ? 0x0300
			  : is_generic(code)				    ? 0
									    : code->config[0];
	for (size_t i = 0; i < COUNT_OF(intel_fixed); i++)
		if (intel_fixed[i].config == config)
			demand.counters = FIXED_COUNTER(intel_fixed[i].counter) |
					  (intel_fixed[i].only_fixed ? 0 : GENERAL_COUNTERS);
	if ((config == INTEL_CYCLES_AT_TSC_RATE || is_hardware(code, PERF_COUNT_HW_BUS_CYCLES) ||
	     is_hardware(code, PERF_COUNT_HW_REF_CPU_CYCLES)) &&
	    has_general_ref_cycles(code->pmu))
		demand.counters = FIXED_COUNTER(2) | GENERAL_COUNTERS;
	if (rules_needs_slots(code))
		demand.counters = METRIC_COUNTER((config >> 8) % INTEL_METRICS);
	if (rules_needs_slots(code) || rules_is_slots(code)) {
		demand.extra = EXTRA_SLOTS_FILTER;
		demand.extra_value = event->modifiers & MODIFIER_SCOPE;
	}
	return demand;
}

/* Only before PMUv3.5 does a long counter take a pair; sysfs does not say which this is. */
static struct demand arm_demand(const struct event_code *code)
{
	uint64_t number = is_generic(code) ? UINT64_MAX : code->config[0] & ARM_CODE_MASK,
		 options = code->config[1];
	bool cycles = number == ARM_CYCLES || is_hardware(code, PERF_COUNT_HW_CPU_CYCLES),
	     instructions =
		     number == ARM_INSTRUCTIONS || is_hardware(code, PERF_COUNT_HW_INSTRUCTIONS);
	struct demand demand = { .counters = GENERAL_COUNTERS };
	if (cycles && !(options & ARM_THRESHOLD))
		demand.counters |= FIXED_COUNTER(0);
	else if (options & ARM_LONG_COUNTER)
		demand.pair = true;
	else if (instructions && !(options & (ARM_THRESHOLD | ARM_USER_ACCESS)))
		demand.counters |= FIXED_COUNTER(1);
	return demand;
}

/* Its counters 0 and 1 are the fixed ones, and the general ones follow. */
static struct demand apple_demand(const struct event_code *code)
{
	uint64_t counters = apple_counters(code->config[0]);
	return (struct demand){ .counters = counters >> 2 | (counters & 3) * FIXED_COUNTER(0) };
}

unsigned rules_place_in_group(const struct event_code *code)
{
	unsigned counters =
		code->pmu && pmu_is_apple_core(code->pmu) ? apple_counters(code->config[0]) : 0;
	return (unsigned)__builtin_popcount(counters) << 16 | counters;
}

/*
 * The vendor's table only narrows the choice of general counters: for an event that it gives to a
 * fixed counter, the kernel takes a general one too.
 */
static void heed_vendor(const struct event_code *code, struct demand *demand)
{
	uint64_t general = code->counters & GENERAL_COUNTERS;
	/* Before Ice Lake, "0 to 3" means all that a thread has, which without SMT are eight. */
	if (general &&
	    (general != FIRST_COUNTERS(4) || has_slots(code) || pmu_is_icelake_or_later(code->pmu)))
		demand->counters &= general | ~GENERAL_COUNTERS;
	demand->sole = code->taken_alone && demand->counters & GENERAL_COUNTERS;
	if (demand->sole)
		demand->counters &= GENERAL_COUNTERS;
}

struct demand rules_demand(const struct cpu_model *model, const struct event *event,
			   const struct event_code *code)
{
	struct demand demand = { .counters = GENERAL_COUNTERS };
	uint64_t amd_event = (code->config[0] & 0xff) | (code->config[0] >> 24 & 0xf00);
	if (pmu_is_arm_core(code->pmu))
		demand = arm_demand(code);
	else if (pmu_is_apple_core(code->pmu))
		demand = apple_demand(code);
	else if (model->vendor == VENDOR_INTEL)
		demand = intel_demand(event, code);
	else if (model->vendor == VENDOR_AMD)
		demand.pair = model->family >= AMD_FIRST_PAIR_FAMILY && !is_generic(code) &&
			      amd_event == AMD_RETIRED_FLOPS;
	heed_vendor(code, &demand);
	demand.alone = event->modifiers & MODIFIER_EXCLUSIVE;
	return demand;
}

struct event_code rules_general_probe(const struct cpu_model *model, struct pmu *pmu)
{
	/* On Arm this code takes a counter even where the CPU does not implement it. */
	if (pmu_is_arm_core(pmu))
		return raw_code(pmu, ARM_BRANCH_MISSES);
	if (pmu_is_apple_core(pmu))
		return raw_code(pmu, APPLE_TLB_ACCESSES);
	if (model->vendor == VENDOR_INTEL)
		return raw_code(pmu, 0x00c4); /* branches */
	return (struct event_code){ pmu, PERF_TYPE_HARDWARE,
				    .config = { PERF_COUNT_HW_INSTRUCTIONS } };
}

bool rules_fixed_probe(const struct cpu_model *model, struct pmu *pmu, size_t counter,
		       struct event_code *code)
{
	static const uint16_t arm[] = { ARM_CYCLES, ARM_INSTRUCTIONS },
			      apple[] = { APPLE_CYCLES, APPLE_INSTRUCTIONS };
	bool intel = model->vendor == VENDOR_INTEL;
	if (pmu_is_arm_core(pmu) && counter < COUNT_OF(arm))
		*code = raw_code(pmu, arm[counter]);
	else if (pmu_is_apple_core(pmu) && counter < COUNT_OF(apple))
		*code = raw_code(pmu, apple[counter]);
	else if (intel && text_after(pmu->name, "uncore_") && counter == 0)
		*code = raw_code(pmu, UNCORE_FIXED_EVENT);
	else if (intel && pmu->core && counter < COUNT_OF(intel_fixed) &&
		 intel_fixed[counter].counter == counter)
		*code = raw_code(pmu, intel_fixed[counter].config);
	else
		return false;
	return true;
}
