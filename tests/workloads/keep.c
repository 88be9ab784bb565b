/* keep [options] HOW: opens one event, keeps it alive in one way only, and prints its own pid. */
#include <elf.h>
#include <fcntl.h>
#include <getopt.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "workload.h"

static const char usage[] =
	"usage: keep [options] HOW [WORD]...\n"
	"  -e TYPE:CONFIG  the event, in decimal (default 1:0, cpu-clock)\n"
	"  -c CPU          count this CPU (default: the keeper itself, in user mode)\n"
	"  -g FOLDER       there, count only this cgroup\n"
	"  -n NUMBER       open so many\n"
	"  -p PATH         pin the link or map there, and close it\n"
	"HOW is descriptor, twice, mapping, link, map, socket, thread (the first one ends), or\n"
	"ptrace (the kernel keeps a breakpoint instead). It returns once a child keeps the event.\n"
	"With exec, it becomes the command WORD..., which has the descriptor.";

static const char *pin_path;

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int result = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(1, "bpf command %d", command);
	return result;
}

/* The kernel wants the unused bytes zero, which an initialiser does not promise for a union. */
#define CALL_BPF(command, ...)                                                                     \
	({                                                                                         \
		static union bpf_attr a;                                                           \
		__VA_ARGS__;                                                                       \
		bpf(command, &a);                                                                  \
	})

static void pin_if_asked(int object)
{
	if (!pin_path)
		return;
	CALL_BPF(BPF_OBJ_PIN, a.pathname = (uintptr_t)pin_path, a.bpf_fd = object);
	close(object);
}

static void keep_in_link(int event)
{
	static const struct bpf_insn return_zero[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
						       { BPF_JMP | BPF_EXIT } };
	int program =
		CALL_BPF(BPF_PROG_LOAD, a.prog_type = BPF_PROG_TYPE_PERF_EVENT, a.insn_cnt = 2,
			 a.insns = (uintptr_t)return_zero, a.license = (uintptr_t) "MIT");

	pin_if_asked(CALL_BPF(BPF_LINK_CREATE, a.link_create.prog_fd = program,
			      a.link_create.target_fd = event,
			      a.link_create.attach_type = BPF_PERF_EVENT));
}

static void keep_in_map(int event)
{
	static int key = 1, value;
	int map =
		CALL_BPF(BPF_MAP_CREATE, a.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY, a.key_size = 4,
			 a.value_size = 4, a.max_entries = 3, a.map_flags = BPF_F_PRESERVE_ELEMS);

	value = event;
	CALL_BPF(BPF_MAP_UPDATE_ELEM, a.map_fd = map, a.key = (uintptr_t)&key,
		 a.value = (uintptr_t)&value);
	pin_if_asked(map);
}

/* Sends it to a socket of its own, which nobody reads. */
static void keep_in_socket(int event)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(event))] = { 0 };
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };
	struct cmsghdr *rights = (struct cmsghdr *)control;
	int ends[2];

	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(event)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &event, sizeof(event));
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) || sendmsg(ends[0], &message, 0) < 0)
		err(1, "cannot send the event");
}

/* Watches a variable of a child's, as a debugger would. */
static void set_breakpoint(void)
{
	static long watched;
	pid_t child = fork();
	long failed;

	if (!child) {
		close(STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		_exit(raise(SIGSTOP));
	}
	waitpid(child, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL);
#ifdef __x86_64__
	failed = ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg), &watched);
#else
	/* A header, then an address and its control: eight bytes, stores, user mode, on. */
	uint64_t registers[] = { 0, (uintptr_t)&watched, 0xff << 5 | 2 << 3 | 2 << 1 | 1 };
	failed = ptrace(PTRACE_SETREGSET, child, NT_ARM_HW_WATCH,
			&(struct iovec){ registers, sizeof(registers) });
#endif
	if (failed)
		err(1, "cannot set a breakpoint");
}

static void keep(const char *how, int event)
{
	if (!strcmp(how, "descriptor") || !strcmp(how, "thread"))
		return;
	if (!strcmp(how, "twice") && dup(event) >= 0)
		return;
	if (!strcmp(how, "link"))
		keep_in_link(event);
	else if (!strcmp(how, "map"))
		keep_in_map(event);
	else if (!strcmp(how, "socket"))
		keep_in_socket(event);
	else if (strcmp(how, "mapping") != 0)
		errx(EXIT_USAGE, "%s", usage);
	else if (mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, event, 0) == MAP_FAILED)
		err(1, "cannot map the event");
	close(event);
}

static void *stay(void *first_thread)
{
	if (first_thread)
		pthread_join(*(pthread_t *)first_thread, NULL);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	for (;;)
		pause();
	return NULL;
}

/* Returns in a child. The parent passes on what the child prints, and fails if that is nothing. */
static void detach(void)
{
	int ends[2];
	char line[16];
	ssize_t length;

	if (pipe(ends))
		err(1, "pipe");
	if (fork() == 0) {
		dup2(ends[1], STDOUT_FILENO);
		close_range(STDERR_FILENO + 1, ~0U, 0);
		return;
	}
	close(ends[1]);
	length = read(ends[0], line, sizeof(line));
	exit(length <= 0 || write(STDOUT_FILENO, line, length) != length);
}

int main(int argc, char **argv)
{
	static pthread_t first, second;
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE };
	const char *cgroup = NULL;
	int cpu = -1, target;
	uint64_t count = 1;

	for (int letter; (letter = getopt(argc, argv, "+e:c:g:n:p:")) != -1;) {
		if (letter == 'e' && strchr(optarg, ':')) {
			attr.type = (uint32_t)strtoul(optarg, NULL, 10);
			attr.config = parse_number(strchr(optarg, ':') + 1);
		} else if (letter == 'c') {
			cpu = (int)parse_number(optarg);
		} else if (letter == 'g') {
			cgroup = optarg;
		} else if (letter == 'n') {
			count = parse_number(optarg);
		} else if (letter == 'p') {
			pin_path = optarg;
		} else {
			errx(EXIT_USAGE, "%s", usage);
		}
	}
	if (optind == argc)
		errx(EXIT_USAGE, "%s", usage);
	if (strcmp(argv[optind], "exec") != 0)
		detach();

	attr.exclude_kernel = attr.exclude_hv = cpu < 0;
	target = cgroup ? open(cgroup, O_RDONLY) : cpu < 0 ? 0 : -1;
	if (!strcmp(argv[optind], "ptrace")) {
		set_breakpoint();
		stay(NULL);
	}
	while (count--) {
		int event = (int)syscall(SYS_perf_event_open, &attr, target, cpu, -1,
					 cgroup ? PERF_FLAG_PID_CGROUP : 0);
		if (event < 0)
			err(1, "cannot open the event");
		if (!strcmp(argv[optind], "exec") && argv[optind + 1])
			become(argv + optind + 1);
		keep(argv[optind], event);
	}
	if (strcmp(argv[optind], "thread") != 0)
		stay(NULL);
	first = pthread_self();
	pthread_create(&second, NULL, stay, &first);
	pthread_exit(NULL);
}
