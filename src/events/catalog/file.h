/* One mapped catalog file. Nothing in it is trusted: see layout.h. */
#pragma once

#include "events/catalog/layout.h"
#include "events/catalog/model.h"
#include "host/storage/storage.h"

/* A zeroed one can be closed. */
struct catalog_file {
	const char *path;
	bool imported;
	struct mapping mapping;
	struct mapping index, prose;
	const struct stored_table *tables;
	const struct stored_row *rows;
	size_t table_count, row_count;
};

/* One whose checksum was right. */
struct file_table {
	const struct catalog_file *file;
	struct mapping section;
	size_t event_count, metric_count;
};

/* Takes @file's path and kind. If there is no such file, it is left without bytes. */
FALLIBLE file_open(struct catalog_file *file);
void file_close(struct catalog_file *file);

/* A text of the index. Never NULL. */
const char *file_text(const struct catalog_file *file, uint32_t text);

FALLIBLE file_table(const struct catalog_file *file, size_t index, struct file_table *table);
FALLIBLE file_check_prose(const struct catalog_file *file);

const char *table_event_name(const struct file_table *table, size_t index);
struct vendor_event table_event(const struct file_table *table, size_t index);
struct metric table_metric(const struct file_table *table, size_t index);
