/* The "key=value" words of scenarios and phases. */
#include "kernel.h"

string_vec settings_split(const char *text, const char *separators)
{
	string_vec words = { 0 };
	while (*(text += strspn(text, separators))) {
		int length = (int)strcspn(text, separators);
		SIM_PUSH(&words, sim_printf("%.*s", length, text));
		text += length;
	}
	return words;
}

const char *settings_take(string_vec *settings, const char *key)
{
	VEC_EACH(word, settings) {
		const char *rest = text_after(*word, key);
		if (!rest || (*rest && *rest != '='))
			continue;
		settings->count--;
		memmove(word, word + 1,
			(size_t)(settings->items + settings->count - word) * sizeof(*word));
		return rest + (*rest == '=');
	}
	return NULL;
}

uint64_t settings_number(string_vec *settings, const char *key, uint64_t otherwise)
{
	const char *text = settings_take(settings, key);
	if (text && !text_to_u64(text, 0, &otherwise))
		sim_fail("%s=%s is not a whole number", key, text);
	return otherwise;
}

double settings_real(string_vec *settings, const char *key, double otherwise)
{
	const char *text = settings_take(settings, key);
	if (!text)
		return otherwise;
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end || !(value >= 0))
		sim_fail("%s=%s is not a number", key, text);
	return value;
}

uint64_t settings_time(string_vec *settings, const char *key, uint64_t otherwise)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const char *text = settings_take(settings, key);
	if (!text)
		return otherwise;
	char *unit;
	uint64_t time = strtoull(text, &unit, 10);
	for (size_t i = 0; unit > text && i < COUNT_OF(units); i++, time *= 1000)
		if (text_equal(unit, units[i]))
			return time;
	sim_fail("%s=%s is not a time such as 10ms", key, text);
}

struct cpus settings_cpus(string_vec *settings, const char *key, const struct cpus *otherwise)
{
	const char *text = settings_take(settings, key);
	struct cpus set = { 0 };
	if (!text && otherwise)
		return *otherwise;
	if (!text || !cpus_parse(text, &set))
		sim_fail("%s= needs a list of CPUs", key);
	return set;
}

void settings_finish(const string_vec *settings)
{
	if (settings->count)
		sim_fail("unknown setting '%s'", settings->items[0]);
}
