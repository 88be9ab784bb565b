/* All that is known of a recording's stacks, as JSON that can be read without the binaries. */
#pragma once

#include <stdio.h>

#include "sample/samples/sums.h"

/* @sums must tell places and threads apart. docs/profile.md describes the format. */
FALLIBLE stackfile_write(const struct sample_sums *sums, size_t event, FILE *out);
