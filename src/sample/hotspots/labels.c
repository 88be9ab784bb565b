#include "sample/hotspots/labels.h"

#define BLANK_LABEL ((struct label){ .pid = -1, .tid = -1, .cpu = -1 })

void labels_free(struct labels *labels)
{
	dictionary_free(&labels->numbers);
	dictionary_free(&labels->texts);
	lookup_free(&labels->runners);
	lookup_free(&labels->processes);
	briefs_free(&labels->briefs);
	arena_free(&labels->arena);
	*labels = (struct labels){ 0 };
}

static struct tally_error *number_of(struct labels *labels, struct label label, uint32_t *number)
{
	TRY(dictionary_intern(&labels->texts, &label.inlined));
	TRY(dictionary_intern(&labels->texts, &label.file));
	TRY(dictionary_intern(&labels->texts, &label.comm));
	TRY(dictionary_intern(&labels->texts, &label.command));
	TRY(dictionary_add_n(&labels->numbers, &label, sizeof(label), number));
	if (*number == labels->all.count)
		TRY_ALLOC(VEC_PUSH(&labels->arena, &labels->all, (struct known_label){ label }));
	return NULL;
}

/* Code without a line goes by its function. */
static struct tally_error *add_frame(struct labels *labels, const struct function *function,
				     const struct source_frame *source, bool inlined)
{
	struct label label = BLANK_LABEL;
	uint32_t number;
	label.module = function->module;
	if (labels->keys & BY_LINE && source && source->file && source->line) {
		label.file = source->file;
		label.line = source->line;
	}
	if (labels->keys & BY_FUNCTION || (labels->keys & BY_LINE && !label.file)) {
		label.inlined = inlined && source ? source->function ?: "[unknown]" : NULL;
		label.function = inlined ? NULL : function;
	}
	TRY(number_of(labels, label, &number));
	TRY_ALLOC(VEC_PUSH(&labels->arena, &labels->frames, number));
	return NULL;
}

static struct tally_error *add_source_frames(struct labels *labels, const struct function *function,
					     uint64_t address)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	source_frame_vec sources = { 0 };
	TRY(module_source(function->module, address, &scratch, &sources));
	if (!labels->inlines || !sources.count)
		return add_frame(labels, function, sources.count ? sources.items : NULL, false);
	for (size_t i = sources.count; i--;)
		TRY(add_frame(labels, function, &sources.items[i], i + 1 < sources.count));
	return NULL;
}

struct tally_error *labels_find_place(struct labels *labels, uint32_t index)
{
	const struct sample_sums *sums = labels->sums;
	if (!labels->of_place)
		TRY_ALLOC(ARENA_NEW(&labels->arena, labels->of_function, sums->functions.count) &&
			  ARENA_NEW(&labels->arena, labels->of_place, sums->places.count));
	const struct place *place = &sums->places.items[index];
	const struct function *function = &sums->functions.items[place->function];
	struct label_span *span = &labels->of_place[index];
	if (labels->keys & BY_LINE || (labels->inlines && labels->keys & BY_FUNCTION)) {
		span->first = (uint32_t)labels->frames.count;
		TRY(add_source_frames(labels, function, place->address));
		span->count = (uint32_t)labels->frames.count - span->first;
		return NULL;
	}
	struct label_span *shared = &labels->of_function[place->function];
	if (!shared->count) {
		TRY(add_frame(labels, function, NULL, false));
		*shared = (struct label_span){ (uint32_t)labels->frames.count - 1, 1 };
	}
	*span = *shared;
	return NULL;
}

/* A process goes by the last name of its first thread, or else by any of its threads'. */
static struct tally_error *name_processes(struct labels *labels)
{
	for (size_t i = 0; i < labels->sums->threads.count; i++) {
		const struct thread *thread = &labels->sums->threads.items[i];
		uint32_t pid = (uint32_t)thread->pid;
		if (thread->pid == thread->tid ||
		    lookup_find(&labels->processes, pid, thread->process) == NO_INDEX)
			TRY_ALLOC(lookup_set(&labels->processes, pid, thread->process, i));
		TRY(briefs_add(&labels->briefs, thread->command));
	}
	return NULL;
}

struct tally_error *labels_of_runner(struct labels *labels, const struct bucket *bucket,
				     uint32_t *number)
{
	*number = lookup_find(&labels->runners, bucket->thread, (uint32_t)bucket->cpu);
	if (*number != NO_INDEX)
		return NULL;
	const struct thread *threads = labels->sums->threads.items,
			    *thread = &threads[bucket->thread];
	struct label label = BLANK_LABEL;
	label.pid = labels->keys & (BY_PROCESS | BY_THREAD) ? thread->pid : -1;
	label.tid = labels->keys & BY_THREAD ? thread->tid : -1;
	label.cpu = labels->keys & BY_CPU ? bucket->cpu : -1;
	if (labels->keys & BY_PROCESS && !labels->processes.count)
		TRY(name_processes(labels));
	if (labels->keys & (BY_COMM | BY_THREAD))
		label.comm = thread->name;
	else if (labels->keys & BY_PROCESS)
		thread = &threads[lookup_find(&labels->processes, (uint32_t)thread->pid,
					      thread->process)];
	if (labels->keys & BY_PROCESS) {
		label.comm = thread->name;
		label.command = thread->command;
	}
	TRY(number_of(labels, label, number));
	TRY_ALLOC(lookup_set(&labels->runners, bucket->thread, (uint32_t)bucket->cpu, *number));
	return NULL;
}

struct tally_error *label_function(const struct label *label, const char **name)
{
	*name = label->inlined;
	if (label->function)
		TRY_ALLOC(*name = function_name(label->function));
	return NULL;
}

static const char *bracketed(struct arena *arena, const char *name)
{
	return *name == '[' ? name : arena_printf(arena, "[%s]", name);
}

/* Graphs have no column for the module, so code without a name goes by that. */
static const char *code_text(struct arena *arena, const struct label *label)
{
	const struct function *function = label->function;
	const char *text = function ? function_name(function) : NULL;
	if (label->inlined)
		text = arena_printf(arena, "%s [inlined]", label->inlined);
	else if (function && !function->symbol)
		text = bracketed(arena, module_name(label->module));
	else if (text && !function->named)
		text = arena_printf(arena, "%s+%s", module_name(label->module), text);
	if (!text && (label->inlined || function))
		return NULL;
	if (label->file)
		return arena_printf(arena, "%s%s%s:%u", text ?: "", text ? " " : "",
				    basename(label->file), label->line);
	return text ?: module_name(label->module);
}

static const char *runner_text(struct arena *arena, const struct label *label)
{
	const char *text = label->comm ?: "";
	int32_t id = label->tid >= 0 ? label->tid : label->pid;
	if (id >= 0)
		text = arena_printf(arena, "%s%s%d", text, *text ? " " : "", id);
	if (text && label->cpu >= 0)
		text = arena_printf(arena, "%s%sCPU %d", text, *text ? " on " : "", label->cpu);
	return text && !*text ? "all" : text;
}

const char *label_text(struct labels *labels, uint32_t number)
{
	struct known_label *known = &labels->all.items[number];
	if (!known->text)
		known->text = (known->label.module ? code_text : runner_text)(&labels->arena,
									      &known->label);
	return known->text;
}
