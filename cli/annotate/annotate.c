/* perftally annotate: where in a function's source and instructions the samples fell. */
#include "cli/annotate/annotate.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/common/delivery.h"

enum {
	OPTION_SOURCE = OPTION_LONG_ONLY,
	OPTION_ALL,
	OPTION_NO_SOURCE,
	OPTION_NO_DISASSEMBLY,
	USUAL_FUNCTIONS = 3,
};

static const struct option_spec options[] = {
	RECORDED_OPTIONS,
	{ 'n', "top", "N", "show the N hottest functions, or with 0 all (3)" },
	{ OPTION_ALL, "all", NULL, "do not fold the stretches that have few samples" },
	{ OPTION_SOURCE, "source", "FOLDER",
	  "look for source files under FOLDER; may be repeated" },
	{ OPTION_NO_SOURCE, "no-source", NULL, "show only the instructions" },
	{ OPTION_NO_DISASSEMBLY, "no-disassembly", NULL, "show only the source" },
	REPORT_OPTIONS,
};

struct call {
	struct delivery delivery;
	struct recorded_choice choice;
	struct annotate_request request;
	struct sources sources;
};

static void call_free(struct call *call)
{
	delivery_free(&call->delivery);
	sources_free(&call->sources);
}

static struct tally_error *add_folder(struct sources *sources, const char *folder)
{
	struct stat status;
	int failure = stat(folder, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
	if (failure)
		return error_system(failure, "cannot look for sources in '%.200s'", folder);
	TRY_ALLOC(VEC_PUSH(&sources->arena, &sources->folders, folder));
	return NULL;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	uint64_t number;
	switch (option->id) {
	case 'n':
		TRY(option_number(option, argument, 0, UINT32_MAX, &number));
		call->request.most = number;
		return NULL;
	case OPTION_ALL:
		call->request.unfolded = true;
		return NULL;
	case OPTION_SOURCE:
		return add_folder(&call->sources, argument);
	case OPTION_NO_SOURCE:
		call->request.no_source = true;
		return NULL;
	case OPTION_NO_DISASSEMBLY:
		call->request.no_disassembly = true;
		return NULL;
	default:
		return recorded_option(&call->choice, option, argument)
			       ? NULL
			       : delivery_option(&call->delivery, option, argument);
	}
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(call_free) struct call call = { .request.most = USUAL_FUNCTIONS };
	char **operands;
	TRY(options_parse(&annotate_command, argc, argv, take_option, &call, &operands));
	if (call.request.no_source && call.request.no_disassembly)
		return usage_error(&annotate_command,
				   "--no-source and --no-disassembly leave nothing to show");
	for (; *operands; operands++)
		TRY_ALLOC(VEC_PUSH(&call.sources.arena, &call.request.names, *operands));
	TRY(recorded_open_delivery(&call.delivery));

	AUTO(recorded_free) struct recorded recorded = { 0 };
	AUTO(report_free) struct report report = { 0 };
	TRY(recorded_load(&recorded, &call.choice, (struct sample_sums_request){ 0 }));
	call.sources.symfs = call.choice.search.symfs;
	call.sources.recording = text_equal(call.choice.path, "-") ? NULL : recorded.name;
	recorded_one_event(&recorded, &report, &call.request.event);
	TRY(annotate_report(&report, &recorded, &call.sources, &call.request));
	recorded_notes(&recorded, &report, false);
	TRY(delivery_send(&call.delivery, &report));
	ending->status = recorded_status(&recorded);
	return NULL;
}

const struct command annotate_command = {
	"annotate",
	"[FUNCTION]...",
	"Show a recording's samples on source lines and instructions",
	OPTIONS(options),
	.run = run,
};
