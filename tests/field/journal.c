/* Writes a log a byte at a time. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int put_line(int fd, const char *line)
{
	int written = 0;
	for (; *line; line++)
		written += (int)write(fd, line, 1); /* CAUSE */
	return written;
}

int main(void)
{
	int fd = open("journal.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600), total = 0;
	for (int i = 0; i < 8000; i++) {
		char line[64];
		snprintf(line, sizeof(line), "request %d took %d ms\n", i, i % 97);
		total += put_line(fd, line);
	}
	printf("%d bytes\n", total);
	return close(fd);
}
