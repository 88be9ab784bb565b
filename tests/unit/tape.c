#include "tape.h"

#include <stdio.h>
#include <sys/mman.h>

#include "unit.h"

void tape_put(struct tape *tape, const void *bytes, size_t size)
{
	tape->bytes = realloc(tape->bytes, tape->size + size);
	REQUIRE(tape->bytes, "no memory");
	memcpy(tape->bytes + tape->size, bytes, size);
	tape->size += size;
}

struct tape tape_start(void)
{
	struct tape tape = { 0 };
	tape_put(&tape, WORDS(PERFDATA_MAGIC, PERFDATA_PIPE_HEADER_SIZE));
	return tape;
}

void tape_more(struct tape *tape, const void *bytes, size_t size)
{
	tape_put(tape, bytes, size);
	uint16_t whole = (uint16_t)(tape->size - tape->record);
	assert_int_equal(whole, tape->size - tape->record);
	memcpy(tape->bytes + tape->record + offsetof(struct perf_event_header, size), &whole,
	       sizeof(whole));
}

void tape_more_text(struct tape *tape, const char *text)
{
	tape_more(tape, text, strlen(text));
	tape_more(tape, &(uint64_t){ 0 }, 8 - strlen(text) % 8);
}

void tape_record(struct tape *tape, uint32_t type, uint16_t misc, const void *body, size_t size)
{
	tape->record = tape->size;
	tape_put(tape, &(struct perf_event_header){ type, misc }, sizeof(struct perf_event_header));
	tape_more(tape, body, size);
}

void tape_event(struct tape *tape, struct perf_event_attr attr, uint64_t id)
{
	attr.size = sizeof(attr);
	tape_record(tape, RECORD_ATTR, 0, &attr, sizeof(attr));
	tape_more(tape, WORDS(id));
}

const char *tape_path_of(const void *bytes, size_t size)
{
	static int fd = -1;
	static char path[32];
	if (fd < 0)
		fd = memfd_create("tape", MFD_CLOEXEC);
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	assert_int_equal(pwrite(fd, bytes, size, 0), size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

const char *tape_finish(struct tape *tape)
{
	const char *path = tape_path_of(tape->bytes, tape->size);
	free(TAKE(tape->bytes));
	return path;
}
