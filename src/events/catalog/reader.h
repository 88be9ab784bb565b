/* What the readers of vendors' formats share. */
#pragma once

#include "base/text.h"
#include "events/catalog/collection.h"
#include "report/jansson.h"

struct standard {
	const char *name;
	const json_t *object;
};

struct vendor_reader {
	struct jansson call;
	struct collection *collection;
	struct arena *arena;	/* the collection's */
	struct collected names; /* the source and the chosen identifier, for every table */
	bool takes_pipes;
	size_t bytes_read;

	/* What ArchStdEvent refers to: the files in this folder, which are read on first use. */
	const char *standards_folder;
	VEC(struct standard) standards;
	VEC(json_t *) standard_documents;
};

FALLIBLE vendor_reader_start(struct vendor_reader *reader, struct collection *collection);
void vendor_reader_end(struct vendor_reader *reader); /* forgets the standards, and can go on */

/* Counts a file or folder of this size against the limit for one source. */
FALLIBLE vendor_reader_spend(struct vendor_reader *reader, size_t bytes);

/* A whole file, terminated and without a byte order mark. The caller frees it. */
FALLIBLE vendor_reader_load(struct vendor_reader *reader, const char *path, char **text,
			    size_t *length);

/* A zeroed one can be freed. */
struct vendor_json {
	struct vendor_reader *reader;
	const char *path;
	json_t *root;
};

FALLIBLE vendor_json_load(struct vendor_json *document, struct vendor_reader *reader,
			  const char *path);
void vendor_json_free(struct vendor_json *document);
const json_t *vendor_member(const struct vendor_json *document, const json_t *object,
			    const char *key);

/* Both pass over what is not an array, or not an object. */
#define EACH_ELEMENT(element, document, array)                                                     \
	for (size_t element##_index = 0;                                                           \
	     ((element) = (document)->reader->call.json_array_get(array, element##_index));        \
	     element##_index++)
#define EACH_MEMBER(key, value, document, object)                                                  \
	for (void *key##_at = (document)->reader->call.json_object_iter((json_t *)(object));       \
	     key##_at && ((key) = (document)->reader->call.json_object_iter_key(key##_at)) &&      \
	     ((value) = (document)->reader->call.json_object_iter_value(key##_at));                \
	     key##_at =                                                                            \
		     (document)->reader->call.json_object_iter_next((json_t *)(object), key##_at))

/* The object of one event or metric. Its first fault is remembered, and told by record_end(). */
struct record {
	const struct vendor_json *document;
	const json_t *object;
	const json_t *standard; /* has the members that the object lacks; may be NULL */
	const char *name;	/* for messages; may be NULL */
	struct tally_error *error;
};

/* NULL for a member that is absent or says nothing. The first is borrowed from the document. */
const char *record_peek(struct record *record, const char *key);
const char *record_text(struct record *record, const char *key);

/* 0 if absent. Of a list with commas, the first. */
uint64_t record_number(struct record *record, const char *key);

/* Texts in the collection's arena. Never NULL. */
PRINTF_LIKE(2, 3) const char *record_printf(struct record *record, const char *format, ...);
const char *record_lower(struct record *record, const char *prefix, const char *text);

PRINTF_LIKE(2, 3) void record_refuse(struct record *record, const char *format, ...);

/* For what is well formed, but more than we can express. */
void record_leave_out(struct record *record, const char *why);

void record_add_event(struct record *record, struct collected *table,
		      const struct vendor_event *event);
void record_add_metric(struct record *record, struct collected *table, const struct metric *metric);
FALLIBLE record_end(struct record *record);

/* The formats. @core is the PMU of core events and metrics that name none, or NULL for any. */

void read_event(struct record *record, const char *core, const char *topic,
		struct collected *table);

/* An array as in the Linux tree, which is also how intel/perfmon has its events. */
FALLIBLE read_entries(const struct vendor_json *document, const json_t *array, const char *core,
		      struct collected *table);
FALLIBLE read_intel_metrics(const struct vendor_json *document, const char *core,
			    struct collected *table);

/* Gives the events that @table has so far their retire latencies, from intel/perfmon's file. */
FALLIBLE read_latencies(const struct vendor_json *document, const json_t *by_event,
			struct collected *table);

/* Any of those. *@known is false if @document is none of them. */
FALLIBLE read_document(const struct vendor_json *document, const char *core,
		       struct collected *table, bool *known);

/* What the mapfile.csv in @folder names within @scope; only for the chosen identifier, if any. */
FALLIBLE read_mapfile(struct vendor_reader *reader, const char *folder, const char *scope);

bool is_telemetry(const struct vendor_json *document);
FALLIBLE read_telemetry(const struct vendor_json *document, struct collected *table,
			uint32_t *midr);

/* Takes from a settled @table what does not parse, and what builds on that, and names them. */
FALLIBLE sift_metrics(struct collection *collection, struct collected *table);

/* Gives @table's metrics the levels and parents that their groups stand for. */
FALLIBLE place_in_tree(struct arena *arena, struct collected *table);

/* The PMU that a Unit stands for, or NULL for any core. */
const char *pmu_of_unit(struct record *record, const char *unit);

/* Splits a ScaleUnit. *@unit is NULL if there is none. */
double read_scale(struct record *record, const char **unit);
