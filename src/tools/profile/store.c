#include "tools/profile/store.h"

#include "sample/hotspots/stackfile.h"
#include "tools/report/hotspots.h"

static struct tally_error *save_table(const char *folder, const char *file,
				      struct hotspots_request request)
{
	AUTO(hotspots_view_free) struct hotspots_view view = { 0 };
	TRY(hotspots_report(&request, &view));
	return folder_save(folder, file, &view.report, FORMAT_JSON);
}

static struct tally_error *compose_stacks(void *state, FILE *out)
{
	const struct hotspots_view *view = state;
	return stackfile_write(&view->recorded.sums,
			       view->recorded.events.count ? view->event : SIZE_MAX, out);
}

struct tally_error *save_reports(const char *folder, struct recording_files files,
				 struct recorded_choice from)
{
	struct hotspots_request functions = { from, FORMAT_JSON },
				lines = { from, FORMAT_JSON, .keys = BY_FUNCTION | BY_LINE,
					  .flat = true },
				stacks = { from, .export = EXPORT_FOLDED, .keys = lines.keys };
	TRY(save_table(folder, files.functions, functions));
	TRY(save_table(folder, files.lines, lines));
	AUTO(hotspots_view_free) struct hotspots_view view = { 0 };
	TRY(hotspots_report(&stacks, &view));
	TRY(folder_compose(folder, files.folded, hotspots_export, &view));
	return folder_compose(folder, files.stacks, compose_stacks, &view);
}
