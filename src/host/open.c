/* Alone in its file, so that the linker can put a test's replacement in its place. */
#include <errno.h>
#include <fcntl.h>

#include "host/files.h"

int host_open(int folder, const char *path, int flags)
{
	return (int)TEMP_FAILURE_RETRY(openat(folder, path, flags | O_CLOEXEC));
}
