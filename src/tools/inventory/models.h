/* What the catalog knows of CPUs, and what an import adds to that. */
#pragma once

#include "base/cpus.h"
#include "events/catalog/source.h"
#include "host/machine/cpu.h"
#include "report/report.h"

/* Without what every Arm model has for the devices of various systems. */
struct model_size {
	size_t events, metrics;
	unsigned levels;
};

struct sized_model {
	struct catalog_model model;
	struct model_size size;
};

/* One kind of CPU: a machine with Arm cores may have several. */
struct cpu_match {
	struct cpu_id id;
	struct cpus cpus;
	const struct catalog_model *model; /* or NULL */
	struct model_size size;
};

/* A zeroed one is ready for one of the calls below. */
struct model_list {
	VEC(struct sized_model) models;
	VEC(struct cpu_match) matches;
	struct report report; /* has their memory, and notes on what is missing */
	struct catalog catalog;
	struct collection collection;
};

/* The matches of this machine's CPUs, or of @cpu_id unless NULL, and what they are made of. */
FALLIBLE models_match(struct model_list *list, const char *cpu_id);
FALLIBLE models_list_all(struct model_list *list);

/* Writes the models of @source to *@path; if that is NULL, to the user's imports, and sets it. */
FALLIBLE models_import(struct model_list *list, const struct source *source, const char **path);

void model_list_free(struct model_list *list);
