/*
 * Process 1 of the lab's guest: runs the commands that lab.bash sends, one at a time.
 *
 * It reaches files in QEMU's working folder through Arm semihosting, which the x86 lab offers at a
 * CPUID leaf. That takes no driver and no interrupt, so nothing of ours runs beside a command, and
 * waiting for a request halts the whole machine: guest time stands still between commands, and an
 * idle guest costs the host nothing.
 *
 *   requests (FIFO)   "JOB SECONDS\n": run JOB.sh on JOB.in, filling JOB.out and JOB.err;
 *                     with 0 seconds, end every process in place of that
 *   JOB.status        the exit status or "timeout", written last; boot.status says we are up
 *   bell (FIFO)       a byte after each status, to spare the host a poll
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host-calls.h"

enum {
	TIMED_OUT = -1
};

static char buffer[1 << 16];

static long call_host(enum host_call call, long first, long second, long third)
{
	long arguments[] = { first, second, third };
#ifdef __x86_64__
	int result = HOST_LEAF;

	__asm__ volatile("cpuid"
			 : "+a"(result), "+b"(call)
			 : "S"(arguments)
			 : "rcx", "rdx", "memory");
	return result;
#else
	register long x0 __asm__("x0") = call;
	register long *x1 __asm__("x1") = arguments;

	__asm__ volatile("hlt #0xf000" : "+r"(x0) : "r"(x1) : "memory");
	return x0;
#endif
}

static long host_open(const char *name, const char *suffix, enum host_mode mode)
{
	char path[256];
	int length = snprintf(path, sizeof(path), "%s%s", name, suffix);
	long file = call_host(HOST_OPEN, (long)path, mode, length);

	if (file < 0)
		errx(1, "cannot open the host's %s", path);
	return file;
}

/* Fills the buffer and returns the bytes read; 0 at the end of the file. */
static long host_read(long file)
{
	long size = sizeof(buffer) - 1;

	/* QEMU cannot take a page fault for us, and a fork leaves our pages copy-on-write. */
	memset(buffer, 0, sizeof(buffer));
	return size - call_host(HOST_READ, file, (long)buffer, size);
}

static void host_write(long file, long size)
{
	if (call_host(HOST_WRITE, file, (long)buffer, size))
		errx(1, "cannot write to the host");
}

/* Files rather than pipes: nobody has to drain them, nor to wait for their last writer. */
static int new_file(void)
{
	int fd = memfd_create("lab", MFD_CLOEXEC);

	if (fd < 0)
		err(1, "memfd_create");
	return fd;
}

static int new_output(void)
{
	int fd = new_file();

	fcntl(fd, F_SETFL, O_APPEND);
	return fd;
}

static int receive_input(const char *job)
{
	long file = host_open(job, ".in", MODE_READ), size;
	int fd = new_file();

	while ((size = host_read(file)) > 0)
		if (write(fd, buffer, size) != size)
			err(1, "cannot store the input");
	call_host(HOST_CLOSE, file, 0, 0);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

/* Leaves the script in the buffer, as a string. */
static void receive_script(const char *job)
{
	long file = host_open(job, ".sh", MODE_READ);

	if (host_read(file) == sizeof(buffer) - 1)
		errx(1, "the command is too long");
	call_host(HOST_CLOSE, file, 0, 0);
}

static void send_output(const char *job, const char *suffix, int fd)
{
	long file = host_open(job, suffix, MODE_CREATE), size;

	for (off_t done = 0; (size = pread(fd, buffer, sizeof(buffer), done)) > 0; done += size)
		host_write(file, size);
	call_host(HOST_CLOSE, file, 0, 0);
}

static pid_t start_shell(const char *script, const int streams[3])
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	setsid();
	for (int fd = 0; fd < 3; fd++)
		dup2(streams[fd], fd);
	execl("/bin/sh", "sh", "-c", script, NULL);
	_exit(127);
}

/* Returns the status as a shell would, reaping orphans on the way. */
static int await_shell(pid_t shell, unsigned int seconds)
{
	int status = 0;
	pid_t pid;

	alarm(seconds);
	while ((pid = wait(&status)) != shell) {
		if (pid < 0) {
			kill(-shell, SIGKILL);
			waitpid(shell, NULL, 0);
			return TIMED_OUT;
		}
	}
	alarm(0);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* They are all our descendants, and the kernel's threads are not. */
static int end_everyone(void)
{
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		continue;
	return 0;
}

static int run_job(const char *job, unsigned int seconds)
{
	int streams[] = { receive_input(job), new_output(), new_output() };
	int status;

	receive_script(job);
	status = seconds ? await_shell(start_shell(buffer, streams), seconds) : end_everyone();
	send_output(job, ".out", streams[1]);
	send_output(job, ".err", streams[2]);
	for (int i = 0; i < 3; i++)
		close(streams[i]);
	return status;
}

static void reply(long bell, const char *job, int status)
{
	long file = host_open(job, ".status", MODE_CREATE);

	if (status == TIMED_OUT)
		host_write(file, snprintf(buffer, sizeof(buffer), "timeout\n"));
	else
		host_write(file, snprintf(buffer, sizeof(buffer), "%d\n", status));
	call_host(HOST_CLOSE, file, 0, 0);
	buffer[0] = '\n';
	host_write(bell, 1);
}

static void interrupt_wait(int signal)
{
	(void)signal;
}

int main(void)
{
	/* Open for update, a FIFO neither waits for its other end nor reports its departure. */
	long requests = host_open("requests", "", MODE_UPDATE);
	long bell = host_open("bell", "", MODE_UPDATE);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt_wait }, NULL);
	reply(bell, "boot", 0);
	for (;;) {
		char job[64];
		int used;

		if (host_read(requests) > 0 && sscanf(buffer, "%63s%n", job, &used) == 1)
			reply(bell, job, run_job(job, strtoul(buffer + used, NULL, 10)));
	}
}
