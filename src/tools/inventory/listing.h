/* The events and metrics that can really be counted here, found by trying. */
#pragma once

#include "tools/inventory/entries.h"

/* Fills a @listing that is zeroed but for its request. */
FALLIBLE listing_gather(struct listing *listing);
void listing_free(struct listing *listing);
