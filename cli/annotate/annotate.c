/* perftally annotate: where in a function's source and instructions the samples fell. */
#include "tools/report/annotate.h"

#include <errno.h>
#include <sys/stat.h>

#include "cli/annotate/tables.h"
#include "cli/common/recorded.h"

enum {
	OPTION_SOURCE = OPTION_LONG_ONLY,
	OPTION_ALL,
	OPTION_NO_SOURCE,
	OPTION_NO_DISASSEMBLY,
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
	struct arena arena;
	struct delivery delivery;
	struct annotate_request request;
	bool no_disassembly;
};

static void call_free(struct call *call)
{
	delivery_free(&call->delivery);
	arena_free(&call->arena);
}

static struct tally_error *add_folder(struct call *call, const char *folder)
{
	struct stat status;
	int failure = stat(folder, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
	if (failure)
		return error_system(failure, "cannot look for sources in '%.200s'", folder);
	TRY_ALLOC(VEC_PUSH(&call->arena, &call->request.folders, folder));
	return NULL;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	switch (option->id) {
	case 'n':
		return option_number(option, argument, 0, UINT32_MAX, &call->request.most);
	case OPTION_ALL:
		call->request.unfolded = true;
		return NULL;
	case OPTION_SOURCE:
		return add_folder(call, argument);
	case OPTION_NO_SOURCE:
		call->request.no_source = true;
		return NULL;
	case OPTION_NO_DISASSEMBLY:
		call->no_disassembly = true;
		return NULL;
	default:
		return recorded_option(&call->request.from, option, argument)
			       ? NULL
			       : delivery_option(&call->delivery, option, argument);
	}
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(call_free) struct call call = { .request.most = USUAL_ANNOTATED };
	char **operands;
	TRY(options_parse(&annotate_command, argc, argv, take_option, &call, &operands));
	if (call.request.no_source && call.no_disassembly)
		return usage_error(&annotate_command,
				   "--no-source and --no-disassembly leave nothing to show");
	for (; *operands; operands++)
		TRY_ALLOC(VEC_PUSH(&call.arena, &call.request.names, *operands));
	TRY(recorded_open_delivery(&call.delivery));

	AUTO(annotations_free) struct annotations result = { 0 };
	TRY(annotations_report(&call.request, &result));
	VEC_EACH(function, &result.all)
		annotation_show(
			&(struct annotation_view){ &result.report, function, call.request.unfolded,
						   call.request.no_source, call.no_disassembly });
	TRY(delivery_send(&call.delivery, &result.report));
	ending->status = recorded_status(&result.recorded);
	return NULL;
}

const struct command annotate_command = {
	"annotate",
	"[FUNCTION]...",
	"Show a recording's samples on source lines and instructions",
	OPTIONS(options),
	.run = run,
};
