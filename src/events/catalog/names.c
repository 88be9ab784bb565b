#include "events/catalog/names.h"

#include <stdio.h>

#include "base/text.h"
#include "events/catalog/catalog.h"

enum {
	X86_MODELS = 256,
	X86_STEPPINGS = 16,
};

/* Arm's names start with their vendor's folder, which may be left out. */
static bool is_called(const struct catalog_model *model, const char *name)
{
	const char *slash = strrchr(model->name, '/');
	return text_equal_any_case(model->name, name) ||
	       (slash && text_equal_any_case(slash + 1, name));
}

/* The first identifier that fits @row's pattern, and that no earlier row takes; or else "". */
static struct tally_error *find_x86(struct catalog *catalog, const struct catalog_model *row,
				    struct cpu_id *id)
{
	const char *family = strchrnul(row->pattern, '-');
	int prefix = (int)(strchrnul(family + !!*family, '-') - row->pattern);
	for (unsigned i = 0; i < X86_MODELS * (1 + X86_STEPPINGS); i++) {
		unsigned model = i % X86_MODELS, round = i / X86_MODELS;
		char stepping[16] = "";
		if (round)
			snprintf(stepping, sizeof(stepping), "-%X", round - 1);
		int length = snprintf(id->text, sizeof(id->text), "%.*s-%X%s", prefix, row->pattern,
				      model, stepping);
		if ((size_t)length >= sizeof(id->text) || !cpu_id_matches(row->pattern, id->text))
			continue;
		const struct catalog_model *match;
		TRY(catalog_match(catalog, id->text, &match));
		if (match && text_equal(match->name, row->name))
			return NULL;
	}
	*id = (struct cpu_id){ 0 };
	return NULL;
}

/* Leaves *@id empty if no table has @name. */
static struct tally_error *look_up(const char *name, struct cpu_id *id)
{
	AUTO(catalog_close) struct catalog catalog = { 0 };
	model_vec rows = { 0 };
	*id = (struct cpu_id){ 0 };
	TRY(catalog_open(&catalog));
	TRY(catalog_models(&catalog, &rows));
	VEC_EACH(row, &rows) {
		uint32_t midr;
		if (!is_called(*row, name))
			continue;
		if (!cpu_id_to_midr((*row)->pattern, &midr)) {
			if (!*id->text)
				TRY(find_x86(&catalog, *row, id));
			continue;
		}
		/* Cores that share a table need not be equally wide. */
		struct cpu_id core = cpu_id_of_midr(midr);
		if (*id->text && !text_equal(id->text, core.text))
			return error_advise(error_new(TALLY_ERROR_INVALID,
						      "%s stands for several processors", name),
					    "give the MIDR, as %s or %s", id->text, core.text);
		*id = core;
	}
	return NULL;
}

struct tally_error *cpu_id_parse_or_look_up(const char *typed, struct cpu_id *id)
{
	struct tally_error *as_identifier = cpu_id_parse(typed, id);
	if (!as_identifier)
		return NULL;
	struct tally_error *as_name = look_up(typed, id);
	if (!as_name && !*id->text)
		return as_identifier;
	tally_error_free(as_identifier);
	return as_name;
}
