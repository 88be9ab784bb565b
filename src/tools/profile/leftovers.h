/* The files that runtimes write only because runtimes_environment() has asked them to. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* A zeroed one is empty. */
struct leftovers {
	struct arena arena;
	string_vec paths;
};

/*
 * Adds those of the processes in @recording, which is of @argv and began at the date @started.
 * *@runtimes gets a bit for each enum runtime that ran.
 */
FALLIBLE leftovers_find(struct leftovers *leftovers, const char *recording, char *const *argv,
			uint64_t started, unsigned *runtimes);

/* Removes the files, and leaves it empty. */
void leftovers_remove(struct leftovers *leftovers);
