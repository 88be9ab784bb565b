/* A folder in TMPDIR that is removed with its files when we end, even by SIGKILL. */
#pragma once

#include "host/guardian.h"

/* A zeroed one can be freed. */
struct scratch_folder {
	char *path; /* absolute, and without a '%', which Valgrind would expand */
	struct guardian guardian;
};

FALLIBLE scratch_folder_make(struct scratch_folder *folder);
void scratch_folder_free(struct scratch_folder *folder);
