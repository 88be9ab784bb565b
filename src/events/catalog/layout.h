/*
 * The catalog's file: a header, the index, the prose, and the tables. Numbers are little-endian.
 * Users' imports are kept in it, so a change takes a new version, and the old one must still read.
 *
 * Each section starts at a multiple of 8, ends with a zero byte, and has its records before its
 * texts. A text is an offset in the section of its record, or in the prose; 0 is none.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define CATALOG_MAGIC "perftallycat"

enum {
	CATALOG_VERSION = 1,
	SECTION_ALIGNMENT = 8,
};

struct section {
	uint32_t offset, size;
	uint64_t checksum;
};

struct stored_header {
	char magic[sizeof(CATALOG_MAGIC) - 1];
	uint32_t version;
	struct section index;
};

/* Its tables follow, and then its rows. */
struct stored_index {
	struct section prose; /* descriptions, which all tables share and no count depends on */
	uint32_t table_count, row_count;
};

/* Its section has the events and then the metrics, each in the order of entry_order(). */
struct stored_table {
	struct section section;
	uint32_t event_count, metric_count;
	uint32_t name, source;
	uint32_t chosen_id; /* that the user gave with the source */
	uint32_t unused;
};

/* Of the rows of one source, which are together, the first that matches a CPU decides. */
struct stored_row {
	uint32_t pattern, table;
};

enum {
	STORED_TAKEN_ALONE = 1 << 0,
	STORED_DEPRECATED = 1 << 1,
	STORED_PER_PACKAGE = 1 << 2,
	STORED_PRECISE = 1 << 3,

	/* The upper bits have the retire latency. The first release wrote 0 there, and ignores
	 * them. */
	STORED_LATENCY_SHIFT = 8,
	STORED_LATENCY_PER_CYCLE = 100,
};

struct stored_event {
	uint32_t name, pmu, terms, topic, errata, compatible, unit;
	uint32_t brief, description; /* in the prose */
	uint32_t flags;
	double scale;
	uint64_t counters;
};

struct stored_metric {
	uint32_t name, pmu, formula, threshold, groups, sample_events, unit, parent;
	uint32_t brief, description; /* in the prose */
	uint32_t level, ungrouping;
	double scale;
};

static inline int entry_order(const char *name, const char *pmu, const char *other_name,
			      const char *other_pmu)
{
	return strcasecmp(name, other_name) ?: strcmp(pmu ?: "", other_pmu ?: "");
}

/* Tells damage from chance, not from malice. @size is a multiple of SECTION_ALIGNMENT. */
static inline uint64_t section_checksum(const char *bytes, size_t size)
{
	const uint64_t odd = 0x9e3779b97f4a7c15, *words = (const void *)bytes;
	uint64_t a = size, b = 1, c = 2, d = 3;
	/* Each step is one to one, so no change in one word is missed. Four go side by side. */
#define MIX(sum, word) ((sum) = ((sum) ^ (word)) * odd, (sum) = (sum) << 29 | (sum) >> 35)
	size_t count = size / sizeof(*words);
	for (; count >= 4; count -= 4, words += 4)
		MIX(a, words[0]), MIX(b, words[1]), MIX(c, words[2]), MIX(d, words[3]);
	while (count--)
		MIX(a, *words++);
	return MIX(a, b), MIX(a, c), MIX(a, d);
#undef MIX
}
