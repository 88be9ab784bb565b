#include "events/errata.h"

#include "events/arm.h"
#include "host/machine/cpu.h"

/* The implementer and the part number: every revision matches. */
#define MIDR_MODEL_MASK 0xff00fff0U

enum {
	MOST_NAMED = 6,
};

static const struct erratum {
	uint32_t midr;
	char cpu[16];
	uint16_t code, substitute;
	char fault[16];
} errata[] = {
	{ 0x4100d460, "Cortex-A510", 0x400b, 0xa2, "undercounts" },
};

/* Adds nothing if none of @cpus has the erratum. */
static struct tally_error *warn(struct misread *misread, const struct erratum *erratum,
				const struct cpus *cpus, struct arena *arena, reason_vec *warnings)
{
	struct cpus affected = { 0 };
	CPU_EACH(cpu, cpus)
		if ((cpu_midr(misread, cpu) & MIDR_MODEL_MASK) == erratum->midr)
			cpus_add(&affected, cpu);
	if (!cpus_count(&affected))
		return NULL;
	const char *list = cpus_format(arena, &affected);
	TRY_ALLOC(list);
	struct reason warning = {
		arena_printf(arena, "%s (CPU%s %s) %s %s", erratum->cpu,
			     plural(cpus_count(&affected)), list, erratum->fault,
			     arm_event_by_code(erratum->code)->name),
		arena_printf(arena, "count %s instead",
			     arm_event_by_code(erratum->substitute)->name),
	};
	TRY_ALLOC(warning.cause && warning.remedy && VEC_PUSH(arena, warnings, warning));
	return NULL;
}

struct tally_error *errata_of_machine(struct machine *machine, struct arena *arena,
				      reason_vec *warnings)
{
	for (size_t i = 0; i < COUNT_OF(errata); i++)
		TRY(warn(&machine->misread, &errata[i], machine_online(machine), arena, warnings));
	return machine_check(machine, NULL);
}

static bool has_code(const struct event_code *code, const struct erratum *erratum)
{
	return code->pmu && pmu_is_arm_core(code->pmu) && code->type >= PERF_TYPE_RAW &&
	       (code->config[0] & ARM_CODE_MASK) == erratum->code;
}

static struct tally_error *warn_as_vendor(const struct event_list *events, struct arena *arena,
					  reason_vec *warnings)
{
	string_vec affected = { 0 };
	VEC_EACH(event, &events->events) {
		if (!event->errata || event_is_absent(event))
			continue;
		const char *text = arena_printf(arena, "%s (%s)", event->name, event->errata);
		TRY_ALLOC(text && VEC_PUSH(arena, &affected, text));
	}
	if (!affected.count)
		return NULL;
	const char *list = text_list(arena, &affected, MOST_NAMED);
	TRY_ALLOC(list);
	struct reason warning = {
		arena_printf(arena, "the vendor knows of faults in the counting of %s", list),
		"the processor's errata (Intel's \"specification update\") say when they occur"
	};
	TRY_ALLOC(warning.cause && VEC_PUSH(arena, warnings, warning));
	return NULL;
}

struct tally_error *errata_of_events(const struct event_list *events, struct arena *arena,
				     reason_vec *warnings)
{
	struct misread misread = { 0 };
	for (size_t i = 0; i < COUNT_OF(errata); i++) {
		struct cpus counting = { 0 };
		VEC_EACH(event, &events->events)
			VEC_EACH(code, &event->codes)
				if (has_code(code, &errata[i]))
					CPU_EACH(cpu, &code->pmu->cpus)
						cpus_add(&counting, cpu);
		TRY(warn(&misread, &errata[i], &counting, arena, warnings));
	}
	return misread_check(&misread, warn_as_vendor(events, arena, warnings));
}
