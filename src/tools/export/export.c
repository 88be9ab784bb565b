#include "tools/export/export.h"

#include <errno.h>
#include <sys/param.h>

#include "host/sched.h"
#include "host/storage/output.h"
#include "tools/export/textfile.h"

struct exporter {
	const struct export_request *request;
	struct output output;
	struct supervisor supervisor;
	struct watch watch;
	struct inventory inventory;
	struct textfile textfile;
	uint64_t inventory_at, inventory_replans;
	bool inventory_failed, write_failed;
};

static void exporter_free(struct exporter *exporter)
{
	inventory_free(&exporter->inventory);
	watch_free(&exporter->watch);
	supervisor_free(&exporter->supervisor);
	output_free(&exporter->output);
}

/* The file has each one's status; the causes are told here, once each. */
static struct tally_error *explain_absences(const struct watch *watch)
{
	const struct event_list *list = watch->monitor->meter.plan->events;
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec told = { 0 };
	VEC_EACH(event, &list->events) {
		struct reason reason = event->why_absent;
		if (!event_is_absent(event) || texts_have(&told, reason.cause))
			continue;
		TRY_ALLOC(VEC_PUSH(&scratch, &told, reason.cause));
		string_vec names = { 0 };
		VEC_EACH(other, &list->events)
			if (event_is_absent(other) &&
			    text_equal(other->why_absent.cause, reason.cause))
				TRY_ALLOC(VEC_PUSH(&scratch, &names, other->name));
		struct tally_error *error =
			error_new(TALLY_ERROR_UNSUPPORTED, "no counts of %s: %s",
				  text_list(&scratch, &names, 4) ?: event->name, reason.cause);
		/* What stands in for a PMU runs a command, which is no help here. */
		bool helps =
			reason.remedy && !text_equal(reason.cause, access_explain_no_pmu().cause);
		watch->request->complain(helps ? error_advise(error, "%s", reason.remedy) : error);
	}
	return NULL;
}

static struct tally_error *tell_of_start(const struct exporter *exporter)
{
	const struct watch *watch = &exporter->watch;
	if (exporter->output.fd < 0 && !text_equal(strrchr(exporter->request->path, '.'), ".prom"))
		watch->request->complain(error_new(
			TALLY_ERROR_INVALID,
			"the node exporter will pass over %s: its name does not end in .prom",
			exporter->request->path));
	if (watch->roster.root && !watch->roster.present && !watch->roster.left_out)
		watch->request->complain(error_new(
			TALLY_ERROR_INVALID, "no cgroup under %s matches yet", watch->roster.root));
	return explain_absences(watch);
}

static void keep_inventory(struct exporter *exporter, uint64_t now)
{
	const struct watch *watch = &exporter->watch;
	if (!exporter->request->inventory_interval ||
	    (now < exporter->inventory_at && exporter->inventory_replans == watch->replans))
		return;
	watch_complain_once(watch, inventory_take(&exporter->inventory, watch),
			    &exporter->inventory_failed);
	exporter->inventory_at = now + exporter->request->inventory_interval;
	exporter->inventory_replans = watch->replans;
}

/* A full disk loses no count, since the next file that is written has the totals. */
static struct tally_error *publish(struct exporter *exporter, bool last)
{
	struct textfile *textfile = &exporter->textfile;
	textfile->date = host_date();
	textfile->running = !last;
	struct tally_error *error = output_compose(&exporter->output, textfile_compose, textfile);
	if (last || (error && error->system_error == EPIPE))
		return error;
	textfile->write_failures += error != NULL;
	watch_complain_once(&exporter->watch, error, &exporter->write_failed);
	return NULL;
}

/* *@signal is an interrupt that came first, or 0. */
static struct tally_error *wait_until(struct exporter *exporter, uint64_t deadline, int *signal)
{
	struct watch *watch = &exporter->watch;
	for (;;) {
		*signal = host_wait(&exporter->supervisor, MIN(deadline, watch->turn_at), NULL, 0)
				  .interrupt.signal;
		uint64_t now = host_now();
		if (now >= watch->turn_at)
			TRY(watch_turn(watch));
		if (*signal || now >= deadline)
			return NULL;
	}
}

static struct tally_error *keep_file(struct exporter *exporter, struct ending *ending)
{
	struct watch *watch = &exporter->watch;
	uint64_t interval = exporter->request->watch.interval, due = watch->round_began;
	for (bool last = false; !last;) {
		/* On a fixed grid. Rounds that are over before they could begin are merged. */
		uint64_t now = host_now();
		due += interval;
		due += now > due ? roundup(now - due, interval) : 0;
		int signal;
		TRY(wait_until(exporter, due, &signal));
		last = signal || watch->rounds + 1 == exporter->request->rounds;
		/* That is how a service is meant to end. */
		ending->signal = signal == SIGTERM && !exporter->request->rounds ? 0 : signal;
		TRY(watch_end_round(watch, last));
		if (!signal)
			keep_inventory(exporter, due);
		TRY(publish(exporter, last));
	}
	return NULL;
}

struct tally_error *export_run(const struct export_request *request, struct ending *ending)
{
	AUTO(exporter_free)
	struct exporter exporter = {
		request,
		.textfile = { &exporter.watch, &exporter.inventory, host_date(),
			      .one_round = request->as_gauges },
	};
	TRY(request->path ? output_to_file(&exporter.output, request->path, OUTPUT_PUBLISH)
			  : output_to_descriptor(&exporter.output, STDOUT_FILENO));
	TRY(supervisor_start(&exporter.supervisor));
	TRY(watch_start(&exporter.watch, &request->watch, &exporter.supervisor));
	TRY(tell_of_start(&exporter));
	return keep_file(&exporter, ending);
}
