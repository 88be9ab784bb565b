/*
 * intel/perfmon's own metrics, put as the Linux tree has them: in perf's language, with names
 * such as tma_frontend_bound, and with shares as fractions.
 */
#include <ctype.h>

#include "base/memstream.h"
#include "events/catalog/reader.h"

enum {
	MOST_ALIASES = 1024,
	LONGEST_FORMULA = 1 << 20,
	LONG_FORMULA = 2048,
	SEARCHED_FOR_ONE_READ = 16, /* bytes, in what counts against a source's limit */
};

struct pair {
	const char *from, *to;
};

typedef VEC(struct pair) pair_vec;

struct translation {
	struct record record;
	const char *core;
	bool top_down;
	const char *obstacle; /* the first thing that perf's language has no word for */
};

/* @pairs is "FROM\0TO\0...\0". */
static const char *look_up(const char *pairs, const char *name)
{
	while (*pairs) {
		const char *to = pairs + strlen(pairs) + 1;
		if (text_equal_any_case(pairs, name))
			return to;
		pairs = to + strlen(to) + 1;
	}
	return NULL;
}

static const char *stumble(struct translation *job, const char *obstacle)
{
	job->obstacle = job->obstacle ?: record_printf(&job->record, "needs %s", obstacle);
	return "0";
}

static const char *translate_constant(struct translation *job, const char *name)
{
	static const char constants[] =
		"HYPERTHREADING_ON\0#SMT_on\0"
		"THREADS_PER_CORE\0(2 if #SMT_on else 1)\0"
		"DURATIONTIMEINSECONDS\0duration_time\0"
		"DURATIONTIMEINMILLISECONDS\0(duration_time * 1000)\0"
		"SYSTEM_TSC_FREQ\0#SYSTEM_TSC_FREQ\0"
		"SOCKET_COUNT\0#num_packages\0"
		"CORES_PER_SOCKET\0(#num_cores / #num_packages)\0"
		"CHAS_PER_SOCKET\0source_count(UNC_CHA_CLOCKTICKS)\0"
		"system.sockets[0].cpus.count * system.socket_count\0#num_cpus_online\0"
		"TSC\0TSC\0";
	/* Top-down formulas divide this by the duration: they mean ticks, not their rate. */
	if (job->top_down && text_equal(name, "SYSTEM_TSC_FREQ"))
		return "TSC";
	if (*name && !name[strspn(name, "0123456789.")])
		return name;
	return look_up(constants, name) ?: stumble(job, name);
}

/* What a suffix such as ":c1" adds to the terms, or NULL. */
static const char *translate_suffix(struct translation *job, const char *suffix, bool uncore)
{
	static const char terms[][2][14] = {
		{ "ocr_msr_val=", "offcore_rsp" },
		{ "eq", "eq" },
		{ "c", "cmask" },
		{ "e", "edge" },
		{ "i", "inv" },
		{ "u", "umask" },
	};
	for (size_t i = 0; i < COUNT_OF(terms); i++) {
		const char *value = text_after(suffix, terms[i][0]);
		uint64_t number;
		if (value && text_to_u64(value, 0, &number))
			return record_printf(
				&job->record, "%s\\=%s",
				uncore && text_equal(terms[i][1], "cmask") ? "thresh" : terms[i][1],
				value);
	}
	return NULL;
}

static const char *spell_event(struct translation *job, const char *name, const char *terms,
			       const char *modifier)
{
	struct record *record = &job->record;
	if (text_after(name, "UNC_"))
		return *terms ? record_printf(record, "%s@%s@", name, terms + strlen("\\,")) : name;
	if (job->core || *terms)
		return record_printf(record, "%s@%s%s@%s", job->core ?: "cpu", name, terms,
				     modifier);
	return record_printf(record, "%s%s%s", name, *modifier ? ":" : "", modifier);
}

static const char *translate_event(struct translation *job, const char *whole)
{
	static const char slots[] = "PERF_METRICS.RETIRING\0topdown\\-retiring\0"
				    "PERF_METRICS.BAD_SPECULATION\0topdown\\-bad\\-spec\0"
				    "PERF_METRICS.FRONTEND_BOUND\0topdown\\-fe\\-bound\0"
				    "PERF_METRICS.BACKEND_BOUND\0topdown\\-be\\-bound\0"
				    "PERF_METRICS.HEAVY_OPERATIONS\0topdown\\-heavy\\-ops\0"
				    "PERF_METRICS.BRANCH_MISPREDICTS\0topdown\\-br\\-mispredict\0"
				    "PERF_METRICS.FETCH_LATENCY\0topdown\\-fetch\\-lat\0"
				    "PERF_METRICS.MEMORY_BOUND\0topdown\\-mem\\-bound\0";
	/* Formulas expect the registers' units, 61 and 15.6 microjoules; Linux gives joules. */
	static const char others[] =
		"TSC\0TSC\0"
		"FREERUN_PKG_ENERGY_STATUS\0(power@energy\\-pkg@ * 1e6 / 61)\0"
		"UNC_PKG_ENERGY_STATUS\0(power@energy\\-pkg@ * 1e6 / 61)\0"
		"FREERUN_DRAM_ENERGY_STATUS\0(power@energy\\-ram@ * 1e6 / 15.6)\0";
	char copy[256], *rest = copy;
	if (look_up(others, whole))
		return look_up(others, whole);
	if ((size_t)snprintf(copy, sizeof(copy), "%s", whole) >= sizeof(copy))
		return stumble(job, whole);
	const char *name = record_printf(&job->record, "%s", strsep(&rest, ":"));
	const char *terms = "", *modifier = "", *term;
	bool one_unit = false;
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_.", *at))
			return stumble(job, whole);
	for (const char *suffix; (suffix = strsep(&rest, ":"));) {
		const char *letter = look_up("SUP\0k\0USER\0u\0retire_latency\0R\0", suffix);
		if (letter)
			modifier = record_printf(&job->record, "%s%s", modifier, letter);
		else if ((term = translate_suffix(job, suffix, text_after(name, "UNC_"))))
			terms = record_printf(&job->record, "%s\\,%s", terms, term);
		else if (text_equal(suffix, "one_unit"))
			one_unit = true;
		else if (!text_equal(suffix, "perf_metrics"))
			return stumble(job, whole);
	}
	const char *event = spell_event(job, look_up(slots, name) ?: name, terms, modifier);
	return one_unit ? record_printf(&job->record, "(%s / source_count(%s))", event, event)
			: event;
}

static int by_from(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->from, ((const struct pair *)b)->from);
}

static const char *find(const pair_vec *sorted, const char *from)
{
	const struct pair *pair = sorted->count ? bsearch(&(struct pair){ from }, sorted->items,
							  sorted->count, sizeof(*pair), by_from)
						: NULL;
	return pair ? pair->to : NULL;
}

static void write_word(struct translation *job, const pair_vec *aliases, const char *word,
		       FILE *out)
{
	bool keyword = look_up("if\0\0else\0\0min\0\0max\0\0", word);
	fputs(find(aliases, word) ?: keyword ? word : translate_constant(job, word), out);
}

/* Some files have "&&", "||" and "> =". */
static bool is_surplus(const char *at)
{
	return text_after(at, "&&") || text_after(at, "||") || text_after(at, " =");
}

/* @formula with what its aliases stand for. */
static const char *substitute(struct translation *job, const char *formula, pair_vec *aliases)
{
	AUTO(memstream_free) struct memstream text = { 0 };
	FILE *out = memstream_open(&text);
	VEC_SORT(aliases, by_from);
	for (const char *at = formula; out && *at && text.size < LONGEST_FORMULA;) {
		int length = 0;
		while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '.')
			length++;
		char word[64];
		snprintf(word, sizeof(word), "%.*s", length, at);
		if (isalpha((unsigned char)*at) || *at == '_')
			write_word(job, aliases, word, out);
		else if (*at == '#')
			stumble(job, "a value that is not given");
		else if (!is_surplus(at))
			fwrite(at, 1, (size_t)length ?: 1, out);
		at += length ?: 1;
	}
	if (!memstream_text(&text)) {
		job->record.error = error_first(job->record.error, error_no_memory());
		return "";
	}
	if (text.size >= LONGEST_FORMULA)
		record_refuse(&job->record, "its formula is longer than 1 MiB");
	return record_printf(&job->record, "%s", text.bytes);
}

/* Adds the pairs of "Alias" and @key in @array, as yet untranslated. */
static void read_aliases(struct translation *job, const json_t *array, const char *key,
			 pair_vec *aliases)
{
	const struct vendor_json *document = job->record.document;
	const json_t *object;
	EACH_ELEMENT(object, document, array) {
		struct record part = { document, object, .name = job->record.name };
		struct pair pair = { record_peek(&part, "Alias"), record_peek(&part, key) };
		if (!pair.from || !pair.to)
			record_refuse(&part, "an alias lacks its Alias or its %s", key);
		else if (aliases->count == MOST_ALIASES)
			record_refuse(&part, "it has more than %d aliases", MOST_ALIASES);
		else if (!VEC_PUSH(document->reader->arena, aliases, pair))
			part.error = error_first(part.error, error_no_memory());
		if ((job->record.error = error_first(job->record.error, record_end(&part))))
			return;
	}
}

static const json_t *member(const struct translation *job, const char *key)
{
	return vendor_member(job->record.document, job->record.object, key);
}

static bool is_share(struct record *record)
{
	return text_equal(record_peek(record, "UnitOfMeasure"), "percent");
}

struct factor {
	const char *name, *formula;
	size_t length;
};

typedef VEC(struct factor) factor_vec;

/* Of the brackets that @text starts with, or 0. */
static size_t bracketed_length(const char *text)
{
	const char *at = text;
	for (int depth = 0; *text == '(' && *at; at++)
		if (!(depth += (*at == '(') - (*at == ')')))
			return (size_t)(at + 1 - text);
	return 0;
}

static int by_longest(const void *a, const void *b)
{
	return ORDER_OF(((const struct factor *)b)->length, ((const struct factor *)a)->length);
}

/* The name is the shorter, so @formula has the room. A function's brackets are left alone. */
static void replace(char *formula, const struct factor *factor)
{
	char *to = formula;
	const char *from = formula, *found;
	for (; (found = strstr(from, factor->formula)); from = found + factor->length) {
		bool call = found > formula && isalnum((unsigned char)found[-1]);
		size_t kept = (size_t)(found - from) + (call ? factor->length : 0);
		to = (char *)memmove(to, from, kept) + kept;
		if (!call)
			to += sprintf(to, "(%s)", factor->name);
	}
	memmove(to, from, strlen(from) + 1);
}

/* Formulas spell out their parts, in up to tens of kilobytes. This names those that are nodes. */
static struct tally_error *factor_formulas(struct vendor_reader *reader, struct metric *metrics,
					   size_t count)
{
	factor_vec factors = { 0 };
	for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
		struct factor factor = { metric->name, metric->formula, strlen(metric->formula) };
		if (metric->level && bracketed_length(factor.formula) == factor.length &&
		    strlen(factor.name) + sizeof("()") < factor.length)
			TRY_ALLOC(VEC_PUSH(reader->arena, &factors, factor));
	}
	VEC_SORT(&factors, by_longest);
	for (struct metric *metric = metrics; metric < metrics + count; metric++) {
		size_t length = strlen(metric->formula);
		if (length < LONG_FORMULA)
			continue;
		TRY(vendor_reader_spend(reader, length * factors.count / SEARCHED_FOR_ONE_READ));
		char *formula = arena_copy(reader->arena, metric->formula);
		TRY_ALLOC(formula);
		/* Only shorter ones, so that no ring can come of it. */
		VEC_EACH(factor, &factors)
			if (factor->length < length)
				replace(formula, factor);
		metric->formula = formula;
	}
	return NULL;
}

static const char *as_fraction(struct record *record, const char *formula)
{
	const char *rest = text_after(formula, "100 * ");
	if (rest && bracketed_length(rest) == strlen(rest))
		return rest;
	return record_printf(record, "(%s) / 100", formula);
}

static const char *translate_formula(struct translation *job)
{
	pair_vec aliases = { 0 };
	read_aliases(job, member(job, "Events"), "Name", &aliases);
	size_t events = aliases.count;
	read_aliases(job, member(job, "Constants"), "Name", &aliases);
	for (size_t i = 0; i < aliases.count; i++) {
		const char **name = &aliases.items[i].to;
		*name = i < events ? translate_event(job, *name) : translate_constant(job, *name);
	}
	const char *formula = record_peek(&job->record, "Formula");
	if (!formula)
		record_refuse(&job->record, "it has no Formula");
	formula = substitute(job, formula ?: "", &aliases);
	return is_share(&job->record) ? as_fraction(&job->record, formula) : formula;
}

/* The file is in the order of the tree, which makes up for a parent that is not named. */
static void read_place(struct translation *job, const char **latest, struct metric *metric)
{
	struct record *record = &job->record;
	const char *parent = record_peek(record, "ParentCategory");
	uint64_t level = record_number(record, "Level");
	if (!job->top_down || text_after(record->name, "Info_") ||
	    text_after(record->name, "Bottleneck_"))
		return;
	if (!level || level > DEEPEST_LEVEL) {
		record_refuse(record, "its Level is not from 1 to %d", DEEPEST_LEVEL);
		return;
	}
	parent = parent ? record_lower(record, "tma_", parent) : latest[level - 1];
	latest[level] = metric->name;
	metric->level = (unsigned)level;
	metric->parent = parent;
	metric->groups =
		record_printf(record, "%s%sTopdownL%u;tma_L%u_group%s%s%s", metric->groups ?: "",
			      metric->groups ? ";" : "", metric->level, metric->level,
			      parent ? ";" : "", parent ?: "", parent ? "_group" : "");
}

static struct metric translate_metric(struct translation *job, const char **latest)
{
	struct record *record = &job->record;
	const char *text = record_text(record, "BriefDescription"),
		   *stop = strstr(text ?: "", ". ");
	bool share = is_share(record);
	struct metric metric = {
		.name = job->top_down ? record_lower(record, "tma_", record->name)
				      : record_text(record, "MetricName"),
		.pmu = job->core,
		.formula = translate_formula(job),
		.groups = record_text(record, "MetricGroup"),
		.brief = stop ? record_printf(record, "%.*s", (int)(stop - text), text) : text,
		.description = stop ? text : NULL,
		.sample_events = record_text(record, "LocateWith"),
		.unit = share ? "%" : record_text(record, "UnitOfMeasure") ?: "",
		.scale = share ? 100 : 1,
	};
	read_place(job, latest, &metric);
	return metric;
}

/* Thresholds call metrics by their legacy names, and take shares in percent. */
static const char *translate_threshold(struct translation *job, const pair_vec *legacy)
{
	const json_t *threshold = member(job, "Threshold");
	pair_vec aliases = { 0 };
	job->record.object = threshold;
	const char *formula = record_peek(&job->record, "Formula");
	read_aliases(job, member(job, "ThresholdMetrics"), "Value", &aliases);
	VEC_EACH(alias, &aliases)
		alias->to = find(legacy, alias->to) ?: stumble(job, alias->to);
	formula = formula ? substitute(job, formula, &aliases) : NULL;
	return job->obstacle ? NULL : formula;
}

struct tally_error *read_intel_metrics(const struct vendor_json *document, const char *core,
				       struct collected *table)
{
	struct arena *arena = document->reader->arena;
	VEC(struct translation) kept = { 0 };
	pair_vec legacy = { 0 };
	const char *latest[DEEPEST_LEVEL + 1] = { 0 };
	size_t next = table->metrics.count;
	const json_t *object;
	EACH_ELEMENT(object, document, vendor_member(document, document->root, "Metrics")) {
		struct translation job = { { document, object }, core };
		struct record *record = &job.record;
		if (!(record->name = record_peek(record, "MetricName")))
			record_refuse(record, "metric %zu has no MetricName", object_index + 1);
		TRY(record_end(record));
		job.top_down = text_equal(record_peek(record, "Category"), "TMA");
		struct metric metric = translate_metric(&job, latest);
		struct pair names = { record_peek(record, "LegacyName") ?: record->name,
				      is_share(record)
					      ? record_printf(record, "(100 * %s)", metric.name)
					      : metric.name };
		if (job.obstacle)
			record_leave_out(record, job.obstacle);
		else
			record_add_metric(record, table, &metric);
		TRY(record_end(record));
		TRY_ALLOC(job.obstacle ||
			  (VEC_PUSH(arena, &kept, job) && VEC_PUSH(arena, &legacy, names)));
	}
	if (kept.count)
		TRY(factor_formulas(document->reader, &table->metrics.items[next], kept.count));
	VEC_SORT(&legacy, by_from);
	VEC_EACH(job, &kept) {
		table->metrics.items[next++].threshold = translate_threshold(job, &legacy);
		if (job->obstacle)
			record_leave_out(&job->record, "only its threshold");
		TRY(record_end(&job->record));
	}
	return NULL;
}
