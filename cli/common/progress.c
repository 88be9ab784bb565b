#include "cli/common/progress.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "host/sched.h"

enum {
	BAR_WIDTH = 24,
};

struct duration_text duration_text(double seconds)
{
	struct duration_text duration;
	if (seconds < 100)
		snprintf(duration.text, sizeof(duration.text), "%.*f s", seconds < 10,
			 MAX(seconds, 0.1));
	else if (seconds < 100 * 60)
		snprintf(duration.text, sizeof(duration.text), "%.0f min", seconds / 60);
	else if (seconds < 100 * 3600)
		snprintf(duration.text, sizeof(duration.text), "%.0f h", seconds / 3600);
	else if (seconds < 365 * 86400)
		snprintf(duration.text, sizeof(duration.text), "%.0f days", seconds / 86400);
	else
		snprintf(duration.text, sizeof(duration.text), "a year or more");
	return duration;
}

static void show(void *state, struct progress progress)
{
	uint64_t *shown_at = &((struct progress_bar *)state)->shown_at, now = host_now();
	if (*shown_at && now - *shown_at < 100 * MILLISECOND)
		return;
	*shown_at = now;
	if (progress.seconds_left < 0) {
		fprintf(stderr, "\r\033[K%s %zu", progress.warming_up ? "warm-up" : "round",
			progress.rounds + 1);
		return;
	}
	char bar[BAR_WIDTH + 1] = "";
	double share = progress.seconds_spent / (progress.seconds_spent + progress.seconds_left);
	for (int i = 0; i < BAR_WIDTH; i++)
		bar[i] = i < share * BAR_WIDTH ? '#' : '.';
	fprintf(stderr, "\r\033[K[%s] round %zu, at most %s left", bar, progress.rounds + 1,
		duration_text(progress.seconds_left).text);
}

struct progress_listener progress_bar_listener(struct progress_bar *bar)
{
	bool can_show = isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
	return (struct progress_listener){ can_show ? show : NULL, bar };
}

void progress_bar_clear(struct progress_bar *bar)
{
	if (bar->shown_at)
		fputs("\r\033[K", stderr);
	bar->shown_at = 0;
}
