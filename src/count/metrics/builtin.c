#include "count/metrics/builtin.h"

struct builder {
	struct arena *arena;
	const struct core_traits *core;
	metric_vec *metrics;
	bool out_of_memory;
	const struct reason *approximation; /* of the nodes that are added next */
};

static const char *brief_of(const char *name)
{
	static const struct {
		char name[28], brief[80];
	} briefs[] = {
		{ "frontend_bound", "Slots left empty because no instruction had been decoded" },
		{ "bad_speculation",
		  "Slots spent on work that was thrown away, and on recovering" },
		{ "backend_bound",
		  "Slots left empty because data or execution units were lacking" },
		{ "backend_or_speculation",
		  "Slots lost to the back end, or to work that was thrown away" },
		{ "retiring", "Slots that did work which was kept" },
		{ "smt_contention", "Slots that went to the core's other thread" },
		{ "fetch_latency", "Slots of cycles in which the front end delivered nothing" },
		{ "fetch_bandwidth",
		  "Slots of cycles in which the front end delivered too little" },
		{ "branch_mispredicts", "Slots lost to branches that were predicted wrongly" },
		{ "machine_clears", "Slots lost to restarts of the pipeline for other reasons" },
		{ "memory_bound", "Slots lost waiting for data" },
		{ "core_bound", "Slots lost waiting for results or for execution units" },
		{ "core_or_cache_bound", "Back-end slots lost with no last-level miss under way" },
		{ "heavy_operations", "Slots that retired parts of complex instructions" },
		{ "light_operations", "Slots that retired simple instructions" },
		{ "frontend_stall_cycles", "Cycles that issued nothing for want of instructions" },
		{ "backend_stall_cycles", "Cycles that issued nothing for want of data or units" },
		{ "unstalled_cycles", "Cycles that issued something, whether or not it was kept" },
		{ "memory_stall_cycles", "Back-end stalls with a last-level miss under way" },
		{ "load_queue_stall_cycles", "Back-end stalls with too many loads under way" },
		{ "store_queue_stall_cycles", "Back-end stalls with too many stores under way" },
		{ "retire_queue_stall_cycles", "Back-end stalls with too much waiting to retire" },
		{ "execution_stall_cycles", "Back-end stalls for want of registers or schedulers" },
		{ "other_stall_cycles", "Back-end stalls with no last-level miss under way" },
	};
	for (size_t i = 0; i < COUNT_OF(briefs); i++)
		if (text_equal(name, briefs[i].name))
			return briefs[i].brief;
	return NULL;
}

PRINTF_LIKE(2, 3) static const char *text(struct builder *builder, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *made = arena_vprintf(builder->arena, format, arguments);
	va_end(arguments);
	builder->out_of_memory |= !made;
	return made ?: "";
}

static void add_sampled(struct builder *builder, const char *parent, const char *name,
			const char *formula, const char *sample_event)
{
	struct metric *metric;
	if (!ARENA_NEW(builder->arena, metric, 1) ||
	    !VEC_PUSH(builder->arena, builder->metrics, metric)) {
		builder->out_of_memory = true;
		return;
	}
	*metric = (struct metric){
		.name = name,
		.pmu = builder->core->one_of_several ? text(builder, "%s", builder->core->pmu)
						     : NULL,
		.formula = formula,
		.groups = parent ? text(builder, BUILTIN_GROUP ";TopdownL2;%s_group", parent)
				 : BUILTIN_GROUP ";TopdownL1",
		.brief = brief_of(name),
		.unit = "%",
		.scale = 100,
		.level = parent ? 2 : 1,
		.parent = parent,
		.sample_events = sample_event,
		.approximation = builder->approximation,
	};
}

static void add(struct builder *builder, const char *parent, const char *name, const char *formula)
{
	add_sampled(builder, parent, name, formula, NULL);
}

/* Two children: one that is measured, and the rest of @parent. */
static void split(struct builder *builder, const char *parent, const char *name,
		  const char *formula, const char *rest)
{
	add(builder, parent, name, formula);
	add(builder, parent, rest, text(builder, "%s - %s", parent, name));
}

static bool has(const struct builder *builder, const char *event)
{
	return texts_find_any_case(builder->core->events, event);
}

static const char *raw(struct builder *builder, unsigned event, unsigned umask, unsigned cmask)
{
	return text(builder, "%s@event\\=%#x%s%s@", builder->core->pmu, event,
		    umask ? text(builder, "\\,umask\\=%#x", umask) : "",
		    cmask ? text(builder, "\\,cmask\\=%u", cmask) : "");
}

/* From Ice Lake and Tremont on, the hardware sorts every slot into one of four. */
#define SHARE_OF(event)                                                                            \
	"topdown\\-" event " / (topdown\\-fe\\-bound + topdown\\-bad\\-spec + "                    \
	"topdown\\-be\\-bound + topdown\\-retiring)"

static void add_intel_sorted(struct builder *builder)
{
	add(builder, NULL, "frontend_bound", SHARE_OF("fe\\-bound"));
	add(builder, NULL, "bad_speculation", SHARE_OF("bad\\-spec"));
	add(builder, NULL, "backend_bound", SHARE_OF("be\\-bound"));
	add(builder, NULL, "retiring", SHARE_OF("retiring"));
	if (!has(builder, "topdown-mem-bound"))
		return;
	split(builder, "frontend_bound", "fetch_latency", SHARE_OF("fetch\\-lat"),
	      "fetch_bandwidth");
	split(builder, "bad_speculation", "branch_mispredicts", SHARE_OF("br\\-mispredict"),
	      "machine_clears");
	split(builder, "backend_bound", "memory_bound", SHARE_OF("mem\\-bound"), "core_bound");
	split(builder, "retiring", "heavy_operations", SHARE_OF("heavy\\-ops"), "light_operations");
}

/* A guest has no such register, but these four events, which later became architectural. */
static void add_intel_general(struct builder *builder)
{
	const char *slots = raw(builder, 0xa4, 0x01, 0);
	add(builder, NULL, "frontend_bound",
	    text(builder, "%s / %s", raw(builder, 0x9c, 0x01, 0), slots));
	add(builder, NULL, "bad_speculation",
	    "max(1 - frontend_bound - backend_bound - retiring, 0)");
	add(builder, NULL, "backend_bound",
	    text(builder, "%s / %s", raw(builder, 0xa4, 0x02, 0), slots));
	add(builder, NULL, "retiring",
	    text(builder, "%s / %s", raw(builder, 0xc2, 0x02, 0), slots));
}

static const char *by_scope(struct builder *builder, const char *for_thread, const char *for_core)
{
	return text(builder, "(%s if #smt_on & #core_wide < 1 else %s)", for_thread, for_core);
}

/*
 * The kernel's scales turn cycles into slots. With SMT, its events for the total and for recovery
 * count for both threads, and are right only when summed over both. One thread has the four slots
 * of a cycle while it is alone, and two otherwise.
 */
static void add_intel_counted(struct builder *builder)
{
	const char *slots = by_scope(builder,
				     text(builder, "2 * cycles * (1 + %s / %s)",
					  raw(builder, 0x3c, 2, 0), raw(builder, 0x3c, 1, 0)),
				     "topdown\\-total\\-slots");
	const char *recovery = by_scope(
		builder,
		text(builder, "4 * %s", raw(builder, 0x0d, builder->core->like_skylake ? 1 : 3, 1)),
		"topdown\\-recovery\\-bubbles");
	const char *front = text(builder, "topdown\\-fetch\\-bubbles / %s", slots),
		   *retired = text(builder, "topdown\\-slots\\-retired / %s", slots);
	add(builder, NULL, "frontend_bound", front);
	/* Silvermont cannot tell what was thrown away from what had to wait. */
	if (has(builder, "topdown-recovery-bubbles")) {
		add(builder, NULL, "bad_speculation",
		    text(builder,
			 "(topdown\\-slots\\-issued - topdown\\-slots\\-retired + %s) / %s",
			 recovery, slots));
		add(builder, NULL, "backend_bound",
		    "1 - frontend_bound - bad_speculation - retiring");
	} else {
		add(builder, NULL, "backend_or_speculation", "1 - frontend_bound - retiring");
	}
	add(builder, NULL, "retiring", retired);
}

/* @width is the slots of a cycle: 6 on Zen 4, and 8 on Zen 5. */
static void add_zen(struct builder *builder, unsigned width)
{
	const char *slots = text(builder, "(%u * %s)", width, raw(builder, 0x76, 0, 0)),
		   *dispatched = raw(builder, 0xaa, 0x07, 0), *retired = raw(builder, 0xc1, 0, 0),
		   *mispredicts = raw(builder, 0xc3, 0, 0),
		   *restarts = width == 6 ? raw(builder, 0x96, 0, 0) : raw(builder, 0x9f, 1, 0);
	add(builder, NULL, "frontend_bound",
	    text(builder, "%s / %s", raw(builder, 0x1a0, 0x01, 0), slots));
	add(builder, NULL, "bad_speculation",
	    text(builder, "(%s - %s) / %s", dispatched, retired, slots));
	add(builder, NULL, "backend_bound",
	    text(builder, "%s / %s", raw(builder, 0x1a0, 0x1e, 0), slots));
	add(builder, NULL, "smt_contention",
	    text(builder, "%s / %s", raw(builder, 0x1a0, 0x60, 0), slots));
	add(builder, NULL, "retiring", text(builder, "%s / %s", retired, slots));
	split(builder, "frontend_bound", "fetch_latency",
	      text(builder, "%u * %s / %s", width, raw(builder, 0x1a0, 0x01, width), slots),
	      "fetch_bandwidth");
	split(builder, "bad_speculation", "branch_mispredicts",
	      text(builder, "bad_speculation * d_ratio(%s, %s + %s)", mispredicts, mispredicts,
		   restarts),
	      "machine_clears");
	split(builder, "backend_bound", "memory_bound",
	      text(builder, "backend_bound * d_ratio(%s, %s)", raw(builder, 0xd6, 0xa2, 0),
		   raw(builder, 0xd6, 0x02, 0)),
	      "core_bound");
	split(builder, "retiring", "heavy_operations",
	      text(builder, "%s / %s", raw(builder, 0x1c2, 0, 0), slots), "light_operations");
}

/*
 * Zen 2 and Zen 3 count no slots: only the cycles in which dispatch has no operation, and those in
 * which it lacks a token for some queue. One cycle may lack several.
 */
static void add_zen_cycles(struct builder *builder)
{
	static const struct reason overlap = {
		"this CPU counts stalls by cause, and a cycle that has several causes may count "
		"more than once",
	};
	const char *cycles = raw(builder, 0x76, 0, 0), *loads = raw(builder, 0xae, 0x02, 0),
		   *stores = raw(builder, 0xae, 0x04, 0), *retirement = raw(builder, 0xaf, 0x20, 0),
		   *execution = text(builder, "(%s + %s)", raw(builder, 0xae, 0xf9, 0),
				     raw(builder, 0xaf, 0x1f, 0));
	add_sampled(builder, NULL, "frontend_stall_cycles",
		    text(builder, "%s / %s", raw(builder, 0xa9, 0, 0), cycles), "r00a9");
	builder->approximation = &overlap;
	add_sampled(builder, NULL, "backend_stall_cycles",
		    text(builder, "min((%s + %s) / %s, 1 - frontend_stall_cycles)",
			 raw(builder, 0xae, 0xff, 0), raw(builder, 0xaf, 0x3f, 0), cycles),
		    "rffae");
	add(builder, NULL, "unstalled_cycles", "1 - frontend_stall_cycles - backend_stall_cycles");
	const char *parts[][3] = {
		{ "load_queue_stall_cycles", loads, "r02ae" },
		{ "store_queue_stall_cycles", stores, "r04ae" },
		{ "retire_queue_stall_cycles", retirement, "r20af" },
		{ "execution_stall_cycles", execution, "rf9ae" },
	};
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		add_sampled(builder, "backend_stall_cycles", parts[i][0],
			    text(builder, "backend_stall_cycles * d_ratio(%s, %s + %s + %s + %s)",
				 parts[i][1], loads, stores, retirement, execution),
			    parts[i][2]);
}

static void add_arm_slots(struct builder *builder)
{
	/* Neoverse N2 before r0p3 counts one empty front-end slot too many in each cycle. */
	uint32_t midr = builder->core->midr;
	const char *excess = midr >= 0x410fd490 && midr <= 0x410fd492 ? " - cpu_cycles" : "";
	const char *slots = text(builder, "(%u * cpu_cycles)", builder->core->slots),
		   *used = text(builder, "(1 - (stall_slot%s) / %s)", excess, slots);
	add(builder, NULL, "frontend_bound",
	    text(builder, "(stall_slot_frontend%s) / %s", excess, slots));
	add(builder, NULL, "bad_speculation",
	    text(builder, "(1 - op_retired / op_spec) * %s", used));
	add(builder, NULL, "backend_bound", text(builder, "stall_slot_backend / %s", slots));
	add(builder, NULL, "retiring", text(builder, "op_retired / op_spec * %s", used));
	if (has(builder, "stall_backend_mem") && has(builder, "stall_backend"))
		split(builder, "backend_bound", "memory_bound",
		      "backend_bound * d_ratio(stall_backend_mem, stall_backend)",
		      "core_or_cache_bound");
}

/* Whole cycles say nothing of speculation, or of slots left empty in a cycle that used some. */
static void add_arm_cycles(struct builder *builder)
{
	add(builder, NULL, "frontend_stall_cycles", "stall_frontend / cpu_cycles");
	add(builder, NULL, "backend_stall_cycles", "stall_backend / cpu_cycles");
	add(builder, NULL, "unstalled_cycles", "1 - frontend_stall_cycles - backend_stall_cycles");
	if (has(builder, "stall_backend_mem"))
		split(builder, "backend_stall_cycles", "memory_stall_cycles",
		      "stall_backend_mem / cpu_cycles", "other_stall_cycles");
}

struct tally_error *builtin_metrics(struct arena *arena, const struct core_traits *core,
				    metric_vec *metrics)
{
	struct builder all = { arena, core, metrics }, *builder = &all;
	unsigned zen = cpu_zen_generation(&core->model);
	if (has(builder, "topdown-retiring"))
		add_intel_sorted(builder);
	else if (has(builder, "topdown-total-slots"))
		add_intel_counted(builder);
	else if (core->icelake_or_later)
		add_intel_general(builder);
	else if (zen == 2 || zen == 3)
		add_zen_cycles(builder);
	else if (zen == 4 || zen == 5)
		add_zen(builder, zen == 4 ? 6 : 8);
	else if (core->slots && has(builder, "stall_slot") && has(builder, "stall_slot_frontend") &&
		 has(builder, "stall_slot_backend") && has(builder, "op_spec") &&
		 has(builder, "op_retired"))
		add_arm_slots(builder);
	else if (has(builder, "stall_frontend") && has(builder, "stall_backend"))
		add_arm_cycles(builder);
	TRY_ALLOC(!builder->out_of_memory);
	return NULL;
}

struct core_traits core_traits_of(struct machine *machine, struct pmu *pmu)
{
	machine_describe_pmu(machine, pmu);
	struct core_traits core = { pmu->name, machine->cores.count > 1, &pmu->aliases };
	char line[32];
	int64_t slots;
	if (pmu_is_arm_core(pmu)) {
		core.midr = cpu_midr(pmu->misread, cpus_next(&pmu->cpus, 0));
		if (host_read_number(pmu->misread, &slots, PMU_FOLDER "/%s/caps/slots", pmu->name))
			core.slots = (unsigned)slots;
	} else {
		core.model = cpu_model_read(pmu->misread);
		core.icelake_or_later = pmu_is_icelake_or_later(pmu);
		core.like_skylake = host_read(pmu->misread, line, sizeof(line),
					      PMU_FOLDER "/%s/caps/pmu_name", pmu->name) &&
				    text_equal(line, "skylake");
	}
	return core;
}

bool metric_is_builtin(const struct metric *metric)
{
	return metric->groups && text_after(metric->groups, BUILTIN_GROUP ";");
}
