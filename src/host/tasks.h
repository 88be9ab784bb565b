/* Threads of processes that are not ours, and the wait for their end. */
#pragma once

#include <sys/types.h>

#include "host/files.h"

/* In ascending order; none if the process is gone. */
FALLIBLE host_list_threads(struct arena *arena, pid_t pid, int_vec *tids);

/* The process that @tid belongs to, or 0 if it is gone. */
pid_t host_process_of(struct misread *misread, pid_t tid);

struct credentials {
	uid_t user;	 /* the real one */
	pid_t inner_pid; /* as the process itself knows it */
};

bool host_credentials_of(pid_t pid, struct credentials *credentials); /* false if it is gone */

/* False if /proc is missing, or is that of another namespace of pids. */
bool host_procfs_is_ours(void);

void host_thread_name(char name[16]); /* the caller's */

/* What the caller's time namespace adds to host_now(). The kernel's records do not have that. */
int64_t host_clock_offset(struct misread *misread);

/* The first word of its command line, or NULL. */
const char *host_program_name(struct misread *misread, struct arena *arena, pid_t pid);

/* Whether it is gone or a zombie. With @whole_process, only when all its threads are. */
bool host_has_ended(struct misread *misread, pid_t id, bool whole_process);

/* True only if it is certain that the thread has never been on a CPU. */
bool host_has_yet_to_run(pid_t tid);

/* All the nanoseconds for which it has waited for a CPU. False if the kernel does not tell. */
bool host_run_delay(struct misread *misread, pid_t tid, uint64_t *delay);

/*
 * Where in user mode the thread is asleep. False if it is not, and for a user who may not trace it.
 * The thread is not disturbed, nor is it by the next, which gives the bytes that it could read.
 */
bool host_sleeps_at(struct misread *misread, pid_t tid, uint64_t *stack_pointer, uint64_t *address);
size_t host_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size);

/* Waits while the thread's memory map is locked, as it is while a fork copies it. */
void host_await_memory_map(struct misread *misread, pid_t tid);

/* Starts a process that ends at once, and waits for it. */
bool host_run_empty_child(void);

/* A descriptor that becomes readable when the process ends, or -1 where the kernel has none. */
int host_watch_process(pid_t pid);

/* One descriptor that is readable after any of many has become so. */
FALLIBLE host_bell_create(int *bell);
bool host_bell_add(int bell, int fd);
void host_bell_silence(int bell);
