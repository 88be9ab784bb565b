/* For the tests of src/tools/imports. */
#pragma once

#include <stdio.h>
#include <sys/mman.h>

#include "tools/imports/archive.h"
#include "unit.h"

/* As archive_open(), for a file with these bytes. */
static inline struct tally_error *open_text(const char *text, size_t length, char decimal_mark,
					    struct archive **archive)
{
	static char path[32];
	AUTO_CLOSE int fd = memfd_create("saved", 0);
	REQUIRE(write(fd, text, length) == (ssize_t)length, "cannot write a file");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return archive_open(path, decimal_mark, archive);
}
