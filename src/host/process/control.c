#include "host/process/control.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "base/text.h"
#include "host/storage/output.h"

static struct tally_error *open_end(const char *name, bool is_fifo, int *fd)
{
	uint64_t number;
	if (is_fifo) {
		/* Open for both, a FIFO needs no partner yet, and does not end when one leaves. */
		*fd = open(name, O_RDWR | O_CLOEXEC);
	} else if (text_to_u64(name, 10, &number) && number <= INT_MAX) {
		*fd = fcntl((int)number, F_GETFD) < 0 ? -1 : (int)number;
	} else {
		return error_new(TALLY_ERROR_INVALID, "--control: '%.40s' is no descriptor", name);
	}
	return *fd < 0 ? error_system(errno, "--control: cannot use %.200s", name) : NULL;
}

struct tally_error *control_open(struct control *control, const char *text)
{
	control_close(control);
	const char *fifos = text_after(text, "fifo:"), *ends = fifos ?: text_after(text, "fd:");
	if (!ends)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "cannot understand --control=%.40s", text),
			"write fd:COMMANDS[,ANSWERS] or fifo:COMMANDS[,ANSWERS]");
	AUTO_FREE char *copy = strdup(ends);
	TRY_ALLOC(copy);
	char *second = copy, *first = strsep(&second, ",");
	control->owned = fifos;
	TRY(open_end(first, fifos, &control->commands));
	return second ? open_end(second, fifos, &control->answers) : NULL;
}

void control_close(struct control *control)
{
	if (control->owned) {
		release_descriptor(&control->commands);
		release_descriptor(&control->answers);
	}
	*control = CONTROL_NONE;
}

enum control_command control_read(struct control *control)
{
	char line[64], byte;
	size_t length = 0;
	/* A byte at a time: the next command must stay in the channel until this one is done. */
	while (length + 1 < sizeof(line) &&
	       poll(&(struct pollfd){ control->commands, POLLIN }, 1, 0) > 0) {
		if (read(control->commands, &byte, 1) != 1) {
			if (control->owned)
				close(control->commands);
			control->commands = -1;
			break;
		}
		if (byte == '\n' || !byte)
			break;
		if (!isspace((unsigned char)byte))
			line[length++] = byte;
	}
	line[length] = '\0';
	return !length			     ? CONTROL_NOTHING
	       : text_equal(line, "enable")  ? CONTROL_ENABLE
	       : text_equal(line, "disable") ? CONTROL_DISABLE
	       : text_equal(line, "stop")    ? CONTROL_STOP
	       : text_equal(line, "ping")    ? CONTROL_PING
					     : CONTROL_OTHER;
}

void control_acknowledge(const struct control *control)
{
	/* With its terminator, as perf sends it: programs read exactly five bytes. */
	static const char answer[] = "ack\n";
	if (control->answers >= 0)
		host_write_all(control->answers, answer, sizeof(answer));
}
