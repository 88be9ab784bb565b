#include "tools/profile/leftovers.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "binary/jit/dump.h"
#include "binary/jit/runtime.h"
#include "binary/perfdata/reader.h"
#include "host/files.h"
#include "host/sched.h"

/* A file system may round a date down by this much. */
#define COARSEST_DATE (2 * SECOND)

static const struct {
	enum runtime runtime;
	char start[16], end[8]; /* of its name, which has the pid just before the end */
	char options[72];	/* with which users ask for it themselves */
} kinds[] = {
	{ RUNTIME_NODE, "perf-", ".map", "--perf-basic-prof --perf-basic-prof-only-functions" },
	{ RUNTIME_NODE, "jit-", ".dump", "--perf-prof" },
	{ RUNTIME_NODE, "isolate-0x", "-v8.log",
	  "--prof --log --log-all --log-code --log-deopt --log-ic --log-maps" },
	{ RUNTIME_JVM, "perf-", ".map", "-XX:+DumpPerfMapAtExit" },
	{ RUNTIME_JVM, DUMP_OWN_PREFIX "jit-", ".dump" },
	{ RUNTIME_PYTHON, "perf-", ".map", "-Xperf perf" },
};

/* These are sets of kinds. */
struct writer_of_files {
	unsigned written, wanted;
};

struct survey {
	struct arena arena;
	struct dictionary processes; /* by pid */
	string_vec folders;
	unsigned runtimes;
	unsigned wanted; /* for all processes */
};

static void survey_free(struct survey *survey)
{
	dictionary_free(&survey->processes);
	arena_free(&survey->arena);
}

static unsigned kinds_asked_for(const char *command_line)
{
	unsigned asked = 0;
	for (size_t i = 0; command_line && i < COUNT_OF(kinds); i++) {
		char options[sizeof(kinds->options)];
		char *rest = memcpy(options, kinds[i].options, sizeof(options));
		for (const char *option; (option = strsep(&rest, " ")) && *option;)
			asked |= (unsigned)word_is_listed(command_line, option) << i;
	}
	return asked;
}

static unsigned kinds_of(enum runtime runtime)
{
	unsigned own = 0;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		own |= (unsigned)(kinds[i].runtime == runtime) << i;
	return own;
}

static struct writer_of_files *process_of(struct survey *survey, int32_t pid)
{
	return dictionary_value(&survey->processes, &pid, sizeof(pid),
				sizeof(struct writer_of_files));
}

/* Or 0, if @name is not of that @kind. */
static int32_t pid_in(const char *name, size_t kind)
{
	size_t length = strlen(name), tail = strlen(kinds[kind].end);
	if (!text_after(name, kinds[kind].start) || length <= tail ||
	    strcmp(name + length - tail, kinds[kind].end) != 0)
		return 0;
	const char *dash = memrchr(name, '-', length - tail);
	char *end;
	long pid = dash ? strtol(dash + 1, &end, 10) : 0;
	return pid > 0 && pid <= INT32_MAX && end == name + length - tail ? (int32_t)pid : 0;
}

/* Node writes where it starts, and with the pid that it has in its own namespace. */
static struct tally_error *note_dump(struct survey *survey, const struct writer_of_files *process,
				     const char *path)
{
	const char *name = basename(path);
	const char *folder = arena_copy_n(&survey->arena, path, (size_t)(name - path));
	struct writer_of_files *inner =
		process_of(survey, (int32_t)strtol(strrchr(name, '-') + 1, NULL, 10));
	TRY_ALLOC(folder && inner);
	*inner = *process;
	TRY_ALLOC(texts_have(&survey->folders, folder) ||
		  VEC_PUSH(&survey->arena, &survey->folders, folder));
	return NULL;
}

static struct tally_error *note_change(void *context, const struct change *change)
{
	struct survey *survey = context;
	struct writer_of_files *process = process_of(survey, change->pid);
	TRY_ALLOC(process);
	if (change->kind == CHANGE_FORK && change->pid != change->parent_pid) {
		const struct writer_of_files *parent = process_of(survey, change->parent_pid);
		TRY_ALLOC(parent);
		/* Only Python goes on in a child without an exec. */
		*process = *parent;
		process->written &= kinds_of(RUNTIME_PYTHON);
	} else if (change->kind == CHANGE_COMMAND) {
		process->wanted = kinds_asked_for(change->name);
	} else if (change->kind == CHANGE_MAP && jit_dump_is_at(change->name)) {
		return note_dump(survey, process, change->name);
	} else if (change->kind == CHANGE_MAP) {
		enum runtime runtime = runtime_of_file(change->name);
		survey->runtimes |= 1U << runtime;
		process->written |= kinds_of(runtime);
	}
	return NULL;
}

static struct tally_error *look_in(struct leftovers *leftovers, struct survey *survey,
				   const char *folder, uint64_t started)
{
	string_vec names = { 0 };
	if (!host_list(NULL, &survey->arena, &names, "%s", folder))
		return errno == ENOMEM ? error_no_memory() : NULL;
	VEC_EACH(name, &names)
		for (size_t i = 0; i < COUNT_OF(kinds); i++) {
			int32_t pid = pid_in(*name, i);
			if (!pid)
				continue;
			const struct writer_of_files *process = process_of(survey, pid);
			TRY_ALLOC(process);
			if (!(process->written & ~process->wanted & ~survey->wanted & 1U << i))
				continue;
			const char *path = arena_printf(&leftovers->arena, "%s%s", folder, *name);
			struct stat file;
			TRY_ALLOC(path);
			if (!lstat(path, &file) && S_ISREG(file.st_mode) &&
			    nanoseconds_of(file.st_mtim) + COARSEST_DATE >= started)
				TRY_ALLOC(VEC_PUSH(&leftovers->arena, &leftovers->paths, path));
		}
	return NULL;
}

struct tally_error *leftovers_find(struct leftovers *leftovers, const char *recording,
				   char *const *argv, uint64_t started, unsigned *runtimes)
{
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(recording_close) struct recording file = { 0 };
	/* A dump that cannot be mapped, as under noexec, is in no recording. */
	TRY_ALLOC(VEC_PUSH(&survey.arena, &survey.folders, "./") &&
		  VEC_PUSH(&survey.arena, &survey.folders, "/tmp/"));
	TRY(recording_open(&file, recording));
	TRY(recording_walk(&file,
			   &(struct record_visitor){ .change = note_change, .context = &survey }));
	*runtimes = survey.runtimes & ~(1U << RUNTIME_NONE);
	if (!*runtimes)
		return NULL;
	survey.wanted = kinds_asked_for(getenv("NODE_OPTIONS")) |
			kinds_asked_for(getenv("JAVA_TOOL_OPTIONS")) |
			(getenv("PYTHONPERFSUPPORT") ? kinds_of(RUNTIME_PYTHON) : 0);
	for (; *argv; argv++)
		survey.wanted |= kinds_asked_for(*argv);
	VEC_EACH(folder, &survey.folders)
		TRY(look_in(leftovers, &survey, *folder, started));
	return NULL;
}

void leftovers_remove(struct leftovers *leftovers)
{
	VEC_EACH(path, &leftovers->paths)
		unlink(*path);
	arena_free(&leftovers->arena);
	*leftovers = (struct leftovers){ 0 };
}
