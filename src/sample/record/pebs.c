#include "sample/record/pebs.h"

#include "events/generic.h"
#include "events/vendor.h"
#include "host/files.h"

enum {
	NO_CODE = -1,
	CODE_BITS = 0xffff,
	NUMBER_BITS = 0xff,

	CYCLES = 0x003c,
	PRECISE_INSTRUCTIONS = 0x01c0,
	LOAD_LATENCY = 0x01cd,
	STORE_SAMPLE = 0x02cd,
	ATOM_LOAD_LATENCY = 0x05d0,
	ATOM_STORE_LATENCY = 0x06d0,
};

static int raw_code(const struct source *source)
{
	const struct perf_event_attr *attr = &source->attr;
	bool is_raw = source->pmu && text_after(source->pmu->name, "cpu") &&
		      attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE;
	return is_raw ? (int)(attr->config & CODE_BITS) : NO_CODE;
}

bool pebs_times_loads(const struct source *source)
{
	return raw_code(source) == LOAD_LATENCY;
}

static int term_value(const char *terms, const char *name)
{
	const char *term = strstr(terms, name);
	return term ? (int)(strtoul(term + strlen(name), NULL, 0) & NUMBER_BITS) : 0;
}

static int code_of_terms(const char *terms)
{
	return term_value(terms, "umask=") << 8 | term_value(terms, "event=");
}

int pebs_code_of(struct machine *machine, const struct source *source)
{
	struct pmu *pmu = source->pmu;
	if (source->attr.type != PERF_TYPE_HARDWARE)
		return raw_code(source);
	const struct generic_event *generic =
		generic_by_config(SOURCE_CORE, (uint32_t)source->attr.config);
	const char *alias =
		generic ? machine_find_alias(machine, pmu, generic->name)
				  ?: machine_find_alias(machine, pmu, generic->other_name)
			: NULL;
	char terms[HOST_LINE_MAX];
	return alias && host_read(pmu->misread, terms, sizeof(terms), PMU_FOLDER "/%s/events/%s",
				  pmu->name, alias)
		       ? code_of_terms(terms)
		       : NO_CODE;
}

/*
 * Since Goldmont and Ice Lake every event writes records, and Linux's tables for the large cores
 * no longer mark any as precise.
 */
static bool only_some_events_have_it(const struct pmu *pmu)
{
	static const char older[] = "core2 nehalem westmere sandybridge ivybridge haswell skylake "
				    "broadwell bonnell silvermont knights-landing";
	char name[HOST_LINE_MAX];
	return host_read(pmu->misread, name, sizeof(name), PMU_FOLDER "/%s/caps/pmu_name",
			 pmu->name) &&
	       word_is_listed(older, name);
}

static bool is_named_as_twin(const char *name)
{
	return strcasestr(name, ".PREC_DIST") || strcasestr(name, ".ALL_BRANCHES_PEBS");
}

static void consult(const struct vendor_table *table, int code, struct pebs_verdict *verdict)
{
	for (size_t i = 0; i < table->model->event_count; i++) {
		struct vendor_event event = model_event(table->model, i);
		int known = vendor_is_core_event(&event) ? code_of_terms(event.terms) : NO_CODE;
		if (known == code && event.precise) {
			*verdict = (struct pebs_verdict){ PEBS_OFFERED };
			return;
		}
		if (known == code)
			verdict->support = PEBS_LACKING;
		else if (event.precise && (known & NUMBER_BITS) == code &&
			 is_named_as_twin(event.name))
			verdict->twin = event.name;
	}
}

struct tally_error *pebs_judge(struct sources *sources, struct machine *machine,
			       const struct source *source, struct pebs_verdict *verdict)
{
	int code = raw_code(source);
	bool on_intel = machine_find_format(machine, source->pmu, "ldlat"),
	     times_accesses = code == LOAD_LATENCY || code == STORE_SAMPLE ||
			      code == ATOM_LOAD_LATENCY || code == ATOM_STORE_LATENCY;
	*verdict = (struct pebs_verdict){ on_intel && times_accesses ? PEBS_NEEDED : PEBS_OFFERED };
	if (verdict->support == PEBS_NEEDED || !only_some_events_have_it(source->pmu))
		return NULL;

	/* The driver takes precise cycles from the instructions' event, with a threshold. */
	code = pebs_code_of(machine, source);
	if (code == CYCLES)
		return NULL;
	verdict->support = PEBS_UNKNOWN;
	if (code == NO_CODE)
		return NULL;
	const struct vendor_tables *vendor;
	TRY(vendor_open(&sources->events, machine, &vendor));
	VEC_EACH(table, &vendor->tables)
		consult(table, code, verdict);
	return NULL;
}

bool pebs_replace_instructions(struct source *source, const struct pebs_verdict *verdict)
{
	if (!verdict->twin || !text_equal(source->meaning, "instructions"))
		return false;
	source->attr.type = source->pmu->type;
	source->attr.config = PRECISE_INSTRUCTIONS;
	return true;
}
