#include "report/render.h"

#include "base/text.h"
#include "report/jansson.h"
#include "report/sheet.h"

bool format_from_name(const char *name, enum format *format)
{
	static const char names[][9] = { "text", "json", "csv", "markdown", "html" };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (text_equal_any_case(name, names[i])) {
			*format = (enum format)i;
			return true;
		}
	}
	return false;
}

struct tally_error *format_prepare(enum format format)
{
	struct jansson call;
	return format == FORMAT_JSON ? jansson_load(&call) : NULL;
}

struct tally_error *report_render(const struct report *report, struct style style, FILE *out)
{
	TRY_ALLOC(!report->out_of_memory);
	switch (style.format) {
	case FORMAT_TEXT:
		render_text(report, style, out);
		break;
	case FORMAT_JSON:
		TRY(render_json(report, style, out));
		break;
	case FORMAT_CSV:
		render_csv(report, style, out);
		break;
	case FORMAT_MARKDOWN:
		render_markdown(report, style, out);
		break;
	case FORMAT_HTML:
		render_html(report, out);
		break;
	}
	TRY_ALLOC(!report_lacked_memory(report) && !ferror(out));
	return NULL;
}

struct tally_error *rendering_compose(void *context, FILE *out)
{
	const struct rendering *rendering = context;
	fputs(rendering->before ?: "", out);
	return report_render(rendering->report, rendering->style, out);
}
