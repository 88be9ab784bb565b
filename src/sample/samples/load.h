/* Reads a recording into its sums. */
#pragma once

#include "sample/samples/sums.h"

/* @sums is to be freed even after a failure. */
FALLIBLE sample_sums_load(struct sample_sums *sums, const char *path,
			  const struct sample_sums_request *request);
void sample_sums_free(struct sample_sums *sums);

/* For listeners: the place of @address, such as a branch's, as the @sample at hand sees it. */
FALLIBLE sample_sums_place(struct sample_sums *sums, const struct sample *sample, uint64_t address,
			   uint32_t *place);

/*
 * Also for listeners: the path of what is mapped at a data @address, such as "[heap]"; or NULL.
 * Recordings have the mappings of data only if they have its addresses.
 */
const char *sample_sums_mapped_path(struct sample_sums *sums, const struct sample *sample,
				    uint64_t address);
