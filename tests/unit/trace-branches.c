/*
 * trace-branches PROGRAM: single-steps PROGRAM between its two SIGUSR1s, and writes what a CPU with
 * branch stacks would have recorded, in several ways. An instruction takes a cycle and a pause
 * 2000; a branch is predicted to go where it went last. For x86-64.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/stats/random.h"
#include "binary/perfdata/writer.h"

enum {
	DEPTH = 32,
	MEAN_PERIOD = 20,
	PAUSE_CYCLES = 2000,
	PREDICTIONS = 4096,
};

struct stacked_sample {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t period, count;
	struct perf_branch_entry branches[DEPTH];
};

static struct variant {
	const char *path;
	uint64_t filter;
	bool hides_binary;
	struct preface preface;
	struct written_event event;
	struct writer writer;
	struct stacked_sample sample;
} variants[] = {
	{ "any.data", PERF_SAMPLE_BRANCH_ANY },
	{ "missing.data", PERF_SAMPLE_BRANCH_ANY, true },
	{ "typed.data", PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE, true },
	{ "calls.data", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "call-stack.data", PERF_SAMPLE_BRANCH_CALL_STACK },
};

#define EACH_VARIANT(each)                                                                         \
	for (struct variant *each = variants; each < variants + COUNT_OF(variants); each++)

static void check(struct tally_error *error)
{
	if (error)
		errx(1, "%s", error->cause);
}

static void add_maps(struct variant *variant, pid_t pid)
{
	char line[4400];
	snprintf(line, sizeof(line), "/proc/%d/maps", pid);
	FILE *maps = fopen(line, "re");
	if (!maps)
		err(1, "%s", line);
	while (fgets(line, sizeof(line), maps)) {
		char *at, *path = strchr(line, '/');
		struct change map = { CHANGE_MAP, .pid = pid, .tid = pid, .executable = true };
		map.start = strtoull(line, &at, 16);
		map.length = strtoull(at + 1, &at, 16) - map.start;
		if (!path || at[3] != 'x')
			continue;
		map.offset = strtoull(at + 5, NULL, 16);
		path[strcspn(path, "\n")] = '\0';
		path[1] = (char)(variant->hides_binary ? '?' : path[1]);
		map.name = path;
		writer_add_change(&variant->writer, &map);
	}
	fclose(maps);
}

static void start_variant(struct variant *variant, pid_t pid)
{
	variant->event = (struct written_event){
		{ .size = sizeof(struct perf_event_attr),
		  .sample_period = MEAN_PERIOD,
		  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
				 PERF_SAMPLE_BRANCH_STACK,
		  .branch_sample_type = variant->filter | PERF_SAMPLE_BRANCH_USER,
		  .exclude_kernel = 1 },
		"cycles:u",
	};
	variant->preface = (struct preface){ { &variant->event, 1, 1 }, "x86_64" };
	variant->sample = (struct stacked_sample){
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(variant->sample) },
		.pid = pid,
		.tid = pid,
		.period = MEAN_PERIOD,
	};
	check(writer_open(&variant->writer, variant->path, &variant->preface));
	add_maps(variant, pid);
}

/* Its own decoding, to judge perftally's by. *@size is that of a conditional branch. */
static unsigned type_of(uint64_t code, unsigned *size)
{
	for (uint8_t first;
	     ((first = code & 0xff) & 0xf0) == 0x40 || first == 0x3e || first == 0xf2;)
		code >>= 8;
	unsigned first = code & 0xff, second = code >> 8 & 0xff;
	*size = first == 0x0f ? 6 : 2;
	if ((first & 0xf0) == 0x70 || (first == 0x0f && (second & 0xf0) == 0x80))
		return PERF_BR_COND;
	if (first == 0xff && (second & 0x38) == 0x10)
		return PERF_BR_IND_CALL;
	if (first == 0xff && (second & 0x38) == 0x20)
		return PERF_BR_IND;
	return first == 0xe9 || first == 0xeb ? PERF_BR_UNCOND
	       : first == 0xe8		      ? PERF_BR_CALL
	       : first == 0xc3		      ? PERF_BR_RET
					      : PERF_BR_UNKNOWN;
}

static void push(struct variant *variant, struct perf_branch_entry entry)
{
	struct stacked_sample *sample = &variant->sample;
	if (!(variant->filter & PERF_SAMPLE_BRANCH_ANY) && entry.type != PERF_BR_CALL &&
	    entry.type != PERF_BR_IND_CALL)
		return;
	if (!(variant->filter & PERF_SAMPLE_BRANCH_TYPE_SAVE))
		entry.type = PERF_BR_UNKNOWN;
	memmove(sample->branches + 1, sample->branches, (DEPTH - 1) * sizeof(entry));
	sample->branches[0] = entry;
	sample->count += sample->count < DEPTH;
}

/* The next instruction's address, or 0 at the second signal. */
static uint64_t step(pid_t pid)
{
	int status;
	if (ptrace(PTRACE_SINGLESTEP, pid, 0, 0) || waitpid(pid, &status, 0) < 0)
		err(1, "cannot step");
	if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
		return 0;
#ifdef __x86_64__
	return (uint64_t)ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user_regs_struct, rip), 0);
#else
	errx(77, "only x86-64 can be traced");
#endif
}

static void take_sample(uint64_t address)
{
	EACH_VARIANT(variant)
	{
		variant->sample.ip = address;
		if (variant->sample.count == DEPTH)
			writer_add_record(&variant->writer, &variant->sample.header);
	}
}

static void trace(pid_t pid)
{
	static uint64_t predictions[PREDICTIONS];
	uint64_t random = 1, now = 0, last_branch = 0, next_sample = 0;
	for (uint64_t from = step(pid), to; from && (to = step(pid)); from = to) {
		uint64_t code = (uint64_t)ptrace(PTRACE_PEEKTEXT, pid, from, 0);
		now += (code & 0xffff) == 0x90f3 ? PAUSE_CYCLES : 1;
		for (; next_sample < now;
		     next_sample += 1 + random_below(&random, 2 * MEAN_PERIOD - 1))
			take_sample(from);
		unsigned size, type = type_of(code, &size);
		bool missed = type != PERF_BR_RET && predictions[from % PREDICTIONS] != to;
		predictions[from % PREDICTIONS] = to;
		if (!type || (type == PERF_BR_COND && to == from + size))
			continue;
		EACH_VARIANT(variant)
		push(variant,
		     (struct perf_branch_entry){ from, to, missed, !missed,
						 .cycles = now - last_branch, .type = type });
		last_branch = now;
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: trace-branches PROGRAM");
	pid_t pid = fork();
	if (!pid) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0))
			err(77, "cannot be traced");
		execvp(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	int status = 0;
	while (waitpid(pid, &status, 0) > 0 && WIFSTOPPED(status) && WSTOPSIG(status) != SIGUSR1)
		ptrace(PTRACE_CONT, pid, 0, 0);
	if (!WIFSTOPPED(status))
		return WEXITSTATUS(status) ?: 1;
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
	EACH_VARIANT(variant)
	start_variant(variant, pid);
	trace(pid);
	EACH_VARIANT(variant)
	{
		check(writer_finish(&variant->writer));
		writer_free(&variant->writer);
	}
	return 0;
}
