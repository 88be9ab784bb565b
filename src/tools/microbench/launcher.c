#include "tools/microbench/launcher.h"

#include <errno.h>

#include "count/engine/job.h"
#include "host/process/streams.h"
#include "host/sched.h"
#include "host/storage/storage.h"

enum {
	COMPLAINT_MAX = 16384,
};

struct tally_error *launcher_move(struct launcher *launcher, int cpu)
{
	bool first = !cpus_count(&launcher->allowed);
	if ((first && !host_allowed_cpus(&launcher->allowed)) || !host_move_to(cpu))
		return error_advise(error_system(errno, "cannot run on CPU %d", cpu),
				    "choose another with --cpu");
	if (first)
		return supervisor_start(&launcher->supervisor);
	host_allowed_cpus(&launcher->supervisor.allowed);
	return NULL;
}

void launcher_free(struct launcher *launcher)
{
	scratch_folder_free(&launcher->folder);
	supervisor_free(&launcher->supervisor);
	if (cpus_count(&launcher->allowed))
		host_confine(&launcher->allowed);
	arena_free(&launcher->arena);
}

struct tally_error *launcher_run(struct launcher *launcher, const struct experiment *experiment,
				 struct outcome *outcome, const char **complaint)
{
	AUTO(streams_free) struct streams streams = { 0 };
	AUTO(job_free) struct job job = { 0 };
	int file = host_scratch_file();
	if (file < 0)
		return host_scratch_advise(error_system(errno, "cannot make a file in TMPDIR"),
					   NULL);
	TRY(streams_start_into(&streams, file));
	streams_route(&streams, STREAMS_HIDDEN);
	struct tally_error *error =
		experiment->plan ? experiment_run(experiment, &launcher->supervisor, outcome)
				 : job_run(&job, &launcher->supervisor, experiment->argv, -1,
					   &outcome->wait_status);
	launcher->ending->signal = outcome->interrupted_by ?: job.interrupted_by;
	TRY(error);
	if (launcher->ending->signal)
		return error_new(TALLY_ERROR_SYSTEM, "interrupted");

	*complaint = NULL;
	if (!outcome->wait_status)
		return NULL;
	char text[COMPLAINT_MAX];
	ssize_t length = pread(file, text, sizeof(text), 0);
	while (length > 0 && text[length - 1] == '\n')
		length--;
	*complaint = arena_copy_n(&launcher->arena, text, length > 0 ? (size_t)length : 0);
	TRY_ALLOC(*complaint);
	return NULL;
}
