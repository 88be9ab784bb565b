/* perf's control channel, over which another program switches counting on and off. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct control {
	int commands, answers; /* either may be -1 */
	bool owned;
};

#define CONTROL_NONE ((struct control){ -1, -1, false })

enum control_command {
	CONTROL_NOTHING,
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_OTHER
};

/* @text is "fd:N[,N]" or "fifo:PATH[,PATH]". */
FALLIBLE control_open(struct control *control, const char *text);
void control_close(struct control *control);

/* Takes one line, once .commands is readable. At the channel's end, that becomes -1. */
enum control_command control_read(struct control *control);
void control_acknowledge(const struct control *control);
