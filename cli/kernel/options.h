/* What `perftally kernel` is asked to do. */
#pragma once

#include "cli/common/delivery.h"
#include "cli/kernel/kernel.h"

/* A zeroed request can be freed. */
struct kernel_request {
	struct arena arena;
	struct delivery delivery;
	struct machine machine;
	struct recipe recipe;
	struct microbench microbench;
	const struct builtin *builtin;
	const char *program;
	string_vec events;
	const char *shaping, *counting; /* an option of each kind that was given, or NULL */
	string_vec *open_list;		/* that further words go to */
};

FALLIBLE kernel_take_options(struct kernel_request *request, int argc, char **argv);
FALLIBLE kernel_main(int argc, char **argv, struct ending *ending);
