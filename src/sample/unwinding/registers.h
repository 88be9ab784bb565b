/* This machine's registers of user mode, as bits of the kernel's perf_regs.h. */
#pragma once

#include <stdint.h>

/* All that unwinding can need. x86-64 refuses DS, ES, FS and GS. */
#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff0fff)
#define STACK_POINTER_BIT (UINT64_C(1) << 7)
#elif defined(__aarch64__)
#define USER_REGISTERS UINT64_C(0x1ffffffff)
#define STACK_POINTER_BIT (UINT64_C(1) << 31)
#else
#define USER_REGISTERS 0
#define STACK_POINTER_BIT UINT64_C(1)
#endif
#define INSTRUCTION_POINTER_BIT (STACK_POINTER_BIT << 1)
