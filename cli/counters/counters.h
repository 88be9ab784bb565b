#pragma once

#include "cli/common/delivery.h"

/* All of `perftally counters` but its options. */
FALLIBLE counters_show(struct delivery *delivery, bool nominal);
