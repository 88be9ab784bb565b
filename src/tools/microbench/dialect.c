#include "tools/microbench/dialect.h"

void emit_line(struct microbench *microbench, struct line line, uint64_t repeats)
{
	while (repeats-- && !microbench->out_of_memory)
		microbench->out_of_memory =
			!line.text || !VEC_PUSH(&microbench->arena, &microbench->lines, line);
}

void emit(struct microbench *microbench, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	emit_line(microbench, (struct line){ arena_vprintf(&microbench->arena, format, arguments) },
		  1);
	va_end(arguments);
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

bool is_among(const char *word, const char *list)
{
	size_t length = strlen(word);
	for (; *list; list = strchr(list, ' ') + 1)
		if (strncmp(list, word, length) == 0 && list[length] == ' ')
			return true;
	return false;
}
