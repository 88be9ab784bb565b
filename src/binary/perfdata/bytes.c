#include "binary/perfdata/bytes.h"

#include <string.h>
#include <sys/param.h>

#include "binary/perfdata/format.h"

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
