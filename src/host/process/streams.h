/* Turns this process's standard output and error away, and so those of the commands it starts. */
#pragma once

#include "base/error.h"

enum stream_route {
	STREAMS_AS_GIVEN,
	STREAMS_TO_ERROR,   /* both go to standard error */
	STREAMS_ONLY_ERROR, /* standard output is hidden */
	STREAMS_HIDDEN,
};

/* A zeroed one can be freed. */
struct streams {
	int sink, given[2], flags[2];
};

FALLIBLE streams_start(struct streams *streams);
/* The same, but what is hidden goes to @sink, which it takes over. */
FALLIBLE streams_start_into(struct streams *streams, int sink);
void streams_route(const struct streams *streams, enum stream_route route);
void streams_free(struct streams *streams); /* and puts them back */
