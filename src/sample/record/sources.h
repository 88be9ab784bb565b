/* What is to be sampled: from events and wishes to attributes that this kernel takes. */
#pragma once

#include "sample/record/source.h"

/* What is chosen goes to @outcome. */
FALLIBLE record_sources_choose(struct sources *sources, const struct record_request *request,
			       struct record_outcome *outcome);
void record_sources_free(struct sources *sources);
