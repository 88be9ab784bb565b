/* What a recorder needs to know of the binaries on this machine. */
#pragma once

#include "binary/perfdata/recording.h"

/* Each has the size 0 if there is none to be had. */
struct build_id binary_build_id(const char *path); /* or "[vdso]" */
struct build_id binary_kernel_build_id(void);
struct build_id binary_kernel_module_build_id(const char *name);

/* Where the running kernel has the symbol @name, which should be an early one; or 0 if hidden. */
uint64_t binary_kernel_address(const char *name);

/*
 * Keeps the file at @path, or "[vdso]", in the user's cache if it has the build id @id, so that
 * reports find it after it is rebuilt or removed. Quick if it is there already.
 */
FALLIBLE binary_keep(const char *path, struct build_id id);
