#include "tools/profile/roles.h"

#include <stdio.h>

#include "base/text.h"

struct family {
	enum role role;
	char names[440]; /* for name_is_among() */
};

/* Without leading underscores, and what else plain_name() takes off. */
static const struct family user_families[] = {
	{ ROLE_THREAD, "start_thread clone3 clone thread_start pthread_start* " },
	{ ROLE_STARTUP,
	  "dl_start* dl_main dl_init dl_fini dl_sysdep_start dl_open dlopen "
	  "dl_runtime_resolve* execve fork vfork posix_spawn* Py_InitializeFromConfig "
	  "Py_FinalizeEx Threads::create_vm node::InitializeOncePerProcess* node::NewIsolate "
	  "node::NodeMainInstance::CreateMainEnvironment " },
	{ ROLE_ALLOCATOR,
	  "malloc free cfree calloc realloc memalign posix_memalign aligned_alloc int_malloc "
	  "int_free* int_realloc malloc_consolidate sysmalloc operator?new* operator?delete* "
	  "rust_alloc* rust_dealloc rust_realloc runtime.mallocgc* PyObject_Malloc PyObject_Free "
	  "MemAllocator::* OptoRuntime::new_* Runtime1::new_* v8::internal::Runtime_Allocate* " },
	{ ROLE_COLLECTOR, "runtime.gcBgMarkWorker* runtime.gcDrain* runtime.bgsweep "
			  "runtime.bgscavenge gc_collect_main "
			  "G1EvacuateRegions* G1ParScan* G1CM* G1ConcurrentRefineThread::do_* "
			  "G1FullGC* VM_G1* VM_GenCollect* PSScavenge::* PSParallelCompact::* "
			  "v8::internal::Heap::CollectGarbage v8::internal::Scavenger* "
			  "v8::internal::ConcurrentMarking* v8::internal::Sweeper* " },
	{ ROLE_LOCK_WAIT,
	  "lll_lock_wait* lll_lock_wake* pthread_mutex_lock_full "
	  "sync.(?Mutex).lockSlow sync.(?Mutex).unlockSlow "
	  "internal/sync.(?Mutex).lockSlow sync.runtime_SemacquireMutex sync.runtime_SemacquireRW* "
	  "std::sys::sync::mutex::futex::Mutex::lock_contended* "
	  "parking_lot::raw_mutex::RawMutex::lock_slow* take_gil " },
	{ ROLE_LOCK_WAIT,
	  "std::sys::sync::mutex::* std::sys::sync::rwlock::* "
	  "std::sys::unix::locks::futex_mutex::* "
	  "std::sys::unix::locks::futex_rwlock::* parking_lot::raw_mutex::* "
	  "parking_lot::raw_rwlock::* "
	  "ObjectMonitor::enter* ObjectMonitor::Enter* ObjectMonitor::exit* ObjectMonitor::Exit* "
	  "gomp_mutex_* kmp_acquire_* kmp_release_queuing* drop_gil " },
	{ ROLE_LOCK, "java.util.concurrent.locks.Reentrant* kmpc_critical* kmpc_end_critical " },
	{ ROLE_SPIN_LOCK, "pthread_spin_lock pthread_spin_trylock pthread_spin_unlock " },
	{ ROLE_LOCK, "pthread_mutex_lock pthread_mutex_unlock* pthread_mutex_trylock "
		     "pthread_mutex_timedlock pthread_mutex_clocklock* pthread_rwlock_* mtx_lock "
		     "mtx_unlock std::mutex::* GOMP_critical_* GOMP_atomic_* omp_set_lock " },
	{ ROLE_OPENMP, "GOMP_* gomp_* kmp_* kmpc_* " },
	{ ROLE_CALL,
	  "read write pread pwrite readv writev open openat close lseek stat fstat lstat fstatat "
	  "statx access faccessat getdents readlink unlink rename fsync fdatasync fcntl ioctl mmap "
	  "munmap mprotect madvise poll ppoll select pselect epoll_* send sendto sendmsg recv "
	  "recvfrom recvmsg accept* connect getpid getppid getrandom getrusage sched_yield "
	  "clock_nanosleep nanosleep wait4 waitpid syscall syscall_cancel* futex_abstimed_wait* " },
	{ ROLE_CALL, "syscall.Syscall* syscall.RawSyscall* " },
	{ ROLE_RUNTIME, "start start_main start_call_main memset* memcpy* memmove* memcmp* strlen* "
			"IO_* std::* gnu_cxx::* core::* alloc::* runtime.* " },
};

static const struct family kernel_families[] = {
	{ ROLE_KERNEL_STARTUP, "do_execveat_common* bprm_execve do_exit do_group_exit kernel_clone "
			       "ret_from_fork* " },
	{ ROLE_KERNEL_FAULT, "asm_exc_page_fault exc_page_fault page_fault do_page_fault "
			     "handle_mm_fault do_mem_abort el0_da el0_ia " },
	{ ROLE_KERNEL_CALL, "entry_SYSCALL* do_syscall_64 el0_svc* do_el0_svc " },
	{ ROLE_KERNEL_INTERRUPT, "asm_sysvec_* asm_common_interrupt apic_timer_interrupt "
				 "el0t_64_irq* el0_interrupt el0_irq* " },
	{ ROLE_KERNEL_PREEMPTION, "exit_to_user_mode* syscall_exit_to_user_mode irqentry_exit* "
				  "do_notify_resume preempt_schedule* cond_resched " },
};

static const char runtime_modules[] =
	"libc.* libc-* ld-* libpthread* libdl* librt* libm.* libm-* libstdc++* libc++* libgcc_s* "
	"[vdso] linux-vdso* ";
static const char mpi_modules[] =
	"libmpi.* libmpi_* libmpich* libmpifort* libmpicxx* libopen-pal* "
	"libopen-rte* libpmix* mca_* libucp.* libucs.* libuct* libucm.* libfabric* libhwloc.* ";
static const char allocator_modules[] = "libjemalloc* libtcmalloc* libmimalloc* ";

/* @pattern ends with a space. */
static bool fits(const char *name, const char *pattern)
{
	const char *after_star = NULL, *resume = NULL;
	for (;;) {
		if (*pattern == '*') {
			after_star = ++pattern;
			resume = name;
		} else if (*pattern == ' ' && (!*name || pattern == after_star)) {
			return true;
		} else if (*name && *pattern != ' ' && (*pattern == *name || *pattern == '?')) {
			name++;
			pattern++;
		} else if (resume && *resume) {
			name = ++resume;
			pattern = after_star;
		} else {
			return false;
		}
	}
}

bool name_is_among(const char *name, const char *patterns)
{
	for (const char *pattern = patterns; *pattern; pattern = strchr(pattern, ' ') + 1)
		if (fits(name, pattern))
			return true;
	return false;
}

/* The C library has many names for one function, such as __GI___libc_open64@@GLIBC_2.2.5. */
static void plain_name(const char *name, char *plain, size_t size)
{
	name = text_after(name, "__GI_") ?: name;
	name += strspn(name, "<_"); /* Rust has <Type>::method */
	name = text_after(name, "libc_") ?: name;
	snprintf(plain, size, "%.*s", (int)strcspn(name, "@"), name);
	char *ending = strstr(plain, "_nocancel") ?: strchr(plain, '\0');
	if (ending - plain > 2 && ending[-3] != '_' && strncmp(ending - 2, "64", 2) == 0)
		ending -= 2;
	*ending = '\0';
}

static enum role role_among(const char *name, const struct family *families, size_t count,
			    enum role otherwise)
{
	for (size_t i = 0; i < count; i++)
		if (name_is_among(name, families[i].names))
			return families[i].role;
	return otherwise;
}

enum role role_of(const char *function, const char *module)
{
	char name[96];
	plain_name(function, name, sizeof(name));
	module = module ?: "";
	if (text_after(module, "[kernel") || text_after(module, "vmlinux") || strstr(module, ".ko"))
		return role_among(name, kernel_families, COUNT_OF(kernel_families), ROLE_KERNEL);
	if (name_is_among(module, allocator_modules))
		return ROLE_ALLOCATOR;
	if (name_is_among(module, mpi_modules))
		return ROLE_MPI;
	bool runtime = name_is_among(module, runtime_modules) || strstr(function, "@plt");
	return role_among(name, user_families, COUNT_OF(user_families),
			  name_is_among(module, "libgomp* libomp* libiomp* ") ? ROLE_OPENMP
			  : runtime					      ? ROLE_RUNTIME
									      : ROLE_PROGRAM);
}

bool function_is_among(const char *function, const char *patterns)
{
	char name[96];
	plain_name(function, name, sizeof(name));
	return name_is_among(name, patterns);
}

bool function_is_dispatch(const char *function)
{
	return name_is_among(
		function + strspn(function, "_"),
		"PyEval_* PyObject_Vectorcall* PyObject_Call* PyObject_MakeTpCall "
		"PyObject_FastCall* PyFunction_Vectorcall PyVectorcall_* "
		"py_trampoline* cfunction_* method_vectorcall* type_call slot_tp_* "
		"Builtins_CEntry* Builtins_Call* Builtins_Interpreter* Builtins_Baseline* "
		"Builtins_JSEntry* ");
}

bool name_is_reserved(const char *function)
{
	return name_is_among(function + strspn(function, "<&"),
			     "__* _IO_* _Unwind_* std::* core::* alloc::* hashbrown::* ") ||
	       (*function == '<' && !memchr(function, ':', strcspn(function, " ")));
}

bool module_is_interpreter(const char *module)
{
	return name_is_among(module ?: "",
			     "python* libpython* perl perl5* libperl* ruby ruby?.* "
			     "libruby* php php?.* lua lua5* liblua* bash dash gawk mawk ");
}
