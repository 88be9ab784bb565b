/* Memory that processes share. Failures give NULL and set errno. */
#pragma once

#include <stddef.h>

/* With an @fd of -1, it is new, and shared with the processes that this one forks. */
void *host_memory_map(size_t size, int fd);
void host_memory_unmap(void *memory, size_t size); /* accepts NULL */

/*
 * New memory that other processes of this user can join by @address, while *@fd is open. They need
 * inherit no descriptor, and no file is left behind. A limit on file size can lower *@size.
 */
void *host_memory_offer(size_t *size, int *fd, char *address, size_t address_size);
void *host_memory_join(const char *address, size_t *size);
