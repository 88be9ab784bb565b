#include "fleet/post.h"

#include "engine/harvest.h"

static struct tally_error *equip(struct post *post, const struct post_orders *orders)
{
	struct experiment *experiment = &post->experiment;
	if (post->cgroup) {
		experiment->target.cgroups = (string_vec){ &post->cgroup, 1, 1 };
		experiment->target.only_cgroups = true;
	} else {
		experiment->split.scope = SCOPE_CPU;
	}
	TRY(sites_open(&post->sites, experiment, &post->meter,
		       (struct bank_mode){ .all_passes = orders->interference }, 0));
	return orders->interference
		       ? rotor_new(&post->meter, orders->interference, orders->supervisor,
				   experiment->timing.interval, &post->rotor)
		       : NULL;
}

struct tally_error *post_open(const struct post_orders *orders, const char *cgroup,
			      struct post **result)
{
	struct post *post = malloc(sizeof(*post));
	TRY_ALLOC(post);
	*post = (struct post){ orders->experiment, cgroup,
			       .meter = { .plan = orders->experiment.plan, .pass = orders->pass } };
	struct tally_error *error = equip(post, orders);
	if (error)
		post_close(post);
	else
		*result = post;
	return error;
}

void post_close(struct post *post)
{
	if (!post)
		return;
	rotor_free(post->rotor);
	sites_free(&post->sites);
	meter_free(&post->meter);
	free(post);
}

struct tally_error *post_read(struct post *post)
{
	meter_read(&post->meter);
	return post->rotor ? rotor_catch_up(post->rotor) : NULL;
}

struct tally_error *post_end_round(struct post *post, struct arena *arena, struct results *results)
{
	TRY(harvest(&post->meter, PERIOD_INTERVAL, arena, results));
	rotor_mark(post->rotor);
	return meter_mark(&post->meter);
}
