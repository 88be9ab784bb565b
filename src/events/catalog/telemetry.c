/* Arm's telemetry specifications: one file for each core, with its own MIDR. */
#include <inttypes.h>

#include "events/catalog/reader.h"

enum {
	LONGEST_LIST = 4096,
	ARCHITECTURE_BY_FEATURES = 0xf,
};

bool is_telemetry(const struct vendor_json *document)
{
	return vendor_member(document, document->root, "product_configuration") &&
	       vendor_member(document, document->root, "events");
}

static uint32_t read_field(struct record *record, const char *key, unsigned bits, unsigned shift)
{
	uint64_t number = record_number(record, key);
	if (number >> bits)
		record_refuse(record, "its %s has more than %u bits", key, bits);
	return (uint32_t)number << shift;
}

static struct tally_error *read_product(const struct vendor_json *document, struct collected *table,
					uint32_t *midr)
{
	struct record record = { document,
				 vendor_member(document, document->root, "product_configuration") };
	const char *product = record_peek(&record, "product_name");
	if (!product || !record_number(&record, "implementer") || !record_peek(&record, "part_num"))
		record_refuse(&record, "it lacks its product_name, implementer or part_num");
	uint32_t major = read_field(&record, "major_revision", 4, 0),
		 minor = read_field(&record, "minor_revision", 4, 0);
	*midr = read_field(&record, "implementer", 8, 24) | major << 20 |
		ARCHITECTURE_BY_FEATURES << 16 | read_field(&record, "part_num", 12, 4) | minor;
	char name[80];
	snprintf(name, sizeof(name), major || minor ? "%.60s-r%up%u" : "%.60s", product ?: "",
		 major, minor);
	for (char *space = name; (space = strchr(space, ' '));)
		*space = '-';
	table->name = record_lower(&record, "", name);
	return record_end(&record);
}

/* Appends @word to a list with semicolons. */
static void extend(struct record *record, const char **list, const char *word)
{
	if (*list && strlen(*list) + strlen(word) > LONGEST_LIST)
		record_refuse(record, "a list of names is longer than %d bytes", LONGEST_LIST);
	else
		*list = record_printf(record, "%s%s%.256s", *list ?: "", *list ? ";" : "", word);
}

static const char *text_of(const struct vendor_json *document, const json_t *value)
{
	return document->reader->call.json_string_value(value) ?: "";
}

static const char *read_sample_events(struct record *record)
{
	const struct vendor_json *document = record->document;
	const char *list = NULL;
	const json_t *name;
	EACH_ELEMENT(name, document, vendor_member(document, record->object, "sample_events"))
		extend(record, &list, text_of(document, name));
	return list;
}

static struct tally_error *read_events(const struct vendor_json *document, struct collected *table)
{
	const char *name;
	const json_t *object;
	EACH_MEMBER(name, object, document, vendor_member(document, document->root, "events")) {
		struct record record = { document, object, .name = name };
		if (!record_peek(&record, "code"))
			record_refuse(&record, "it has no code");
		struct vendor_event event = {
			.name = record_printf(&record, "%s", name),
			.terms = record_printf(&record, "event=0x%" PRIx64,
					       record_number(&record, "code")),
			.brief = record_text(&record, "title"),
			.description = record_text(&record, "description"),
			.scale = 1,
		};
		record_add_event(&record, table, &event);
		TRY(record_end(&record));
	}
	return NULL;
}

static struct tally_error *read_metrics(const struct vendor_json *document, struct collected *table)
{
	const char *name;
	const json_t *object;
	EACH_MEMBER(name, object, document, vendor_member(document, document->root, "metrics")) {
		struct record record = { document, object, .name = name };
		struct metric metric = {
			.name = record_printf(&record, "%s", name),
			.formula = record_text(&record, "formula"),
			.brief = record_text(&record, "description"),
			.sample_events = read_sample_events(&record),
			.unit = record_text(&record, "units") ?: "",
			.scale = 1,
		};
		if (!metric.formula)
			record_refuse(&record, "it has no formula");
		record_add_metric(&record, table, &metric);
		TRY(record_end(&record));
	}
	return NULL;
}

/* An event's topic is its first functional group. */
static struct tally_error *read_groups(const struct vendor_json *document, struct collected *table)
{
	const json_t *groups = vendor_member(document, document->root, "groups"), *group, *name;
	struct record record = { document };
	const char *title;
	EACH_MEMBER(title, group, document, vendor_member(document, groups, "function")) {
		const char *topic = record_lower(&record, "", title);
		EACH_ELEMENT(name, document, vendor_member(document, group, "events")) {
			struct vendor_event *event =
				collected_event(table, text_of(document, name));
			if (event && !event->topic)
				event->topic = topic;
		}
	}
	EACH_MEMBER(title, group, document, vendor_member(document, groups, "metrics")) {
		EACH_ELEMENT(name, document, vendor_member(document, group, "metrics")) {
			struct metric *metric = collected_metric(table, text_of(document, name));
			if (metric && !record.error)
				extend(&record, &metric->groups, title);
		}
	}
	return record_end(&record);
}

static void make_node(struct record *record, struct metric *metric, const struct metric *parent)
{
	metric->level = parent ? parent->level + 1 : 1;
	metric->parent = parent ? parent->name : NULL;
	extend(record, &metric->groups, record_printf(record, "TopdownL%u", metric->level));
}

/* What comes next is a metric, and so a child; or a group of ratios, which are no shares of it. */
static void read_node(struct record *record, struct collected *table, struct metric *node)
{
	const struct vendor_json *document = record->document;
	const char *groups = NULL;
	const json_t *next;
	node->sample_events = read_sample_events(record) ?: node->sample_events;
	EACH_ELEMENT(next, document, vendor_member(document, record->object, "next_items")) {
		struct metric *child = collected_metric(table, text_of(document, next));
		if (!child)
			extend(record, &groups, text_of(document, next));
		else if (node->level == DEEPEST_LEVEL)
			record_refuse(record, "the tree has more than %d levels", DEEPEST_LEVEL);
		else if (!child->level)
			make_node(record, child, node);
	}
	for (char *at = (char *)groups; at && (at = strchr(at, ';'));)
		*at = ',';
	if (groups)
		node->description =
			record_printf(record, "%s%sLook next at: -M %s", node->brief ?: "",
				      node->brief ? " " : "", groups);
}

static struct tally_error *read_tree(const struct vendor_json *document, struct collected *table)
{
	const json_t *methods = vendor_member(document, document->root, "methodologies"),
		     *method = vendor_member(document, methods, "topdown_methodology"),
		     *tree = vendor_member(document, method, "decision_tree"), *item;
	struct record record = { document };
	EACH_ELEMENT(item, document, vendor_member(document, tree, "root_nodes")) {
		struct metric *root = collected_metric(table, text_of(document, item));
		if (root && !root->level)
			make_node(&record, root, NULL);
	}
	for (unsigned level = 1; level <= DEEPEST_LEVEL; level++) {
		EACH_ELEMENT(item, document, vendor_member(document, tree, "metrics")) {
			record.object = item;
			record.name = record_peek(&record, "name");
			struct metric *node = collected_metric(table, record.name ?: "");
			if (node && node->level == level && !record.error)
				read_node(&record, table, node);
		}
	}
	return record_end(&record);
}

struct tally_error *read_telemetry(const struct vendor_json *document, struct collected *table,
				   uint32_t *midr)
{
	TRY(read_product(document, table, midr));
	TRY(read_events(document, table));
	TRY(read_metrics(document, table));
	TRY(collected_settle(table));
	TRY(read_groups(document, table));
	return read_tree(document, table);
}
