#include "host/truncation.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static void fill_gap(int number, siginfo_t *fault, void *context)
{
	(void)context;
	int saved = errno;
	size_t size = (size_t)getpagesize();
	char *page = (char *)fault->si_addr - (uintptr_t)fault->si_addr % size;
	if (fault->si_code != BUS_ADRERR ||
	    mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved;
}

void host_begin_truncation_guard(struct truncation_guard *guard)
{
	struct sigaction action = { .sa_sigaction = fill_gap, .sa_flags = SA_SIGINFO };
	guard->begun = !sigaction(SIGBUS, &action, &guard->before);
}

void host_end_truncation_guard(struct truncation_guard *guard)
{
	if (guard->begun)
		sigaction(SIGBUS, &guard->before, NULL);
	guard->begun = false;
}
