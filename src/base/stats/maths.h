/* The functions of libm that statistics need. Linking it would cost every `stat` 3% of its time. */
#pragma once

#include <math.h>

#include "base/library.h"

#define MATHS_FUNCTIONS(X) X(log) X(exp) X(erfc) X(atan)

LIBRARY_DECLARE(maths, MATHS_FUNCTIONS);

/* The library stays loaded, so later calls are cheap, and there is nothing to free. */
FALLIBLE maths_load(struct maths *maths);

/* The value that a standard normal variable, or Student's t, exceeds with probability @tail. */
double normal_quantile(const struct maths *maths, double tail);
double student_quantile(const struct maths *maths, double tail, unsigned freedom);
