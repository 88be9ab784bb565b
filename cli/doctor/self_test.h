/* doctor --self-test: whether this machine's counters tell the truth about the built-in kernels. */
#pragma once

#include "cli/common/command.h"
#include "report/report.h"

/*
 * Each of @stand_ins is "GENERIC=EVENT", and has EVENT checked in place of GENERIC. The status is 1
 * if a check fails, and 2 if none could be made.
 */
FALLIBLE self_test(struct machine *machine, const string_vec *stand_ins, struct report *report,
		   struct ending *ending);
