/* The catalog's events in a listing. There are thousands, so like ones share a trial. */
#pragma once

#include "tools/inventory/entries.h"

FALLIBLE list_vendor_events(struct listing *listing);

/* As listing_try(), on the core @pmu unless that is NULL; but with those shared trials. */
FALLIBLE listing_try_quickly(struct listing *listing, const char *name, const char *pmu,
			     struct availability *availability);
