/*
 * elusive STEP...: a program whose code is hard to name afterwards. The tests build it in many
 * ways.
 *
 *   work          runs WORK, a function that -D can rename
 *   meet NAME     takes that name, and waits for a line, which comes once that is recorded
 *   vanish        removes its own file
 *   remap         puts anonymous memory with the same code in the place of WORK
 *   jit NAME      runs a copy of WORK in anonymous memory, which its map is to call NAME
 *   map           writes /tmp/perf-PID.map
 *   dump NAME     writes and maps ./jit-PID.dump, which calls that copy NAME
 *   load FILE     loads a build with -shared from a memfd, and runs its WORK
 *   become FILE   executes a copy of FILE in a memfd, with the remaining steps
 *
 * Any other pair of words is passed over.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

#include "workload.h"

#ifndef WORK
#define WORK work
#endif

enum {
	PAGE = 1 << 16, /* at least */
	CODE_SIZE = 64,
	TURNS = 40000000,
};

__attribute__((noinline, aligned(PAGE), section("hot"))) static void WORK(uint64_t turns)
{
	spin(turns);
}

/* Fills the page. */
__asm__(".pushsection hot, 1, \"ax\"\n.balign 65536\n.popsection");

void (*const entry)(uint64_t) = WORK;

static char *jitted;
static const char *jitted_name;

static char *copy_code(void *address, int flags)
{
	char code[CODE_SIZE];
	memcpy(code, (void *)WORK, sizeof(code));
	char *copy = mmap(address, PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
	if (copy == MAP_FAILED)
		err(1, "mmap");
	memcpy(copy, code, sizeof(code));
	__builtin___clear_cache(copy, copy + sizeof(code));
	if (mprotect(copy, PAGE, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	return copy;
}

static void meet(const char *name)
{
	char byte;
	prctl(PR_SET_NAME, name);
	if (read(STDIN_FILENO, &byte, 1) != 1)
		errx(1, "nobody came to meet %s", name);
}

static FILE *create(const char *start, const char *end)
{
	char path[64];
	snprintf(path, sizeof(path), "%s%d%s", start, getpid(), end);
	FILE *file = fopen(path, "w+");
	if (!file)
		err(1, "%s", path);
	return file;
}

static void write_map(void)
{
	FILE *map = create("/tmp/perf-", ".map");
	fprintf(map, "%lx %x %s\n", (unsigned long)jitted, CODE_SIZE, jitted_name);
	fclose(map);
}

static void write_dump(const char *name)
{
	struct {
		uint32_t magic, version, size, machine, unused, pid;
		uint64_t time, flags;
	} header = { 0x4a695444, 1, sizeof(header), .pid = getpid() };
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code_address, code_size, index;
	} load = { .size = sizeof(load) + strlen(name) + 1 + CODE_SIZE,
		   .address = (uintptr_t)jitted,
		   .code_address = (uintptr_t)jitted,
		   .code_size = CODE_SIZE };
	FILE *dump = create("jit-", ".dump");
	fwrite(&header, sizeof(header), 1, dump);
	fwrite(&load, sizeof(load), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(jitted, CODE_SIZE, 1, dump);
	if (fflush(dump) ||
	    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "cannot map the dump");
	fclose(dump);
}

static const char *in_memory(const char *file, int flags)
{
	static char path[32];
	int from = open(file, O_RDONLY | O_CLOEXEC), fd = memfd_create("elusive", flags);
	if (sendfile(fd, from, NULL, 1 << 30) <= 0)
		err(1, "%s", file);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static void load(const char *file)
{
#ifdef STATIC
	errx(1, "cannot load %s", file);
#else
	void *library = dlopen(in_memory(file, 0), RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	(*(void (**)(uint64_t))dlsym(library, "entry"))(TURNS);
#endif
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];
		if (!strcmp(step, "work")) {
			WORK(TURNS);
		} else if (!strcmp(step, "vanish")) {
			unlink(argv[0]);
		} else if (!strcmp(step, "remap")) {
			copy_code((void *)WORK, MAP_FIXED);
		} else if (!strcmp(step, "map")) {
			write_map();
		} else if (++i == argc) {
			break;
		} else if (!strcmp(step, "meet")) {
			meet(argv[i]);
		} else if (!strcmp(step, "jit")) {
			jitted_name = argv[i];
			jitted = jitted ?: copy_code(NULL, 0);
			((void (*)(uint64_t))jitted)(TURNS);
		} else if (!strcmp(step, "dump")) {
			write_dump(argv[i]);
		} else if (!strcmp(step, "load")) {
			load(argv[i]);
		} else if (!strcmp(step, "become")) {
			execv(in_memory(argv[i], MFD_CLOEXEC), argv + i);
			err(1, "%s", argv[i]);
		}
	}
	return 0;
}
