#include "sample/hotspots/exports.h"

#include <inttypes.h>

#include "base/memstream.h"
#include "report/escape.h"

/* The frames from a root to the call that is being visited, as text. */
struct stack_text {
	struct arena arena;
	struct calltree tree;
	const char **words; /* for each label, made when first needed */
	VEC(char) text;
	index_vec starts;
};

static void stack_text_free(struct stack_text *stack)
{
	calltree_free(&stack->tree);
	arena_free(&stack->arena);
}

typedef const char *word_maker(struct stack_text *stack, uint32_t label);

static bool stack_text_enter(struct stack_text *stack, uint32_t label, word_maker *make)
{
	const char *word = stack->words[label] ?: (stack->words[label] = make(stack, label));
	if (!word || !VEC_PUSH(&stack->arena, &stack->starts, stack->text.count))
		return false;
	size_t length = strlen(word);
	while (stack->text.capacity < stack->text.count + length)
		if (!vec_make_room(&stack->arena, &stack->text.items, stack->text.capacity,
				   &stack->text.capacity, 1))
			return false;
	if (length)
		memcpy(stack->text.items + stack->text.count, word, length);
	stack->text.count += length;
	return true;
}

/* Moves *@at to the next call under @root that has samples. It starts and ends as NO_INDEX. */
static struct tally_error *stack_text_next(struct stack_text *stack, uint32_t root,
					   word_maker *make, uint32_t *at)
{
	const struct call *calls = stack->tree.calls;
	if (!stack->words)
		TRY_ALLOC(ARENA_NEW(&stack->arena, stack->words, stack->tree.labels->all.count));
	do {
		uint32_t next = *at == NO_INDEX ? root : calls[*at].child;
		for (; next == NO_INDEX; *at = calls[*at].parent) {
			stack->text.count = stack->starts.items[--stack->starts.count];
			if (*at == root) {
				*at = NO_INDEX;
				return NULL;
			}
			next = calls[*at].sibling;
		}
		*at = next;
		TRY_ALLOC(stack_text_enter(stack, calls[*at].label, make));
	} while (!calls[*at].samples);
	return NULL;
}

/* The format has no escapes, so a name's own semicolons become colons. */
static const char *folded_word(struct stack_text *stack, uint32_t label)
{
	AUTO(memstream_free) struct memstream escaped = { 0 };
	const char *text = label_text(stack->tree.labels, label);
	if (text)
		escape_write(text, ESCAPE_TERMINAL, memstream_open(&escaped));
	if (!memstream_text(&escaped))
		return NULL;
	for (char *at = escaped.bytes; (at = strchr(at, ';'));)
		*at = ':';
	return arena_printf(&stack->arena, ";%s", escaped.bytes);
}

static bool weigh_the_same(const struct calltree *tree)
{
	uint64_t each = 0;
	for (const struct call *call = tree->calls; call < tree->calls + tree->count; call++) {
		if (call->samples && !each)
			each = call->self / call->samples;
		if (call->self != each * call->samples)
			return false;
	}
	return true;
}

struct tally_error *export_folded(struct labels *labels, size_t event, FILE *out)
{
	AUTO(stack_text_free) struct stack_text stack = { 0 };
	TRY(calltree_build(&stack.tree, labels, event));
	const struct call *calls = stack.tree.calls;
	bool counts = stack.tree.count && !labels->sums->totals[event].is_timed &&
		      weigh_the_same(&stack.tree);
	for (uint32_t root = stack.tree.first_root; root != NO_INDEX; root = calls[root].sibling) {
		for (uint32_t at = NO_INDEX; !ferror(out);) {
			TRY(stack_text_next(&stack, root, folded_word, &at));
			if (at == NO_INDEX)
				break;
			fwrite(stack.text.items + 1, 1, stack.text.count - 1, out);
			fprintf(out, " %" PRIu64 "\n", counts ? calls[at].samples : calls[at].self);
		}
	}
	return NULL;
}

static void write_string(const char *before, const char *text, FILE *out)
{
	fprintf(out, "%s\"", before);
	escape_write(text, ESCAPE_JSON, out);
	fputc('"', out);
}

/* The runner names the profile, and is no frame. */
static const char *speedscope_word(struct stack_text *stack, uint32_t label)
{
	return label_at(stack->tree.labels, label)->module
		       ? arena_printf(&stack->arena, ",%" PRIu32, label)
		       : "";
}

static struct tally_error *write_profile(struct stack_text *stack, uint32_t root,
					 const struct recorded_event *event, FILE *out)
{
	const struct call *calls = stack->tree.calls;
	const char *runner = label_text(stack->tree.labels, calls[root].label), *name;
	TRY_ALLOC(runner && (name = arena_printf(&stack->arena, "%s: %s", runner, event->name)));
	write_string("{\"type\":\"sampled\",\"name\":", name, out);
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
		recorded_event_is_clock(event) ? "nanoseconds" : "none", calls[root].total);
	VEC(uint64_t) weights = { 0 };
	for (uint32_t at = NO_INDEX; !ferror(out);) {
		TRY(stack_text_next(stack, root, speedscope_word, &at));
		if (at == NO_INDEX)
			break;
		fputs(weights.count ? ",\n[" : "\n[", out);
		fwrite(stack->text.items + 1, 1, stack->text.count - 1, out);
		fputc(']', out);
		TRY_ALLOC(VEC_PUSH(&stack->arena, &weights, calls[at].self));
	}
	fputs("],\n\"weights\":[", out);
	VEC_EACH(weight, &weights)
		fprintf(out, "%s%" PRIu64, weight == weights.items ? "" : ",", *weight);
	fputs("]}", out);
	return NULL;
}

static struct tally_error *write_profiles(struct labels *labels, size_t event, const char **gap,
					  FILE *out)
{
	AUTO(stack_text_free) struct stack_text stack = { 0 };
	TRY(calltree_build(&stack.tree, labels, event));
	/* The viewer opens the first. */
	listed_call_vec roots = { 0 };
	TRY(calltree_list(&stack.tree, 0, 0, &stack.arena, &roots));
	VEC_EACH(root, &roots) {
		fputs(*gap, out);
		*gap = ",\n";
		TRY(write_profile(&stack, root->call, &labels->sums->recording.events.items[event],
				  out));
	}
	return NULL;
}

struct tally_error *export_speedscope(struct labels *labels, const index_vec *events,
				      const char *name, FILE *out)
{
	const char *gap = "\n";
	write_string("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
		     "\"exporter\":\"perftally@" PERFTALLY_VERSION "\",\"name\":",
		     name, out);
	fputs(",\"profiles\":[", out);
	VEC_EACH(event, events)
		TRY(write_profiles(labels, *event, &gap, out));
	fputs("],\n\"shared\":{\"frames\":[", out);
	for (uint32_t i = 0; i < labels->all.count; i++) {
		const struct label *label = label_at(labels, i);
		const char *text = label_text(labels, i);
		TRY_ALLOC(text);
		write_string(i ? ",\n{\"name\":" : "\n{\"name\":", text, out);
		if (label->module)
			write_string(",\"file\":", label->file ?: module_path(label->module), out);
		if (label->line)
			fprintf(out, ",\"line\":%" PRIu32, label->line);
		fputc('}', out);
	}
	fputs("]}}\n", out);
	return NULL;
}
