/* The functions of libm that statistics need. Linking it would cost every `stat` 3% of its time. */
#pragma once

#include "base/error.h"

/* Once, before any of the others, and before there are threads. */
FALLIBLE maths_load(void);

double maths_log(double x);
double maths_exp(double x);

/* The value that a standard normal variable, or Student's t, exceeds with probability @tail. */
double normal_quantile(double tail);
double student_quantile(double tail, unsigned freedom);
