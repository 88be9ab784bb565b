/* Arrays of events and metrics as the Linux tree has them. */
#include "events/catalog/folders.h"
#include "events/catalog/reader.h"

static int by_standard_name(const void *a, const void *b)
{
	return strcasecmp(((const struct standard *)a)->name, ((const struct standard *)b)->name);
}

static struct tally_error *add_standards(struct vendor_reader *reader, const char *path)
{
	AUTO(vendor_json_free) struct vendor_json document = { 0 };
	TRY(vendor_json_load(&document, reader, path));
	const json_t *object;
	struct vendor_json kept = document;
	TRY_ALLOC(VEC_PUSH(reader->arena, &reader->standard_documents, document.root));
	document.root = NULL;
	EACH_ELEMENT(object, &kept, kept.root) {
		struct record record = { &kept, object };
		const char *name =
			record_peek(&record, "EventName") ?: record_peek(&record, "MetricName");
		TRY(record_end(&record));
		TRY_ALLOC(!name || VEC_PUSH(reader->arena, &reader->standards,
					    (struct standard){ name, object }));
	}
	return NULL;
}

static struct tally_error *load_standards(struct vendor_reader *reader)
{
	struct folder_entries listing = { 0 };
	if (!reader->standards_folder || reader->standard_documents.count)
		return NULL;
	TRY(folder_list(reader->arena, reader->standards_folder, &listing));
	VEC_EACH(path, &listing.documents)
		TRY(add_standards(reader, *path));
	VEC_SORT(&reader->standards, by_standard_name);
	return NULL;
}

static void find_standard(struct record *record)
{
	struct vendor_reader *reader = record->document->reader;
	struct standard wanted = { record_peek(record, "ArchStdEvent") };
	if (!wanted.name || record->error || (record->error = load_standards(reader)))
		return;
	const struct standard *found =
		reader->standards.count
			? bsearch(&wanted, reader->standards.items, reader->standards.count,
				  sizeof(wanted), by_standard_name)
			: NULL;
	if (found)
		record->standard = found->object;
	else
		record_refuse(
			record,
			"no file beside a mapfile.csv above it defines the ArchStdEvent %.80s",
			wanted.name);
}

static enum ungrouping read_ungrouping(struct record *record)
{
	const char *constraint = record_peek(record, "MetricConstraint");
	if (!constraint)
		return UNGROUP_NEVER;
	return strstr(constraint, "NMI")   ? UNGROUP_WITH_WATCHDOG
	       : strstr(constraint, "SMT") ? UNGROUP_WITH_SMT
					   : UNGROUP_ALWAYS;
}

/* Intel's descriptions end as "Sample with: A.B;C.D. Related metrics: ...". */
static const char *read_sample_events(struct record *record, const char *description)
{
	static const char label[] = "Sample with: ";
	const char *list = strstr(description ?: "", label);
	if (!list)
		return NULL;
	list += strlen(label);
	int length = (int)strcspn(list, " \n");
	length -= length && list[length - 1] == '.';
	return length ? record_printf(record, "%.*s", length, list) : NULL;
}

static void read_metric(struct record *record, const char *core, struct collected *table)
{
	const char *pmu = pmu_of_unit(record, record_peek(record, "Unit"));
	struct metric metric = {
		.name = record_text(record, "MetricName") ?: "",
		/* A device's metrics are for the machines that have it; the uncore's, for all. */
		.pmu = !pmu							  ? core
		       : text_after(pmu, "cpu_") || record_peek(record, "Compat") ? pmu
										  : NULL,
		.formula = record_text(record, "MetricExpr"),
		.threshold = record_text(record, "MetricThreshold"),
		.groups = record_text(record, "MetricGroup"),
		.brief = record_text(record, "BriefDescription"),
		.description = record_text(record, "PublicDescription"),
		.ungrouping = read_ungrouping(record),
	};
	metric.sample_events = read_sample_events(record, metric.description ?: metric.brief);
	metric.scale = read_scale(record, &metric.unit);
	metric.unit = metric.unit ?: "";
	if (!metric.formula)
		record_refuse(record, "it has no MetricExpr");
	record_add_metric(record, table, &metric);
}

/* "virtual-memory.json" is about virtual memory. */
static const char *topic_of(struct arena *arena, const char *path)
{
	char *topic = arena_copy_n(arena, basename(path), strcspn(basename(path), "."));
	for (char *at = topic; at && (at = strpbrk(at, "-_"));)
		*at = ' ';
	return topic;
}

struct tally_error *read_entries(const struct vendor_json *document, const json_t *array,
				 const char *core, struct collected *table)
{
	const char *topic = topic_of(document->reader->arena, document->path);
	const json_t *object;
	TRY_ALLOC(topic);
	EACH_ELEMENT(object, document, array) {
		struct record record = { document, object };
		find_standard(&record);
		const char *event = record_peek(&record, "EventName"),
			   *metric = record_peek(&record, "MetricName");
		record.name = event ?: metric;
		if (event)
			read_event(&record, core, topic, table);
		if (metric)
			read_metric(&record, core, table);
		/* Others are known, such as those that give the numbers of counters. */
		if (!json_is_object(object) ||
		    (!record.name &&
		     (record_peek(&record, "MetricExpr") || record_peek(&record, "EventCode"))))
			record_refuse(&record, "entry %zu has no EventName or MetricName",
				      object_index + 1);
		TRY(record_end(&record));
	}
	return NULL;
}

struct tally_error *read_document(const struct vendor_json *document, const char *core,
				  struct collected *table, bool *known)
{
	const json_t *events = vendor_member(document, document->root, "Events");
	*known = true;
	if (json_is_array(document->root) || json_is_array(events))
		return read_entries(document, events ?: document->root, core, table);
	if (json_is_array(vendor_member(document, document->root, "Metrics")))
		return read_intel_metrics(document, core, table);
	const json_t *latencies = vendor_member(document, document->root, "Data");
	if (json_is_object(latencies))
		return read_latencies(document, latencies, table);
	*known = false;
	return NULL;
}

static struct tally_error *read_own_metrics(struct collection *collection, const char *path,
					    struct collected *table)
{
	AUTO(vendor_reader_end)
	struct vendor_reader reader = { .names.source = path, .takes_pipes = true };
	AUTO(vendor_json_free) struct vendor_json document = { 0 };
	bool known;
	TRY(vendor_reader_start(&reader, collection));
	TRY(vendor_json_load(&document, &reader, path));
	TRY(read_document(&document, NULL, table, &known));
	if (!table->metrics.count)
		return error_advise(error_new(TALLY_ERROR_INVALID, "%s has no metrics", path),
				    "write it as [{\"MetricName\": \"ipc\", \"MetricExpr\": "
				    "\"instructions / cycles\"}]");
	return place_in_tree(&collection->arena, table);
}

struct tally_error *catalog_read_metrics(struct arena *arena, const char *path,
					 struct metric **metrics, size_t *count)
{
	struct collection collection = { *arena };
	struct collected table = { 0 };
	struct tally_error *error = read_own_metrics(&collection, path, &table);
	*arena = collection.arena;
	*metrics = table.metrics.items;
	*count = error ? 0 : table.metrics.count;
	return error;
}
