/* What holds a loop back, in words. */
#pragma once

#include "report/report.h"
#include "sample/loops/anatomy.h"

/* A verdict in a word for machines, and in a few for people. */
const char *limit_key(enum limit limit);
const char *limit_advice(enum limit limit);

/* "parse.c:12", or NULL. */
const char *loop_line_text(struct report *report, const struct loop *loop);
const char *loop_function_text(struct report *report, const struct loop *loop);

/* Paragraphs on the loop in row @number. */
void loop_explain(struct report *report, size_t number, const struct loop *loop,
		  const struct anatomy *anatomy);
