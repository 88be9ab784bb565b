/* The tables of `perftally counters`, which `stat --print-hw-counter` shows too. */
#pragma once

#include "cli/common/delivery.h"

/* With @nominal, libpfm's figures are shown even where counters can be measured. */
FALLIBLE census_show(struct delivery *delivery, bool nominal);
