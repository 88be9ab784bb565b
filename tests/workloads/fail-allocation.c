/*
 * For LD_PRELOAD: fails the allocation that FAIL_ALLOCATION numbers from 0, and then says so on
 * descriptor 3.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *ptr, size_t size) __asm__("__libc_realloc");

static bool fails(void)
{
	static long made;
	const char *chosen = getenv("FAIL_ALLOCATION");
	if (!chosen || made++ != strtol(chosen, NULL, 10) || write(3, "failed\n", 7) < 0)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : real_realloc(ptr, size);
}
