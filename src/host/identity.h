/* Whose a process is, and what it runs. All of it is users' text. */
#pragma once

#include <sys/types.h>

#include "host/files.h"

/* Each gives NULL for what cannot be read, as when the process is gone. */
/* Its name, or else its number. */
const char *host_user_of(struct misread *misread, struct arena *arena, pid_t pid);
/* The words, between spaces. */
const char *host_command_of(struct misread *misread, struct arena *arena, pid_t pid);
/* @pid is 0 for this process. */
const char *host_cgroup_of(struct misread *misread, struct arena *arena, pid_t pid);
