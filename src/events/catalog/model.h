/* What a catalog holds. */
#pragma once

#include <stdint.h>

#include "events/formula/metric.h"

/* Texts are the catalog's. All but the name and the terms may be NULL. */
struct vendor_event {
	const char *name;
	const char *pmu;   /* as sysfs names it, less an instance's number; NULL for any core */
	const char *terms; /* of that PMU's format: "event=0xd1,umask=0x1,cmask=2" */
	const char *brief, *description, *topic, *errata;
	const char *compatible; /* a pattern for the PMU's `identifier` */
	const char *unit;
	double scale;	   /* 1 if not stated */
	uint64_t counters; /* general ones from bit 0, fixed ones from bit 32; 0 if not stated */
	bool taken_alone, deprecated, per_package, precise;
	double retire_latency; /* the vendor's mean, in cycles; 0 if not stated */
};

/* What a catalog has for one kind of processor. */
struct catalog_model {
	const char *name;    /* "icelakex" */
	const char *pattern; /* of the identifiers that it is for */
	const char *file;    /* that it is in */
	size_t event_count, metric_count;
	const void *tables; /* for model_event() and the like */

	const char *source; /* the path that it was read from */
	bool imported;
	/* If it is made of several, those: the newest import first. The rest is as of that one. */
	const struct catalog_model *layers;
	size_t layer_count;
};
