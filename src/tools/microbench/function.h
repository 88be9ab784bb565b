/* Private to this folder. */
#pragma once

#include "tools/microbench/kernel.h"

/* For the inside of a C string. */
void write_escaped(const char *text, FILE *out);
