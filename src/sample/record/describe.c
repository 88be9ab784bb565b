#include "sample/record/describe.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/memstream.h"
#include "binary/perfdata/format.h"
#include "host/files.h"
#include "host/machine/cpu.h"
#include "sample/unwinding/unwinder.h"

struct tally_error *describe_feature(struct preface *preface, struct arena *arena, unsigned number,
				     const void *bytes, size_t size)
{
	char *kept = arena_array(arena, size + 1, 1);
	TRY_ALLOC(kept && VEC_PUSH(arena, &preface->features,
				   (struct written_feature){ number, kept, size }));
	memcpy(kept, bytes, size);
	return NULL;
}

/* It is no event of the kernel's. Its samples are as wall.c writes them. */
static struct written_event wall_event(enum wall_part part, const struct perf_event_attr *tracker)
{
	return (struct written_event){
		{ .type = PERF_TYPE_SOFTWARE,
		  .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		  .config1 = part + 1,
		  .sample_period = 1,
		  .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				 PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		  .read_format = PERF_FORMAT_ID,
		  .sample_id_all = 1,
		  .use_clockid = 1,
		  .clockid = tracker->clockid },
		wall_part_name(part),
	};
}

/* The trackers and both rates pass for the first event, or for one: readers need not know. */
static struct tally_error *describe_events(struct preface *preface, struct arena *arena,
					   const struct taps *taps)
{
	const struct perf_event_attr *tracker = &taps->sources->tracker;
	const struct target *target = &taps->request->target;
	VEC_EACH(source, &taps->sources->all) {
		struct written_event event = { source->attr, source->name };
		unwinder_describe(&event.attr);
		event.attr.read_format = PERF_FORMAT_ID;
		event.attr.inherit = target->kind != TARGET_CPUS && !target->no_inherit;
		if (!source->written) {
			event.attr.mmap = event.attr.mmap2 = event.attr.task = 1;
			event.attr.comm = event.attr.comm_exec = 1;
			event.attr.mmap_data = tracker->mmap_data;
			event.attr.build_id = tracker->build_id;
		}
		TRY_ALLOC(source->written == SIZE_MAX || VEC_PUSH(arena, &preface->events, event));
	}
	VEC_EACH(tap, &taps->all) {
		size_t written = tap->source ? tap->source->written : 0;
		TRY_ALLOC(written >= preface->events.count ||
			  VEC_PUSH(arena, &preface->events.items[written].ids, tap->id));
	}
	for (enum wall_part part = 0; taps->request->sampling.wall && part < WALL_PARTS; part++)
		TRY_ALLOC((part == WALL_PART_WAKING && !taps->sources->sees_wakings) ||
			  VEC_PUSH(arena, &preface->events, wall_event(part, tracker)));
	/* An event that is on none of the CPUs needs an id all the same, to be given its name. */
	uint64_t unused = UINT64_MAX;
	VEC_EACH(event, &preface->events)
		TRY_ALLOC(event->ids.count || VEC_PUSH(arena, &event->ids, unused--));
	return NULL;
}

/* perf has x86's numbers in decimal, between commas. */
static const char *cpu_id_as_perf(struct arena *arena, const char *id)
{
	const char *dash = strchr(id, '-');
	if (!dash)
		return *id ? arena_copy(arena, id) : NULL;
	char *rest;
	unsigned long family = strtoul(dash + 1, &rest, 10),
		      model = strtoul(rest + !!*rest, &rest, 16),
		      stepping = strtoul(rest + !!*rest, NULL, 16);
	return arena_printf(arena, "%.*s,%lu,%lu,%lu", (int)(dash - id), id, family, model,
			    stepping);
}

static struct tally_error *describe_machine(struct preface *preface, struct arena *arena,
					    struct machine *machine)
{
	const struct cpus *online = machine_online(machine);
	struct cpu_model model = cpu_model_read(&machine->misread);
	struct cpu_id id = cpu_identify(&machine->misread, cpus_next(online, 0));
	struct utsname *system;
	TRY(machine_check(machine, NULL));
	TRY_ALLOC(ARENA_NEW(arena, system, 1));
	uname(system);
	preface->architecture = system->machine;
	preface->host = system->nodename;
	preface->kernel_release = system->release;
	preface->cpu_name = *model.name ? arena_copy(arena, model.name) : NULL;
	preface->cpu_id = cpu_id_as_perf(arena, id.text);

	uint32_t cpus[2] = { 0, (uint32_t)cpus_count(online) };
	CPU_EACH(cpu, online)
		cpus[0] = (uint32_t)cpu + 1;
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() >> 10;
	TRY(describe_feature(preface, arena, FEATURE_NRCPUS, cpus, sizeof(cpus)));
	return describe_feature(preface, arena, FEATURE_TOTAL_MEM, &memory, sizeof(memory));
}

/* Only those that were sampled: a server has hundreds. */
static struct tally_error *put_pmus(FILE *out, const struct sources *sources)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	VEC(const struct pmu *) pmus = { 0 };
	VEC_EACH(source, &sources->all)
		if (source->pmu && !source->pmu->assumed && !VEC_HAS(&pmus, source->pmu))
			TRY_ALLOC(VEC_PUSH(&scratch, &pmus, source->pmu));
	PUT(out, (uint32_t)pmus.count + 2);
	PUT(out, (uint32_t)PERF_TYPE_SOFTWARE);
	put_text(out, "software");
	PUT(out, (uint32_t)PERF_TYPE_TRACEPOINT);
	put_text(out, "tracepoint");
	VEC_EACH(pmu, &pmus) {
		PUT(out, (*pmu)->type);
		put_text(out, (*pmu)->name);
	}
	return NULL;
}

static struct tally_error *put_trace_file(FILE *out, int tracefs, const char *name)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	size_t length;
	const char *text = host_read_all_at(&scratch, &length, tracefs, "events/%s", name);
	if (!text)
		return error_system(errno, "cannot read events/%.200s in tracefs", name);
	PUT(out, (uint64_t)length);
	put_padded(out, text, length, 0);
	return NULL;
}

static struct tally_error *put_tracepoint(FILE *out, int tracefs, const char *name)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	size_t length = strcspn(name, ":");
	if (!name[length])
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "a recording needs the name of the tracepoint '%.200s'", name),
			"write it as in sched:sched_switch");
	const char *event = name + length + 1,
		   *path = arena_printf(&scratch, "%.*s/%.*s/format", (int)length, name,
					(int)strcspn(event, ":"), event);
	TRY_ALLOC(path);
	put_padded(out, name, length, length + 1);
	PUT(out, (uint32_t)1);
	return put_trace_file(out, tracefs, path);
}

/* The start of a trace.dat file, version 6, with each tracepoint as a system of its own. */
static struct tally_error *put_tracing(FILE *out, const struct sources *sources)
{
	static const char start[] = "\027\010\104tracing0.6";
	static const char *const headers[] = { "header_page", "header_event" };
	AUTO_CLOSE int tracefs = host_tracefs();
	put_padded(out, start, sizeof(start), 0);
	PUT(out, (uint8_t)(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
	PUT(out, (uint8_t)sizeof(long));
	PUT(out, (uint32_t)getpagesize());
	for (size_t i = 0; i < COUNT_OF(headers); i++) {
		put_padded(out, headers[i], strlen(headers[i]) + 1, 0);
		TRY(put_trace_file(out, tracefs, headers[i]));
	}
	uint32_t count = 0;
	VEC_EACH(source, &sources->all)
		count += source->attr.type == PERF_TYPE_TRACEPOINT;
	PUT(out, (uint32_t)0); /* of ftrace's own events */
	PUT(out, count);
	VEC_EACH(source, &sources->all)
		if (source->attr.type == PERF_TYPE_TRACEPOINT)
			TRY(put_tracepoint(out, tracefs, source->name));
	/* The sizes of kallsyms, of printk's formats and of saved command names. */
	put_padded(out, NULL, 0, 2 * sizeof(uint32_t) + sizeof(uint64_t));
	return NULL;
}

static struct tally_error *gather(struct preface *preface, struct arena *arena, unsigned number,
				  struct tally_error *(*put)(FILE *, const struct sources *),
				  const struct sources *sources)
{
	AUTO(memstream_free) struct memstream memory = { 0 };
	TRY_ALLOC(memstream_open(&memory));
	TRY(put(memory.stream, sources));
	TRY_ALLOC(memstream_text(&memory));
	return describe_feature(preface, arena, number, memory.bytes, memory.size);
}

struct tally_error *describe_recording(struct preface *preface, struct arena *arena,
				       const struct taps *taps)
{
	const struct record_request *request = taps->request;
	TRY(describe_events(preface, arena, taps));
	TRY(describe_machine(preface, arena, request->machine));
	for (char *const *word = request->command_line; word && *word; word++)
		TRY_ALLOC(VEC_PUSH(arena, &preface->command_line, *word));
	if (request->sampling.branches)
		TRY(describe_feature(preface, arena, FEATURE_BRANCH_STACK, "", 0));
	TRY(gather(preface, arena, FEATURE_PMU_MAPPINGS, put_pmus, taps->sources));
	VEC_EACH(event, &preface->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			return gather(preface, arena, FEATURE_TRACING_DATA, put_tracing,
				      taps->sources);
	return NULL;
}
