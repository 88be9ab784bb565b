#include "binary/perfdata/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "binary/perfdata/format.h"

bool bytes_open(struct bytes *bytes)
{
	*bytes = (struct bytes){ 0 };
	bytes->stream = open_memstream(&bytes->start, &bytes->size);
	return bytes->stream;
}

bool bytes_settle(struct bytes *bytes)
{
	return fflush(bytes->stream) == 0 && !ferror(bytes->stream);
}

void bytes_free(struct bytes *bytes)
{
	if (bytes->stream)
		fclose(bytes->stream);
	free(bytes->start);
	*bytes = (struct bytes){ 0 };
}

void put_padded(FILE *out, const void *start, size_t size, size_t padded)
{
	if (size)
		fwrite(start, 1, size, out);
	for (; size < padded; size++)
		putc_unlocked(0, out);
}

void put_text(FILE *out, const char *text)
{
	size_t length = strlen(text), padded = roundup(length + 1, PERFDATA_TEXT_ALIGNMENT);
	PUT(out, (uint32_t)padded);
	put_padded(out, text, length, padded);
}
