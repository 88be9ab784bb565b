/* A file of saved counts, as rows. Only one interval or run is in memory at a time. */
#pragma once

#include "tools/imports/outline.h"

struct archive;

/* @path may be "-". @decimal_mark is '.', ',' or 0. A file without a count is an error. */
FALLIBLE archive_open(const char *path, char decimal_mark, struct archive **archive);
void archive_close(struct archive *archive); /* takes NULL */

const struct archive_outline *archive_outline(const struct archive *archive);

/* *@row is NULL at the end, and lasts until the next call. Its texts last as the archive does. */
FALLIBLE archive_next(struct archive *archive, const struct archive_row **row);
