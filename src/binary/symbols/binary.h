/* What a recorder needs to know of the binaries on this machine. */
#pragma once

#include "binary/perfdata/recording.h"

/*
 * False if it is no ELF file. It loads no library and maps nothing, so it is quick, and safe on a
 * file that is being written over.
 */
bool binary_identify(int fd, struct build_id *id);

/* Each has the size 0 if there is none to be had. */
struct build_id binary_vdso_build_id(void);
struct build_id binary_kernel_build_id(void);
struct build_id binary_kernel_module_build_id(const char *name);

/* Where the running kernel has the symbol @name, which should be an early one; or 0 if hidden. */
uint64_t binary_kernel_address(const char *name);
