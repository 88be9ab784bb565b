#include "tools/profile/stack_files.h"

#include "base/dictionary.h"
#include "base/text.h"
#include "tools/profile/origins.h"

enum {
	FRAMES_MAX = 1 << 27, /* in all stacks together, which share their callers in the file */
};

const char *stacks_name(struct arena *arena, const char *function, const char *module)
{
	module = basename(module ?: "unknown");
	if (text_after(function, "0x"))
		return arena_printf(arena, "%s+%s", module, function);
	if (!function || text_equal(function, "[unknown]"))
		return arena_printf(arena, *module == '[' ? "%s" : "[%s]", module);
	char *name = arena_copy(arena, function);
	for (char *at = name; at && (at = strchr(at, ';'));)
		*at = ':';
	return name;
}

struct stacks_builder {
	struct stacks *stacks;
	struct arena *arena;
	struct dictionary *frames;
};

/* A new one has only its number. NULL without memory. */
static struct stack_frame *find_frame(struct stacks_builder *builder, const char *key)
{
	struct stack_frame **known =
		dictionary_value(builder->frames, key, strlen(key), sizeof(struct stack_frame *));
	if (known && !*known && ARENA_NEW(builder->arena, *known, 1))
		(*known)->number = builder->stacks->frame_count++;
	return known ? *known : NULL;
}

/* The first word on a function's @module holds. NULL without memory. */
static struct stack_frame *find_function(struct stacks_builder *builder, const char *key,
					 const char *name, const char *module)
{
	struct stack_frame *frame = find_frame(builder, key);
	if (!frame || frame->function)
		return frame;
	frame->spot = (struct spot){ arena_copy(builder->arena, name), module };
	frame->function = frame;
	frame->role = role_of(name, module);
	frame->own = frame->role == ROLE_PROGRAM;
	frame->nameless = *name == '[' || strstr(name, "+0x");
	return frame->spot.function ? frame : NULL;
}

static struct tally_error *add_stack(struct stacks_builder *builder, struct call_stack stack)
{
	TRY_ALLOC(VEC_PUSH(builder->arena, &builder->stacks->all, stack));
	builder->stacks->weight += stack.weight;
	return NULL;
}

struct tally_error *stacks_of_functions(struct stacks *stacks, struct arena *arena,
					const hot_spot_vec *functions)
{
	AUTO(dictionary_free) struct dictionary frames = { 0 };
	struct stacks_builder builder = { stacks, arena, &frames };
	*stacks = (struct stacks){ 0 };
	VEC_EACH(function, functions) {
		const struct reading *self = &function->self;
		const struct spot *spot = &function->spot;
		if (!reading_has_value(self) || !(self->value > 0 && self->value <= 100))
			continue;
		struct call_stack stack = { .depth = 1,
					    .weight = (double)self->value * 1e4,
					    .broken = true };
		TRY_ALLOC(ARENA_NEW(arena, stack.frames, 1));
		TRY_ALLOC(stack.frames[0] = find_function(&builder, spot->function, spot->function,
							  spot->module));
		TRY(add_stack(&builder, stack));
	}
	stacks_explain(stacks);
	return NULL;
}

/* NULL without memory. */
static struct stack_frame *parse_frame(struct stacks_builder *builder, char *text)
{
	char *colon = strrchr(text, ':'), *space = strrchr(text, ' ');
	uint64_t line;
	if (!space || !colon || colon < space || !text_to_u64(colon + 1, 10, &line))
		return find_function(builder, text, text, NULL);
	struct stack_frame *frame = find_frame(builder, text);
	if (!frame || frame->function)
		return frame;
	*space = *colon = '\0';
	const struct stack_frame *function = find_function(builder, text, text, NULL);
	if (!function)
		return NULL;
	size_t number = frame->number;
	*frame = *function;
	frame->number = number;
	frame->spot.line = (unsigned)line;
	frame->spot.file = arena_copy(builder->arena, space + 1);
	return frame->spot.file ? frame : NULL;
}

static struct tally_error *parse_line(struct stacks_builder *builder, char *line)
{
	char *space = strrchr(line, ' ');
	uint64_t weight;
	if (!space || !text_to_u64(space + 1, 10, &weight) || weight >> 56)
		return error_new(TALLY_ERROR_INVALID, "stack %zu does not end in a weight",
				 builder->stacks->all.count + 1);
	*space = '\0';
	struct call_stack stack = { .weight = (double)weight };
	for (const char *at = line; (at = strchr(at, ';')); at++)
		stack.depth++;
	TRY_ALLOC(ARENA_NEW(builder->arena, stack.frames, stack.depth + 1));
	strsep(&line, ";");
	for (size_t i = 0; line; i++)
		TRY_ALLOC(stack.frames[i] = parse_frame(builder, strsep(&line, ";")));
	return add_stack(builder, stack);
}

struct tally_error *stacks_parse_folded(struct stacks *stacks, struct arena *arena,
					const hot_spot_vec *functions, char *text)
{
	AUTO(dictionary_free) struct dictionary frames = { 0 };
	struct stacks_builder builder = { stacks, arena, &frames };
	VEC_EACH(function, functions)
		TRY_ALLOC(find_function(&builder, function->spot.function, function->spot.function,
					function->spot.module));
	for (char *line; (line = strsep(&text, "\r\n"));)
		if (*line)
			TRY(parse_line(&builder, line));
	stacks_explain(stacks);
	return NULL;
}

struct read_call {
	const struct stack_frame *frame;
	const struct read_call *caller;
	size_t depth;
	const struct stack_frame **frames; /* once a stack has ended here */
};

struct stacks_reader {
	struct stacks_builder builder;
	struct document_row top;
	struct arena scratch;
	struct dictionary functions, commands;
	struct stack_modules modules;
	struct stack_frames frames;
	VEC(struct call_stack) threads;
	struct lookup processes; /* the last thread of each, by pid */
	struct read_call *calls;
	size_t call_count;
};

static void stacks_reader_free(struct stacks_reader *reader)
{
	dictionary_free(&reader->functions);
	dictionary_free(&reader->commands);
	lookup_free(&reader->processes);
	arena_free(&reader->scratch);
}

static struct tally_error *no_such(const char *what)
{
	return error_new(TALLY_ERROR_INVALID, "it refers to a %s that it does not have", what);
}

static bool index_in(struct document_row row, const char *key, size_t count, size_t *index)
{
	double number = number_in(row, key);
	if (!(number >= 0 && number < (double)count))
		return false;
	*index = (size_t)number;
	return true;
}

static struct tally_error *read_modules(struct stacks_reader *reader)
{
	struct stack_modules *modules = &reader->modules;
	TRY_ALLOC(ARENA_NEW(reader->builder.arena, modules->items,
			    length_in(reader->top, "modules") + 1));
	EACH_ROW(row, reader->top, "modules")
		modules->items[modules->count++] = (struct stack_module){
			name_in(row, "path"),
			{ text_in(row, "problem"), text_in(row, "remedy") },
			flag_in(row, "jit"),
		};
	return NULL;
}

static struct tally_error *read_frame(struct stacks_reader *reader, struct document_row row)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct stacks_builder *builder = &reader->builder;
	size_t index;
	if (!index_in(row, "module", reader->modules.count, &index))
		return no_such("module");
	const struct stack_module *module = &reader->modules.items[index];
	const char *name = stacks_name(&scratch, peek_in(row, "function"), module->path), *key;
	TRY_ALLOC(name);
	/* Each process has a module of its own for the same script, and one for all its scripts. */
	TRY_ALLOC(key = module->jit && peek_in(row, "file")
				? arena_printf(&scratch, "in %s %s", peek_in(row, "file"), name)
				: arena_printf(&scratch, "%zu %s", index, name));
	struct stack_frame *function = find_function(builder, key, name, basename(module->path)),
			   *frame = &reader->frames.items[reader->frames.count++];
	TRY_ALLOC(function);
	function->module = module;
	*frame = *function;
	frame->number = builder->stacks->frame_count++;
	frame->spot.file = text_in(row, "file");
	frame->spot.line = count_in(row, "line");
	frame->spot.at_head = flag_in(row, "head");
	frame->inlined = flag_in(row, "inlined");
	frame->start = number_in(row, "start");
	EACH_ROW(call, row, "calls")
		TRY_ALLOC(VEC_PUSH(
			builder->arena, &frame->calls,
			(struct named_call){ name_in(call, "name"), count_in(call, "line") }));
	return NULL;
}

/* A process whose command line is not known goes by the name of its first thread. */
static struct tally_error *read_thread(struct stacks_reader *reader, struct document_row row)
{
	uint32_t pid = count_in(row, "pid"), tid = count_in(row, "tid"),
		 earlier = lookup_find(&reader->processes, pid, 0);
	const char *command = peek_in(row, "command");
	if (!command && tid != pid && earlier != NO_INDEX)
		command = reader->threads.items[earlier].command;
	command = command ?: peek_in(row, "name") ?: "";
	TRY_ALLOC(lookup_set(&reader->processes, pid, 0, reader->threads.count));
	const char **shared =
		dictionary_value(&reader->commands, command, strlen(command), sizeof(*shared));
	TRY_ALLOC(shared && (*shared = *shared ?: arena_copy(reader->builder.arena, command)));
	TRY_ALLOC(VEC_PUSH(&reader->scratch, &reader->threads,
			   (struct call_stack){ .pid = (int32_t)pid,
						.tid = (int32_t)tid,
						.thread = text_in(row, "name"),
						.command = *shared }));
	return NULL;
}

static struct tally_error *read_call(struct stacks_reader *reader, struct document_row row)
{
	struct read_call call = { .depth = 1 };
	size_t index;
	if (!index_in(row_in(row, NULL, 0), NULL, reader->frames.count, &index))
		return no_such("frame");
	call.frame = &reader->frames.items[index];
	if (index_in(row_in(row, NULL, 1), NULL, reader->call_count, &index)) {
		call.caller = &reader->calls[index];
		call.depth += call.caller->depth;
	} else if (number_in(row_in(row, NULL, 1), NULL) != -1) {
		return no_such("caller");
	}
	reader->calls[reader->call_count++] = call;
	return NULL;
}

static struct tally_error *read_stack(struct stacks_reader *reader, struct document_row row,
				      size_t *room)
{
	size_t index, thread;
	if (!index_in(row_in(row, NULL, 0), NULL, reader->call_count, &index))
		return no_such("call");
	if (!index_in(row_in(row, NULL, 1), NULL, reader->threads.count, &thread))
		return no_such("thread");
	struct read_call *call = &reader->calls[index];
	if (__builtin_sub_overflow(*room, call->depth, room))
		return error_new(TALLY_ERROR_INVALID, "its stacks have over %d frames", FRAMES_MAX);
	if (!call->frames) {
		TRY_ALLOC(ARENA_NEW(reader->builder.arena, call->frames, call->depth));
		for (const struct read_call *at = call; at; at = at->caller)
			call->frames[at->depth - 1] = at->frame;
	}
	struct call_stack stack = reader->threads.items[thread];
	stack.frames = call->frames;
	stack.depth = call->depth;
	stack.samples = number_in(row_in(row, NULL, 2), NULL);
	stack.weight = number_in(row_in(row, NULL, 3), NULL);
	stack.broken = !flag_in(row_in(row, NULL, 4), NULL);
	if (!(stack.samples >= 0 && stack.weight >= 0))
		return error_new(TALLY_ERROR_INVALID, "a stack has no weight");
	return add_stack(&reader->builder, stack);
}

static struct tally_error *read_tables(struct stacks_reader *reader)
{
	struct document_row top = reader->top;
	size_t room = FRAMES_MAX;
	TRY_ALLOC(ARENA_NEW(reader->builder.arena, reader->frames.items,
			    length_in(top, "frames") + 1) &&
		  ARENA_NEW(&reader->scratch, reader->calls, length_in(top, "calls") + 1));
	TRY(read_modules(reader));
	EACH_ROW(row, top, "frames")
		TRY(read_frame(reader, row));
	EACH_ROW(row, top, "threads")
		TRY(read_thread(reader, row));
	EACH_ROW(row, top, "calls")
		TRY(read_call(reader, row));
	EACH_ROW(row, top, "stacks")
		TRY(read_stack(reader, row, &room));
	TRY(origins_judge(reader->builder.stacks, reader->modules, reader->frames));
	stacks_explain(reader->builder.stacks);
	return NULL;
}

void stacks_read(struct stacks *stacks, struct document_row top)
{
	struct document *document = top.document;
	AUTO(stacks_reader_free)
	struct stacks_reader reader = { { stacks, document->arena, &reader.functions }, top };
	struct tally_error *error = read_tables(&reader);
	if (error_is_memory(error))
		document->out_of_memory = true;
	else if (error)
		document_require(
			document, false,
			document_keep(document, arena_copy(document->arena, error->cause)));
	tally_error_free(error);
}
