#include "tools/report/loop_words.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	WIDEST_NAME = 48,
};

static const struct {
	char key[12], advice[20];
} limits[] = {
	[LIMIT_UNKNOWN] = { "unknown", "not known" },
	[LIMIT_LOADS] = { "loads", "fewer misses" },
	[LIMIT_CHAIN] = { "chain", "more parallel work" },
	[LIMIT_THROUGHPUT] = { "throughput", "less work" },
	[LIMIT_SLOW_LOAD] = { "slow-load", "fewer misses" },
	[LIMIT_KERNEL] = { "kernel", "less kernel work" },
	[LIMIT_LOCKS] = { "locks", "fewer locks" },
	[LIMIT_CALLS] = { "calls", "see its calls" },
	[LIMIT_INNER_LOOPS] = { "inner-loops", "see inner loops" },
};

const char *limit_key(enum limit limit)
{
	return limits[limit].key;
}

const char *limit_advice(enum limit limit)
{
	return limits[limit].advice;
}

const char *loop_line_text(struct report *report, const struct loop *loop)
{
	return loop->file ? report_printf(report, "%s:%u", basename(loop->file), loop->line) : NULL;
}

const char *loop_function_text(struct report *report, const struct loop *loop)
{
	const char *name = report_keep(report, module_symbol_name(loop->module, loop->symbol));
	name = report_shorten(report, name, WIDEST_NAME);
	if (text_after(name, "0x"))
		name = report_printf(report, "%s %s", module_name(loop->module), name);
	return loop->inlined
		       ? report_printf(report, "%s, inlined in %s",
				       report_shorten(report, loop->inlined, WIDEST_NAME), name)
		       : name;
}

static const char *cycles_text(struct report *report, double cycles)
{
	return report_printf(report, "%g cycle%s", (double)(uint64_t)(10 * cycles + 0.5) / 10,
			     cycles == 1 ? "" : "s");
}

static const char *chain_text(struct report *report, const struct chain_view *view)
{
	const struct chain *chain = &view->chain;
	const char *steps = "";
	VEC_EACH(text, &view->instructions)
		steps = report_printf(report, "%s%s%s", steps, *steps ? "; " : "", *text);
	if (view->length > view->instructions.count)
		steps = report_printf(report, "%s; and %zu more", steps,
				      view->length - view->instructions.count);
	return report_printf(report, "%s an iteration%s%s%s: %s",
			     cycles_text(report, chain->cycles),
			     chain->iterations > 1 ? report_printf(report, ", over %u iterations",
								   chain->iterations)
						   : "",
			     chain->chases	   ? ", through a load"
			     : chain->through_load ? ", through a small table"
						   : "",
			     chain->through_slot ? ", through a variable in memory" : "", steps);
}

static const char *on_throughput(struct report *report, const struct anatomy *anatomy)
{
	return report_printf(
		report,
		"No chain holds it back, so iterations overlap. Its %u instructions need at least "
		"%s.%s%s%s%s",
		anatomy->path_length, cycles_text(report, anatomy->issue_cycles),
		anatomy->mix.divisions ? " It divides, which takes several cycles more." : "",
		anatomy->mix.vectors ? "" : " It does not use vectors.",
		anatomy->load_share >= 0.5
			? report_printf(
				  report,
				  " %.0f%% of the samples are at loads: if the data is larger "
				  "than the cache, it needs fewer misses.",
				  100 * anatomy->load_share)
			: "",
		anatomy->mix.branches > 1 ? " Mispredicted branches would cost more than that."
					  : "");
}

static const char *reasoning(struct report *report, const struct anatomy *anatomy)
{
	switch (anatomy->limit) {
	case LIMIT_LOADS:
		return report_printf(report,
				     "Each iteration waits for a load whose address comes from the "
				     "iteration before, so "
				     "misses cannot overlap; %.0f%% of the samples are there. Make "
				     "the data smaller or "
				     "closer together. If it is in the cache already, follow "
				     "several chains at once.",
				     100 * anatomy->chase_share);
	case LIMIT_CHAIN:
		return report_printf(
			report,
			"Each iteration waits for a result of the one before, and no cache miss is "
			"in that "
			"chain; its %u instructions could start in %s. %s",
			anatomy->path_length, cycles_text(report, anatomy->issue_cycles),
			anatomy->longest.chain.through_slot
				? "Keep the variable in a register: optimise, or use a local copy."
				: "Split the chain, as with several accumulators, or shorten it.");
	case LIMIT_THROUGHPUT:
		return on_throughput(report, anatomy);
	case LIMIT_SLOW_LOAD:
		return report_printf(
			report,
			"%.0f%% of its samples are at %s: %s. "
			"Make the data smaller or closer together, or prefetch it.%s",
			100 * MAX(anatomy->slowest_share, anatomy->piled_share),
			anatomy->piled_share > anatomy->slowest_share + 0.01
				? "a few loads, which probably miss. This one has the most"
				: "one load, which probably misses",
			anatomy->slowest_load,
			anatomy->slowest_decides
				? " A branch waits for it, and may be mispredicted too."
				: "");
	case LIMIT_KERNEL:
		return "It calls nothing, yet most of its total is elsewhere: in page faults or "
		       "system calls.";
	case LIMIT_LOCKS:
		return "Each iteration has an atomic instruction or a barrier, which costs tens of "
		       "cycles, and far more when another CPU uses the same cache line.";
	case LIMIT_CALLS:
		return "It calls other functions, and chains through those are not followed.";
	case LIMIT_INNER_LOOPS:
		return "Most of its time goes to the loops inside it.";
	case LIMIT_UNKNOWN:
		break;
	}
	return "It has instructions whose effects are not known here, so a longer chain may run "
	       "through them.";
}

void loop_explain(struct report *report, size_t number, const struct loop *loop,
		  const struct anatomy *anatomy)
{
	const char *where =
		loop_line_text(report, loop) ?: report_printf(report, "0x%" PRIx64, loop->header);
	const char *label = report_printf(report, "loop %zu", number),
		   *text = report_printf(report, "%s, at %s", loop_function_text(report, loop),
					 where);
	report_paragraph(report, (struct paragraph){ label, text, .leads = true });
	const struct chain_view *longest = &anatomy->longest, *chase = &anatomy->chase;
	if (longest->length)
		report_paragraph(report,
				 (struct paragraph){ "chain", chain_text(report, longest) });
	if (chase->length && !text_equal(chain_text(report, chase), chain_text(report, longest)))
		report_paragraph(report, (struct paragraph){ "also", chain_text(report, chase) });
	text = report_printf(report, "%s. %s", limit_advice(anatomy->limit),
			     reasoning(report, anatomy));
	report_paragraph(report, (struct paragraph){ "needs", text });
}
