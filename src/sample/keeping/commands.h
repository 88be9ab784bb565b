/* Puts the command line of each process in the recording. */
#pragma once

#include "binary/perfdata/writer.h"

struct unread_command {
	int32_t pid;
	uint64_t time; /* of its exec; or 0 */
};

/* Zeroed but for the first two, it is ready. */
struct commands {
	struct writer *writer;
	bool only_own; /* other users' processes are left out */
	struct arena arena;
	VEC(struct unread_command) unread;
};

void commands_free(struct commands *commands);

/* @pid has begun a program. Its command line is read by the next commands_write() that can. */
FALLIBLE commands_expect(struct commands *commands, int32_t pid, uint64_t time);
FALLIBLE commands_write(struct commands *commands);
