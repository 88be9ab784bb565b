/* perftally loops: a recording's hottest loops, and what holds each back. */
#include "cli/loops/loops.h"

#include "cli/common/delivery.h"

enum {
	OPTION_TOTAL = OPTION_LONG_ONLY,
	USUAL_LOOPS = 10,
};

static const struct option_spec options[] = {
	RECORDED_OPTIONS,
	{ 'n', "top", "N", "show the N hottest loops, or with 0 all (10)" },
	{ OPTION_TOTAL, "total", NULL, "rank them with their inner loops and what they call" },
	REPORT_OPTIONS,
};

struct call {
	struct delivery *delivery;
	struct recorded_choice choice;
	struct loops_request request;
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	if (option->id == 'n') {
		uint64_t number;
		TRY(option_number(option, argument, 0, UINT32_MAX, &number));
		call->request.most = number;
	} else if (option->id == OPTION_TOTAL) {
		call->request.by_total = true;
	} else if (!recorded_option(&call->choice, option, argument)) {
		return delivery_option(call->delivery, option, argument);
	}
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(delivery_free) struct delivery delivery = { 0 };
	struct call call = { &delivery, .request.most = USUAL_LOOPS };
	char **operands;
	TRY(options_parse(&loops_command, argc, argv, take_option, &call, &operands));
	if (*operands && !call.choice.path)
		call.choice.path = *operands++;
	if (*operands)
		return usage_error(&loops_command, "unexpected '%.80s'; it reads one recording",
				   *operands);
	TRY(recorded_open_delivery(&delivery));

	AUTO(recorded_free) struct recorded recorded = { 0 };
	AUTO(branches_free) struct branches branches = { 0 };
	AUTO(loops_free) struct loops loops = { 0 };
	AUTO(report_free) struct report report = { 0 };
	struct sample_sums_request request = { .stacks = true };
	branches_listen(&branches, &request);
	TRY(recorded_load(&recorded, &call.choice, request));

	size_t event = 0;
	const struct history *history = NULL;
	if (recorded_one_event(&recorded, &report, &event))
		TRY(branches_history(&branches, &recorded.sums, event, &history));
	call.request.event = event;
	TRY(loops_report(&report, &recorded, &loops, &call.request, history));
	recorded_notes(&recorded, &report, false);
	TRY(delivery_send(&delivery, &report));
	ending->status = recorded_status(&recorded);
	return NULL;
}

const struct command loops_command = {
	"loops",	  "[FILE]",   "Show a recording's hottest loops, and what holds each back",
	OPTIONS(options), .run = run,
};
