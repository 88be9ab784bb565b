#include "tools/report/notes.h"

void note_printf(struct report *report, bool warns, const char *remedy, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = report_keep(report, arena_vprintf(&report->arena, format, arguments));
	va_end(arguments);
	(warns ? report_warn : report_note)(report, text, remedy);
}
