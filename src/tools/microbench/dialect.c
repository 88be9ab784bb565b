#include "tools/microbench/dialect.h"

void emit_line(const struct frame *frame, struct line line, uint64_t repeats)
{
	struct microbench *microbench = frame->microbench;
	while (repeats-- && !microbench->out_of_memory)
		microbench->out_of_memory =
			!line.text || !VEC_PUSH(&microbench->arena, &microbench->lines, line);
}

void emit(const struct frame *frame, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&frame->microbench->arena, format, arguments);
	va_end(arguments);
	emit_line(frame, (struct line){ text }, 1);
}

int frame_first_value(const struct frame *frame, int number, uint64_t *value)
{
	unsigned use = frame->registers.general[number];
	*value = use & USE_GIVEN ? frame->registers.given[number]
				 : !(use & USE_ZERO) && number != frame->counters[0];
	return number == frame->limit ? 16 : (use & (USE_BASE | USE_GIVEN)) == USE_BASE ? 24 : 0;
}

int frame_bases_before(const struct frame *frame, int number)
{
	int count = 0;
	for (int i = 0; i < number && number != frame->limit; i++)
		count += (frame->registers.general[i] & (USE_BASE | USE_GIVEN)) == USE_BASE;
	return count;
}
