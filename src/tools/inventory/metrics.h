/* Metrics and their groups in a listing. A metric works if all of its events do. */
#pragma once

#include "tools/inventory/entries.h"

FALLIBLE list_metrics(struct listing *listing);
