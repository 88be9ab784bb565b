/* Targets for recordings, and for the lists of symbols that go with them. */
#include "binary/jit/outline.h"
#include "binary/symbols/listings.h"
#include "fuzz.h"
#include "sample/hotspots/briefs.h"
#include "sample/samples/load.h"

/* Paths in a recording are looked for in the scratch folder alone. */
static const struct module_search search = { "in", "in/kallsyms" };

static struct tally_error *place_branches(void *listener, struct sample_sums *sums,
					  const struct sample *sample, uint32_t stack)
{
	(void)listener;
	uint32_t place;
	EXPECT(stack < sums->stacks.count);
	fuzz_touch(sample_sums_mapped_path(sums, sample, sample->address));
	for (size_t i = 0; i < sample->branch_count; i++)
		TRY(sample_sums_place(sums, sample, sample->branches[i].from, &place));
	return NULL;
}

struct tally_error *fuzz_perfdata(struct input_bytes input)
{
	/* The last byte chooses, so that any recording is a seed. */
	unsigned choice = input.size ? (unsigned char)input.text[input.size - 1] : 0;
	struct sample_sums_request request = {
		search,
		.stacks = !(choice & 1),
		.cpus = choice & 2,
		.whole_functions = choice & 4,
		.mixed_threads = choice & 8,
		.on_sample = choice & 16 ? NULL : place_branches,
	};
	AUTO(sample_sums_free) struct sample_sums sums = { 0 };
	TRY(sample_sums_load(&sums, fuzz_file("perf.data", input), &request));
	VEC_EACH(event, &sums.recording.events) {
		uint32_t index = (uint32_t)(event - sums.recording.events.items);
		uint64_t samples = 0;
		VEC_EACH(bucket, &sums.buckets)
			samples += bucket->event == index ? bucket->samples : 0;
		EXPECT(samples == sums.totals[index].samples);
		fuzz_touch(event->name);
	}
	VEC_EACH(bucket, &sums.buckets)
		EXPECT(bucket->stack < sums.stacks.count && bucket->thread < sums.threads.count);
	AUTO(briefs_free) struct briefs briefs = { 0 };
	VEC_EACH(thread, &sums.threads) {
		fuzz_touch(thread->name);
		TRY(briefs_add(&briefs, thread->command));
		if (thread->command)
			fuzz_touch(briefs_text(&briefs, &sums.arena, thread->command));
	}
	for (uint32_t i = 0; i < sums.functions.count; i++)
		fuzz_touch(function_name(&sums.functions.items[i]));
	return NULL;
}

static struct tally_error *look_up(const char *path, bool kernel, uint64_t base)
{
	static const struct recording recording;
	struct module *module;
	TRY(module_open(&(struct wanted){ search, &recording, path, .kernel = kernel, .start = base,
					  .offset = base },
			&module));
	struct tally_error *error = NULL;
	for (uint64_t at = base; at < base + 0x800 && !error; at += 0x80) {
		const struct symbol *symbol;
		error = module_symbol(module, module_locate(module, at, base, base), &symbol);
		if (!error && symbol)
			fuzz_touch(module_symbol_name(module, symbol));
	}
	module_free(module);
	return error;
}

/* A JIT's map, its dump, and the sources that they name. */
struct tally_error *fuzz_jit(struct input_bytes input)
{
	fuzz_folder("tmp/perf-1.map", input);
	fuzz_file("in/jit-1.dump", input);
	AUTO(arena_free) struct arena arena = { 0 };
	struct module *module;
	TRY(module_open(&(struct wanted){ search, .path = "/tmp/perf-1.map",
					  .jitdump = "/jit-1.dump", .jitdump_time = 1 },
			&module));
	struct tally_error *error = NULL;
	for (uint64_t at = 0x1000; at < 0x1800 && !error; at += 0x40) {
		source_frame_vec frames = { 0 };
		bool lasting;
		error = module_source(module, module_locate_jit(module, at, at, &lasting), &arena,
				      &frames);
		VEC_EACH(frame, &frames) {
			fuzz_touch(frame->function);
			fuzz_touch(frame->file);
		}
		error = error
				?: module_calls(module, module_locate_jit(module, at, at, &lasting),
						&arena, &(named_call_vec){ 0 });
	}
	module_free(module);
	if (error)
		return error;
	/* Only a dump's lines would lead there, and that cannot come with a source. */
	outline_prepare(input.text, JIT_JAVASCRIPT);
	outline_javascript_end(input.text, (struct jit_position){ NULL, 1, 1 });
	return NULL;
}

/* As a JIT's perf-PID.map and as kallsyms, with the demangling of their names. */
struct tally_error *fuzz_names(struct input_bytes input)
{
	fuzz_folder("tmp/perf-1.map", input);
	fuzz_file(search.kallsyms, input);
	TRY(look_up("/tmp/perf-1.map", false, 0x1000));
	TRY(look_up("[driver]", true, 0xffffffffc0000000));
	return look_up(KERNEL_NAME "_text", true, 0xffffffff81000000);
}
