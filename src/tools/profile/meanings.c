#include "tools/profile/meanings.h"

#include <sys/param.h>

/* The kernel's functions, then the C library's, then those of languages. See function_is_among().
 */
static const char waits[WAIT_KIND_COUNT][440] = {
	[WAIT_THREAD] = "futex_wait* do_futex do_semtimedop pthread_cond_* sem_* runtime.chanrecv* "
			"runtime.chansend* runtime.selectgo sync.(?Cond).Wait ",
	[WAIT_SIGNAL] = "sigsuspend do_sigtimedwait do_signal_stop pause sigwait* sigtimedwait ",
	[WAIT_INPUT] =
		"vfs_read* vfs_write* read write readv writev pread pwrite internal/poll.(?FD).* ",
	[WAIT_EVENTS] =
		"ep_poll do_epoll_wait do_select core_sys_select do_sys_poll io_cqring_wait "
		"poll ppoll select pselect epoll_wait epoll_pwait* ",
	[WAIT_LOOP] =
		"uv_run event_base_loop ev_run g_main_context_iterat* BaseEventLoop._run_once "
		"tokio::runtime::* boost::asio::detail::scheduler::* asio::detail::scheduler::* ",
	[WAIT_TIMER] = "do_nanosleep hrtimer_nanosleep timerfd_read* nanosleep clock_nanosleep "
		       "JVM_Sleep* time_sleep time.Sleep ",
	[WAIT_TERMINAL] = "n_tty_read n_tty_write tty_wait_until_sent ",
	[WAIT_SOCKET] =
		"sock_read_iter sock_write_iter sock_recvmsg sock_sendmsg sys_recv* sys_send* "
		"sys_connect* sk_wait_data unix_stream_* recv "
		"recvfrom recvmsg send sendto sendmsg connect getaddrinfo sock_call_ex "
		"sun.nio.ch.NioSocketImpl.* "
		"net.(?netFD).* net/http.(?Transport).* ",
	[WAIT_CLIENT] = "sys_accept* inet_csk_accept accept accept4 sock_accept "
			"sun.nio.ch.NioSocketImpl.accept net.(?netFD).accept ",
	[WAIT_PIPE] = "pipe_read pipe_write anon_pipe_* pipe_wait* fifo_open ",
	[WAIT_DISK] = "io_schedule* folio_wait_* wait_on_page_* submit_bio_wait jbd2_* "
		      "balance_dirty_pages* rpc_wait_* request_wait_answer ",
	[WAIT_SYNC] = "vfs_fsync* do_fsync ext4_sync_file xfs_file_fsync btrfs_sync_file ksys_sync "
		      "sync_filesystem fsync fdatasync sync syncfs msync ",
	[WAIT_FILE_LOCK] = "locks_lock_inode_wait fcntl_setlk flock lockf ",
	[WAIT_CHILD] = "do_wait kernel_wait4 wait_for_vfork_done wait4 waitpid waitid Popen.* "
		       "node::SyncProcessRunner::* java.lang.ProcessImpl.waitFor os/exec.(?Cmd).* "
		       "std::process::Command::* std::process::Child::* ",
	[WAIT_JOIN] = "pthread_join pthread_clockjoin* pthread_timedjoin* sync.(?WaitGroup).Wait ",
	[WAIT_BARRIER] = "pthread_barrier_wait std::barrier<* std::__tree_barrier* "
			 "std::sync::barrier::* java.util.concurrent.CyclicBarrier.* "
			 "java.util.concurrent.Phaser.* Barrier.wait ",
};

/* What a frame says of its stack, besides a kind of wait. */
enum sign {
	KIND_BITS = 0xff,
	IS_KNOWN = 1 << 8,
	MAY_LOCK = 1 << 9, /* its language makes locks of this, and conditions too */
	OF_CONDITION = 1 << 10,
	OF_SCHEDULER = 1 << 11, /* Go's: the frames outside it are left from some goroutine */
	OF_MAIN = 1 << 12,
	OF_REQUEST = 1 << 13,
	OF_GOROUTINE = 1 << 14,
};

static const struct {
	enum sign sign;
	char names[440];
} signs[] = {
	{ MAY_LOCK, "PyThread_acquire_lock* PyThread_release_lock lock_PyThread_* "
		    "java.util.concurrent.locks.AbstractQueuedSynchronizer.acquire "
		    "java.util.concurrent.locks.AbstractQueuedSynchronizer.acquireQueued "
		    "java.util.concurrent.locks.AbstractQueuedSynchronizer.release " },
	{ OF_CONDITION, "Condition.* Thread.* ThreadHandle_* queue_SimpleQueue_* Interpreter "
			"java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.* "
			"java.util.concurrent.locks.AbstractQueuedSynchronizer.acquireShared* "
			"java.util.concurrent.locks.AbstractQueuedSynchronizer.tryAcquireShared* "
			"java.util.concurrent.CountDownLatch.* java.util.concurrent.Semaphore.* " },
	{ OF_SCHEDULER, "runtime.schedule runtime.find?unnable runtime.stopm " },
	{ OF_GOROUTINE, "runtime.goexit* " },
	{ OF_MAIN, "runtime.main " },
	{ OF_REQUEST, "net/http.serverHandler.ServeHTTP " },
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

static unsigned signs_of(const struct stack_frame *frame, uint16_t *known)
{
	uint16_t unkept = 0, *found = known ? &known[frame->number] : &unkept;
	if (*found)
		return *found;
	*found = IS_KNOWN | kind_of_frame(frame);
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		*found |=
			function_is_among(frame->spot.function, signs[i].names) ? signs[i].sign : 0;
	return *found;
}

enum wait_kind wait_kind_of(const struct call_stack *stack, uint16_t *known)
{
	enum wait_kind kind = WAIT_UNKNOWN;
	unsigned all = 0;
	for (size_t i = stack->depth; i-- && !stack->frames[i]->own;) {
		/* A library that OpenMP calls is no part of it. */
		if (stack->frames[i]->role == ROLE_OPENMP && stack->owner &&
		    !(stack->traits & CAUSED_BY(CAUSE_BARRIERS)))
			continue;
		unsigned found = signs_of(stack->frames[i], known);
		all |= found;
		kind = MAX(kind, found & KIND_BITS);
	}
	if (all & OF_SCHEDULER)
		return WAIT_LOOP;
	if (kind <= WAIT_THREAD && (all & (MAY_LOCK | OF_CONDITION)) == MAY_LOCK &&
	    stack->traits & FOR_USER)
		return WAIT_LOCK;
	/* A slow path that is not in the kernel spins. */
	return kind == WAIT_LOCK && stack->traits & CONTENDED && !(stack->traits & IN_KERNEL)
		       ? WAIT_SPIN_LOCK
		       : kind;
}

static uint32_t number_of(const struct stack_frame *frame)
{
	return frame ? 1 + (uint32_t)frame->function->number : 0;
}

struct meaning meaning_of_stack(const struct call_stack *stack, uint16_t *known)
{
	struct meaning meaning = { wait_kind_of(stack, known), .owner = number_of(stack->owner) };
	meaning.in_users_code = stack->traits & FOR_USER && meaning.kind != WAIT_LOOP;
	const struct stack_frame *task = NULL;
	bool after_openmp = false;
	for (size_t i = 0; i < stack->depth && !meaning.in_region; i++) {
		const struct stack_frame *frame = stack->frames[i];
		after_openmp |= frame->role == ROLE_OPENMP;
		meaning.in_goroutine |= !!(signs_of(frame, known) & OF_GOROUTINE);
		meaning.is_main |= !!(signs_of(frame, known) & OF_MAIN);
		meaning.serves_request |= !!(signs_of(frame, known) & OF_REQUEST);
		if (frame->role != ROLE_PROGRAM || frame_is_nowhere(frame))
			continue;
		if (!task || after_openmp || (frame->own && !task->own))
			task = frame;
		meaning.in_region = after_openmp;
	}
	meaning.task = number_of(task);
	return meaning;
}
