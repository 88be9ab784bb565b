/* A progress bar on standard error. */
#pragma once

#include "tools/bench/schedule.h"

/* A zeroed one has not been shown. */
struct progress_bar {
	uint64_t shown_at;
};

/* Draws @bar, if standard error is a terminal that can take it back. */
struct progress_listener progress_bar_listener(struct progress_bar *bar);
void progress_bar_clear(struct progress_bar *bar);

/* "1.5 s", "20 min" */
struct duration_text {
	char text[24];
};
struct duration_text duration_text(double seconds);
