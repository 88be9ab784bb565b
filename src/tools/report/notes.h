/* Notes and warnings whose texts are formatted. @remedy may be NULL. */
#pragma once

#include "report/report.h"

PRINTF_LIKE(4, 5)
void note_printf(struct report *report, bool warns, const char *remedy, const char *format, ...);
