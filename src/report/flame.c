/* The page holds a graph as escaped text, so no name is ever part of the script. */
#include "report/flame.h"

#include <inttypes.h>

#include "report/escape.h"

struct flame *report_flame(struct report *report, const char *title, const char *worth)
{
	struct flame *flame;
	if (!REPORT_NEW(report, flame, 1) || !REPORT_PUSH(report, &report->flames, flame))
		return NULL;
	*flame = (struct flame){ title, worth, report->tables.count };
	return flame;
}

void render_flame(const struct flame *flame, FILE *out)
{
	escape_between("<section class=\"flame\" data-worth=\"", flame->worth, "\"", ESCAPE_HTML,
		       out);
	fprintf(out, " data-left-out=\"%zu\">\n", flame->left_out);
	escape_between("<h2>", flame->title, "</h2>\n", ESCAPE_HTML, out);
	fputs("<noscript>The flame graph needs JavaScript.</noscript>\n<pre hidden>all\t", out);
	VEC_EACH(name, &flame->names) {
		escape_between("\n", name->text, "\t", ESCAPE_HTML, out);
		escape_write(name->origin, ESCAPE_HTML, out);
	}
	fprintf(out, "</pre>\n<pre hidden>0 0 %" PRIu64, flame->whole);
	VEC_EACH(frame, &flame->frames)
		fprintf(out, "\n%" PRIu32 " %" PRIu32 " %" PRIu64, frame->name + 1, frame->depth,
			frame->total);
	fputs("</pre>\n</section>\n", out);
}

void render_flame_assets(FILE *out)
{
	static const unsigned char assets[] = {
#include "flame.html.inc"
	};
	fwrite(assets, 1, sizeof(assets), out);
}
