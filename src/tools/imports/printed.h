/*
 * From version 6.6 on, a plain `perf stat` prints the top-down shares under a title, and hides the
 * counts that they are made of. So do --metric-only and --topdown, with any metric. Each such value
 * is kept as a count, under a name of its own.
 */
#pragma once

#include "count/metrics/book.h"
#include "tools/imports/outline.h"

/* Our name for the share @name, which may start with tma_; or NULL, and then *@level is 0. */
const char *printed_node(const char *name, unsigned *level);

bool archive_has_printed_metrics(const struct archive_outline *outline);

/* Adds a tree whose nodes are the shares that the file has, and its other metrics. */
FALLIBLE book_add_printed(struct book *book, const struct archive_outline *outline,
			  metric_vec *added);
