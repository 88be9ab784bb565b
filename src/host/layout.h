/* Whether the programs that this process starts get random addresses. */
#pragma once

#include <stdbool.h>

bool host_layout_is_fixed(void);

/* Needs no privilege, but a seccomp filter can refuse it. A failure sets errno. */
bool host_fix_layout(bool fixed);
