/* From a run's sums to spots, which outlast them and know nothing of their addresses. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "base/text.h"
#include "binary/code/decoder.h"
#include "sample/hotspots/diff.h"
#include "sample/loops/loops.h"

static const char JIT_NAME[] = "[jit]";

struct run {
	struct diff *diff;
	enum side side;
	size_t round;
	struct sample_sums *sums;
	struct arena *scratch;
	struct owner **functions;  /* for each of the sums', once it is known */
	struct diff_spot **places; /* likewise */
	source_frame_vec frames;
	bool has_samples; /* the event is not only of timed waits */
};

void diff_free(struct diff *diff)
{
	dictionary_free(&diff->index);
	decoder_free(diff->decoder);
	arena_free(&diff->arena);
}

/* The @size bytes that go with a key, zeroed at first. NULL without memory. */
PRINTF_LIKE(3, 4) static void *find_text(struct diff *diff, size_t size, const char *format, ...)
{
	va_list arguments;
	char *key;
	va_start(arguments, format);
	int length = vasprintf(&key, format, arguments);
	va_end(arguments);
	if (length < 0)
		return NULL;
	void *value = dictionary_value(&diff->index, key, (size_t)length, size);
	free(key);
	return value;
}

/* A library's version and a JIT's process id are no part of the name. */
static struct tally_error *find_module(struct run *run, const char *name,
				       struct diff_module **found)
{
	struct diff *diff = run->diff;
	const char *version = strstr(name, ".so."), *pid = text_after(name, "perf-");
	if (pid && text_equal(pid + strspn(pid, "0123456789"), ".map"))
		name = JIT_NAME;
	size_t length = version ? (size_t)(version - name) + strlen(".so") : strlen(name);
	struct diff_module *module = *found =
		find_text(diff, sizeof(*module), "module %d %.*s", run->side, (int)length, name);
	TRY_ALLOC(module);
	if (module->name)
		return NULL;
	*module = (struct diff_module){ arena_copy_n(&diff->arena, name, length), run->side };
	TRY_ALLOC(module->name && VEC_PUSH(&diff->arena, &diff->modules[run->side], module));
	return NULL;
}

static const char *relative_path(const char *file, const char *folder)
{
	size_t length = folder ? strlen(folder) : 0;
	if (file && length && !strncmp(file, folder, length) && file[length] == '/')
		file += length + 1;
	while (file && !strncmp(file, "./", 2))
		file += 2;
	return file;
}

/* @wanted has borrowed texts, with their suffixes. These three give NULL without memory. */
static struct owner *find_owner(struct diff *diff, struct owner wanted)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	const char *key = diff_plain_name(&scratch, wanted.key);
	/* Files tell namesakes apart. Without one, only their order does. */
	struct owner *owner = key ? find_text(diff, sizeof(*owner), "owner %p %d %zu %s\n%s",
					      (void *)wanted.module, wanted.by_offset,
					      wanted.file ? 0 : wanted.rank, key, wanted.file ?: "")
				  : NULL;
	if (!owner || owner->module)
		return owner;
	*owner = (struct owner){ wanted.module, .by_offset = wanted.by_offset,
				 .nameless = wanted.nameless, .has_namesakes = wanted.has_namesakes,
				 .rank = wanted.rank };
	bool made = (owner->key = arena_copy(&diff->arena, key)) &&
		    (owner->name = diff_plain_name(&diff->arena, wanted.name)) &&
		    (!wanted.file || (owner->file = arena_copy(&diff->arena, wanted.file))) &&
		    VEC_PUSH(&diff->arena, &diff->owners, owner);
	return made ? owner : NULL;
}

static struct diff_spot *find_spot(struct diff *diff, struct owner wanted, uint64_t number)
{
	struct owner *owner = find_owner(diff, wanted);
	const uint64_t key[] = { 0, (uintptr_t)owner, number };
	struct diff_spot *spot =
		owner ? dictionary_value(&diff->index, key, sizeof(key), sizeof(*spot)) : NULL;
	if (!spot || spot->owner)
		return spot;
	*spot = (struct diff_spot){ owner, number };
	return VEC_PUSH(&diff->arena, &owner->spots, spot) ? spot : NULL;
}

static struct diff_spot *find_line(struct diff *diff, struct owner function,
				   struct source_frame source)
{
	function.key = function.name = source.function ?: function.name;
	function.file = relative_path(source.file, source.folder);
	struct diff_spot *spot = find_spot(diff, function, source.line);
	/* Inlined overloads share an owner. */
	if (spot && source.first_line)
		spot->owner->first_line =
			MIN(spot->owner->first_line ?: UINT_MAX, source.first_line);
	return spot;
}

/* *@spot is NULL if @address has no line. */
static struct tally_error *line_at(struct run *run, uint32_t function, uint64_t address,
				   struct diff_spot **spot)
{
	*spot = NULL;
	TRY(module_source(run->sums->functions.items[function].module, address, run->scratch,
			  &run->frames));
	if (!run->frames.count || !run->frames.items->file || !run->frames.items->line)
		return NULL;
	struct source_frame source = run->frames.items[0];
	if (run->frames.count == 1)
		source.function = NULL;
	TRY_ALLOC(*spot = find_line(run->diff, *run->functions[function], source));
	return NULL;
}

/* A bit for each different instruction, so that registers, order and unrolling do not matter. */
static struct tally_error *read_print(struct run *run, struct module *module, uint64_t *address,
				      uint64_t *print)
{
	struct diff *diff = run->diff;
	struct instruction instruction;
	*print = 0;
	TRY(decoder_read_module(&diff->decoder, module, *address, &instruction));
	*address = instruction.size ? *address + instruction.size : UINT64_MAX;
	if (!instruction.size || instruction.traits & TRAIT_PADDING ||
	    instruction.operation == OPERATION_MOVE)
		return NULL;
	/* Large constants are mostly addresses. */
	uint64_t state = instruction.constant == (int16_t)instruction.constant
				 ? (uint64_t)instruction.constant
				 : 0;
	for (const char *letter = decoder_mnemonic(diff->decoder); *letter; letter++)
		state = random_next(&state) + (uint8_t)*letter;
	*print = UINT64_C(1) << random_below(&state, 64);
	return NULL;
}

/* Makes a spot of every line of the function, sampled or not. */
static struct tally_error *outline(struct run *run, uint32_t index)
{
	const struct function *function = &run->sums->functions.items[index];
	for (uint64_t next = function->symbol->start; next < function->symbol->end;) {
		struct diff_spot *spot;
		uint64_t print;
		TRY(line_at(run, index, next, &spot));
		TRY(read_print(run, function->module, &next, &print));
		if (spot)
			spot->print |= print;
	}
	return NULL;
}

/* A function without a name goes by its instructions, since its address changes with each build. */
static struct tally_error *describe_nameless(struct run *run, const struct function *function,
					     struct owner *wanted)
{
	uint64_t code = 0;
	for (uint64_t next = function->symbol->start, print; next < function->symbol->end;) {
		TRY(read_print(run, function->module, &next, &print));
		code = random_next(&code) + print;
	}
	wanted->rank = function->symbol->start;
	wanted->nameless = true;
	TRY_ALLOC(wanted->key = arena_printf(run->scratch, "code %" PRIx64, code));
	return NULL;
}

static struct tally_error *describe_function(struct run *run, const struct function *function,
					     struct owner *wanted)
{
	const struct symbol *symbol = function->symbol;
	wanted->key = symbol ? symbol->linker_name : "[unknown]";
	TRY_ALLOC(wanted->name = function_name(function));
	if (!symbol)
		return NULL;
	if (!function->named)
		return describe_nameless(run, function, wanted);
	/* Rust's second mangling has its hashes in the middle. */
	if (!strncmp(wanted->key, "_R", 2))
		wanted->key = wanted->name;
	TRY(module_source(function->module, symbol->start, run->scratch, &run->frames));
	if (run->frames.count)
		wanted->file =
			relative_path(VEC_LAST(&run->frames)->file, VEC_LAST(&run->frames)->folder);
	/* A JIT compiles the same function again and again. */
	return text_equal(wanted->module->name, JIT_NAME)
		       ? NULL
		       : diff_find_namesakes(run->diff, function, wanted);
}

/* Each function is looked into in the first run that samples it. */
static struct tally_error *know_function(struct run *run, uint32_t index)
{
	if (run->functions[index])
		return NULL;
	const struct function *function = &run->sums->functions.items[index];
	const struct symbol *symbol = function->symbol;
	struct diff_module *module;
	TRY(find_module(run, module_name(function->module), &module));
	struct owner **owner = find_text(
		run->diff, sizeof(struct owner *), "function %p %" PRIx64 " %s", (void *)module,
		symbol ? symbol->start : 0, symbol ? symbol->linker_name : "");
	TRY_ALLOC(owner);
	run->functions[index] = *owner;
	if (*owner)
		return NULL;
	struct owner wanted = { module };
	TRY(describe_function(run, function, &wanted));
	TRY_ALLOC(run->functions[index] = *owner = find_owner(run->diff, wanted));
	return run->diff->by != DIFF_BY_FUNCTION && symbol && wanted.file ? outline(run, index)
									  : NULL;
}

static struct tally_error *add_amount(struct run *run, struct amounts *amounts,
				      const struct bucket *bucket)
{
	if (!bucket->samples)
		return NULL;
	TRY_ALLOC(amounts->by_round ||
		  ARENA_NEW(&run->diff->arena, amounts->by_round, run->diff->most_rounds));
	amounts->by_round[run->round] += bucket->period;
	amounts->chance += run->has_samples ? bucket->squares : 0;
	whole_add(&amounts->all, bucket);
	return NULL;
}

/* Code without a line goes by its function. */
static struct tally_error *add_bucket(struct run *run, const struct bucket *bucket)
{
	uint32_t index = run->sums->stacks.items[bucket->stack].place;
	const struct place *place = &run->sums->places.items[index];
	struct diff_spot **spot = &run->places[index];
	TRY(know_function(run, place->function));
	if (!*spot && run->diff->by == DIFF_BY_LINE)
		TRY(line_at(run, place->function, place->address, spot));
	if (!*spot) {
		struct owner wanted = *run->functions[place->function];
		wanted.file = run->diff->by == DIFF_BY_LINE ? NULL : wanted.file;
		TRY_ALLOC(*spot = find_spot(run->diff, wanted, 0));
	}
	return add_amount(run, &(*spot)->amounts, bucket);
}

static struct tally_error *find_lineless_loop(struct run *run, const struct loop *loop,
					      struct diff_spot **spot)
{
	const struct function *function = &run->sums->functions.items[loop->function];
	struct owner wanted = *run->functions[loop->function];
	wanted.by_offset = true;
	TRY_ALLOC(*spot = find_spot(run->diff, wanted,
				    loop->header -
					    (function->symbol ? function->symbol->start : 0)));
	VEC_EACH(range, &loop->ranges) {
		for (uint64_t next = range->start, print; next < range->end;) {
			TRY(read_print(run, function->module, &next, &print));
			(*spot)->print |= print;
		}
	}
	return NULL;
}

static struct tally_error *add_loops(struct run *run, size_t event, struct bucket rest)
{
	AUTO(loops_free) struct loops loops = { 0 };
	struct diff_spot *spot;
	TRY(loops_find(&loops, run->sums, &(struct loops_request){ (uint32_t)event }));
	VEC_EACH(each, &loops.all) {
		const struct loop *loop = *each;
		TRY(know_function(run, loop->function));
		struct source_frame source = { loop->inlined, loop->file, loop->folder,
					       loop->line };
		if (loop->file)
			TRY_ALLOC(spot = find_line(run->diff, *run->functions[loop->function],
						   source));
		else
			TRY(find_lineless_loop(run, loop, &spot));
		struct bucket own = { .samples = loop->self.samples, .period = loop->self.period };
		own.squares = (double)own.period * (double)own.period / (double)(own.samples ?: 1);
		TRY(add_amount(run, &spot->amounts, &own));
		rest.samples -= loop->self.samples;
		rest.period -= loop->self.period;
	}
	struct diff_module *nowhere;
	TRY(find_module(run, "", &nowhere));
	static const char name[] = "[in no known loop]";
	TRY_ALLOC(spot = find_spot(run->diff, (struct owner){ nowhere, name, name }, 0));
	return add_amount(run, &spot->amounts, &rest);
}

struct tally_error *diff_add(struct diff *diff, enum side side, size_t round,
			     struct sample_sums *sums, size_t event)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct run run = { diff, side, round, sums, &scratch };
	run.has_samples = sums->totals[event].part >= WALL_PART_PARKED;
	TRY_ALLOC(ARENA_NEW(&scratch, run.functions, sums->functions.count + 1) &&
		  ARENA_NEW(&scratch, run.places, sums->places.count + 1));
	diff->totals[side].all.is_timed = sums->totals[event].is_timed;
	struct bucket all = { 0 };
	VEC_EACH(bucket, &sums->buckets) {
		if (bucket->event != event)
			continue;
		all.samples += bucket->samples;
		all.period += bucket->period;
		/* Most of what is in no loop is then waits, which its mean would take for samples.
		 */
		all.squares += sums->totals[event].is_timed ? bucket->squares : 0;
		TRY(add_amount(&run, &diff->totals[side], bucket));
		if (diff->by != DIFF_BY_LOOP)
			TRY(add_bucket(&run, bucket));
	}
	return diff->by == DIFF_BY_LOOP ? add_loops(&run, event, all) : NULL;
}
