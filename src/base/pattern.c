#include "base/pattern.h"

struct tally_error *pattern_compile(struct pattern *pattern, const char *text)
{
	int result = regcomp(&pattern->compiled, text, REG_EXTENDED);
	pattern->valid = result == 0;
	if (pattern->valid)
		return NULL;
	char why[128];
	regerror(result, &pattern->compiled, why, sizeof(why));
	return error_new(TALLY_ERROR_INVALID, "'%.200s' is no regular expression: %s", text, why);
}

void pattern_free(struct pattern *pattern)
{
	if (pattern->valid)
		regfree(&pattern->compiled);
	pattern->valid = false;
}

const char *pattern_find(const struct pattern *pattern, const char *text)
{
	regmatch_t match;
	return regexec(&pattern->compiled, text, 1, &match, 0) == 0 ? text + match.rm_so : NULL;
}
