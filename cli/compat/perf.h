/* perf's dialect of `stat`. It has the same options, and other layouts. */
#pragma once

#include "tools/common/endings.h"

/* Whether a call of stat_command asks for one of those, by its options or by our name. */
bool perf_is_asked_for(int argc, char **argv);
FALLIBLE perf_stat(int argc, char **argv, struct ending *ending);
