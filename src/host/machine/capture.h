/* The machine's description as one text, for bug reports and for the tests to replay. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/*
 * A line "/path:content" for each line of each file, "/path:" for an empty file, and comments
 * after "#". In a path, a backslash goes before each colon. For output_compose().
 */
FALLIBLE capture_machine(void *unused, FILE *out);
