#include "sample/hotspots/filter.h"

#include "base/text.h"

bool filter_is_set(const struct filter *filter)
{
	return filter->pids.count || filter->tids.count || filter->comms.count ||
	       filter->modules.count;
}

static bool allows_id(const int_vec *ids, int id)
{
	VEC_EACH(each, ids)
		if (*each == id)
			return true;
	return !ids->count;
}

static bool allows_name(const string_vec *names, const char *name)
{
	VEC_EACH(each, names)
		if (text_equal(*each, name))
			return true;
	return !names->count;
}

static bool filter_keeps(const struct filter *filter, const struct sample_sums *sums,
			 const struct thread *thread, uint32_t stack)
{
	const struct place *place = &sums->places.items[sums->stacks.items[stack].place];
	const struct module *module = sums->functions.items[place->function].module;
	return allows_id(&filter->pids, thread->pid) && allows_id(&filter->tids, thread->tid) &&
	       allows_name(&filter->comms, thread->name) &&
	       (allows_name(&filter->modules, module_name(module)) ||
		allows_name(&filter->modules, module_path(module)));
}

void filter_apply(const struct filter *filter, struct sample_sums *sums)
{
	size_t kept = 0;
	VEC_EACH(bucket, &sums->buckets)
		if (filter_keeps(filter, sums, &sums->threads.items[bucket->thread], bucket->stack))
			sums->buckets.items[kept++] = *bucket;
	sums->buckets.count = kept;
}
