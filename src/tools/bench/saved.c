#include "tools/bench/saved.h"

#include <math.h>
#include <sys/utsname.h>

#include "host/machine/cpu.h"
#include "host/machine/machine.h"
#include "report/jansson.h"

enum {
	BASELINE_BYTES_MAX = 256 << 20, /* about a million runs */
};

struct tally_error *machine_identify(struct arena *arena, struct machine_identity *identity)
{
	AUTO(machine_free) struct machine machine = { 0 };
	struct utsname system = { 0 };
	uname(&system);
	struct cpu_model model = cpu_model_read(&machine.misread);
	uint32_t midr = cpu_midr(&machine.misread, cpus_next(machine_online(&machine), 0));
	*identity = (struct machine_identity){
		arena_copy(arena, system.machine),
		midr ? arena_printf(arena, "MIDR 0x%08x", midr)
		     : arena_printf(arena, "%s (family %u, model %u)", model.name, model.family,
				    model.model),
		arena_copy(arena, system.release),
		(unsigned)cpus_count(machine_online(&machine)),
	};
	TRY_ALLOC(identity->architecture && identity->cpu && identity->kernel);
	return machine_check(&machine, NULL);
}

struct reader {
	struct jansson call;
	struct saved *saved;
	bool damaged;
};

/* A copy of a member that must be there. */
static const char *text_in(struct reader *reader, const json_t *object, const char *key)
{
	const char *text =
		reader->call.json_string_value(reader->call.json_object_get(object, key));
	const char *copy = text ? arena_copy(&reader->saved->trials.arena, text) : NULL;
	reader->damaged |= !copy;
	return copy ?: "";
}

static const json_t *row_of(const struct reader *reader, const json_t *document, const char *table,
			    size_t index)
{
	return reader->call.json_array_get(reader->call.json_object_get(document, table), index);
}

static double number_in(const struct reader *reader, const json_t *object, const char *key)
{
	const json_t *number = reader->call.json_object_get(object, key);
	return json_is_number(number) ? reader->call.json_number_value(number) : NAN;
}

static struct tally_error *read_runs(struct reader *reader, const json_t *document)
{
	struct trials *trials = &reader->saved->trials;
	const json_t *row;
	/* They are in order, round by round. */
	size_t index = 0;
	for (; (row = row_of(reader, document, "runs", index)) && !reader->damaged; index++) {
		size_t contender = index % trials->contenders.count;
		struct trial *round;
		if (!contender)
			TRY_ALLOC(ARENA_NEW(&trials->arena, round, trials->contenders.count) &&
				  VEC_PUSH(&trials->arena, &trials->rounds, round));
		struct trial *trial = &(*VEC_LAST(&trials->rounds))[contender];
		reader->damaged |= number_in(reader, row, "command") != (double)contender;
		TRY_ALLOC(ARENA_NEW(&trials->arena, trial->values, trials->metrics.count));
		for (size_t i = 0; i < trials->metrics.count; i++) {
			const char *name = trials->metrics.items[i].name;
			const json_t *value = reader->call.json_object_get(row, name);
			reader->damaged |= !json_is_number(value) && !json_is_null(value);
			trial->values[i] = number_in(reader, row, name);
		}
	}
	reader->damaged |= !index || index % trials->contenders.count;
	return NULL;
}

static struct tally_error *read_document(struct reader *reader, const json_t *document)
{
	struct trials *trials = &reader->saved->trials;
	const json_t *row = row_of(reader, document, "machine", 0);
	reader->saved->machine = (struct machine_identity){ text_in(reader, row, "architecture"),
							    text_in(reader, row, "cpu"),
							    text_in(reader, row, "kernel") };
	reader->saved->tuned = reader->call.json_object_get(document, "tuned")
				       ? text_in(reader, document, "tuned")
				       : "";
	for (size_t i = 0; (row = row_of(reader, document, "commands", i)); i++)
		TRY_ALLOC(VEC_PUSH(&trials->arena, &trials->contenders,
				   (struct contender){ text_in(reader, row, "name") }));
	for (size_t i = 0; (row = row_of(reader, document, "metrics", i)); i++) {
		struct measure metric = { text_in(reader, row, "name"),
					  .scope = text_in(reader, row, "scope") };
		if (!status_from_name(text_in(reader, row, "status"), &metric.status))
			metric.status = TALLY_DENIED;
		TRY_ALLOC(VEC_PUSH(&trials->arena, &trials->metrics, metric));
	}
	reader->damaged |= !trials->contenders.count || !trials->metrics.count ||
			   trials->metrics.count > METRICS_MAX;
	return reader->damaged ? NULL : read_runs(reader, document);
}

static struct tally_error *read_file(struct saved *saved, const char *path)
{
	struct reader reader = { .saved = saved };
	TRY(jansson_load(&reader.call));
	json_t *document;
	TRY(jansson_read(&reader.call, path, BASELINE_BYTES_MAX, &document));
	double schema = number_in(&reader, document, "schema");
	struct tally_error *error =
		schema == REPORT_SCHEMA ? read_document(&reader, document) : NULL;
	reader.call.json_delete(document);
	TRY(error);
	if (schema > REPORT_SCHEMA)
		return error_new(TALLY_ERROR_UNSUPPORTED, "%.200s is from a newer perftally", path);
	if (schema != REPORT_SCHEMA || reader.damaged)
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%.200s is no result of perftally bench, or is damaged", path),
			"make one with --save");
	return NULL;
}

static struct tally_error *match_contenders(struct saved *saved, const char *path,
					    const struct trials *ours)
{
	const struct trials *theirs = &saved->trials;
	size_t *contender_of = saved->baseline.contender_of;
	bool in_place = theirs->contenders.count == ours->contenders.count;
	for (size_t i = 0; i < ours->contenders.count; i++) {
		contender_of[i] = SIZE_MAX;
		/* Backwards: of equal names, the one at the same place stays, or the first. */
		for (size_t other = theirs->contenders.count; other--;)
			if (text_equal(ours->contenders.items[i].name,
				       theirs->contenders.items[other].name) &&
			    contender_of[i] != i)
				contender_of[i] = other;
		in_place &= contender_of[i] == SIZE_MAX || contender_of[i] == i;
	}
	for (size_t i = 0; i < ours->contenders.count; i++) {
		if (contender_of[i] != SIZE_MAX)
			continue;
		if (theirs->contenders.count > 1 && !in_place)
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "%.200s has no command called '%.200s'", path,
						      ours->contenders.items[i].name),
					    "give the commands the same names with -n");
		contender_of[i] = theirs->contenders.count > 1 ? i : 0;
	}
	return NULL;
}

static bool same_but_for_modifiers(const char *a, const char *b)
{
	size_t length = strcspn(a, ":");
	return length == strcspn(b, ":") && strncasecmp(a, b, length) == 0;
}

static struct tally_error *match_metrics(struct saved *saved, const char *path,
					 const struct trials *ours)
{
	for (size_t i = 0; i < ours->metrics.count; i++) {
		const struct measure *metric = &ours->metrics.items[i], *theirs = NULL;
		size_t found = saved->baseline.metric_of[i] =
			trials_find_metric(&saved->trials, metric->name);
		VEC_EACH(other, &saved->trials.metrics)
			if (found == SIZE_MAX ? same_but_for_modifiers(other->name, metric->name) &&
							!strchr(other->name, ':') !=
								!strchr(metric->name, ':')
					      : other == &saved->trials.metrics.items[found])
				theirs = other;
		if (theirs && (found == SIZE_MAX || !text_equal(theirs->scope, metric->scope)))
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "the scopes differ: %.200s has %s (%s), but "
						      "here it is %s (%s)",
						      path, theirs->name, theirs->scope,
						      metric->name, metric->scope),
					    "measure both with the same options and privileges");
		if (!theirs && (i == ours->primary || metric->gated))
			return error_advise(error_new(TALLY_ERROR_INVALID, "%.200s has no %s", path,
						      metric->name),
					    "measure both with the same options");
	}
	return NULL;
}

struct tally_error *saved_load(struct saved *saved, const char *path, const struct trials *ours,
			       const struct machine_identity *here)
{
	*saved = (struct saved){ .baseline.trials = &saved->trials };
	TRY(read_file(saved, path));
	if (!text_equal(saved->machine.architecture, here->architecture) ||
	    !text_equal(saved->machine.cpu, here->cpu))
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "the machines differ: %.200s is from %s, %s, and this is %s, %s",
				  path, saved->machine.architecture, saved->machine.cpu,
				  here->architecture, here->cpu),
			"libraries choose their code by the CPU, so even counts differ; measure "
			"both commands here, in one run");
	struct arena *arena = &saved->trials.arena;
	TRY_ALLOC(ARENA_NEW(arena, saved->baseline.contender_of, ours->contenders.count) &&
		  ARENA_NEW(arena, saved->baseline.metric_of, ours->metrics.count));
	return match_contenders(saved, path, ours) ?: match_metrics(saved, path, ours);
}

void saved_free(struct saved *saved)
{
	trials_free(&saved->trials);
}
