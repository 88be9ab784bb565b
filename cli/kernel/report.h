/* The tables of `perftally kernel`. */
#pragma once

#include "tools/microbench/count.h"

/* An iteration's counts beside what was expected of them. */
void kernel_report(struct report *report, int cpu, const struct microbench_result *result);
void kernel_report_builtins(struct report *report, int cpu);
