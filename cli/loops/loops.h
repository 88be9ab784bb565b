/* What `perftally loops` adds to a report. */
#pragma once

#include "cli/common/recorded.h"
#include "sample/branches/branches.h"
#include "sample/loops/anatomy.h"

/* Fills @loops, from which the report borrows. @history may be NULL. */
FALLIBLE loops_report(struct report *report, struct recorded *recorded, struct loops *loops,
		      const struct loops_request *request, const struct history *history);

/* For loops_report(): a verdict in a word for machines, and in a few for people. */
const char *limit_key(enum limit limit);
const char *limit_advice(enum limit limit);

/* "parse.c:12", or NULL. */
const char *loop_line_text(struct report *report, const struct loop *loop);
const char *loop_function_text(struct report *report, const struct loop *loop);

/* Paragraphs on the loop in row @number. */
void loop_explain(struct report *report, size_t number, const struct loop *loop,
		  const struct anatomy *anatomy);
