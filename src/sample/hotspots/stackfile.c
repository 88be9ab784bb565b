#include "sample/hotspots/stackfile.h"

#include <inttypes.h>

#include "base/dictionary.h"
#include "base/text.h"
#include "report/escape.h"
#include "sample/hotspots/tail_calls.h"

/* A line of a function, or of one that is inlined in it. Compared as bytes. */
struct written_frame {
	struct module *module;
	const struct symbol *symbol; /* or NULL */
	const char *inlined, *file;
	uint32_t line, at_head;
};

struct written_call {
	uint32_t frame, caller;
};

struct frame_span {
	uint32_t first, count; /* in .place_frames, from the outermost in */
};

struct stackfile {
	const struct sample_sums *sums;
	FILE *out;
	struct arena arena;
	struct dictionary texts, frames;
	struct lookup module_numbers, call_numbers, gap_numbers;
	VEC(struct module *) modules;
	VEC(struct written_call) calls;
	VEC(uint32_t) place_frames;
	VEC(struct frame_span) gaps; /* between a place and a function: the frames of tail calls */
	struct frame_span *of_place;
	uint32_t *of_stack; /* its innermost call */
};

static void stackfile_free(struct stackfile *file)
{
	dictionary_free(&file->texts);
	dictionary_free(&file->frames);
	lookup_free(&file->module_numbers);
	lookup_free(&file->call_numbers);
	lookup_free(&file->gap_numbers);
	free(file->calls.items);
	arena_free(&file->arena);
}

static void write_text(const char *key, const char *text, FILE *out)
{
	if (text)
		fprintf(out, ",\"%s\":", key);
	escape_between("\"", text, "\"", ESCAPE_JSON, out);
}

/* A relative folder, as reproducible builds have, is in the name already. */
static const char *full_path(struct arena *arena, const struct source_frame *source)
{
	return *source->file != '/' && *source->file != '<' && text_after(source->folder, "/")
		       ? arena_printf(arena, "%s/%s", source->folder, source->file)
		       : source->file;
}

/* Without lines from the runtime, these can tell where a function has called a library. */
static struct tally_error *write_calls(const struct written_frame *frame, FILE *out)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	named_call_vec calls = { 0 };
	bool any = false;
	TRY(module_calls(frame->module, frame->symbol->start, &scratch, &calls));
	VEC_EACH(call, &calls) {
		if (!call->line)
			continue;
		escape_between(any ? ",{\"name\":\"" : ",\"calls\":[{\"name\":\"", call->name, "\"",
			       ESCAPE_JSON, out);
		fprintf(out, ",\"line\":%u}", call->line);
		any = true;
	}
	fputs(any ? "]" : "", out);
	return NULL;
}

static struct tally_error *write_frame(struct stackfile *file, const struct written_frame *frame)
{
	const struct function *function = &(struct function){ frame->module, frame->symbol };
	const char *name = frame->inlined ?: function_name(function);
	uint32_t module;
	TRY_ALLOC(name &&
		  lookup_number(&file->module_numbers, (uintptr_t)function->module, 0, &module));
	if (module == file->modules.count)
		TRY_ALLOC(VEC_PUSH(&file->arena, &file->modules, function->module));
	fprintf(file->out, "%s\n{\"module\":%" PRIu32, file->frames.texts.count > 1 ? "," : "",
		module);
	write_text("function", name, file->out);
	write_text("file", frame->file, file->out);
	if (frame->line)
		fprintf(file->out, ",\"line\":%" PRIu32, frame->line);
	if (frame->at_head)
		fputs(",\"head\":true", file->out);
	if (frame->at_head && frame->symbol && !frame->inlined)
		TRY(write_calls(frame, file->out));
	if (frame->inlined)
		fputs(",\"inlined\":true", file->out);
	else if (function->symbol)
		fprintf(file->out, ",\"start\":%" PRIu64, function->symbol->start);
	fputc('}', file->out);
	return NULL;
}

/* Adds them to @span, which is empty or the last. An @address of 0 gives only the function's file.
 */
static struct tally_error *add_frames(struct stackfile *file, const struct function *function,
				      uint64_t address, struct frame_span *span)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	source_frame_vec sources = { 0 };
	bool lineless = !address && function->symbol;
	TRY(module_source(function->module, lineless ? function->symbol->start : address, &scratch,
			  &sources));
	size_t innermost = lineless ? sources.count - 1 : 0;
	span->first = span->count ? span->first : (uint32_t)file->place_frames.count;
	span->count += (uint32_t)(sources.count - innermost);
	for (size_t i = sources.count; i-- > innermost;) {
		const struct source_frame *source = &sources.items[i];
		struct written_frame frame = { function->module, function->symbol,
					       i + 1 < sources.count ? source->function : NULL,
					       .line = lineless ? 0 : source->line,
					       .at_head = source->at_head };
		size_t known = file->frames.texts.count;
		uint32_t number;
		if (source->file)
			TRY_ALLOC(frame.file = full_path(&scratch, source));
		TRY(dictionary_intern(&file->texts, &frame.inlined));
		TRY(dictionary_intern(&file->texts, &frame.file));
		TRY(dictionary_add_n(&file->frames, &frame, sizeof(frame), &number));
		if (number == known)
			TRY(write_frame(file, &frame));
		TRY_ALLOC(VEC_PUSH(&file->arena, &file->place_frames, number));
	}
	return NULL;
}

/* Moves *@call in by the frames of @span. */
static struct tally_error *enter(struct stackfile *file, struct frame_span span, uint32_t *call)
{
	for (size_t i = 0; i < span.count; i++) {
		struct written_call inner = { file->place_frames.items[span.first + i], *call };
		TRY_ALLOC(lookup_number(&file->call_numbers, inner.frame, inner.caller, call));
		if (*call == file->calls.count)
			TRY_ALLOC(LARGE_PUSH(&file->calls, inner));
	}
	return NULL;
}

/* Moves *@call into the function that the place @caller called, if that is not @callee's. */
static struct tally_error *enter_tail_call(struct stackfile *file, uint32_t caller, uint32_t callee,
					   uint32_t *call)
{
	const struct sample_sums *sums = file->sums;
	const struct place *from = &sums->places.items[caller], *to = &sums->places.items[callee];
	uint32_t number;
	TRY_ALLOC(lookup_number(&file->gap_numbers, caller, to->function, &number));
	if (number == file->gaps.count) {
		struct tail_calls missing;
		struct frame_span span = { 0 };
		TRY(tail_calls_find(sums, from, to, &missing));
		for (size_t i = 0; i < missing.count; i++) {
			struct function function = { sums->functions.items[from->function].module,
						     missing.items[i].symbol };
			TRY(add_frames(file, &function, missing.items[i].jump, &span));
		}
		TRY_ALLOC(VEC_PUSH(&file->arena, &file->gaps, span));
	}
	return enter(file, file->gaps.items[number], call);
}

static struct tally_error *add_stack(struct stackfile *file, size_t index)
{
	const struct sample_sums *sums = file->sums;
	const struct stack *stack = &sums->stacks.items[index];
	const struct place *place = &sums->places.items[stack->place];
	struct frame_span *span = &file->of_place[stack->place];
	if (!span->count)
		TRY(add_frames(file, &sums->functions.items[place->function], place->address,
			       span));
	file->of_stack[index] = NO_INDEX;
	if (stack->caller != NO_INDEX) {
		file->of_stack[index] = file->of_stack[stack->caller];
		TRY(enter_tail_call(file, sums->stacks.items[stack->caller].place, stack->place,
				    &file->of_stack[index]));
	}
	return enter(file, *span, &file->of_stack[index]);
}

static struct tally_error *write_frames(struct stackfile *file, size_t event)
{
	const struct sample_sums *sums = file->sums;
	bool *wanted;
	TRY_ALLOC(ARENA_NEW(&file->arena, wanted, sums->stacks.count + 1) &&
		  ARENA_NEW(&file->arena, file->of_stack, sums->stacks.count + 1) &&
		  ARENA_NEW(&file->arena, file->of_place, sums->places.count + 1));
	VEC_EACH(bucket, &sums->buckets)
		for (uint32_t at = bucket->stack;
		     bucket->event == event && at != NO_INDEX && !wanted[at];
		     at = sums->stacks.items[at].caller)
			wanted[at] = true;
	for (size_t i = 0; i < sums->stacks.count; i++)
		if (wanted[i])
			TRY(add_stack(file, i));
	return NULL;
}

static void write_modules(const struct stackfile *file)
{
	VEC_EACH(module, &file->modules) {
		const struct reason *problem = module_problem(*module);
		fputs(module == file->modules.items ? "\n" : ",\n", file->out);
		escape_between("{\"path\":\"", module_path(*module), "\"", ESCAPE_JSON, file->out);
		write_text("problem", problem ? problem->cause : NULL, file->out);
		write_text("remedy", problem ? problem->remedy : NULL, file->out);
		fputs(module_is_jit(*module) ? ",\"jit\":true}" : "}", file->out);
	}
}

static void write_threads(const struct sample_sums *sums, FILE *out)
{
	VEC_EACH(thread, &sums->threads) {
		fprintf(out, "%s\n{\"pid\":%" PRId32 ",\"tid\":%" PRId32,
			thread == sums->threads.items ? "" : ",", thread->pid, thread->tid);
		write_text("name", thread->name, out);
		write_text("command", thread->command, out);
		fputc('}', out);
	}
}

static void write_stacks(const struct stackfile *file, size_t event)
{
	const char *gap = "\n";
	VEC_EACH(bucket, &file->sums->buckets) {
		if (bucket->event != event)
			continue;
		bool whole = file->sums->totals[event].stacks && !bucket->broken;
		fprintf(file->out, "%s[%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%s]", gap,
			file->of_stack[bucket->stack], bucket->thread, bucket->samples,
			bucket->period, whole ? "true" : "false");
		gap = ",\n";
	}
}

struct tally_error *stackfile_write(const struct sample_sums *sums, size_t event, FILE *out)
{
	AUTO(stackfile_free) struct stackfile file = { sums, out };
	fputs("{\"schema\":1,\n\"frames\":[", out);
	TRY(write_frames(&file, event));
	fputs("],\n\"modules\":[", out);
	write_modules(&file);
	fputs("],\n\"threads\":[", out);
	write_threads(sums, out);
	fputs("],\n\"calls\":[", out);
	VEC_EACH(call, &file.calls)
		fprintf(out, "%s\n[%" PRIu32 ",%" PRId32 "]", call == file.calls.items ? "" : ",",
			call->frame, (int32_t)call->caller);
	fputs("],\n\"stacks\":[", out);
	write_stacks(&file, event);
	fputs("]}\n", out);
	return NULL;
}
