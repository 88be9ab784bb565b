/* From an event's members, in the Linux tree or in intel/perfmon, to the terms of its PMU. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "events/catalog/reader.h"

enum {
	FIRST_FIXED_COUNTER = 32,
	UNCORE_FIXED_EVENT = 0xff,
	MSR_OFFCORE_0 = 0x1a6,
	MSR_OFFCORE_1 = 0x1a7,
	MSR_OFFMODULE_0 = 0x3e0,
	MSR_OFFMODULE_3 = 0x3e3,
	MSR_LOAD_LATENCY = 0x3f6,
	MSR_FRONTEND = 0x3f7,
};

const char *pmu_of_unit(struct record *record, const char *unit)
{
	static const struct {
		char unit[8], pmu[12];
	} renamed[] = {
		{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },	{ "QPI LL", "uncore_qpi" },
		{ "UPI LL", "uncore_upi" }, { "iMPH-U", "uncore_arb" }, { "NCU", "uncore_clock" },
		{ "L3PMC", "amd_l3" },	    { "DFPMC", "amd_df" },	{ "UMCPMC", "amd_umc" },
	};
	/* Units that are the kernel's names already. All others are boxes of Intel's uncore. */
	static const char own[][8] = { "cpu_",	"uncore_", "amd_", "arm",
				       "hisi_", "imx",	   "ali_", "nvidia" };
	if (!unit || word_is_listed("cpu core default_core", unit))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(renamed); i++)
		if (text_equal(unit, renamed[i].unit))
			return record_printf(record, "%s", renamed[i].pmu);
	const char *prefix = "uncore_";
	for (size_t i = 0; i < COUNT_OF(own); i++)
		prefix = text_after(unit, own[i]) ? "" : prefix;
	return record_lower(record, prefix, unit);
}

static double read_latency(struct record *record, const char *key)
{
	const char *text = record_peek(record, key);
	char *rest = NULL;
	double cycles = text_leading_number(text, &rest, 0);
	if ((!rest || !*rest) && cycles >= 0 && cycles <= LONGEST_RETIRE_LATENCY)
		return cycles;
	record_refuse(record, "%s is '%.40s', not a number of cycles from 0 to %d", key, text,
		      LONGEST_RETIRE_LATENCY);
	return 0;
}

struct tally_error *read_latencies(const struct vendor_json *document, const json_t *by_event,
				   struct collected *table)
{
	VEC_EACH(event, &table->events) {
		struct record record = { document, vendor_member(document, by_event, event->name),
					 .name = event->name };
		if (record.object)
			event->retire_latency = read_latency(&record, "MEAN");
		TRY(record_end(&record));
	}
	return NULL;
}

double read_scale(struct record *record, const char **unit)
{
	const char *text = record_text(record, "ScaleUnit");
	char *rest = NULL;
	double scale = text_leading_number(text, &rest, 1);
	if (!isfinite(scale) || scale <= 0)
		record_refuse(record, "the scale in '%.40s' is not a finite number above 0", text);
	*unit = rest ? rest + strspn(rest, " ") : NULL;
	return scale;
}

struct terms {
	char text[512];
	size_t length;
};

static void add_term(struct terms *terms, const char *name, uint64_t value, bool hexadecimal)
{
	if (value || !terms->length)
		terms->length += (size_t)sprintf(terms->text + terms->length,
						 hexadecimal ? "%s%s=0x%" PRIx64 : "%s%s=%" PRIu64,
						 terms->length ? "," : "", name, value);
}

/* What says which event it is. */
struct code {
	uint64_t event, umask, counters;
};

static uint64_t read_counters(struct record *record, const char *list)
{
	uint64_t counters = 0;
	for (char *end; isdigit((unsigned char)*list); list = end + strspn(end, ", ")) {
		unsigned long counter = strtoul(list, &end, 10);
		if (counter >= 64)
			record_refuse(record, "there is no counter %.20s", list);
		counters |= 1ULL << counter % 64;
	}
	return counters;
}

/*
 * Intel's fixed counter N has the code 0 and the mask N + 1, except in old files, which also count
 * these counters from 1. Where the kernel knows it by a real code, it can use a general one too.
 */
static void fix_code(const char *name, struct code *code)
{
	static const struct {
		char name[28];
		uint8_t counter;
	} old[] = {
		{ "INST_RETIRED.ANY", 0 },
		{ "CPU_CLK_UNHALTED.THREAD", 1 },
		{ "CPU_CLK_UNHALTED.THREAD_ANY", 1 },
		{ "CPU_CLK_UNHALTED.CORE", 1 },
		{ "CPU_CLK_UNHALTED.REF", 2 },
	};
	static const uint16_t real_codes[] = { 0xc0, 0x3c, 0, 0, 0x73, 0x19c, 0x2c2 };
	uint64_t counter = code->event ? UINT64_MAX : code->umask - 1;
	for (size_t i = 0; i < COUNT_OF(old); i++)
		counter = text_equal_any_case(name, old[i].name) ? old[i].counter : counter;
	if (counter >= FIRST_FIXED_COUNTER)
		return;
	/* INST_RETIRED.PREC_DIST is the first counter's own way to count instructions. */
	bool own_way = counter == 0 && !text_equal_any_case(name, old[0].name);
	unsigned real = counter < COUNT_OF(real_codes) && !own_way ? real_codes[counter] : 0;
	*code = real ? (struct code){ real & 0xff, real >> 8 }
		     : (struct code){ 0, counter + 1, 1ULL << (FIRST_FIXED_COUNTER + counter) };
}

static struct code read_code(struct record *record, bool uncore)
{
	const char *counter = record_peek(record, "Counter") ?: "";
	struct code code = { record_number(record, "EventCode"), record_number(record, "UMask"),
			     read_counters(record, counter) };
	code.event |= record_number(record, "ExtSel") << 8;
	/* Where there are port and class masks, the extension only repeats them. */
	if (!record_number(record, "PortMask") && !record_number(record, "FCMask"))
		code.umask |= record_number(record, "UMaskExt") << 8;
	if (uncore && text_equal_any_case(counter, "fixed"))
		return (struct code){ UNCORE_FIXED_EVENT, 0, 1ULL << FIRST_FIXED_COUNTER };
	/* Linux 6.10 and older say nothing of counters. */
	bool unsaid = !*counter && !code.event && !record->standard &&
		      record_peek(record, "SampleAfterValue");
	if (!uncore &&
	    (text_after(counter, "fixed") || code.counters >> FIRST_FIXED_COUNTER || unsaid))
		fix_code(record->name, &code);
	return code;
}

static void add_fields(struct record *record, bool uncore, struct terms *terms)
{
	static const struct {
		char key[12], term[12];
		bool hexadecimal;
	} fields[] = {
		{ "Invert", "inv" },
		{ "EdgeDetect", "edge" },
		{ "AnyThread", "any" },
		{ "Equal", "eq" },
		{ "PortMask", "ch_mask", true },
		{ "FCMask", "fc_mask", true },
		{ "NodeType", "type", true },
		{ "RdWrMask", "rdwrmask", true },
		{ "EnAllCores", "enallcores" },
		{ "EnAllSlices", "enallslices" },
		{ "SliceId", "sliceid", true },
		{ "ThreadMask", "threadmask", true },
	};
	add_term(terms, uncore ? "thresh" : "cmask", record_number(record, "CounterMask"), false);
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		add_term(terms, fields[i].term, record_number(record, fields[i].key),
			 fields[i].hexadecimal);
}

static const char *term_of_msr(uint64_t msr)
{
	if (msr >= MSR_OFFMODULE_0 && msr <= MSR_OFFMODULE_3)
		return "offmodule_rsp";
	return msr == MSR_OFFCORE_0 || msr == MSR_OFFCORE_1 ? "offcore_rsp"
	       : msr == MSR_LOAD_LATENCY		    ? "ldlat"
	       : msr == MSR_FRONTEND			    ? "frontend"
							    : NULL;
}

/* Linux has terms here. intel/perfmon names registers, and gives a value for one of them. */
static const char *read_filter(struct record *record, struct terms *terms)
{
	const char *filter = record_peek(record, "Filter") ?: "";
	if (text_equal(filter, "Filter1"))
		add_term(terms, "config1", record_number(record, "FILTER_VALUE") << 32, true);
	if (!strchr(filter, '='))
		return "";
	for (const char *at = filter; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_=,", *at))
			record_refuse(record, "its Filter, '%.60s', is no list of terms", filter);
	return filter;
}

/* NULL if the event is left out. */
static const char *read_terms(struct record *record, bool uncore, struct vendor_event *event)
{
	struct terms terms = { 0 };
	struct code code = read_code(record, uncore);
	uint64_t msr = record_number(record, "MSRIndex");
	if (text_equal(record_peek(record, "CounterType"), "FREERUN")) {
		record_leave_out(record, "a free-running counter");
		return NULL;
	}
	if (msr && !term_of_msr(msr)) {
		record_leave_out(record, record_printf(record, "needs MSR %#" PRIx64, msr));
		return NULL;
	}
	if (record_peek(record, "ConfigCode"))
		add_term(&terms, "config", record_number(record, "ConfigCode"), true);
	else if (record_peek(record, "EventidCode"))
		add_term(&terms, "eventid", record_number(record, "EventidCode"), true);
	else
		add_term(&terms, "event", code.event, true);
	add_term(&terms, "umask", code.umask, true);
	add_fields(record, uncore, &terms);
	if (msr)
		add_term(&terms, term_of_msr(msr), record_number(record, "MSRValue"), true);
	const char *filter = read_filter(record, &terms);

	event->counters = code.counters;
	/* The Linux tree drops TakenAlone. Most events that have it use one of these registers. */
	event->taken_alone = record_peek(record, "TakenAlone")
				     ? record_number(record, "TakenAlone") != 0
				     : msr == MSR_LOAD_LATENCY || msr == MSR_FRONTEND;
	return record_printf(record, "%s%s%s", terms.text, *filter ? "," : "", filter);
}

static bool has_code(struct record *record)
{
	static const char keys[][20] = { "EventCode", "UMask", "ConfigCode",	  "EventidCode",
					 "Counter",   "Unit",  "SampleAfterValue" };
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (record_peek(record, keys[i]))
			return true;
	return false;
}

void read_event(struct record *record, const char *core, const char *topic, struct collected *table)
{
	struct vendor_event event = {
		.name = record_text(record, "EventName") ?: "",
		.pmu = pmu_of_unit(record, record_peek(record, "Unit")) ?: core,
		.brief = record_text(record, "BriefDescription"),
		.description = record_text(record, "PublicDescription"),
		.topic = topic,
		.compatible = record_text(record, "Compat"),
		.deprecated = record_number(record, "Deprecated"),
		.precise = record_number(record, "PEBS") || record_number(record, "Precise"),
		.retire_latency = read_latency(record, "RetirementLatencyMean"),
	};
	bool uncore = text_after(event.pmu ?: "", "uncore_");
	event.per_package = uncore || record_number(record, "PerPkg");
	if (!text_equal(record_peek(record, "Errata"), "0"))
		event.errata = record_text(record, "Errata");
	if (!event.brief)
		event.brief = TAKE(event.description);
	if (text_equal(event.brief, event.description))
		event.description = NULL;
	event.scale = read_scale(record, &event.unit);
	if (!has_code(record))
		record_refuse(record, "it has no EventCode");
	if ((event.terms = read_terms(record, uncore, &event)))
		record_add_event(record, table, &event);
}
