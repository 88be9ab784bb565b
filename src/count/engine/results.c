#include "count/engine/results.h"

static bool keep(struct arena *arena, const char **text)
{
	return !*text || (*text = arena_copy(arena, *text));
}

struct tally_error *results_add_row(struct results *results, struct arena *arena,
				    const struct subject *subject, size_t event_count)
{
	struct row row = { .subject = *subject };
	TRY_ALLOC(keep(arena, &row.subject.comm) && keep(arena, &row.subject.place) &&
		  keep(arena, &row.subject.cgroup));
	TRY_ALLOC(ARENA_NEW(arena, row.counts, event_count) &&
		  VEC_PUSH(arena, &results->rows, row));
	return NULL;
}

double results_cpu_time(const struct results *results)
{
	double time = 0;
	VEC_EACH(row, &results->rows)
		time += (double)row->cpu_time.reading.value;
	return time;
}

void results_demote(struct results *results, size_t event_count, enum tally_status status,
		    struct reason reason)
{
	VEC_EACH(row, &results->rows)
		for (size_t i = 0; i < event_count; i++)
			reading_demote(&row->counts[i].reading, status, reason);
	for (int field = USAGE_FIRST; field <= USAGE_LAST; field++)
		reading_demote(&results->usage[field].reading, status, reason);
}
