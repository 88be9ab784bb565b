/* What a recording's outcome tells the user. Both copy their texts; @remedy may be NULL. */
#pragma once

#include "sample/record/record.h"

PRINTF_LIKE(3, 4)
FALLIBLE note_choice(struct record_outcome *outcome, const char *remedy, const char *format, ...);
PRINTF_LIKE(3, 4)
FALLIBLE note_warning(struct record_outcome *outcome, const char *remedy, const char *format, ...);

/* Of samples that were lost, throttled, never taken, or too few. */
FALLIBLE note_shortfalls(struct record_outcome *outcome, const struct record_request *request);
