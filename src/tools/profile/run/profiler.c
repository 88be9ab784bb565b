#include "tools/profile/run/profiler.h"

#include <malloc.h>

void profiler_free(struct profiler *profiler)
{
	leftovers_remove(&profiler->leftovers);
	sample_store_free(&profiler->samples);
	streams_free(&profiler->streams);
	replay_free(&profiler->input);
	supervisor_free(&profiler->supervisor);
	arena_free(&profiler->arena);
}

struct tally_error *step_refusal(struct reason why)
{
	struct tally_error *error = error_new(TALLY_ERROR_UNSUPPORTED, "%s", why.cause);
	return why.remedy ? error_advise(error, "%s", why.remedy) : error;
}

void profiler_around_run(struct profiler *profiler, bool starting)
{
	const struct profile_request *request = profiler->request;
	enum stream_route route = STREAMS_AS_GIVEN;
	if (starting)
		leftovers_remove(&profiler->leftovers);
	profiler->latest = starting ? run_cost_mark() : run_cost_since(&profiler->latest);
	if (starting) {
		/* A command's peak of memory starts at what we have. */
		sample_store_free(&profiler->samples);
		malloc_trim(0);
		size_t run = ++profiler->manifest.runs;
		bool shown = run == 1 || request->show_output;
		profiler->records[profiler->current].runs++;
		if (request->listener.running)
			request->listener.running(request->listener.state, profiler->current, run,
						  shown);
		route = !shown			   ? STREAMS_HIDDEN
			: request->output_is_taken ? STREAMS_TO_ERROR
						   : route;
	}
	streams_route(&profiler->streams, route);
}

struct tally_error *profiler_compare_run(struct profiler *profiler)
{
	if (!profiler->sampled.known || !profiler->latest.known || profiler->manifest.other_work)
		return NULL;
	return run_costs_compare(&profiler->arena, &profiler->sampled, &profiler->latest,
				 profiler->current == STEP_COUNTS, &profiler->manifest.other_work);
}

bool profiler_goes_on(const struct profiler *profiler)
{
	return !profiler->ending.signal && !profiler->manifest.other_work &&
	       (!profiler->failure || profiler->request->ignore_failure);
}

void profiler_take_interrupt(struct profiler *profiler, int signal)
{
	if (!signal)
		return;
	profiler->ending = (struct ending){ EXIT_SIGNALLED + signal, signal };
	profiler->manifest.interrupted = true;
}

struct tally_error *profiler_take_results(struct profiler *profiler, const char *file,
					  int wait_status, int interrupted_by)
{
	profiler_take_interrupt(profiler, interrupted_by);
	/* Where nothing else was to end the window, an interrupt is its proper end. */
	profiler->manifest.interrupted &= profiler->request->argv[0] || profiler->request->duration;
	if (wait_status && !interrupted_by && !profiler->failure) {
		AUTO(report_free) struct report words = { 0 };
		profiler->manifest.failed_after_samples = profiler->sampled.known;
		profiler->ending.status = profiler->manifest.exit_status =
			exit_status_of(wait_status);
		TRY_ALLOC(profiler->failure = arena_printf(&profiler->arena, "the command %s",
							   describe_failure(&words, wait_status)));
	}
	/* An earlier profile goes only when there is something to take its place. */
	if (!profiler->yielded) {
		TRY(folder_clear(profiler->folder, file));
		TRY(manifest_write(&profiler->manifest, profiler->folder->path));
	}
	profiler->yielded |= STEP_BIT(profiler->current);
	return NULL;
}
