#include "tools/profile/meanings.h"

#include <sys/param.h>

/* The kernel's functions, then the C library's, then those of languages. See function_is_among().
 */
static const char waits[WAIT_KIND_COUNT][400] = {
	[WAIT_THREAD] = "futex_wait* do_futex do_semtimedop pthread_cond_* sem_* ",
	[WAIT_SIGNAL] = "sigsuspend do_sigtimedwait do_signal_stop pause sigwait* sigtimedwait ",
	[WAIT_INPUT] = "vfs_read* vfs_write* read write readv writev pread pwrite ",
	[WAIT_EVENTS] =
		"ep_poll do_epoll_wait do_select core_sys_select do_sys_poll io_cqring_wait "
		"poll ppoll select pselect epoll_wait epoll_pwait* ",
	[WAIT_TIMER] = "do_nanosleep hrtimer_nanosleep timerfd_read* nanosleep clock_nanosleep "
		       "JVM_Sleep* ",
	[WAIT_TERMINAL] = "n_tty_read n_tty_write tty_wait_until_sent ",
	[WAIT_SOCKET] =
		"sock_read_iter sock_write_iter sock_recvmsg sock_sendmsg sys_recv* sys_send* "
		"sys_connect* sys_accept* sk_wait_data inet_csk_accept unix_stream_* recv "
		"recvfrom recvmsg send sendto sendmsg connect accept accept4 getaddrinfo ",
	[WAIT_PIPE] = "pipe_read pipe_write anon_pipe_* pipe_wait* fifo_open ",
	[WAIT_DISK] = "io_schedule* folio_wait_* wait_on_page_* submit_bio_wait jbd2_* "
		      "balance_dirty_pages* rpc_wait_* request_wait_answer ",
	[WAIT_SYNC] = "vfs_fsync* do_fsync ext4_sync_file xfs_file_fsync btrfs_sync_file ksys_sync "
		      "sync_filesystem fsync fdatasync sync syncfs msync ",
	[WAIT_FILE_LOCK] = "locks_lock_inode_wait fcntl_setlk flock lockf ",
	[WAIT_CHILD] = "do_wait kernel_wait4 wait_for_vfork_done wait4 waitpid waitid ",
	[WAIT_JOIN] = "pthread_join pthread_clockjoin* pthread_timedjoin* ",
	[WAIT_BARRIER] = "pthread_barrier_wait std::barrier<* std::__tree_barrier* "
			 "std::sync::barrier::* java.util.concurrent.CyclicBarrier.* "
			 "java.util.concurrent.Phaser.* ",
};

static enum wait_kind kind_of_frame(const struct stack_frame *frame)
{
	if (role_takes_locks(frame->role))
		return frame->role == ROLE_SPIN_LOCK ? WAIT_SPIN_LOCK : WAIT_LOCK;
	if (frame->role == ROLE_OPENMP)
		return WAIT_BARRIER;
	enum wait_kind kind = WAIT_BARRIER;
	while (kind && !function_is_among(frame->spot.function, waits[kind]))
		kind--;
	return kind;
}

enum wait_kind wait_kind_of(const struct call_stack *stack, uint8_t *known)
{
	enum wait_kind kind = WAIT_UNKNOWN;
	for (size_t i = stack->depth; i-- && !stack->frames[i]->own;) {
		/* A library that OpenMP calls is no part of it. */
		if (stack->frames[i]->role == ROLE_OPENMP && stack->owner &&
		    !(stack->traits & CAUSED_BY(CAUSE_BARRIERS)))
			continue;
		uint8_t unkept = 0, *after = known ? &known[stack->frames[i]->number] : &unkept;
		*after = *after ?: 1 + kind_of_frame(stack->frames[i]);
		kind = MAX(kind, *after - 1U);
	}
	/* A slow path that is not in the kernel spins. */
	return kind == WAIT_LOCK && stack->traits & CONTENDED && !(stack->traits & IN_KERNEL)
		       ? WAIT_SPIN_LOCK
		       : kind;
}

bool stack_is_at_lock(const struct call_stack *stack)
{
	for (size_t i = stack->depth; i-- && !stack->frames[i]->own;)
		if (role_takes_locks(stack->frames[i]->role))
			return true;
	return false;
}

static uint32_t number_of(const struct stack_frame *frame)
{
	return frame ? 1 + (uint32_t)frame->function->number : 0;
}

struct meaning meaning_of_stack(const struct call_stack *stack, uint8_t *known)
{
	struct meaning meaning = { wait_kind_of(stack, known), .owner = number_of(stack->owner),
				   .in_users_code = stack->owner && stack->owner->own };
	const struct stack_frame *task = NULL;
	bool after_openmp = false;
	for (size_t i = 0; i < stack->depth && !meaning.in_region; i++) {
		const struct stack_frame *frame = stack->frames[i];
		after_openmp |= frame->role == ROLE_OPENMP;
		if (frame->role != ROLE_PROGRAM)
			continue;
		if (!task || after_openmp || (frame->own && !task->own))
			task = frame;
		meaning.in_region = after_openmp;
	}
	meaning.task = number_of(task);
	return meaning;
}
