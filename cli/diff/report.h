/* The tables of `perftally diff`. */
#pragma once

#include "tools/diff/diff.h"

/* Completes @result->report. People see @most_rows, or with 0 all, and every sure change. */
void diff_report(struct diff_result *result, size_t most_rows);
