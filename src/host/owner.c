#include "host/owner.h"

#include <errno.h>
#include <sys/mman.h>

#define NO_NUMBER UINT64_MAX

__thread uint64_t owner_of_thread __attribute__((tls_model("initial-exec"))) = NO_NUMBER;

struct tally_error *owner_new(struct owner **result)
{
	static uint64_t threads;
	if (owner_of_thread == NO_NUMBER)
		owner_of_thread = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);

	struct owner *owner = mmap(NULL, sizeof(*owner), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	TRY_ALLOC(owner != MAP_FAILED);
	/* The C libraries' unlocked mutex is all zeros, so a child gets one too. */
	bool wiped = madvise(owner, sizeof(*owner), MADV_WIPEONFORK) == 0;
	*owner = (struct owner){ wiped ? owner_of_thread : 0, getpid(), gettid(),
				 PTHREAD_MUTEX_INITIALIZER };
	*result = owner;
	return NULL;
}

void owner_free(struct owner *owner)
{
	if (owner)
		munmap(owner, sizeof(*owner));
}
