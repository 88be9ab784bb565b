/* The events that tell where threads wait, and who wakes them. */
#pragma once

#include "sample/record/source.h"

/* Adds those that this user may have to @sources, whose others and whose tracker are settled. */
FALLIBLE wall_sources_choose(struct sources *sources, const struct record_request *request,
			     struct record_outcome *outcome);
