/* Users' regular expressions, in POSIX's extended syntax. */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/error.h"

/* A zeroed pattern can be freed. */
struct pattern {
	regex_t compiled;
	bool valid;
};

FALLIBLE pattern_compile(struct pattern *pattern, const char *text);
void pattern_free(struct pattern *pattern);

/* Where the first match starts, or NULL. */
const char *pattern_find(const struct pattern *pattern, const char *text);
